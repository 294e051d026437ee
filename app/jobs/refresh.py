"""A refresh job: count the crowd again under the live weights, and activate the result as a new version."""

from dataclasses import dataclass
from pathlib import Path

from sqlalchemy import Connection

from app.db.database import Database
from app.db.dialect import AnyRow
from app.db.tables import now
from app.errors import ConflictError
from app.jobs import store
from app.jobs.dataset import store_for_training
from app.models import store as model_store
from app.settings import Settings
from ml.datasets.stored import open_dataset
from ml.serving.artifact import Artifact
from ml.settings import Progress, Run

MODEL_WITH_A_CROWD = "cara-plus"


@dataclass(frozen=True)
class Recounted:
    # The version that was live when the counting began.
    source: AnyRow
    artifact: Artifact
    content: bytes

    def publish(self, connection: Connection, lease: store.Lease) -> bool:
        """Store and activate the version, unless that would undo a switch that someone has made meanwhile."""
        live = model_store.locked_active(connection)
        if live is None or live.version != self.source.version:
            reason = "another version was activated while it ran, so it stored nothing"
            return store.finish(connection, lease, "cancelled", reason=reason)
        version = model_store.new_version()
        outcome = {"progress": 1.0, "metrics": self.artifact.metrics, "model": version, "activated": True}
        if not store.finish(connection, lease, "succeeded", **outcome):
            return False
        model_store.save(connection, version, now(), self.artifact, self.content, model_store.origin_of(live))
        model_store.activate(connection, version)
        return True


def require_refreshable(connection: Connection) -> AnyRow:
    """Return the active version, or raise `ConflictError` if there is no crowd to refresh."""
    live = model_store.active(connection)
    if live is None:
        raise ConflictError(
            "no model version is live, so there is nothing to refresh: until one is trained, "
            "the crowd is counted as check-ins arrive"
        )
    if live.model != MODEL_WITH_A_CROWD:
        raise ConflictError(
            f"the live version is a {live.model} model, which has no crowd to refresh: retrain it instead"
        )
    return live


def recount(database: Database, settings: Settings, folder: Path, progress: Progress) -> Recounted:
    # Imported here, so that an API process, which only queues the job, does not load the code that counts.
    from ml.release.refresh import refreshed

    source, artifact = database.snapshot(_live_version)
    database.snapshot(store_for_training, folder / "data")
    run = Run(progress=progress, starter=settings.starter_model)
    with model_store.refusing(source.version):
        artifact = refreshed(artifact, open_dataset(folder / "data"), folder, run)
    return Recounted(source, artifact, artifact.to_bytes())


def _live_version(connection: Connection) -> tuple[AnyRow, Artifact]:
    live = require_refreshable(connection)
    with model_store.refusing(live.version):
        return live, model_store.load(connection, live.version)
