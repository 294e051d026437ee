"""A cached state as bytes."""

import struct
import zlib
from typing import NamedTuple

import numpy as np

from ml.data.dataset import VISIT
from ml.serving.state import UserState

FORMAT = 1
_SIZES = struct.Struct("<III")
_CHECKSUM = struct.Struct("<I")


class Stamp(NamedTuple):
    """An entry is valid for exactly one history under one model version."""

    revision: int
    model: str | None

    def to_bytes(self) -> bytes:
        return f"{FORMAT} {self.revision} {self.model}".encode().ljust(64)


def encode(stamp: Stamp, state: UserState) -> bytes:
    sizes = _SIZES.pack(len(state.recent), len(state.hidden), len(state.visited))
    body = b"".join(
        [sizes, state.recent.tobytes(), state.hidden.astype("<f4").tobytes(), state.visited.astype("<i4").tobytes()]
    )
    return stamp.to_bytes() + _CHECKSUM.pack(zlib.crc32(body)) + body


def decode(stamp: Stamp, content: bytes | None) -> UserState | None:
    """None for an entry that is missing, stale or damaged."""
    prefix = stamp.to_bytes()
    if not content or not content.startswith(prefix):
        return None
    body = memoryview(content)[len(prefix) + _CHECKSUM.size :]
    if len(body) < _SIZES.size or _CHECKSUM.unpack_from(content, len(prefix))[0] != zlib.crc32(body):
        return None
    visits, dimensions, venues = _SIZES.unpack_from(body)
    recent = np.frombuffer(body, VISIT, visits, _SIZES.size)
    hidden = np.frombuffer(body, "<f4", dimensions, _SIZES.size + recent.nbytes)
    return UserState(hidden, recent, np.frombuffer(body, "<i4", venues, _SIZES.size + recent.nbytes + hidden.nbytes))
