"""The job queue.

A unique index allows only one live job. A worker holds it by a lease, which each of its writes checks.
"""

import secrets
from collections.abc import Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection, func, select, update

from app.api.fields import microseconds
from app.db.bulk import insert_rows, skip_conflicts
from app.db.database import RaceLostError
from app.db.dialect import AnyRow, clock
from app.db.tables import JOB_IS_LIVE, checkins, jobs, new_token, now
from app.errors import ConflictError, NotFoundError
from app.jobs.schemas import Recipe

MOST_ATTEMPTS = 3
# An automatic job's request has this key. Its value is the number of check-ins that triggered the job.
AUTOMATIC = "automatic_at"


class Lease(NamedTuple):
    job: str
    token: int
    recipe: Recipe


def enqueue(connection: Connection, recipe: Recipe) -> tuple[AnyRow, bool]:
    """Queue a job unless one is queued or running. Return the live job, and whether it is the new one."""
    job = {
        "id": secrets.token_hex(8),
        "kind": "retrain",
        "status": "queued",
        "request": recipe,
        "progress": 0.0,
        "activated": False,
        "attempts": 0,
        "last_arrival": connection.scalar(select(func.max(checkins.c.arrival))) or 0,
        "created": now(),
    }
    insert_rows(connection, jobs, tuple(job), [tuple(job.values())], skip_conflicts)
    if live := connection.execute(select(jobs).where(JOB_IS_LIVE)).first():
        return live, live.id == job["id"]
    raise RaceLostError


def request(connection: Connection, recipe: Recipe) -> tuple[AnyRow, bool]:
    """Enqueue a job that someone asked for. An automatic job is cancelled to make way, even while it runs."""
    live = connection.execute(select(jobs).where(JOB_IS_LIVE).with_for_update()).first()
    if live and AUTOMATIC in live.request:
        replaced = {"status": "cancelled", "reason": "replaced by a requested retrain", "finished": now()}
        connection.execute(update(jobs).where(jobs.c.id == live.id).values(**replaced))
    return enqueue(connection, recipe)


def get(connection: Connection, id_: str) -> AnyRow:
    if row := connection.execute(select(jobs).where(jobs.c.id == id_)).first():
        return row
    raise NotFoundError(f"no job has the id {id_!r}: GET /admin/jobs lists them", "id")


def newest_first(connection: Connection, limit: int) -> Sequence[AnyRow]:
    return connection.execute(select(jobs).order_by(jobs.c.created.desc()).limit(limit)).all()


def cancel(connection: Connection, id_: str) -> AnyRow:
    connection.execute(
        update(jobs)
        .where(jobs.c.id == id_, JOB_IS_LIVE)
        .values(status="cancelled", reason="cancelled on request", finished=now())
    )
    job = get(connection, id_)
    if job.status != "cancelled":
        raise ConflictError(f"that job has already {job.status}", "id")
    return job


def claimable(connection: Connection, lock: bool = False) -> AnyRow | None:
    query = select(jobs).where(JOB_IS_LIVE, (jobs.c.status == "queued") | (jobs.c.lease_until < clock(connection)))
    return connection.execute(query.with_for_update() if lock else query).first()


def claim(connection: Connection, seconds: float) -> Lease | None:
    """Take the queued job, or one whose worker has stopped renewing its lease."""
    if not (job := claimable(connection, lock=True)):
        return None
    this_job = update(jobs).where(jobs.c.id == job.id)
    if job.attempts >= MOST_ATTEMPTS:
        reason = (
            f"its worker stopped {job.attempts} times: it may have run out of memory, "
            "so check the worker's log and limits"
        )
        connection.execute(this_job.values(status="failed", reason=reason, finished=now()))
        return None
    token = new_token()
    until = clock(connection) + microseconds(seconds)
    connection.execute(
        this_job.values(
            status="running", attempts=job.attempts + 1, lease=token, lease_until=until, progress=0.0, stage="starting"
        )
    )
    return Lease(job.id, token, job.request)


def enqueue_and_claim(connection: Connection, recipe: Recipe, seconds: float) -> Lease:
    """Queue a job and take it at once, to train in the foreground. A job that no worker holds is cancelled."""
    if waiting := claimable(connection, lock=True):
        connection.execute(
            update(jobs)
            .where(jobs.c.id == waiting.id)
            .values(status="cancelled", reason="replaced by `cara train`", finished=now())
        )
    job, is_ours = request(connection, recipe)
    if is_ours and (lease := claim(connection, seconds)):
        return lease
    raise ConflictError(f"job {job.id} is running: wait for it, or cancel it with DELETE /admin/jobs/{job.id}")


def renew(connection: Connection, lease: Lease, seconds: float, progress: float, stage: str) -> bool:
    return _while_held(
        connection, lease, lease_until=clock(connection) + microseconds(seconds), progress=progress, stage=stage
    )


def finish(connection: Connection, /, lease: Lease, status: str, **outcome: Any) -> bool:
    return _while_held(connection, lease, status=status, stage=None, finished=now(), **outcome)


def hand_back(connection: Connection, lease: Lease) -> bool:
    """Put the job back in the queue. A worker that is told to stop has not failed, so the attempt does not count."""
    return _while_held(connection, lease, status="queued", attempts=jobs.c.attempts - 1, progress=0.0, stage=None)


def _while_held(connection: Connection, held: Lease, **values: Any) -> bool:
    is_held = (jobs.c.id == held.job) & (jobs.c.lease == held.token) & (jobs.c.status == "running")
    return connection.execute(update(jobs).where(is_held).values(**values)).rowcount == 1


def is_due(connection: Connection, every_hours: float | None, after_checkins: int | None) -> bool:
    """Tell whether a scheduled retrain is due. It never is without a new check-in.

    Both the hours and the check-ins count from the last job, whatever became of it.
    """
    last = next(iter(newest_first(connection, 1)), None)
    arrived = (
        select(checkins.c.arrival)
        .where(checkins.c.arrival > (last.last_arrival if last else 0))
        .limit(after_checkins or 1)
    )
    new = connection.execute(select(func.count()).select_from(arrived.subquery())).scalar_one()
    on_schedule = every_hours is not None and (
        last is None or now() - last.created >= microseconds(every_hours * 3_600)
    )
    return new > 0 and (on_schedule or new == after_checkins)
