"""A retrain job: train a version, and activate it unless the gate objects."""

from dataclasses import dataclass, replace
from pathlib import Path

from sqlalchemy import Connection

from app.db.database import Database
from app.db.tables import now
from app.jobs import store
from app.jobs.dataset import store_for_training
from app.jobs.schemas import Recipe
from app.models import store as model_store
from app.settings import Settings
from ml.errors import ModelFormatError
from ml.serving.artifact import Artifact
from ml.serving.registry import verify
from ml.settings import Progress, Run


@dataclass(frozen=True)
class Trained:
    artifact: Artifact
    content: bytes
    objection: str | None

    def publish(self, connection: Connection, lease: store.Lease) -> bool:
        if lease.recipe.get("dry_run"):
            measured = {"progress": 1.0, "metrics": self.artifact.metrics, "objection": self.objection}
            return store.finish(connection, lease, "succeeded", reason="not stored: this was a dry run", **measured)
        version = model_store.new_version()
        activated = lease.recipe["force"] or self.objection is None
        reason = None if activated else f"not activated: {self.objection}. Activate it by hand, or retrain with force"
        outcome = {
            "progress": 1.0,
            "metrics": self.artifact.metrics,
            "model": version,
            "activated": activated,
            "reason": reason,
            "objection": self.objection,
        }
        if not store.finish(connection, lease, "succeeded", **outcome):
            return False
        model_store.save(connection, version, now(), self.artifact, self.content)
        if activated:
            model_store.activate(connection, version)
        return True


def train(database: Database, settings: Settings, recipe: Recipe, folder: Path, progress: Progress) -> Trained:
    # Imported here, so that an idle worker does not hold torch in memory.
    from ml.release.launch import TrainingRequest, train_stored
    from ml.release.train import settings_for

    training = settings_for(recipe["model"], recipe)
    events = database.snapshot(store_for_training, folder / "data")
    rival = database.snapshot(rival_for_the_gate)
    request = TrainingRequest(folder / "data", recipe["model"], training, rival, events, recipe["force"])
    run = Run(recipe["seed"], settings.device, progress, folder, settings.starter_model)
    release = train_stored(request, run, settings.training_processes)
    return Trained(release.artifact, release.artifact.to_bytes(), release.objection)


def rival_for_the_gate(connection: Connection) -> Artifact | None:
    """Load the live version or, if that is a refresh, the trained version behind it while that is stored.

    A refresh has counted most of the check-ins that training holds out, so few would be left for a fair comparison.
    """
    if not (live := model_store.active(connection)):
        return None
    rival = next((row for row in model_store.newest_first(connection) if row.version == live.refresh_of), live)
    try:
        artifact = model_store.load(connection, rival.version)
        verify(artifact)
    except ModelFormatError:
        # Retraining is the cure for a damaged version, so one must not stand in its way.
        return None
    # Format 1 keeps only its newest check-in's time, which may be dated after the version was made.
    return replace(artifact, trained_until=min(artifact.trained_until, rival.created / 1e6))
