"""Training on a stored dataset, in this process or in several child processes that it starts and watches.

The children form a process group as under `torchrun`, but rendezvous in a file and use only the loopback interface.
"""

import json
import os
import selectors
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import ExitStack
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, TextIO

import numpy as np
import torch

from ml.datasets.stored import open_dataset
from ml.errors import CaraError, TrainingError
from ml.release.signal_weights import Events
from ml.release.train import Release, help_train, settings_for, train_release
from ml.serving.artifact import Artifact
from ml.serving.preferences import Event
from ml.serving.registry import with_probe
from ml.settings import Run, TrainingSettings
from ml.training.device import raising_memory_error
from ml.training.processes import joined

POLL_S = 0.2
LEADER_CLEANUP_S = 10
CHILD_COMMAND = (sys.executable, "-P", "-m", __name__)


@dataclass(frozen=True)
class TrainingRequest:
    # A folder for `open_dataset`.
    data: Path
    model: str
    settings: TrainingSettings
    live: Artifact | None
    events: Events
    force: bool


@raising_memory_error()
def train_stored(request: TrainingRequest, run: Run, processes: int = 1) -> Release:
    """Train a release in this process, or in several children. An exception from `run.progress` ends them all.

    In either case, a lack of memory raises `MemoryError`, and a full disk raises `OSError` with its errno.
    """
    if processes == 1:
        data = open_dataset(request.data)
        return train_release(data, request.model, request.settings, run, request.live, request.events, request.force)
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(dir=run.scratch)))
        _write_request(folder, request, run)
        # Failures come back through a pipe, which keeps their order and still works when the disk is full.
        read_end, write_end = os.pipe()
        failures = stack.enter_context(os.fdopen(read_end))
        stack.callback(os.close, write_end)
        children = []
        for rank in range(processes):
            # A child has its own process session, so an interrupt reaches only this process, which handles it.
            child = subprocess.Popen(
                [*CHILD_COMMAND, str(folder), str(write_end)],
                stdin=subprocess.PIPE,
                env=_environment(rank, processes),
                pass_fds=[write_end],
                start_new_session=True,
            )
            children.append(stack.enter_context(child))
            stack.callback(child.kill)
        _watch(children, failures, folder, run)
        return Release(Artifact.from_bytes((folder / "model").read_bytes()), (folder / "objection").read_text() or None)


def _write_request(folder: Path, request: TrainingRequest, run: Run) -> None:
    fields = {
        "data": str(request.data),
        "model": request.model,
        "settings": asdict(request.settings),
        "force": request.force,
        "seed": run.seed,
        "starter": run.starter and str(run.starter.absolute()),
        "device": run.device,
    }
    (folder / "request").write_text(json.dumps(fields))
    (folder / "events").write_text(json.dumps(list(request.events.items())))
    if live := request.live:
        # A version of format 1 has no probe, without which it could not be read back.
        if not live.probe:
            live = with_probe(live, open_dataset(request.data).select(np.arange(0)))
        (folder / "live").write_bytes(live.to_bytes())


