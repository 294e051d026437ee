"""Telling a source's format from its first bytes."""

from collections.abc import Callable, Iterator

from ml.errors import DataError
from ml.files.binary import read_parquet, read_workbook
from ml.files.delimited import read_delimited
from ml.files.json_files import meaningful_lines, read_json
from ml.files.options import Options
from ml.files.sources import Source
from ml.files.table import Table
from ml.files.text import guess_encoding
from ml.files.workspace import Workspace

HEAD_BYTES = 2**20
# Each row has an offset, the bytes there that mark a format we cannot read, and the message for it.
_UNREADABLE = (
    (0, b"\xd0\xcf\x11\xe0", "is an old or password-protected Excel file: save it as plain .xlsx or CSV"),
    (4, b'\0\0\0\0{"', "is a model file: end its name in .safetensors"),
    (4, b"\n\tOSMHeader", "is an OpenStreetMap PBF file: convert it with `osmium export`, to GeoJSON"),
    (0, b"SQLite format 3", "is a database or a GeoPackage: export a table as CSV, GeoJSON or Parquet"),
    (0, b"<?xml", "is XML: export it as GeoJSON or CSV"),
)


def load_tables(
    workspace: Workspace, source: Source, options: Options, is_satisfied: Callable[[], bool]
) -> Iterator[Table]:
    with source.open() as stream:
        head = stream.read(HEAD_BYTES)
        # Unpacking is far quicker than reading, so a packed file is first held to its limit.
        while not stream.seekable() and stream.read(HEAD_BYTES):
            pass
    if not head.lstrip(b"\xef\xbb\xbf\xff\xfe\x00 \t\r\n"):
        raise DataError("is empty")
    for at, mark, cause in _UNREADABLE:
        if head.startswith(mark, at):
            raise DataError(cause)
    if head.startswith(b"PAR1"):
        return iter([read_parquet(workspace, source)])
    if head.startswith(b"PK\x03\x04"):
        return read_workbook(workspace, source, options)

    if len(head) == HEAD_BYTES:
        # Cut between characters: before an ASCII byte, and at an even length for UTF-16.
        head = head[: next((end for end in range(HEAD_BYTES - 2, 0, -2) if head[end] < 0x80), HEAD_BYTES)]
    encoding = options.encoding or guess_encoding(head)
    text = head.decode(encoding, "replace")
    if "\0" in text[:4]:
        raise DataError("is not text, so no column can be found. If it is UTF-16, pass --encoding utf-16-le")
    opening = "".join(line[:200] for line in meaningful_lines(text))
    if "".join(opening.split()).startswith(("{", "[{", "[]", "[[")):
        return read_json(workspace, source, head, encoding, is_satisfied)
    return iter([read_delimited(workspace, source, head, encoding, options)])
