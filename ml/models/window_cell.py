"""The CARA recurrence over a window as one operation, with its gradient written out.

A step's matrices are so small that, on a CPU, recording each operation for autograd costs more than doing it.
"""

from typing import Any

import torch
from torch import Tensor

from ml.kernels.cell import STATE_LIMIT


def weight_gradients(inputs: Tensor, states: Tensor, gates: Tensor, inputs_grad: Tensor) -> tuple[Tensor, ...]:
    """Return the gradients of `from_state`, `from_context` and `from_kept`, each as one product over all steps.

    `states` starts with the initial one, and `gates` holds attention, update, reset and the candidate state.
    """
    d = states.shape[2]
    grad = inputs_grad.flatten(0, 1).T
    before = states[:-1].flatten(0, 1)
    carry, time = inputs.flatten(0, 1)[:, 4 * d :].chunk(2, 1)
    attention, _, reset, _ = gates.flatten(0, 1).chunk(4, 1)
    return grad[: 3 * d] @ before, grad[d : 4 * d] @ (attention * time), grad[3 * d : 4 * d] @ (reset * carry * before)


class _Window(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, state: Tensor, inputs: Tensor, *weights: Tensor) -> Tensor:
        d = state.shape[1]
        from_state, from_context, from_kept = (weight.T.contiguous() for weight in weights)
        states = inputs.new_empty(len(inputs) + 1, *state.shape)
        states[0] = state
        # Each gate starts as its input, and is finished in place.
        gates = inputs[..., : 4 * d].clone()
        carries, times = inputs[..., 4 * d :].chunk(2, 2)
        views = gates[..., : 3 * d], gates[..., d:], gates[..., d : 3 * d], *gates.chunk(4, 2)
        for after, carry, time, scale, by_state, by_context, both, attention, update, reset, candidate in zip(
            states[1:], carries, times, 1 + times, *views, strict=True
        ):
            by_state.addmm_(state, from_state)
            attended = attention.sigmoid_() * time
            by_context.addmm_(attended, from_context)
            both.sigmoid_()
            candidate.copy_(torch.addmm(candidate, (reset * carry).mul_(state), from_kept).tanh_())
            mixed = state.lerp(candidate, update).mul_(scale.sub_(attended))
            state = torch.clamp(mixed, -STATE_LIMIT, STATE_LIMIT, out=after)
        context.save_for_backward(inputs, states, gates, *weights)
        return states[1:]

    @staticmethod
    def backward(context: Any, states_grad: Tensor) -> tuple[Tensor, ...]:
        inputs, states, gates, from_state, from_context, from_kept = context.saved_tensors
        d = states.shape[2]
        before = states[:-1]
        carry, time = inputs[..., 4 * d :].chunk(2, 2)
        attention, update, reset, candidate = gates.chunk(4, 2)
        # The local derivatives do not depend on the incoming gradient, so they are computed for all steps at once.
        unclamped = (states[1:].abs() < STATE_LIMIT).float()
        to_scale = before.lerp(candidate, update) * unclamped
        to_mixed = (1 + time - attention * time) * unclamped
        to_state = to_mixed * (1 - update)
        to_update = to_state * update * (candidate - before)
        to_candidate = to_mixed * update * (1 - candidate * candidate)
        kept_to_state = reset * carry
        kept_to_reset = kept_to_state * before * (1 - reset)
        to_attention = time * attention * (1 - attention)

        inputs_grad = torch.empty_like(inputs)
        attention_grad, update_grad, reset_grad, candidate_grad, kept_grad, attended_grad = inputs_grad.chunk(6, 2)
        by_state = inputs_grad[..., : 3 * d]
        by_context = inputs_grad[..., d : 4 * d]
        grads = torch.cat([torch.zeros_like(states[:1]), states_grad])
        for step in reversed(range(len(inputs))):
            grad = grads[step + 1]
            torch.mul(grad, to_update[step], out=update_grad[step])
            kept = torch.mul(grad, to_candidate[step], out=candidate_grad[step]) @ from_kept
            torch.mul(kept, kept_to_reset[step], out=reset_grad[step])
            attended = (by_context[step] @ from_context).addcmul_(grad, to_scale[step], value=-1)
            torch.mul(attended, to_attention[step], out=attention_grad[step])
            earlier = grads[step].addcmul_(grad, to_state[step]).addcmul_(kept, kept_to_state[step])
            earlier.addmm_(by_state[step], from_state)
            kept_grad[step] = kept
            attended_grad[step] = attended
        # These two become the gradients of the carry and of the time.
        kept_grad.mul_(reset).mul_(before)
        attended_grad.mul_(attention).addcmul_(grads[1:], to_scale)
        return grads[0], inputs_grad, *weight_gradients(inputs, states, gates, inputs_grad)


def window_unroll(state: Tensor, inputs: Tensor, from_state: Tensor, from_context: Tensor, from_kept: Tensor) -> Tensor:
    with torch.autocast(state.device.type, enabled=False):
        return _Window.apply(state.float(), inputs.float(), from_state, from_context, from_kept)  # type: ignore[no-untyped-call]
