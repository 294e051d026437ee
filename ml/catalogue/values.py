"""Values as an index holds them, and the spans of values that it can look up."""

import math
import sys
from typing import Any, TypeAlias

TYPES = TEXT, NUMBER, BOOLEAN = "text", "number", "boolean"

Value: TypeAlias = str | float
# From a value up to, but without, another. None leaves that end open.
Span: TypeAlias = tuple[Value | None, Value | None]
EVERYTHING: Span = (None, None)


def typed(value: Any) -> tuple[str, Value]:
    """A value's type, and the value as it is held."""
    if isinstance(value, str):
        return TEXT, value
    return BOOLEAN if isinstance(value, bool) else NUMBER, as_float(value)


def as_float(number: float) -> float:
    try:
        return float(number)
    except OverflowError:
        return sys.float_info.max if number > 0 else -sys.float_info.max


def after(value: Value) -> Value:
    """The very next value, which turns an end that is included into one that is not."""
    return value + "\0" if isinstance(value, str) else math.nextafter(value, math.inf)


def exactly(value: Value) -> Span:
    return value, after(value)


def starting_with(prefix: str) -> Span:
    return prefix, prefix + "\U0010ffff"
