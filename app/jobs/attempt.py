"""Running one job: keep the lease, make a version, and publish only while still holding it."""

import contextlib
import errno
import shutil
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import structlog
from sqlalchemy import Connection

from app.db.database import Database
from app.errors import UnavailableError
from app.jobs import store
from app.jobs.refresh import recount
from app.jobs.retrain import train
from app.models import store as model_store
from app.settings import Settings
from ml.errors import CaraError
from ml.settings import Progress

FOLDER_PREFIX = "cara-job-"

# This ends the job and stores its version. It returns False, having stored nothing, if the lease is lost.
Publisher = Callable[[Connection, store.Lease], bool]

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
        """Run the job, and store its outcome. An outage or an interrupt is raised, so that a worker can retry."""
        heartbeat = threading.Thread(target=self._renew, name="lease", daemon=True)
        heartbeat.start()
        try:
            self._deliver(self._make_version())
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

    def _make_version(self) -> Publisher:
        with self._folder() as folder:
            if self.lease.refresh:
                return recount(self.database, self.settings, folder, self._report).publish
            return train(self.database, self.settings, self.lease.recipe, folder, self._report).publish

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

    def _deliver(self, publisher: Publisher) -> None:
        """Publish the version, retrying through a short outage so that hours of training are not lost."""
        deadline = time.monotonic() + self.settings.lease_seconds
        while time.monotonic() < deadline:
            with contextlib.suppress(UnavailableError):
                return self.database.write(self._publish, publisher)
            time.sleep(1)
        return self.database.write(self._publish, publisher)

    def _publish(self, connection: Connection, publisher: Publisher) -> None:
        if not publisher(connection, self.lease):
            raise _LeaseLostError
        model_store.prune(connection, self.settings.keep_models)


def _reason(error: Exception) -> str:
    if isinstance(error, CaraError):
        return str(error)
    if isinstance(error, OSError) and error.errno == errno.ENOSPC:
        return "the worker ran out of disk space: free some, or set CARA_TRAINING_FOLDER to a larger disk"
    if isinstance(error, MemoryError):
        return "the worker ran out of memory: give it more, or lower batch_size, negatives or dimensions"
    return f"{type(error).__name__}: {str(error)[:300]}. The worker's log has the trace"
