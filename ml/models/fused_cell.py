"""The CARA recurrence as two Triton kernels: a program keeps the weights on chip and walks a few users through time."""

from typing import Any

import torch
import triton
import triton.language as tl
from torch import Tensor

from ml.kernels.cell import STATE_LIMIT
from ml.models.window_cell import weight_gradients

USERS_A_PROGRAM = 16
# Triton would otherwise compile again for counts of 1, and for multiples of 16.
COUNTS = ["steps", "users"]


@triton.jit
def _square(weights: tl.tensor, at: tl.tensor, d: tl.constexpr, transposed: tl.constexpr) -> tl.tensor:
    """Load the `at`-th d-by-d block of rows of a linear layer's weight."""
    down = tl.arange(0, d)[:, None]
    across = tl.arange(0, d)[None, :]
    return tl.load(weights + at * d * d + (across * d + down if transposed else down * d + across))


@triton.jit
def _squares(
    from_state: tl.tensor, from_context: tl.tensor, from_kept: tl.tensor, d: tl.constexpr, transposed: tl.constexpr
) -> tuple[tl.tensor, ...]:
    return (
        _square(from_state, 0, d, transposed),
        _square(from_state, 1, d, transposed),
        _square(from_state, 2, d, transposed),
        _square(from_context, 0, d, transposed),
        _square(from_context, 1, d, transposed),
        _square(from_context, 2, d, transposed),
        _square(from_kept, 0, d, transposed),
    )


@triton.jit(do_not_specialize=COUNTS)
def _forward(
    inputs: tl.tensor,
    states: tl.tensor,
    gates: tl.tensor,
    from_state: tl.tensor,
    from_context: tl.tensor,
    from_kept: tl.tensor,
    steps: tl.tensor,
    users: tl.tensor,
    d: tl.constexpr,
    block: tl.constexpr,
    limit: tl.constexpr,
    precision: tl.constexpr,
) -> None:
    user = (tl.program_id(0) * block + tl.arange(0, block))[:, None]
    unit = tl.arange(0, d)[None, :]
    real = user < users
    state_a, state_z, state_r, context_z, context_r, context_c, kept_c = _squares(
        from_state, from_context, from_kept, d, True
    )
    h = tl.load(states + user * d + unit, real, 0.0)
    for step in range(steps):
        row = step * users + user.to(tl.int64)
        x = inputs + row * 6 * d + unit
        saved = gates + row * 4 * d + unit
        carry = tl.load(x + 4 * d, real, 0.0)
        time = tl.load(x + 5 * d, real, 0.0)
        a = tl.sigmoid(tl.load(x, real, 0.0) + tl.dot(h, state_a, input_precision=precision))
        attended = a * time
        z = tl.load(x + d, real, 0.0) + tl.dot(h, state_z, input_precision=precision)
        z = tl.sigmoid(z + tl.dot(attended, context_z, input_precision=precision))
        r = tl.load(x + 2 * d, real, 0.0) + tl.dot(h, state_r, input_precision=precision)
        r = tl.sigmoid(r + tl.dot(attended, context_r, input_precision=precision))
        c = tl.load(x + 3 * d, real, 0.0) + tl.dot(r * carry * h, kept_c, input_precision=precision)
        c = 2 * tl.sigmoid(2 * (c + tl.dot(attended, context_c, input_precision=precision))) - 1
        h = tl.minimum(tl.maximum((1 + time - attended) * (h + z * (c - h)), -limit), limit)
        tl.store(states + (row + users) * d + unit, h, real)
        tl.store(saved, a, real)
        tl.store(saved + d, z, real)
        tl.store(saved + 2 * d, r, real)
        tl.store(saved + 3 * d, c, real)


