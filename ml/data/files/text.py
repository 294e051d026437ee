"""Turning a source into lines of text."""

import io
from collections.abc import Iterator

import charset_normalizer

from ml.data.files.sources import Source
from ml.errors import DataError

LINE_LIMIT = 2**20


def guess_encoding(head: bytes) -> str:
    # Left to choose freely, the library reads some short UTF-8 files as a code page, and Western text fits many of
    # those.
    is_utf8 = head.decode(errors="ignore").encode() == head
    match = None if is_utf8 else charset_normalizer.from_bytes(head, cp_isolation=["utf_16", "cp1252"]).best()
    return match.encoding if match else "utf_8"


def lines(source: Source, encoding: str, limit: int = LINE_LIMIT) -> Iterator[str]:
    with source.open() as stream, io.TextIOWrapper(stream, encoding, newline="") as text:
        line = text.readline(limit).removeprefix("\ufeff")
        while line:
            if len(line) >= limit - 1:
                raise DataError(f"a line is longer than {limit >> 20} MiB")
            yield line
            line = text.readline(limit)
