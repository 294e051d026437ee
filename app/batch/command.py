"""The service's own answers, without HTTP, streamed into a file."""

import asyncio
import time
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import typer
from pydantic import ValidationError
from threadpoolctl import threadpool_limits

from app.answers.store import counts
from app.batch.users import stored_users, users_in
from app.batch.writers import Write, writer_for
from app.db.tables import users
from app.errors import invalid
from app.parameters import repeatable
from app.recommendations.queries import RecommendationQuery
from app.service import Service
from app.settings import Settings
from ml.errors import DataError
from ml.recommend.warnings import MOST_WARNINGS, suggestion
from ml.settings import Progress
from ml.terminal import progress_bar, warn

# They share their trips to the database.
AT_ONCE = 32


def recommend_to(settings: Settings, out: Path, users_file: Path | None, pairs: Sequence[str]) -> None:
    query = _query(pairs)
    writing = writer_for(out)
    # Each user is asked once, so a cache would only grow, or push out the states of those who are active.
    service = Service(settings.model_copy(update={"redis_url": None, "cache_mb": 1}))
    # A digest job must never find half a file.
    draft = out.with_name(f"{out.name}.part")
    started = time.monotonic()
    try:
        # This also finds any bad line before an answer is logged.
        total = sum(1 for _ in users_in(users_file)) if users_file else service.database.read(counts, [users])["users"]
        ids = users_in(users_file) if users_file else stored_users(service.database)
        with writing(draft) as write, progress_bar() as progress, threadpool_limits(1):
            done, warnings = asyncio.run(_answer_all(service, query, ids, total, write, progress))
        service.answers.flush()
        draft.replace(out)
    finally:
        draft.unlink(missing_ok=True)
        service.close()
    for warning in warnings:
        warn(f"Warning: {warning}")
    typer.echo(f"Wrote lists for {done:,} users to {out}, {done / (time.monotonic() - started):,.0f} a second.")


def _query(pairs: Sequence[str]) -> RecommendationQuery:
    """With a stand-in for the user."""
    known = {name: many for name, many in repeatable(RecommendationQuery).items() if name != "user"}
    values: dict[str, Any] = {}
    for pair in pairs:
        name, equals, value = pair.partition("=")
        if not equals or name not in known:
            raise DataError(f"--set {pair}: write name=value, for a parameter of a list{suggestion(name, known)}")
        if name in values and not known[name]:
            raise DataError(f"--set {pair}: {name} takes one value, and was given several")
        values[name] = [*values.get(name, ()), value] if known[name] else value
    try:
        return RecommendationQuery.model_validate(values | {"user": "anyone"})
    except ValidationError as error:
        raise DataError(f"--set {invalid(error.errors()[0])}") from None


async def _answer_all(
    service: Service, query: RecommendationQuery, ids: Iterator[str], total: int, write: Write, progress: Progress
) -> tuple[int, list[str]]:
    done = 0
    empty = 0
    warnings: dict[str, None] = {}
    while part := list(islice(ids, AT_ONCE)):
        progress(done / max(total, 1), "recommending")
        answers = await service.recommendations.for_each(query, part)
        write([(user, answer["id"], answer["items"]) for user, answer in zip(part, answers, strict=True)])
        service.answers.flush()
        done += len(part)
        empty += sum(not answer["items"] for answer in answers)
        if len(warnings) < MOST_WARNINGS:
            warnings |= dict.fromkeys(warning for answer in answers for warning in answer["warnings"])
    return done, [*islice(warnings, MOST_WARNINGS), *([f"{empty:,} lists are empty."] if empty else [])]
