"""The training worker: it queues the jobs that are due, and runs whichever it can claim."""

import contextlib
import time

import structlog
from sqlalchemy import Connection

from app.db.database import Database
from app.errors import UnavailableError
from app.jobs import store
from app.jobs.attempt import Attempt
from app.jobs.auto_refresh import AutoRefresh
from app.jobs.automatic import AutoTrain
from app.jobs.schemas import Recipe, Retrain
from app.models import store as model_store
from app.settings import Settings

POLL_S = 0.5
SCHEDULE_S = 5.0
# These settings are not carried over, because they suit the host that trained the version, and this may be another.
DEVICE_SETTINGS = ("recurrence", "mixed_precision")

log = structlog.get_logger()


def work(database: Database, settings: Settings) -> None:
    """Queue and run jobs until interrupted."""
    scheduled = 0.0
    auto_train = AutoTrain()
    auto_refresh = AutoRefresh(settings.refresh_hours)
    while True:
        try:
            if time.monotonic() - scheduled > SCHEDULE_S:
                scheduled = time.monotonic()
                queue_if_due(database, settings)
                if settings.auto_train:
                    queue_unasked(database, auto_train)
                queue_refresh_if_due(database, auto_refresh)
            if run_next(database, settings):
                continue
        except UnavailableError as error:
            log.warning("database unavailable", reason=str(error))
            time.sleep(2)
        time.sleep(POLL_S)


def queue_if_due(database: Database, settings: Settings) -> None:
    triggers = settings.retrain_every_hours, settings.retrain_after_checkins
    if any(triggers) and database.read(store.is_due, *triggers):
        database.write(store.enqueue, database.read(_recipe_of_active_version))


def queue_unasked(database: Database, auto_train: AutoTrain) -> None:
    if stored := database.read(auto_train.due):
        database.write(store.enqueue, database.read(_recipe_of_active_version) | {store.AUTOMATIC: stored})


def queue_refresh_if_due(database: Database, auto_refresh: AutoRefresh) -> None:
    if (stored := database.read(auto_refresh.due)) is not None:
        database.write(store.enqueue, {store.AUTOMATIC: stored}, refresh=True)


def _recipe_of_active_version(connection: Connection) -> Recipe:
    """Make a recipe with the active version's model and settings, since nobody is watching a scheduled retrain."""
    recipe = Retrain().recipe()
    if live := model_store.active(connection):
        settings = {name: value for name, value in live.settings.items() if name not in DEVICE_SETTINGS}
        return recipe | settings | {"model": live.model}
    return recipe


def run_next(database: Database, settings: Settings) -> bool:
    # Looking first keeps an idle worker from taking SQLite's one write lock.
    lease = database.write(store.claim, settings.lease_seconds) if database.read(store.claimable) else None
    if lease is None:
        return False
    log.info("job started", job=lease.job)
    try:
        Attempt(database, settings, lease).run()
    except KeyboardInterrupt:
        with contextlib.suppress(UnavailableError):
            database.write(store.hand_back, lease)
        raise
    log.info("job ended", job=lease.job)
    return True