@triton.jit(do_not_specialize=COUNTS)
def _backward(
    inputs: tl.tensor,
    states: tl.tensor,
    gates: tl.tensor,
    from_state: tl.tensor,
    from_context: tl.tensor,
    from_kept: tl.tensor,
    states_grad: tl.tensor,
    inputs_grad: tl.tensor,
    initial_grad: tl.tensor,
    steps: tl.tensor,
    users: tl.tensor,
    d: tl.constexpr,
    block: tl.constexpr,
    limit: tl.constexpr,
    precision: tl.constexpr,
) -> None:
    user = (tl.program_id(0) * block + tl.arange(0, block))[:, None]
    unit = tl.arange(0, d)[None, :]
    real = user < users
    state_a, state_z, state_r, context_z, context_r, context_c, kept_c = _squares(
        from_state, from_context, from_kept, d, False
    )
    dh = tl.zeros((block, d), tl.float32)
    for back in range(steps):
        row = (steps - 1 - back) * users + user.to(tl.int64)
        x = inputs + row * 6 * d + unit
        saved = gates + row * 4 * d + unit
        dx = inputs_grad + row * 6 * d + unit
        h = tl.load(states + row * d + unit, real, 0.0)
        carry = tl.load(x + 4 * d, real, 0.0)
        time = tl.load(x + 5 * d, real, 0.0)
        a = tl.load(saved, real, 0.0)
        z = tl.load(saved + d, real, 0.0)
        r = tl.load(saved + 2 * d, real, 0.0)
        c = tl.load(saved + 3 * d, real, 0.0)
        scale = 1 + time - a * time
        mixed = h + z * (c - h)
        dh = tl.where(tl.abs(scale * mixed) <= limit, dh + tl.load(states_grad + row * d + unit, real, 0.0), 0.0)
        dscale = dh * mixed
        dmixed = dh * scale
        dz = dmixed * (c - h) * z * (1 - z)
        dc = dmixed * z * (1 - c * c)
        dkept = tl.dot(dc, kept_c, input_precision=precision)
        dr = dkept * carry * h * r * (1 - r)
        dattended = tl.dot(dz, context_z, input_precision=precision) + tl.dot(dr, context_r, input_precision=precision)
        dattended += tl.dot(dc, context_c, input_precision=precision) - dscale
        da = dattended * time * a * (1 - a)
        dh = dmixed * (1 - z) + dkept * r * carry + tl.dot(da, state_a, input_precision=precision)
        dh += tl.dot(dz, state_z, input_precision=precision) + tl.dot(dr, state_r, input_precision=precision)
        tl.store(dx, da, real)
        tl.store(dx + d, dz, real)
        tl.store(dx + 2 * d, dr, real)
        tl.store(dx + 3 * d, dc, real)
        tl.store(dx + 4 * d, dkept * r * h, real)
        tl.store(dx + 5 * d, dattended * a + dscale, real)
    tl.store(initial_grad + user * d + unit, dh, real)


def _launch(kernel: Any, *tensors: Tensor) -> None:
    steps, users, width = tensors[0].shape
    precision = "ieee" if torch.get_float32_matmul_precision() == "highest" else "tf32"
    grid = (triton.cdiv(users, USERS_A_PROGRAM),)
    kernel[grid](*tensors, steps, users, width // 6, USERS_A_PROGRAM, STATE_LIMIT, precision, num_stages=1)


class _Recurrence(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, state: Tensor, inputs: Tensor, *weights: Tensor) -> Tensor:
        states = inputs.new_empty(len(inputs) + 1, *state.shape)
        gates = inputs.new_empty(*inputs.shape[:2], 4 * state.shape[1])
        states[0] = state
        _launch(_forward, inputs, states, gates, *weights)
        context.save_for_backward(inputs, states, gates, *weights)
        return states[1:]

    @staticmethod
    def backward(context: Any, states_grad: Tensor) -> tuple[Tensor, ...]:
        inputs, states, gates, *_ = context.saved_tensors
        inputs_grad = torch.empty_like(inputs)
        initial_grad = torch.empty_like(states[0])
        _launch(_backward, *context.saved_tensors, states_grad.contiguous(), inputs_grad, initial_grad)
        return initial_grad, inputs_grad, *weight_gradients(inputs, states, gates, inputs_grad)


def fused_unroll(state: Tensor, inputs: Tensor, from_state: Tensor, from_context: Tensor, from_kept: Tensor) -> Tensor:
    return _Recurrence.apply(state.float(), inputs.float().contiguous(), from_state, from_context, from_kept)  # type: ignore[no-untyped-call]
