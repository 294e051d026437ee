"""On a GPU: each recurrence against the plain cell and beside cuDNN's GRU, then an epoch over a simulated planet."""

import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import torch
import typer
from torch import Tensor

from benchmarks.rig.world import simulate_world
from ml.datasets.dataset import Split
from ml.datasets.process_group import ALONE
from ml.datasets.shards import Shards
from ml.models.cell import CaraCell
from ml.models.plus.network import PlusNetwork
from ml.models.plus.objective import PlusObjective
from ml.models.plus.periods import CountsByPeriod
from ml.models.recurrence import RECURRENCES, choose_recurrence
from ml.settings import SERVABLE, Run
from ml.training.device import start_run
from ml.training.loop import fit

SIZE = 64
STEPS = 32
REPEATS = 30
# The size of Sánchez and Bellogín's data: check-ins, users and venues.
PLANET = 33_000_000, 267_000, 3_600_000


def milliseconds(work: Callable[[], object], device: torch.device) -> float:
    for repeat in range(5 + REPEATS):
        if repeat == 5:
            torch.get_device_module(device).synchronize()
            started = time.perf_counter()
        work()
    torch.get_device_module(device).synchronize()
    return (time.perf_counter() - started) / REPEATS * 1e3


def recurrences(device: torch.device, users: int) -> None:
    cell = CaraCell(SIZE).to(device)
    gru = torch.nn.GRU(SIZE, SIZE).to(device)
    venue, clock = torch.randn(2, STEPS, users, SIZE, device=device)
    gap, distance = torch.rand(2, STEPS, users, device=device)

    def forward_and_backward(recurrence: Callable[[Tensor, Tensor], Tensor]) -> list[Tensor]:
        states = recurrence(torch.zeros_like(venue[0]), cell.prepare(venue, clock, gap, distance))
        return [states.detach(), *torch.autograd.grad((states * venue).sum(), list(cell.parameters()))]

    theirs = milliseconds(lambda: (gru(venue)[0] * venue).sum().backward(), device)
    expected = forward_and_backward(choose_recurrence("eager", cell))
    print(f"Batch of {users}: torch's GRU {theirs:.2f} ms")
    for name in RECURRENCES if device.type == "cuda" else RECURRENCES[:1]:
        work = partial(forward_and_backward, choose_recurrence(name, cell))
        error = max(
            float((ours - plain).abs().max() / plain.abs().max()) for ours, plain in zip(work(), expected, strict=True)
        )
        ours = milliseconds(work, device)
        print(
            f"  {name}: {ours:.2f} ms, ratio {ours / theirs:.1f}, "
            f"largest relative error in values and gradients {error:.1e}"
        )


def epoch(device: torch.device, share: float, recurrence: str, mixed_precision: bool) -> None:
    data = simulate_world(*(round(size * share) for size in PLANET))
    settings = replace(
        SERVABLE["cara-plus"], epochs=1, batch_size=32_768, recurrence=recurrence, mixed_precision=mixed_precision
    )
    started = time.monotonic()
    with ALONE.folder(None) as folder:
        shards = Shards(Split.whole(data), scratch=folder)
        counts = CountsByPeriod(shards, folder, device, Run())
        network = PlusNetwork(len(data.venues.categories), settings).to(device)
        prepared = time.monotonic()
        fit(PlusObjective(network, shards, counts, settings, device), settings, Run())
    print(
        f"{len(data):,} simulated check-ins: {prepared - started:.0f} s to count the crowd on the CPU, "
        f"{time.monotonic() - prepared:.0f} s an epoch"
    )


def main(device: str = "cuda", share: float = 1.0, recurrence: str = "eager", mixed_precision: bool = False) -> None:
    """`--device cpu --share 0.001` tries the command itself without a GPU."""
    chosen = start_run(Run(device=device))
    print(torch.cuda.get_device_name(chosen) if chosen.type == "cuda" else "On the CPU: these are not GPU figures.")
    for users in (256, 2_048) if chosen.type == "cuda" else (16,):
        recurrences(chosen, users)
    epoch(chosen, share, recurrence, mixed_precision)


if __name__ == "__main__":
    typer.run(main)
