"""Several training processes, joined by `torch.distributed`."""

import os
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any, NoReturn

import torch
from torch import distributed

from ml.arrays import Array
from ml.datasets.process_group import ALONE, Combination, ProcessGroup, Value
from ml.errors import CaraError
from ml.training.device import choose_device

# The others wait while the leader reads the files, trains the coming weeks and judges. A process that ends is noticed
# at once, by its connections closing.
TIMEOUT = timedelta(days=7)


class TorchProcessGroup(ProcessGroup):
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
    return TorchProcessGroup() if distributed.is_available() and distributed.is_initialized() else ALONE


@contextmanager
def joined(device: str, init_method: str = "env://") -> Iterator[ProcessGroup]:
    """Join the process group that the environment describes, in the variables that `torchrun` sets.

    In such a group, an exception inside the block ends the process. Whatever launched it then stops the others.
    """
    if "WORLD_SIZE" not in os.environ:
        yield ALONE
        return
    if (chosen := choose_device(device)).type == "cuda":
        torch.cuda.set_device(chosen)
    # Counts are summed on the CPU, wherever the gradients are.
    backend = "cpu:gloo,cuda:nccl" if chosen.type == "cuda" else "gloo"
    distributed.init_process_group(
        backend, init_method, TIMEOUT, int(os.environ["WORLD_SIZE"]), int(os.environ["RANK"])
    )
    try:
        yield current_group()
    except BaseException as error:
        _exit_at_once(error)
    distributed.destroy_process_group()


def _exit_at_once(error: BaseException) -> NoReturn:
    """Print the error and end the process, without leaving the group.

    Under NCCL, `destroy_process_group` waits for the other processes, which are themselves waiting for this one in a
    collective call. A normal exit can block too, in the group's destructor.
    """
    try:
        if isinstance(error, CaraError | OSError):
            print(f"Error: {error}", file=sys.stderr)
        else:
            traceback.print_exception(error)
        sys.stderr.flush()
        sys.stdout.flush()
    finally:
        os._exit(1)
