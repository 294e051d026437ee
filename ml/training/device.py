"""Choosing the device that training runs on, and recognising when it runs out of memory."""

import errno
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager

import torch

from ml.errors import TrainingError
from ml.settings import Run

# Only torch's GPU allocator has an exception type of its own. The CPU allocator, C++, CUDA and cuBLAS all raise a plain
# `RuntimeError`.
_FAILED_ALLOCATION = re.compile(r"DefaultCPUAllocator|std::bad_alloc|CUDA error: out of memory|_STATUS_ALLOC_FAILED")


@contextmanager
def raising_memory_error() -> Iterator[None]:
    """Turn each way in which torch or the system reports a failed allocation into a `MemoryError`."""
    try:
        yield
    except RuntimeError as error:
        if isinstance(error, torch.OutOfMemoryError) or _FAILED_ALLOCATION.search(str(error)):
            raise MemoryError(str(error)) from error
        raise
    except OSError as error:
        if error.errno == errno.ENOMEM:
            raise MemoryError(str(error)) from error
        raise


def start_run(run: Run) -> torch.device:
    """Seed torch, and choose the device."""
    torch.manual_seed(run.seed)
    device = choose_device(run.device)
    if device.type == "cuda":
        # NCCL and Triton both work on the current device.
        torch.cuda.set_device(device)
    return device


def choose_device(name: str) -> torch.device:
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    if not re.fullmatch(r"cpu|cuda(:\d+)?", name):
        raise TrainingError(f"'{name}' is not a device: use auto, cpu, cuda or cuda:N")
    if name == "cpu":
        return torch.device(name)
    # Each of a host's processes takes its own GPU, counting from the one that was named.
    index = int(name.partition(":")[2] or 0) + int(os.environ.get("LOCAL_RANK", 0))
    if index >= torch.cuda.device_count():
        raise TrainingError(
            f"cuda:{index} is needed, but torch sees {torch.cuda.device_count()} GPUs: "
            "use the device cpu, or no more processes than there are GPUs"
        )
    return torch.device("cuda", index)
