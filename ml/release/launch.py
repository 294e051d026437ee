"""Training on a stored dataset, in this process or in several of this host that it starts and watches.

They are joined as under `torchrun`, but meet in a file, and talk over the loopback interface alone.
"""

import json
import os
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import ExitStack
from dataclasses import asdict, dataclass
from pathlib import Path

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
from ml.training.processes import joined

POLL_S = 0.2


@dataclass(frozen=True)
class TrainingRequest:
    # A folder for `open_dataset`.
    data: Path
    model: str
    settings: TrainingSettings
    live: Artifact | None
    events: Events
    force: bool


def train_stored(order: TrainingRequest, run: Run, processes: int = 1) -> Release:
    """An exception from `run.progress` ends every process."""
    if processes == 1:
        data = open_dataset(order.data)
        return train_release(data, order.model, order.settings, run, order.live, order.events, order.force)
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(dir=run.scratch)))
        _write_order(folder, order, run)
        children = []
        for rank in range(processes):
            command = [sys.executable, "-P", "-m", __name__, str(folder)]
            # In a session of its own, so that an interrupt reaches only this process, which knows what it means.
            child = subprocess.Popen(
                command, stdin=subprocess.PIPE, env=_environment(rank, processes), start_new_session=True
            )
            children.append(stack.enter_context(child))
            stack.callback(child.kill)
        _watch(children, folder, run)
        return Release(Artifact.from_bytes((folder / "model").read_bytes()), (folder / "objection").read_text() or None)


def _write_order(folder: Path, order: TrainingRequest, run: Run) -> None:
    facts = {"data": str(order.data), "model": order.model, "force": order.force, "seed": run.seed}
    (folder / "order").write_text(json.dumps(facts | {"device": run.device, "settings": asdict(order.settings)}))
    (folder / "events").write_text(json.dumps(list(order.events.items())))
    if order.live:
        # One of format 1 has no probe, without which it could not be read back.
        live = order.live if order.live.probe else with_probe(order.live, open_dataset(order.data).select(np.arange(0)))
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


def _watch(children: list[subprocess.Popen[bytes]], folder: Path, run: Run) -> None:
    while True:
        codes = [child.poll() for child in children]
        if any(codes):
            # One's fault fails the others too, and only its own words say why.
            if faults := sorted(folder.glob("fault.*"), key=lambda file: file.stat().st_mtime_ns):
                fault = faults[0].read_text()
            if not faults or min(code or 0 for code in codes) < 0:
                fault = "a training process was killed: it may have run out of memory, so check the worker's limits"
            raise TrainingError(fault)
        if None not in codes:
            return
        progress = folder / "progress"
        run.progress(*(json.loads(progress.read_text()) if progress.exists() else (0.0, "starting the processes")))
        time.sleep(POLL_S)


def _take_part(folder: Path) -> None:
    order = json.loads((folder / "order").read_text())
    settings = settings_for(order["model"], order["settings"])
    reported = 0.0

    def report(done: float, stage: str) -> None:
        nonlocal reported
        if time.monotonic() - reported > POLL_S:
            reported = time.monotonic()
            _replace(folder / "progress", json.dumps([done, stage]))

    data = open_dataset(Path(order["data"]))
    with ExitStack() as stack:
        try:
            if not stack.enter_context(joined(order["device"], (folder / "meeting").as_uri())).is_leader:
                help_train(data, order["model"], settings, Run(order["seed"], order["device"], scratch=folder))
                return
            events = {user: [Event(*each) for each in own] for user, own in json.loads((folder / "events").read_text())}
            run = Run(order["seed"], order["device"], report, folder)
            release = train_release(data, order["model"], settings, run, _live(folder), events, order["force"])
            (folder / "model").write_bytes(release.artifact.to_bytes())
            (folder / "objection").write_text(release.objection or "")
        except Exception as error:
            # Before leaving the group, so that this comes before the faults that leaving causes.
            plain = isinstance(error, CaraError)
            fault = (
                str(error) if plain else f"{type(error).__name__}: {str(error)[:300]}. The worker's log has the trace"
            )
            _replace(folder / f"fault.{os.environ['RANK']}", fault)
            raise SystemExit(1) if plain else error from None


def _live(folder: Path) -> Artifact | None:
    return Artifact.from_bytes((folder / "live").read_bytes()) if (folder / "live").exists() else None


def _replace(file: Path, text: str) -> None:
    """A reader sees all of it or none."""
    draft = file.with_name(f"draft.{file.name}")
    draft.write_text(text)
    draft.replace(file)


def _end_with_parent() -> None:
    """Its end of the pipe closes even when it is killed outright."""
    os.read(sys.stdin.fileno(), 1)
    os._exit(1)


if __name__ == "__main__":
    threading.Thread(target=_end_with_parent, daemon=True).start()
    _take_part(Path(sys.argv[1]))
