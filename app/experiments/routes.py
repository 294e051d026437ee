"""`/admin/experiments`."""

from fastapi import APIRouter
from fastapi.responses import StreamingResponse

from app.api.fields import PathId
from app.api.parts import ServiceDep
from app.api.query import STRICT
from app.errors import ConflictError, NotFoundError, documented
from app.experiments import rollout, store
from app.experiments.counting import count_closed
from app.experiments.results import Result, result_of
from app.experiments.rows import csv_parts
from app.experiments.schemas import ROWS_SUFFIX, Experiments, NewExperiment, Stopping, StoredExperiment
from app.experiments.sums import add_up
from app.replica.service import Service

# Replicas count in the background, so a reader finds little left to count.
COUNTING_S = 2
_CSV = {"content": {"text/csv": {"schema": {"type": "string"}}}}
router = APIRouter(tags=["experiments"], dependencies=STRICT)


@router.post("/admin/experiments", status_code=201, responses=documented(NotFoundError, ConflictError))
def start_experiment(experiment: NewExperiment, service: ServiceDep) -> Result:
    """Split a surface's users at random among variants, and perhaps a holdout. One can run on a surface at a time."""
    return _result(service, rollout.start(service, experiment).name)


@router.get("/admin/experiments")
def list_experiments(service: ServiceDep) -> Experiments:
    """Running and stopped ones, without their results."""
    return Experiments(items=[*service.database.read(store.newest_first)])


@router.post("/admin/experiments/{name:path}/stop", responses=documented(NotFoundError, ConflictError))
def stop_experiment(name: PathId, service: ServiceDep, stopping: Stopping | None = None) -> Result:
    """Nobody more enters, and everyone is served alike. A variant can be promoted now, or by a later call."""
    rollout.stop(service, name, stopping.promote if stopping else None)
    return _result(service, name)


@router.get(
    "/admin/experiments/{name:path}" + ROWS_SUFFIX,
    response_class=StreamingResponse,
    responses={200: _CSV, **documented(NotFoundError)},
)
def get_experiment_rows(name: PathId, service: ServiceDep) -> StreamingResponse:
    """A row a user: their arm, their window, and their counts before it and in it."""
    return StreamingResponse(csv_parts(service.database, _counted(service, name)), media_type="text/csv")


@router.get("/admin/experiments/{name:path}", responses=documented(NotFoundError))
def get_experiment(name: PathId, service: ServiceDep) -> Result:
    """The result so far. Read it as often as you like: the intervals allow for that."""
    return _result(service, name)


@router.delete("/admin/experiments/{name:path}", status_code=204, responses=documented(NotFoundError, ConflictError))
def delete_experiment(name: PathId, service: ServiceDep) -> None:
    """Erase a stopped experiment, with its users' rows."""
    service.database.write(store.remove, name)


def _counted(service: Service, name: str) -> StoredExperiment:
    experiment = service.database.read(store.get, name)
    service.answers.flush_if_possible()
    count_closed(service.database, experiment, COUNTING_S)
    return experiment


def _result(service: Service, name: str) -> Result:
    experiment = _counted(service, name)
    return result_of(experiment, service.database.read(add_up, experiment))
