"""Whom to make lists for, a part at a time."""

import csv
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

from app.db.database import Database
from app.users import store
from ml.data.files.columns import CHECKIN_NAMES, plain
from ml.data.values import to_id
from ml.errors import DataError

PAGE = 1_000
SEPARATORS = "\t;,|"


def stored_users(database: Database) -> Iterator[str]:
    after = ""
    while page := database.read(store.ids_after, after, PAGE):
        yield from page
        after = page[-1]


def users_in(path: Path) -> Iterator[str]:
    """An id a line; or a table whose header names a user column."""
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            for number, cell in _cells(enumerate(file, 1)):
                try:
                    yield to_id(cell)
                except ValueError as error:
                    raise DataError(f"{path}, line {number}: a user's id {error}") from None
    except (UnicodeError, csv.Error) as error:
        raise DataError(f"{path} cannot be read: save it as UTF-8 text, with an id a line ({error})") from None


def _cells(lines: Iterator[tuple[int, str]]) -> Iterator[tuple[int, str]]:
    filled = ((number, line.strip()) for number, line in lines if line.strip(SEPARATORS + " \r\n"))
    if not (first := next(filled, None)):
        return
    separator = max(SEPARATORS, key=first[1].count)
    header = [plain(name) for name in next(csv.reader([first[1]], delimiter=separator))]
    columns = [at for names in (CHECKIN_NAMES["user"], {"id"}) for at, name in enumerate(header) if name in names]
    if not columns:
        yield from chain([first], filled)
        return
    for number, line in filled:
        cells = next(csv.reader([line], delimiter=separator))
        yield number, "".join(cells[columns[0] : columns[0] + 1]).strip()
