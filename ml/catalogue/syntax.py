"""Read CQL2 text into a plain tree, keeping from the library's parser what it reads wrongly or slowly."""

import re
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

MAX_LENGTH = 2_000
MAX_LEVELS = 20
SUPPORTED = "A filter has comparisons, IN, BETWEEN, LIKE, IS NULL, CASEI, AND, OR and NOT."

_TOKEN = re.compile(
    r"""(?P<keyword> (?:and|or|not|in|between|like|is|casei)(?![\w:.]) )
      | (?P<operand> '(?:[^']|'')*+' | "(?:[^"]|"")*+" | (?:[-+]\s*+)?\d[\d.]*(?:e[-+]?\d+)? | \w[\w:.]* )
      | (?P<symbol> [(),] | [<>!=]+ )
      | (?P<other> \S )""",
    re.VERBOSE | re.IGNORECASE,
)


class FilterError(ValueError):
    """The message is written for whoever wrote the filter."""


@dataclass(frozen=True)
class _Token:
    kind: str
    # In lower case.
    text: str
    start: int


_START = _Token("symbol", "", 0)


def tree_of(text: str) -> Any:
    """The filter as CQL2 JSON."""
    if len(text) > MAX_LENGTH:
        raise _fault(f"more than {MAX_LENGTH:,} characters", MAX_LENGTH)
    if broken := re.search("[\ud800-\udfff]", text):
        raise _fault("a character that is not valid Unicode", broken.start())
    tokens = [_token(match) for match in _TOKEN.finditer(text)]
    _check_levels(tokens)
    _check_neighbours(tokens)
    _check_brackets(text, tokens)
    return _parsed(text)


def _token(match: re.Match[str]) -> _Token:
    return _Token(str(match.lastgroup), match[0].lower(), match.start())


def _fault(what: str, index: int, advice: str = "") -> FilterError:
    return FilterError(f"{what} at position {index + 1}" + (f". {advice}" if advice else ""))


def _check_levels(tokens: list[_Token]) -> None:
    """Refuse a filter that nests too deeply. A bracket is a level, and so is each NOT of a run after the first."""
    outer: list[int] = []
    level = 0
    for previous, token in pairwise([_START, *tokens]):
        if token.text == "(":
            level += 1
            outer.append(level)
        elif token.text == "not" == previous.text:
            level += 1
        elif token.text in (")", "and", "or"):
            if token.text == ")" and outer:
                outer.pop()
            level = outer[-1] if outer else 0
        if level > MAX_LEVELS:
            raise _fault(f"more than {MAX_LEVELS} levels", token.start)


def _check_neighbours(tokens: list[_Token]) -> None:
    for previous, token in pairwise([_START, *tokens]):
        if token.text in ("'", '"'):
            raise _fault("a quote that is never closed", token.start)
        if token.kind == "other":
            advice = f"Put a text in single quotes, and an unusual name in double quotes. {SUPPORTED}"
            raise _fault(f"unsupported {token.text!r}", token.start, advice)
        if previous.kind == "operand" and token.text == "(":
            raise _fault(f"unsupported function {previous.text.upper()}", previous.start, SUPPORTED)
        # The library would read `a = 1 order = 2` as `a = 1 OR der = 2`.
        if token.kind == "operand" and (previous.kind == "operand" or previous.text == ")"):
            raise _fault("syntax error: expected an operator", token.start, SUPPORTED)


def _check_brackets(text: str, tokens: list[_Token]) -> None:
    """Find mistakes in brackets before the library parses the whole filter.

    Its time doubles for each bracket around a mistake or a comma, and reaches seconds at 20 levels.

    So it first reads each bracket alone, innermost first, and lists may not nest.
    """
    # Line breaks would make the library count its columns anew.
    flat = re.sub("[\r\n]", " ", text)
    opened: list[int] = []
    list_start = None
    for previous, token in pairwise([_START, *tokens]):
        if token.text == "(":
            if list_start is not None and (previous.text != "casei" or opened[-1] != list_start):
                raise _fault("unsupported bracket in a list", token.start)
            opened.append(token.start)
            list_start = token.start if previous.text == "in" else list_start
        elif token.text == "," and (not opened or opened[-1] != list_start):
            raise _fault("syntax error: a comma outside the list of an IN", token.start)
        elif token.text == ")" and opened:
            start = opened.pop()
            list_start = None if start == list_start else list_start
            _parsed(flat[start : token.start + 1], start)
            flat = flat[: start + 1] + "0".ljust(token.start - start - 1) + flat[token.start :]
    if opened:
        raise _fault("syntax error: a bracket that is never closed", opened[-1])
    _parsed(flat)


def _parsed(text: str, start: int = 0) -> Any:
    import cql2

    try:
        return cql2.parse_text(text).to_json()
    except Exception as error:  # The library's errors share no other base.
        column = re.search(r"--> 1:(\d+)", str(error))
        index = int(column[1]) - 1 if column else len(text)
        found = repr(text[index:].split()[0][:20]) if text[index:].strip() else "end"
        raise _fault(f"syntax error: unexpected {found}", start + index) from None
