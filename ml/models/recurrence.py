"""The ways to run the CARA cell over a window. `fused` stays opt-in until it has been checked on a real GPU."""

import warnings
from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor

from ml.errors import TrainingError
from ml.models.cell import CaraCell
from ml.models.window_cell import window_unroll
from ml.training.windows import unroll

# A recurrence maps a state [n, d] and prepared inputs [steps, n, 6d] to the states [steps, n, d].
Recurrence = Callable[[Tensor, Tensor], Tensor]
RECURRENCES = ("eager", "fused")
FUSED_SIZES = (16, 32, 64)


def choose_recurrence(name: str, cell: CaraCell) -> Recurrence:
    # Stored versions and command lines may still name `graphs`, a retired way to run the `eager` loop.
    if name in ("eager", "graphs"):
        if cell.gap_weight.is_cuda or "attention" in cell.without:
            return partial(unroll, cell)
        return _with_weights(window_unroll, cell)
    if name != "fused" or not cell.gap_weight.is_cuda:
        raise TrainingError(f"recurrence={name} cannot run here: use eager or, on a GPU, fused")
    if cell.size not in FUSED_SIZES or "attention" in cell.without:
        raise TrainingError(f"recurrence=fused needs the attention gate, and dimensions among {FUSED_SIZES}")
    return fused_if_it_fits(cell)


def fused_if_it_fits(cell: CaraCell) -> Recurrence:
    """Return the fused kernels, or the plain cell with a warning if this GPU has too little shared memory.

    The kernels keep the weights there, and only compiling them shows whether they fit.
    """
    from triton.runtime.errors import OutOfResources

    from ml.models.fused_cell import fused_unroll

    fused = _with_weights(fused_unroll, cell)
    inputs = cell.gap_weight.new_zeros(1, 1, 6 * cell.size, requires_grad=True)
    try:
        # The backward kernel is tried too, or its refusal would come in the middle of a training step.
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
