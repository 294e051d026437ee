"""How deep JSON nests, found without parsing it: a parser would recurse, and take many times its bytes."""

import numpy as np

from ml.arrays import Array

_NOT_STRUCTURE = bytes(set(range(256)) - set(b'"[]{},'))
_STEPS = np.zeros(256, np.int8)
_STEPS[list(b"[{")] = 1
_STEPS[list(b"]}")] = -1


def steps(text: bytes) -> Array:
    """Give each bracket and comma outside strings a step in depth: 1 if it opens, -1 if it closes, else 0."""
    marks = np.frombuffer(text.replace(b"\\\\", b"").replace(b'\\"', b"").translate(None, _NOT_STRUCTURE), np.uint8)
    is_quote = marks == ord('"')
    return _STEPS[marks[~(np.logical_xor.accumulate(is_quote) | is_quote)]]


def nests_deeper(text: bytes, levels: int) -> bool:
    """Tell whether the JSON nests deeper than `levels`, which must be under 127 since depth is an int8."""
    if text.count(b"[") + text.count(b"{") <= levels:
        return False
    return bool(np.cumsum(steps(text), dtype=np.int8).max(initial=0) > levels)
