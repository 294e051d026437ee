"""A failed training says why, by the type of its error, in one process or in several."""

import errno
import os
import sys
from pathlib import Path

import numpy as np
import pytest
import torch

from ml.datasets.spill import save
from ml.errors import TrainingError
from ml.models.plus.model import CaraPlus
from ml.release import launch
from ml.settings import SERVABLE, Run
from tests.datasets import planted
from tests.learning.test_shards import on_disk

# Rank 1 fails while rank 0 waits for it. As under NCCL, neither leaving the group nor a normal exit ever returns.
CHILD = """
import atexit, errno, os, sys, threading, torch
from pathlib import Path
from ml.models.plus.model import CaraPlus
from ml.release import launch
def fail(*arguments):
    {}
if os.environ["RANK"] == "1":
    CaraPlus.fit = fail
torch.distributed.destroy_process_group = threading.Event().wait
atexit.register(threading.Event().wait)
launch.run_child(Path(sys.argv[1]), int(sys.argv[2]))
"""


@pytest.fixture
def training(tmp_path):
    on_disk(planted("taste", users=5, visits=10), tmp_path / "data")
    return launch.TrainingRequest(tmp_path / "data", "cara-plus", SERVABLE["cara-plus"], None, {}, False)


@pytest.mark.parametrize(
    ("failure", "kind", "message"),
    [
        ("raise ValueError('a bad batch')", TrainingError, "ValueError: a bad batch"),
        ("torch.empty(2**60, dtype=torch.uint8)", MemoryError, "allocate"),
        ("raise OSError(errno.ENOSPC, 'No space left')", OSError, rf"Errno {errno.ENOSPC}\] No space left"),
    ],
)
def test_one_failing_process_ends_the_training_with_its_own_error(training, monkeypatch, failure, kind, message):
    monkeypatch.setattr(launch, "CHILD_COMMAND", (sys.executable, "-c", CHILD.format(failure)))
    polls = iter(range(1_000))

    def give_up_on_a_hang(done, stage):
        assert next(polls, None) is not None, "the processes never ended"

    with pytest.raises(kind, match=message):
        launch.train_stored(training, Run(device="cpu", progress=give_up_on_a_hang), processes=2)


@pytest.mark.parametrize(
    ("error", "kind"),
    [
        (torch.OutOfMemoryError("Tried to allocate 2 GiB"), MemoryError),
        (RuntimeError("CUDA error: out of memory"), MemoryError),
        (OSError(errno.ENOMEM, os.strerror(errno.ENOMEM)), MemoryError),
        (RuntimeError("CUDA error: an illegal memory access was encountered"), RuntimeError),
    ],
)
def test_only_a_failed_allocation_becomes_a_memory_error(training, monkeypatch, error, kind):
    def fail(*arguments):
        raise error

    monkeypatch.setattr(CaraPlus, "fit", fail)
    with pytest.raises(kind):
        launch.train_stored(training, Run())


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="there is no device that is always full")
def test_saving_an_array_to_a_full_disk_keeps_the_errno():
    with pytest.raises(OSError, match=f"Errno {errno.ENOSPC}"):
        save(Path("/dev/full"), np.zeros(100_000))