def _environment(rank: int, processes: int) -> dict[str, str]:
    loopback = "lo0" if sys.platform == "darwin" else "lo"
    own = {
        "RANK": rank,
        "LOCAL_RANK": rank,
        "WORLD_SIZE": processes,
        "OMP_NUM_THREADS": max(1, torch.get_num_threads() // processes),
        "GLOO_SOCKET_IFNAME": loopback,
        "NCCL_SOCKET_IFNAME": loopback,
    }
    return os.environ | {name: str(value) for name, value in own.items()}


def _watch(children: list[subprocess.Popen[bytes]], failures: TextIO, folder: Path, run: Run) -> None:
    """Pass on the leader's progress until every child has ended, or raise the first failure."""
    while True:
        codes = [child.poll() for child in children]
        if any(codes):
            was_killed = any(code and code < 0 for code in codes)
            if was_killed or not _has_data(failures):
                raise TrainingError(
                    "a training process was killed: it may have run out of memory, so check the worker's limits"
                )
            # One process's failure makes the others fail too, and only the first says why.
            raise _decode_failure(failures.readline())
        if None not in codes:
            return
        progress = folder / "progress"
        run.progress(*(json.loads(progress.read_text()) if progress.exists() else (0.0, "starting the processes")))
        time.sleep(POLL_S)


def _has_data(pipe: TextIO) -> bool:
    with selectors.DefaultSelector() as selector:
        selector.register(pipe, selectors.EVENT_READ)
        return bool(selector.select(0))


def _encode_failure(error: Exception) -> str:
    if isinstance(error, MemoryError):
        return json.dumps({"memory": True, "message": str(error)[:300]})
    if isinstance(error, OSError) and error.errno:
        return json.dumps({"errno": error.errno, "message": error.strerror, "file": str(error.filename or "")})
    if isinstance(error, CaraError):
        return json.dumps({"message": str(error)})
    return json.dumps({"message": f"{type(error).__name__}: {str(error)[:300]}. The worker's log has the trace"})


def _decode_failure(line: str) -> Exception:
    failure = json.loads(line)
    if "memory" in failure:
        return MemoryError(failure["message"])
    if "errno" in failure:
        return OSError(failure["errno"], failure["message"], failure["file"] or None)
    return TrainingError(failure["message"])


def run_child(folder: Path, failures: int) -> None:
    """Do one child's part of the training, and exit. Any failure is written to the file descriptor `failures`."""
    threading.Thread(target=_end_with_parent, daemon=True).start()
    with ExitStack() as stack:
        try:
            with raising_memory_error():
                request = json.loads((folder / "request").read_text())
                group = stack.enter_context(joined(request["device"], (folder / "rendezvous").as_uri()))
                _train_in_child(folder, request, group.is_leader)
        except Exception as error:
            if isinstance(error, FileNotFoundError) and os.environ["RANK"] != "0":
                # A failing leader deletes the shared folders before it reports, and its report must come first.
                time.sleep(LEADER_CLEANUP_S)
            # This is sent while still in the group, so that it precedes the failures that leaving causes.
            os.write(failures, f"{_encode_failure(error)}\n".encode())
            raise
    # The results are on disk. A normal exit can abort if torch still has a thread running, which would fail the job.
    os._exit(0)


def _train_in_child(folder: Path, request: dict[str, Any], is_leader: bool) -> None:
    model = request["model"]
    settings = settings_for(model, request["settings"])
    data = open_dataset(Path(request["data"]))
    run = Run(
        request["seed"], request["device"], scratch=folder, starter=request["starter"] and Path(request["starter"])
    )
    if not is_leader:
        help_train(data, model, settings, run)
        return
    reported = 0.0

    def report(done: float, stage: str) -> None:
        nonlocal reported
        if time.monotonic() - reported > POLL_S:
            reported = time.monotonic()
            _write_atomically(folder / "progress", json.dumps([done, stage]))

    events = {user: [Event(*each) for each in own] for user, own in json.loads((folder / "events").read_text())}
    run = replace(run, progress=report)
    release = train_release(data, model, settings, run, _live(folder), events, request["force"])
    (folder / "model").write_bytes(release.artifact.to_bytes())
    (folder / "objection").write_text(release.objection or "")


def _live(folder: Path) -> Artifact | None:
    return Artifact.from_bytes((folder / "live").read_bytes()) if (folder / "live").exists() else None


def _write_atomically(file: Path, text: str) -> None:
    draft = file.with_name(f"draft.{file.name}")
    draft.write_text(text)
    draft.replace(file)


def _end_with_parent() -> None:
    """Exit when the parent does. Its end of the pipe closes even when it is killed outright."""
    os.read(sys.stdin.fileno(), 1)
    os._exit(1)


if __name__ == "__main__":
    run_child(Path(sys.argv[1]), int(sys.argv[2]))
