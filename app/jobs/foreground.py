"""`cara train`: a job like any other, run here and now."""

import typer

from app.db.database import Database
from app.jobs import store
from app.jobs.retrain import Attempt
from app.jobs.schemas import Retrain
from app.settings import Settings
from ml.errors import TrainingError
from ml.terminal import progress_bar, summarise_training


def train_now(database: Database, settings: Settings, request: Retrain) -> None:
    lease = database.write(store.enqueue_and_claim, request.recipe(), settings.lease_seconds)
    try:
        with progress_bar() as progress:
            Attempt(database, settings, lease, progress).run()
    except KeyboardInterrupt:
        database.write(store.finish, lease, "cancelled", reason="interrupted")
        raise
    job = database.read(store.get, lease.job)
    if job.status != "succeeded":
        raise TrainingError(job.reason or f"another worker took job {job.id} over")
    typer.echo(summarise_training(job.metrics))
    typer.echo(
        f"Model version {job.model} is live."
        if job.activated
        else f"Model version {job.model} is stored but {job.reason}."
    )
