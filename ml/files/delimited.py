"""CSV and its kin, with a header or in one of the research layouts that have none."""

import json
import re
from collections.abc import Sequence
from itertools import islice

from ml.errors import DataError
from ml.files.layouts import HEADERLESS
from ml.files.names import TITLE_ROWS, find_header
from ml.files.options import Options
from ml.files.sources import Source
from ml.files.table import Table
from ml.files.text import LINE_LIMIT, lines
from ml.files.workspace import Workspace

SEPARATORS = ",;\t|"
# Spreadsheets pad rows with empty cells.
SPARE_CELLS = 200
MOST_EXTRA_CELLS = 2_000
_QUOTED = re.compile('"[^"]*"')
# DuckDB does not tell a row's line, so each line gets this mark and its number as a first cell.
MARK = "\x1e"
_LOAD = r"""
INSERT INTO rows
SELECT line, CASE
        WHEN regexp_matches(array_to_string(cells[$width + 1:], ''), '\S')
        THEN format('has {} cells, not {}: quote the values that hold a {}', len(cells), $width, $shown_separator)
        WHEN line = $unended AND len(cells) < $width THEN format('is cut off after {} of {} cells', len(cells), $width)
    END, to_json(cells)
FROM (
    SELECT TRY_CAST(ltrim(marked[1], chr(30)) AS BIGINT) AS line,
        [regexp_replace(cell, '\n\x1e\d+.', chr(10), 'g') FOR cell IN marked[2:] IF cell IS NOT NULL] AS cells
    FROM (
        SELECT list_value(*COLUMNS(*)) AS marked FROM read_csv(
            $copy, auto_detect = false, header = false, columns = $columns, delim = $separator, quote = $quote,
            escape = $quote, new_line = '\n', nullstr = chr(31), null_padding = true, parallel = false,
            store_rejects = true, max_line_size = $longest, buffer_size = $longest
        )
    )
) WHERE regexp_matches(array_to_string(cells, ''), '\S') AND [trim(cell) FOR cell IN cells[:$width]] != $header
    OR line = $end
"""
_REJECTS = "SELECT min(error_type::TEXT), any_value(csv_line) FROM reject_errors GROUP BY line"


def read_delimited(workspace: Workspace, source: Source, head: bytes, encoding: str, options: Options) -> Table:
    # Only the column names matter here, and a research layout has an encoding of its own.
    first_lines = re.split("\r\n?|\n", head.decode(encoding, "replace").removeprefix("\ufeff"))[:TITLE_ROWS]
    names, at = find_header([re.split(f"[{SEPARATORS}]", line[:20_000]) for line in first_lines], options)
    start = workspace.next_row()
    if names < 3 and not options.columns:
        for layout in HEADERLESS:
            if layout.fits(head[:10_000]):
                _load(workspace, source, options.encoding or layout.encoding, 0, layout.names, "\t", quote="")
                return Table.flat(workspace, source.name, layout.name, start, layout.names)

    separator, header = _split(workspace, first_lines[at])
    if options.columns and names < 2:
        header = list(options.columns)
    else:
        at += 1
    _load(workspace, source, encoding, at, header, separator, quote='"')
    format_ = f"{'TSV' if separator == chr(9) else 'CSV'}, {encoding.replace('_', '-')}"
    return Table.flat(workspace, source.name, format_, start, header)


def _split(workspace: Workspace, line: str) -> tuple[str, list[str]]:
    """Find the separator and the column names in a header line.

    DuckDB is shown only this line, because titles, decimal commas and bad rows would mislead it.
    """
    workspace.copy.write_text(re.sub(r"[\x00-\x08]", "", line[:20_000]) + "\n", "utf-8")
    separator = workspace.value("SELECT Delimiter FROM sniff_csv($copy, header = false)", copy=str(workspace.copy))
    [cells] = workspace.run(
        "FROM read_csv($copy, header = false, all_varchar = true, delim = $separator, quote = '\"', comment = '')",
        copy=str(workspace.copy),
        separator=separator,
    ) or [()]
    names = [(cell or "").strip() for cell in cells]
    while names and not names[-1]:
        names.pop()
    return separator, names


def _load(
    workspace: Workspace, source: Source, encoding: str, skipped: int, header: Sequence[str], separator: str, quote: str
) -> None:
    number = skipped
    widest = len(header)
    line = "\n"
    # DuckDB passes over only one space before a quote.
    padding = re.compile(f'(?<={re.escape(separator)}) +(?="[^"])')
    with workspace.copy.open("w", encoding="utf-8", newline="") as copy:
        for number, line in enumerate(islice(lines(source, encoding), skipped, None), skipped + 1):
            if (cells := line.count(separator) + 1) > len(header) + SPARE_CELLS:
                line = _without_padding(line, number, separator, len(header))
            widest = max(widest, cells)
            marked = f"{MARK}{number}{separator}{line.replace(MARK, chr(0))}"
            copy.write(padding.sub("", marked) if '  "' in line else marked)
        # This extra last line detects a quote that is never closed, which would swallow it.
        copy.write(f"{'' if line.endswith(chr(10)) else chr(10)}{MARK}{number + 1}{separator}\n")
    start = workspace.next_row()
    workspace.run(
        _LOAD,
        copy=str(workspace.copy),
        columns={f"c{at}": "TEXT" for at in range(1 + min(widest, len(header) + SPARE_CELLS))},
        separator=separator,
        shown_separator=repr(separator),
        quote=quote,
        longest=8 * LINE_LIMIT,
        header=list(header),
        width=len(header),
        unended=0 if line.endswith("\n") else number,
        end=number + 1,
    )
    _note_rejects(workspace, start, end=number + 1)


def _without_padding(line: str, number: int, separator: str, width: int) -> str:
    """Strip a line's trailing empty cells, since DuckDB would report each extra one with a copy of the line."""
    line = line.rstrip(separator + "\n") + "\n"
    if _QUOTED.sub("", line).count(separator) > width + MOST_EXTRA_CELLS:
        raise DataError(f"line {number} has over {MOST_EXTRA_CELLS:,} cells more than the header has names")
    return line


def _note_rejects(workspace: Workspace, start: int, end: int) -> None:
    rejects = workspace.run(_REJECTS)
    workspace.run("DROP TABLE reject_errors; DROP TABLE reject_scans")
    stray = "has a stray quote, which takes with it all lines up to the next quote"
    faults = {"UNQUOTED VALUE": stray, "TOO MANY COLUMNS": "has more cells than the header has names"}
    if unknown := {kind for kind, _ in rejects} - faults.keys():
        raise DataError(f"has a quote that is never closed, or a row of over 8 MiB ({min(unknown).lower()})")
    if not workspace.value("DELETE FROM rows WHERE rowid >= $start AND line = $end", start=start, end=end):
        last = "(SELECT max(rowid) FROM rows WHERE rowid >= $start)"
        workspace.run(f"UPDATE rows SET fault = $stray WHERE rowid = {last}", stray=stray, start=start)
    marked = (re.match(rf"\s*{MARK}(\d+).(.*)", text) for _, text in rejects)
    workspace.add_rows(
        (int(parts[1]), faults[kind], json.dumps([parts[2]]))
        for (kind, _), parts in zip(rejects, marked, strict=True)
        if parts
    )
