"""Running the CARA cell over a window. `graphs` and `fused` stay opt-in until they have been checked on a real GPU."""

import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from ml.errors import TrainingError
from ml.models.cell import CaraCell
from ml.models.window_cell import window_unroll
from ml.training.windows import unroll

# From a state [n, d] and prepared inputs [steps, n, 6d] to the states [steps, n, d].
Recurrence = Callable[[Tensor, Tensor], Tensor]
RECURRENCES = ("eager", "graphs", "fused")
FUSED_SIZES = (16, 32, 64)
# A graph has one shape, so batches are padded to multiples of these steps and windows.
PADDED_TO = 8, 64


def choose_recurrence(name: str, cell: CaraCell) -> Recurrence:
    if name == "eager":
        if cell.gap_weight.is_cuda or "attention" in cell.without:
            return partial(unroll, cell)
        return _with_weights(window_unroll, cell)
    if name not in RECURRENCES or not cell.gap_weight.is_cuda:
        raise TrainingError(f"recurrence={name} cannot run here: use eager or, on a GPU, graphs or fused")
    if name == "graphs":
        return _Graphs(cell)
    if cell.size not in FUSED_SIZES or "attention" in cell.without:
        raise TrainingError(f"recurrence=fused needs the attention gate, and dimensions among {FUSED_SIZES}")
    return fused_if_it_fits(cell)


def fused_if_it_fits(cell: CaraCell) -> Recurrence:
    """The kernels keep the weights in shared memory, and only compiling them shows whether this GPU has enough."""
    from triton.runtime.errors import OutOfResources

    from ml.models.fused_cell import fused_unroll

    fused = _with_weights(fused_unroll, cell)
    inputs = cell.gap_weight.new_zeros(1, 1, 6 * cell.size, requires_grad=True)
    try:
        # Both kernels, since a refusal of the second would come in the middle of a step.
        with torch.enable_grad():
            torch.autograd.grad(fused(inputs.new_zeros(1, cell.size), inputs).sum(), inputs)
    except OutOfResources as error:
        warnings.warn(
            f"recurrence=fused needs more {error.name} than this GPU has ({error.required:,} against {error.limit:,}): "
            "the plain cell is used instead, and fewer dimensions may fit",
            stacklevel=1,
        )
        return partial(unroll, cell)
    return fused


def _with_weights(run: Callable[..., Tensor], cell: CaraCell) -> Recurrence:
    return lambda state, inputs: run(
        state, inputs, cell.from_state.weight, cell.from_context.weight, cell.from_kept.weight
    )


class _Graphs:
    """The eager loop, forward and backward, replayed as CUDA graphs."""

    def __init__(self, cell: CaraCell) -> None:
        self.cell = cell
        self.captured: dict[torch.Size, Any] = {}

    def __call__(self, state: Tensor, inputs: Tensor) -> Tensor:
        if not inputs.requires_grad:
            return unroll(self.cell, state, inputs)
        steps, users = inputs.shape[:2]
        more_steps = -steps % PADDED_TO[0]
        more_users = -users % PADDED_TO[1]
        state = functional.pad(state.float(), (0, 0, 0, more_users))
        inputs = functional.pad(inputs.float(), (0, 0, 0, more_users, 0, more_steps))
        with torch.autocast("cuda", enabled=False):
            if inputs.shape not in self.captured:
                samples = state.detach().clone(), inputs.detach().clone().requires_grad_()
                self.captured[inputs.shape] = torch.cuda.make_graphed_callables(
                    _Unrolled(self.cell), samples, allow_unused_input=True
                )
            states: Tensor = self.captured[inputs.shape](state, inputs)
        return states[:steps, :users]


class _Unrolled(nn.Module):
    def __init__(self, cell: CaraCell) -> None:
        super().__init__()
        self.cell = cell

    def forward(self, state: Tensor, inputs: Tensor) -> Tensor:
        return unroll(self.cell, state, inputs)
