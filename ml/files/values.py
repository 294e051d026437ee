"""Our rules for what a cell holds. Each raises ValueError with the remedy."""

import ast
import json
import re
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, TypeVar

from ml.datasets.dataset import SPLITS
from ml.places.values import to_id

Value = TypeVar("Value")
# By field, what each of its columns holds in one row.
Cells = Mapping[str, Sequence[Any]]
# A spreadsheet's cell that shows an error is an object with this key.
FORMULA_ERROR = "formula error"
LONGEST_LITERAL = 20_000
_EMPTY: tuple[Any, ...] = (None, "", [], {})
_YES = {"true", "t", "yes", "y", "1", "1.0"}
_NO = {"false", "f", "no", "n", "0", "0.0"}
_SPLIT_NAMES = SPLITS | {"training": SPLITS["train"], "val": SPLITS["validation"], "valid": SPLITS["validation"]}
_SERIALISED = re.compile(r"""\s*[\[{]\s*(u?["']|[\[\]{}])""")
# Some writers keep commas out of a CSV by putting semicolons between members.
_SEMICOLON = re.compile(r""";(?=\s*(u?["']|[\[{]))""")
# An object keeps its text under one of these keys, best first.
_LABEL_KEYS = ("primary", "main", "name", "text", "value", "title", "label", "default", "common", "en", "overview")


def is_empty(cell: Any) -> bool:
    # Only NaN differs from itself.
    return cell in _EMPTY or cell != cell


def first(cells: Iterable[Any]) -> Any:
    for cell in cells:
        # The first test is only a quick way to the answer of the second.
        if (type(cell) is str and cell) or not is_empty(cell):
            return cell
    return None


def checked(field: str, cell: Any, rule: Callable[[Any], Value]) -> Value:
    if is_empty(cell):
        raise ValueError(f"{field} is empty")
    if isinstance(cell, dict) and FORMULA_ERROR in cell:
        raise ValueError(f"{field} holds the formula error {cell[FORMULA_ERROR]}")
    try:
        return rule(cell)
    except (ValueError, OverflowError) as error:
        raise ValueError(f"{field} {str(cell)[:60]!r} {error}") from None


def as_id(cell: Any) -> str:
    # Spreadsheets hold every number as a float.
    return to_id(int(cell) if isinstance(cell, float) and cell.is_integer() and abs(cell) < 2**53 else cell)


def as_boolean(cell: Any) -> bool:
    if str(cell).lower() not in _YES | _NO:
        raise ValueError("must be true or false")
    return str(cell).lower() in _YES


def as_split(cell: Any) -> int:
    if str(cell).lower() not in _SPLIT_NAMES:
        raise ValueError("must be train, validation or test")
    return _SPLIT_NAMES[str(cell).lower()]


def as_text(cell: Any) -> str | None:
    """Return a cell's text: a list gives its first member, and an object its name."""
    if type(cell) is str and cell[:1].isalnum():
        return cell.strip()
    if type(cell) is dict and type(text := cell.get("primary")) is str and text[:1].isalnum():
        return text.strip()
    return next(labels(cell), None)


def labels(cell: Any) -> Iterator[str]:
    cell = unpacked(cell)
    if isinstance(cell, list):
        # Foursquare marks one category as the primary.
        for member in sorted(cell, key=lambda each: not (isinstance(each, dict) and each.get("primary") is True)):
            yield from labels(member)
    elif isinstance(cell, dict):
        keys = [key for key in _LABEL_KEYS if isinstance(cell.get(key), str | list | dict)]
        if cell and cell.keys().isdisjoint((*_LABEL_KEYS, "alternate", "alternates")):
            raise ValueError("must be text, or an object with a name")
        yield from labels([cell.get(key) for key in (*keys[:1], "alternate", "alternates")])
        if isinstance(cell.get("hierarchy"), list):
            yield from labels(cell["hierarchy"][::-1])
    elif not is_empty(cell) and (text := str(cell).strip()):
        yield text


def unpacked(cell: Any) -> Any:
    """Parse a list or object that was written into one cell, as JSON or as Python. Other cells pass through."""
    if not isinstance(cell, str) or len(cell) > LONGEST_LITERAL or not _SERIALISED.match(cell):
        return cell
    if cell.count("[") + cell.count("{") <= 200:
        for parse in (json.loads, _python_literal, lambda text: _python_literal(_SEMICOLON.sub(",", text))):
            try:
                return parse(cell)
            except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
                continue
    return cell


def _python_literal(text: str) -> Any:
    with warnings.catch_warnings(action="ignore"):
        # The trip through JSON ensures that only JSON's types come out.
        return json.loads(json.dumps(ast.literal_eval(text.strip())))
