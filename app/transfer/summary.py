"""What an import tells its user: counts on the terminal, and the rejected rows in a file."""

import csv
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from app.fields import as_text
from ml.data.files.reading import Reading, Rejection

SHOWN = 10


class RejectedRows(ExitStack):
    """The file is made with the first rejection."""

    def __init__(self, path: Path) -> None:
        super().__init__()
        self.path = path
        self.first: list[Rejection] = []
        self._writer: Any = None

    def add(self, rejection: Rejection) -> None:
        if self._writer is None:
            self._writer = csv.writer(
                self.enter_context(self.path.open("w", encoding="utf-8-sig", errors="replace", newline=""))
            )
            self._writer.writerow(["file", "line", "reason", "row"])
        if len(self.first) < SHOWN:
            self.first.append(rejection)
        row = ", ".join("" if cell is None else str(cell) for cell in rejection.row.cells)
        self._writer.writerow(
            [as_text(rejection.table.name), rejection.row.line, as_text(rejection.reason), as_text(row)]
        )


def summary(reading: Reading, counts: Counter[str], rejected: RejectedRows, dry_run: bool) -> Iterator[str]:
    for table in reading.tables:
        kind = "check-ins" if table.columns.holds_checkins else "venues"
        unused = table.columns.unused
        yield f"{table.name}: {reading.rows[table.name]:,} rows of {kind} ({table.format})"
        if unused:
            yield f"  Columns not used: {', '.join(map(repr, unused))}"
    if reading.moved:
        yield f"Venues with several coordinates: {len(reading.moved):,}. Each keeps those of its first usable row."
    total = sum(reading.rejected.values())
    if dry_run:
        yield (
            f"Dry run, nothing stored: {counts['venues']:,} venues and {counts['usable']:,} "
            f"check-ins are usable, duplicates included; {total:,} rejected."
        )
    else:
        yield f"Venues: {counts['venues']:,} read, {counts['new venues']:,} new."
        yield f"Check-ins: {counts['stored']:,} stored, {counts['duplicates']:,} duplicates. Rows: {total:,} rejected."
    yield from _about_venues(counts)
    yield from (f"  {rejection}" for rejection in rejected.first)
    if total:
        yield f"Every rejected row is in {rejected.path}, with its line and reason."


def _about_venues(counts: Counter[str]) -> Iterator[str]:
    if not counts["venues"]:
        return
    yield f"Private venues: {counts['private']:,}. Each is recommended only to users who have checked in there."
    if counts["uncategorised"] * 2 > counts["venues"]:
        yield (
            f"Warning: {counts['uncategorised']:,} of {counts['venues']:,} venues have no categories to tell homes by, "
            "so a stranger's home may be recommended. Add a category or private column."
        )
    for name, count in counts.items():
        if name.startswith("dropped "):
            yield f"Warning: {count:,} venues were kept without their {name.split()[1]}, which could not be used."
