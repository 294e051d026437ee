"""Running one job: keep the lease, train, and publish only while still holding it."""

import contextlib
import errno
import shutil
import tempfile
import threading
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import structlog
from sqlalchemy import Connection

from app.db.database import Database
from app.db.tables import now
from app.errors import UnavailableError
from app.jobs import store
from app.jobs.dataset import store_for_training
from app.models import store as model_store
from app.settings import Settings
from ml.errors import CaraError, ModelFormatError
from ml.serving.artifact import Artifact
from ml.serving.registry import verify
from ml.settings import Progress, Run

if TYPE_CHECKING:
    from ml.release.train import Release

FOLDER_PREFIX = "cara-job-"

log = structlog.get_logger()


class _LeaseLostError(Exception):
    """The job was cancelled, or another worker took it over."""


class Attempt:
    def __init__(
        self, database: Database, settings: Settings, lease: store.Lease, watch: Progress = lambda done, stage: None
    ) -> None:
        self.database = database
        self.settings = settings
        self.lease = lease
        self.watch = watch
        self._progress = 0.0, "reading the check-ins"
        self._lost = threading.Event()
        self._ended = threading.Event()

    def run(self) -> None:
        """Train, and store the outcome in the job. An outage or an interrupt is raised, so that a worker can retry."""
        heartbeat = threading.Thread(target=self._renew, name="lease", daemon=True)
        heartbeat.start()
        try:
            release = self._train()
            self._deliver(release, release.artifact.to_bytes())
        except _LeaseLostError:
            log.info("job lost", job=self.lease.job)
        except UnavailableError:
            raise
        except Exception as error:
            log.error("job failed", job=self.lease.job, exc_info=not isinstance(error, CaraError))
            self.database.write(store.finish, self.lease, "failed", reason=_reason(error))
        finally:
            self._ended.set()
            heartbeat.join()

    def _train(self) -> "Release":
        # Imported here, so that an idle worker does not hold torch in memory.
        from ml.release.launch import TrainingRequest, train_stored
        from ml.release.train import settings_for

        recipe = self.lease.recipe
        settings = settings_for(recipe["model"], recipe)
        with self._folder() as folder:
            events = self.database.snapshot(store_for_training, folder / "data")
            live = self.database.snapshot(_live_model)
            request = TrainingRequest(folder / "data", recipe["model"], settings, live, events, recipe["force"])
            run = Run(recipe["seed"], self.settings.device, self._report, folder, self.settings.starter_model)
            return train_stored(request, run, self.settings.training_processes)

    @contextlib.contextmanager
    def _folder(self) -> Iterator[Path]:
        """Make a folder for working files, and remove it afterwards.

        The files hold location histories, so any folders that a killed worker left are removed too.
        """
        parent = self.settings.training_folder or self.settings.make_home()
        parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        left = list(parent.glob(f"{FOLDER_PREFIX}*"))
        # While this lease holds, no other job is running.
        if not self.database.write(store.renew, self.lease, self.settings.lease_seconds, *self._progress):
            raise _LeaseLostError
        for folder in left:
            shutil.rmtree(folder, ignore_errors=True)
        with tempfile.TemporaryDirectory(prefix=FOLDER_PREFIX, dir=parent, ignore_cleanup_errors=True) as name:
            yield Path(name)

    def _report(self, done: float, stage: str) -> None:
        if self._lost.is_set():
            raise _LeaseLostError
        self._progress = done, stage
        self.watch(done, stage)

    def _renew(self) -> None:
        seconds = self.settings.lease_seconds
        while not self._ended.wait(min(1.0, seconds / 4)):
            with contextlib.suppress(UnavailableError):
                if not self.database.write(store.renew, self.lease, seconds, *self._progress):
                    self._lost.set()

    def _deliver(self, release: "Release", content: bytes) -> None:
        """Publish the release, retrying through a short outage so that hours of training are not lost."""
        deadline = time.monotonic() + self.settings.lease_seconds
        while time.monotonic() < deadline:
            with contextlib.suppress(UnavailableError):
                return self.database.write(self._publish, release, content)
            time.sleep(1)
        return self.database.write(self._publish, release, content)

    def _publish(self, connection: Connection, release: "Release", content: bytes) -> None:
        version = model_store.new_version()
        activated = self.lease.recipe["force"] or release.objection is None
        reason = (
            None if activated else f"not activated: {release.objection}. Activate it by hand, or retrain with force"
        )
        outcome = {
            "progress": 1.0,
            "metrics": release.artifact.metrics,
            "model": version,
            "activated": activated,
            "reason": reason,
            "objection": release.objection,
        }
        if not store.finish(connection, self.lease, "succeeded", **outcome):
            raise _LeaseLostError
        model_store.save(connection, version, now(), release.artifact, content)
        if activated:
            model_store.activate(connection, version)
        model_store.prune(connection, self.settings.keep_models)


def _live_model(connection: Connection) -> Artifact | None:
    if not (live := model_store.active(connection)):
        return None
    try:
        artifact = model_store.load(connection, live.version)
        verify(artifact)
    except ModelFormatError:
        # Retraining is the cure for a damaged version, so one must not stand in its way.
        return None
    # Format 1 keeps only its newest check-in's time, which may be dated after the version was made.
    return replace(artifact, trained_until=min(artifact.trained_until, live.created / 1e6))


def _reason(error: Exception) -> str:
    if isinstance(error, CaraError):
        return str(error)
    if isinstance(error, OSError) and error.errno == errno.ENOSPC:
        return "the worker ran out of disk space: free some, or set CARA_TRAINING_FOLDER to a larger disk"
    if isinstance(error, MemoryError):
        return "the worker ran out of memory: give it more, or lower batch_size, negatives or dimensions"
    return f"{type(error).__name__}: {str(error)[:300]}. The worker's log has the trace"
