"""Several training processes, joined by `torch.distributed`."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any

import torch
from torch import distributed

from ml.arrays import Array
from ml.datasets.process_group import ALONE, Combination, ProcessGroup, Value
from ml.training.device import choose_device

# The others wait while the leader reads the files, trains the coming weeks and judges. A process that ends is noticed
# at once, by its connections closing.
PATIENCE = timedelta(days=7)


class Processes(ProcessGroup):
    def __init__(self) -> None:
        self.rank = distributed.get_rank()
        self.size = distributed.get_world_size()

    def combine(self, values: Array, how: Combination = "sum") -> Array:
        distributed.all_reduce(torch.from_numpy(values), getattr(distributed.ReduceOp, how.upper()))
        return values

    def gather(self, value: Value) -> list[Value]:
        values: list[Any] = [None] * self.size
        distributed.all_gather_object(values, value)
        return values


def current_group() -> ProcessGroup:
    return Processes() if distributed.is_available() and distributed.is_initialized() else ALONE


@contextmanager
def joined(device: str, meeting_place: str = "env://") -> Iterator[ProcessGroup]:
    """The group that the environment describes, in the variables that `torchrun` sets."""
    if "WORLD_SIZE" not in os.environ:
        yield ALONE
        return
    if (chosen := choose_device(device)).type == "cuda":
        torch.cuda.set_device(chosen)
    # Counts are summed on the CPU, wherever the gradients are.
    backend = "cpu:gloo,cuda:nccl" if chosen.type == "cuda" else "gloo"
    distributed.init_process_group(
        backend, meeting_place, PATIENCE, int(os.environ["WORLD_SIZE"]), int(os.environ["RANK"])
    )
    try:
        yield current_group()
    finally:
        distributed.destroy_process_group()
