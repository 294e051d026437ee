"""Turning a source into lines of text."""

import io
import math
from collections.abc import Iterator

import charset_normalizer

from ml.errors import DataError
from ml.files.sources import Source

LINE_LIMIT = 2**20
# In order of preference, because most short UTF-8 texts are valid in the code page too.
ENCODINGS = ["utf_8", "utf_16", "cp1252"]


def guess_encoding(head: bytes) -> str:
    fitting = charset_normalizer.from_bytes(head, cp_isolation=ENCODINGS, threshold=math.inf)
    return min((match.encoding for match in fitting), key=ENCODINGS.index, default=ENCODINGS[0])


def lines(source: Source, encoding: str) -> Iterator[str]:
    """Yield a source's lines. All but perhaps the last end in a plain line feed."""
    with source.open() as stream, io.TextIOWrapper(stream, encoding) as text:
        line = text.readline(LINE_LIMIT).removeprefix("\ufeff")
        while line:
            if len(line) >= LINE_LIMIT - 1:
                raise DataError(f"a line is longer than {LINE_LIMIT >> 20} MiB")
            yield line
            line = text.readline(LINE_LIMIT)
