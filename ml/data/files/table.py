"""What every file format is turned into."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ml.data.files.columns import Columns, recognised
from ml.data.files.sources import Source

TITLE_ROWS = 50
VENUE_ZONE = "venue"


@dataclass(frozen=True)
class Options:
    encoding: str | None = None
    # The zone of times that have no offset, or `VENUE_ZONE` for each venue's own.
    timezone: str | None = None
    day_first: bool | None = None
    mapping: Mapping[str, Sequence[str]] = field(default_factory=dict)


class Row(NamedTuple):
    line: int
    cells: Sequence[Any]
    # Why the row could not be split into cells.
    fault: str | None = None


@dataclass(frozen=True)
class InputTable:
    source: Source
    name: str
    format: str
    columns: Columns
    # Each call reads from the start.
    rows: Callable[[], Iterator[Row]]
    # Set by formats that define what their times without an offset mean.
    timezone: str | None = None


def find_header(rows: Sequence[Sequence[str]], options: Options) -> tuple[int, int]:
    """How many column names the likeliest header among these first rows holds, and its index."""
    ranks = [(recognised(row, options.mapping), sum(map(bool, row))) for row in rows] or [(0, 0)]
    best = max(ranks) if max(ranks)[0] else next((rank for rank in ranks if rank[1] > 1), ranks[0])
    return best[0], ranks.index(best)
