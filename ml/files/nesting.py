"""How deep JSON nests, found without parsing it: a parser would recurse, and take many times its bytes."""

import numpy as np

from ml.arrays import Array

_NOT_STRUCTURE = bytes(set(range(256)) - set(b'"[]{},'))
_STEPS = np.zeros(256, np.int8)
_STEPS[list(b"[{")] = 1
_STEPS[list(b"]}")] = -1


def steps(text: bytes) -> Array:
    """For each bracket and comma outside its strings: 1 if it opens, -1 if it closes, and 0."""
    marks = np.frombuffer(text.replace(b"\\\\", b"").replace(b'\\"', b"").translate(None, _NOT_STRUCTURE), np.uint8)
    is_quote = marks == ord('"')
    return _STEPS[marks[~(np.logical_xor.accumulate(is_quote) | is_quote)]]


def nests_deeper(text: bytes, levels: int) -> bool:
    """`levels` is under 127, so that a count in bytes passes it before it overflows."""
    if text.count(b"[") + text.count(b"{") <= levels:
        return False
    return bool(np.cumsum(steps(text), dtype=np.int8).max(initial=0) > levels)
