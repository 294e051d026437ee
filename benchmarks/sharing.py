"""Memory for data in each of two training processes, against one, on simulated check-ins. It reads Linux's /proc."""

import contextlib
import json
import os
import subprocess
import sys
import tempfile
import threading
from pathlib import Path
from typing import Annotated

import numpy as np
import psutil
import typer

from benchmarks.rig.world import simulate_world
from ml.datasets.dataset import Dataset, Split
from ml.datasets.spill import Spool
from ml.datasets.stored import ARRIVAL, open_dataset, write_dataset
from ml.models.plus.model import CaraPlus
from ml.settings import SERVABLE, Run
from ml.training.processes import joined

STEPS = 60
# These make malloc return freed memory to the system, so that it is not counted.
ALLOCATOR = {"MALLOC_MMAP_THRESHOLD_": "131072", "MALLOC_TRIM_THRESHOLD_": "131072"}
MEASURES = ("its own, in an epoch", "its own, at the peak", "with its share of mapped files, in an epoch")


class EnoughError(Exception):
    """Stops the training once it has been measured."""


def own_bytes() -> int:
    memory = psutil.Process().memory_info()
    return memory.rss - memory.shared


def measure_memory(data: Dataset, folder: Path, steps: int) -> list[int]:
    """Measure each of `MEASURES` in bytes, over the counting and the first steps of an epoch."""
    figures = [0, 0, 0]
    taken = 0
    ended = threading.Event()

    def watch() -> None:
        while not ended.wait(0.005):
            figures[1] = max(figures[1], own_bytes())

    def report(done: float, stage: str) -> None:
        nonlocal taken
        if stage.startswith("epoch"):
            taken += 1
        if taken == steps:
            figures[0] = own_bytes()
            maps = psutil.Process().memory_maps()
            figures[2] = figures[0] + sum(each.pss for each in maps if each.path.startswith(str(folder)))
            raise EnoughError

    threading.Thread(target=watch, daemon=True).start()
    with contextlib.suppress(EnoughError):
        CaraPlus(SERVABLE["cara-plus"]).fit(Split.whole(data), Run(0, "cpu", report, folder))
    ended.set()
    return figures


def measure_in_group(folder: Path) -> None:
    """Print the memory used, less that of the same steps on tiny data: the libraries, the weights and a batch."""
    with joined("cpu") as group:
        idle = measure_memory(simulate_world(13_000, 100, 100), folder, 10)
        figures = group.gather(np.subtract(measure_memory(open_dataset(folder / "data"), folder, STEPS), idle))
        if group.is_leader:
            print(json.dumps((np.max(figures, 0) / 2**20).tolist()))


def main(checkins: int = 1_000_000, within: Annotated[Path | None, typer.Option(hidden=True)] = None) -> None:
    if within:
        measure_in_group(within)
        return
    data = simulate_world(checkins, checkins // 125, checkins // 20)
    rows = np.empty(len(data), ARRIVAL)
    rows["user"] = data.user
    rows["arrival"] = np.arange(len(data))
    rows["visit"] = data.visits
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--standalone", "--local-addr=127.0.0.1"]
    env = os.environ | ALLOCATOR | {"OMP_NUM_THREADS": "1", "GLOO_SOCKET_IFNAME": "lo"}
    with tempfile.TemporaryDirectory() as folder:
        write_dataset(Path(folder, "data"), np.array(data.users.ids), data.venues, Spool([rows], None))
        commands = (
            [*torchrun, f"--nproc-per-node={count}", "-m", "benchmarks.sharing", "--within", folder] for count in (1, 2)
        )
        one, two = (json.loads(subprocess.check_output(command, env=env).splitlines()[-1]) for command in commands)
    print(f"{checkins:,} simulated check-ins. Memory for data in one process, and in the larger of two:")
    for measure, alone, shared in zip(MEASURES, one, two, strict=True):
        print(f"  {measure}: {alone:.0f} MB, {shared:.0f} MB, ratio {shared / alone:.2f}")


if __name__ == "__main__":
    typer.run(main)
