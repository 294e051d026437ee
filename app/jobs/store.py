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
# An automatic job's request has this key. Its value is the number of check-ins stored when it was queued.
AUTOMATIC = "automatic_at"
# A search for the last real retrain looks back over this many jobs.
RECENT_JOBS = 100


class Lease(NamedTuple):
    job: str
    token: int
    recipe: Recipe
    refresh: bool


def enqueue(connection: Connection, recipe: Recipe, refresh: bool = False) -> tuple[AnyRow, bool]:
    """Queue a job unless one is queued or running. Return the live job, and whether it is the new one.

    An automatic refresh is cancelled to make way for any retrain, which counts the crowd anyway.
    """
    live = _lock_live(connection)
    if live and live.refresh and AUTOMATIC in live.request and not refresh:
        _replace(connection, live, "a retrain")
    job = {
        "id": secrets.token_hex(8),
        "kind": "retrain",
        "refresh": refresh,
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


def request(connection: Connection, recipe: Recipe, refresh: bool = False) -> tuple[AnyRow, bool]:
    """Enqueue a job that someone asked for. A job that gives way to it is cancelled, even while it runs."""
    live = _lock_live(connection)
    if live and _gives_way(live, to_refresh=refresh):
        _replace(connection, live, "a requested refresh" if refresh else "a requested retrain")
    job, is_ours = enqueue(connection, recipe, refresh)
    if not is_ours and _gives_way(job, to_refresh=refresh):
        # There was no live job to lock, and another transaction has queued this one since.
        raise RaceLostError
    return job, is_ours


def _gives_way(job: AnyRow, to_refresh: bool) -> bool:
    """A requested retrain replaces any refresh or automatic job. A requested refresh replaces only an automatic one."""
    is_automatic = AUTOMATIC in job.request
    return bool(job.refresh and is_automatic if to_refresh else job.refresh or is_automatic)


def _lock_live(connection: Connection) -> AnyRow | None:
    return connection.execute(select(jobs).where(JOB_IS_LIVE).with_for_update()).first()


def _replace(connection: Connection, job: AnyRow, successor: str) -> None:
    replaced = {"status": "cancelled", "reason": f"replaced by {successor}", "finished": now()}
    connection.execute(update(jobs).where(jobs.c.id == job.id).values(**replaced))


def get(connection: Connection, id_: str) -> AnyRow:
    if row := connection.execute(select(jobs).where(jobs.c.id == id_)).first():
        return row
    raise NotFoundError(f"no job has the id {id_!r}: GET /admin/jobs lists them", "id")


def newest_first(connection: Connection, limit: int, refresh: bool | None = None) -> Sequence[AnyRow]:
    """List all jobs or, given `refresh`, only the refreshes or only the retrains."""
    query = select(jobs) if refresh is None else select(jobs).where(jobs.c.refresh == refresh)
    return connection.execute(query.order_by(jobs.c.created.desc()).limit(limit)).all()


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
    return Lease(job.id, token, job.request, job.refresh)


def enqueue_and_claim(connection: Connection, recipe: Recipe, seconds: float, refresh: bool = False) -> Lease:
    """Queue a job and take it at once, to run it in the foreground.

    A job that no worker holds is cancelled, except that a refresh never takes a retrain's place.
    """
    waiting = claimable(connection, lock=True)
    if waiting and (waiting.refresh or not refresh):
        _replace(connection, waiting, "`cara refresh`" if refresh else "`cara train`")
    job, is_ours = request(connection, recipe, refresh)
    if is_ours and (lease := claim(connection, seconds)):
        return lease
    raise ConflictError(f"job {job.id} is {job.status}: wait for it, or cancel it with DELETE /admin/jobs/{job.id}")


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

    Both the hours and the check-ins count from the last retrain, whatever became of it. A dry run is not one.
    """
    last = next(
        (job for job in newest_first(connection, RECENT_JOBS, refresh=False) if "dry_run" not in job.request), None
    )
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
