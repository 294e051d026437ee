"""Parquet files and Excel workbooks. Their libraries load only when such a file is met."""

import io
import zipfile
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from itertools import islice
from typing import Any

from ml.data.files.columns import match
from ml.data.files.sources import Source
from ml.data.files.table import TITLE_ROWS, InputTable, Options, Row, find_header
from ml.errors import DataError


def _seekable(source: Source) -> io.BytesIO:
    with source.open() as stream:
        return io.BytesIO(stream.read())


def read_parquet(source: Source, options: Options) -> InputTable:
    from pyarrow import parquet

    file = parquet.ParquetFile(_seekable(source))
    source.check_unpacked(sum(file.metadata.row_group(group).total_byte_size for group in range(file.num_row_groups)))

    def rows() -> Iterator[Row]:
        line = 0
        source.share_read = lambda: line / max(file.metadata.num_rows, 1)
        for batch in file.iter_batches(10_000):
            for cells in zip(*(column.to_pylist() for column in batch.columns), strict=True):
                line += 1
                yield Row(line, cells)

    return InputTable(source, source.name, "Parquet", match(file.schema_arrow.names, options.mapping), rows)


def read_workbook(source: Source, options: Options) -> list[InputTable]:
    """Every sheet that has a header. Notes and summaries on other sheets are passed over."""
    import openpyxl

    content = _seekable(source)
    source.check_unpacked(sum(member.file_size for member in zipfile.ZipFile(content).infolist()))
    sheets = []
    for sheet in openpyxl.load_workbook(content, read_only=True, data_only=True).worksheets:
        # Some writers record a wrong size for the sheet.
        sheet.reset_dimensions()
        with closing(sheet.iter_rows(values_only=True)) as all_rows:
            first_rows = [
                ["" if cell is None else str(cell).strip() for cell in row] for row in islice(all_rows, TITLE_ROWS)
            ]
        if first_rows:
            names, at = find_header(first_rows, options)
            sheets.append((names, sheet, at, first_rows[at]))
    if not sheets:
        raise DataError("is an empty workbook")
    enough = min(3, max(names for names, *_ in sheets))
    return [
        InputTable(
            source,
            f"{source.name} ({sheet.title})",
            "Excel",
            match(header, options.mapping),
            partial(_sheet_rows, sheet, at + 2, len(header)),
        )
        for names, sheet, at, header in sheets
        if names >= enough
    ]


def _sheet_rows(sheet: Any, first_line: int, width: int) -> Iterator[Row]:
    for line, row in enumerate(sheet.iter_rows(min_row=first_line, max_col=width), first_line):
        cells = [cell.value.strip() if isinstance(cell.value, str) else cell.value for cell in row]
        if errors := [cell.value for cell in row if cell.data_type == "e"]:
            yield Row(line, cells, f"holds the formula error {errors[0]}")
        elif any(cell not in (None, "") for cell in cells):
            yield Row(line, cells)
