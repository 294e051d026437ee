"""CSV and its kin, with a header or in one of the research layouts that have none."""

import csv
import re
from collections.abc import Iterator
from itertools import islice
from typing import Literal, NamedTuple

from ml.data.files.columns import Columns, match
from ml.data.files.sources import Source
from ml.data.files.table import TITLE_ROWS, InputTable, Options, Row, find_header
from ml.data.files.text import guess_encoding, lines

SEPARATORS = ",;\t|"


class Layout(NamedTuple):
    name: str
    # Tab-separated fields, each with the shape of its cell. An empty name is not read.
    fields: tuple[tuple[str, bytes], ...]
    encoding: str = "utf-8"


_TEXT = rb"[^\t\n]*"
_DEGREES = rb"-?\d+(\.\d+)?"
_OFFSET = rb"-?\d+"
_ISO = rb"\d{4}-\d\d-\d\dT[\d:]+Z"
_TWITTER = rb"\w{3} \w{3} \d\d [\d:]+ [+-]\d{4} \d{4}"
_PLACE = ("lat", _DEGREES), ("lon", _DEGREES)
LAYOUTS = (
    Layout("SNAP", (("user", _TEXT), ("time", _ISO), *_PLACE, ("venue", _TEXT))),
    Layout(
        "TSMC2014",
        (
            ("user", _TEXT),
            ("venue", _TEXT),
            ("", _TEXT),
            ("category", _TEXT),
            *_PLACE,
            ("", _OFFSET),
            ("time", _TWITTER),
        ),
        "latin-1",
    ),
    Layout("TIST2015 check-ins", (("user", _TEXT), ("venue", _TEXT), ("time", _TWITTER), ("", _OFFSET))),
    Layout("TIST2015 venues", (("id", _TEXT), *_PLACE, ("category", _TEXT), ("", rb"[A-Z]{2}"))),
)


def read_delimited(source: Source, head: bytes, options: Options) -> InputTable:
    encoding = options.encoding or guess_encoding(head)
    # Only the column names matter here, and a research layout has an encoding of its own.
    first_lines = head.decode(encoding, "replace").removeprefix("\ufeff").splitlines()[:TITLE_ROWS]
    splits = {
        separator: [
            [cell.strip() for cell in next(csv.reader([line[:10_000]], delimiter=separator, skipinitialspace=True), [])]
            for line in first_lines
        ]
        for separator in SEPARATORS
    }
    headers = {separator: find_header(rows, options) for separator, rows in splits.items()}
    separator = max(SEPARATORS, key=lambda separator: (headers[separator][0], sum(map(len, splits[separator]))))
    names, at = headers[separator]

    if names < 3 and (layout := _research_layout(head)):
        header = [name for name, _ in layout.fields]
        columns = Columns(header, {name: index for index, name in enumerate(header) if name})
        encoding = options.encoding or layout.encoding
        return InputTable(
            source,
            source.name,
            layout.name,
            columns,
            lambda: _rows(source, encoding, "\t", 0, len(header), quoted=False),
        )

    header = splits[separator][at]
    while header and not header[-1]:
        header.pop()
    kind = f"{'TSV' if separator == chr(9) else 'CSV'}, {encoding.replace('_', '-')}"
    return InputTable(
        source,
        source.name,
        kind,
        match(header, options.mapping),
        lambda: _rows(source, encoding, separator, at + 1, len(header), quoted=True),
    )


def _research_layout(head: bytes) -> Layout | None:
    for layout in LAYOUTS:
        if re.search(rb"^" + rb"\t".join(shape for _, shape in layout.fields) + rb"\s*$", head[:10_000], re.MULTILINE):
            return layout
    return None


def _rows(source: Source, encoding: str, separator: str, skipped: int, width: int, quoted: bool) -> Iterator[Row]:
    text = ""

    def remembered() -> Iterator[str]:
        nonlocal text
        for line in islice(lines(source, encoding), skipped, None):
            yield (text := line)

    quoting: Literal[0, 3] = csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE
    reader = csv.reader(remembered(), delimiter=separator, quoting=quoting, skipinitialspace=True, strict=True)
    while True:
        line = skipped + reader.line_num + 1
        try:
            cells = [cell.strip() for cell in next(reader)]
        except StopIteration:
            return
        except csv.Error as error:
            yield Row(
                line,
                [text.strip()],
                f"has a stray quote ({error}); it takes all up to line {skipped + reader.line_num} with it",
            )
            continue
        if not any(cells):
            continue
        if len(cells) == width:
            yield Row(line, cells)
        elif any(cells[width:]):
            yield Row(line, cells, f"has {len(cells)} cells, not {width}: quote the values that hold a {separator!r}")
        elif len(cells) < width and not text.endswith(("\n", "\r")):
            yield Row(line, cells, f"is cut off after {len(cells)} of {width} cells")
        else:
            yield Row(line, cells + [""] * (width - len(cells)))
