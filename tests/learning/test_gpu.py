import os
from dataclasses import replace

import pytest
import torch

from ml.models.cell import CaraCell
from ml.release.train import train_release
from ml.settings import SERVABLE, Run
from ml.training.windows import unroll
from tests.datasets import planted

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
needs_gpu = pytest.mark.skipif(DEVICE == "cpu", reason="there is no GPU")


def test_the_fused_kernel_agrees_with_the_plain_cell_in_values_and_gradients():
    if DEVICE == "cpu":
        os.environ["TRITON_INTERPRET"] = "1"
    pytest.importorskip("triton", reason="Triton is not installed; with it, this runs in its interpreter on a CPU")
    from ml.models.fused_cell import fused_unroll

    torch.manual_seed(0)
    cell = CaraCell(16).to(DEVICE)
    state, inputs = (
        (3 * torch.randn(21, 16, device=DEVICE)).requires_grad_(),
        torch.randn(6, 21, 96, device=DEVICE, requires_grad=True),
    )
    weights, pull = (
        (cell.from_state.weight, cell.from_context.weight, cell.from_kept.weight),
        torch.randn(6, 21, 16, device=DEVICE),
    )
    plain, fused = unroll(cell, state, inputs), fused_unroll(state, inputs, *weights)
    assert (plain.abs() == 4).any()
    gradients = [torch.autograd.grad((states * pull).sum(), (state, inputs, *weights)) for states in (plain, fused)]
    torch.testing.assert_close((fused, *gradients[1]), (plain, *gradients[0]), rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize(
    "changes",
    [
        {"mixed_precision": True},
        *(pytest.param({"recurrence": name}, marks=needs_gpu) for name in ("eager", "graphs", "fused")),
    ],
)
def test_each_path_learns(changes):
    settings = replace(SERVABLE["cara-plus"], epochs=2, negatives=8, learning_rate=0.01, **changes)
    release = train_release(planted("order", users=50), "cara-plus", settings, Run(device=DEVICE))
    assert release.artifact.metrics["acc@10"] > 0.8
