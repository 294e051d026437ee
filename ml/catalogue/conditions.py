"""A filter as a tree of the few tests that an index can answer."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, TypeAlias

from ml.catalogue.syntax import SUPPORTED, tree_of
from ml.catalogue.syntax import FilterError as FilterError
from ml.catalogue.text import match_key
from ml.catalogue.values import TEXT, Span, Value, after, exactly, typed

# These hide attributes of the same name.
BUILT_IN = ("name", "category", "kind")
_MIRRORED = {"=": "=", "<>": "<>", "<": ">", "<=": ">=", ">": "<", ">=": "<="}


@dataclass(frozen=True)
class Within:
    """One of the property's values of this type lies in one of the spans."""

    name: str
    type: str
    spans: tuple[Span, ...]
    # What = or IN compared it with, as written.
    literals: tuple[Value, ...] = ()


@dataclass(frozen=True)
class Like:
    name: str
    patterns: tuple[str, ...]
    ignore_case: bool
    literals: tuple[Value, ...] = ()
    type: str = TEXT


@dataclass(frozen=True)
class IsNull:
    name: str


@dataclass(frozen=True)
class Not:
    part: "Condition"


@dataclass(frozen=True)
class And:
    parts: tuple["Condition", ...]


@dataclass(frozen=True)
class Or:
    parts: tuple["Condition", ...]


Test: TypeAlias = Within | Like | IsNull
Condition: TypeAlias = Test | Not | And | Or


@lru_cache(maxsize=1024)
def parse_filter(text: str) -> Condition:
    return _condition(tree_of(text))


def leaves_of(condition: Condition) -> Iterator[Test]:
    if isinstance(condition, And | Or):
        for part in condition.parts:
            yield from leaves_of(part)
    elif isinstance(condition, Not):
        yield from leaves_of(condition.part)
    else:
        yield condition


def attributes_in(condition: Condition) -> set[str]:
    return {test.name for test in leaves_of(condition)}.difference(BUILT_IN)


def _condition(node: Any) -> Condition:
    match node:
        case bool():
            return And(()) if node else Or(())
        case {"op": "and", "args": parts}:
            return And(tuple(map(_condition, parts)))
        case {"op": "or", "args": parts}:
            return Or(tuple(map(_condition, parts)))
        case {"op": "not", "args": [part]}:
            return Not(_condition(part))
        case {"op": "isNull", "args": [subject]}:
            return IsNull(_name(subject))
        case {"op": "in", "args": [subject, list() as members]}:
            return _one_of(subject, members)
        case {"op": "between", "args": [subject, low, high]}:
            return _between(subject, low, high)
        case {"op": "like", "args": [subject, pattern]}:
            type_, text = _literal(pattern)
            if type_ != TEXT:
                raise FilterError(f"LIKE needs a pattern in single quotes, not a {type_}")
            return Like(_name(subject), (str(text),), _has_casei(subject, pattern))
        case {"op": operator, "args": [left, right]} if operator in _MIRRORED:
            if isinstance(_bare(left), dict):
                return _comparison(left, operator, right)
            return _comparison(right, _MIRRORED[operator], left)
    raise FilterError(f"expected a condition, such as wifi = true, but found {_described(node)}. {SUPPORTED}")


def _comparison(subject: Any, operator: str, literal: Any) -> Condition:
    if operator == "=":
        return _one_of(subject, [literal])
    if operator == "<>":
        return Not(_one_of(subject, [literal]))
    type_, value = _end(subject, literal)
    spans = {"<": (None, value), "<=": (None, after(value)), ">": (after(value), None), ">=": (value, None)}
    return Within(_name(subject), type_, (spans[operator],))


def _between(subject: Any, low: Any, high: Any) -> Condition:
    low_type, start = _end(subject, low)
    high_type, stop = _end(subject, high)
    if low_type != high_type:
        raise FilterError(f"BETWEEN needs two values of one type, not a {low_type} and a {high_type}")
    return Within(_name(subject), low_type, ((start, after(stop)),))


def _end(subject: Any, literal: Any) -> tuple[str, Value]:
    if _has_casei(subject, literal):
        raise FilterError("CASEI is supported only with =, <>, IN and LIKE")
    type_, value = _literal(literal)
    return type_, _as_held(_name(subject), value)


def _one_of(subject: Any, members: list[Any]) -> Condition:
    name = _name(subject)
    by_type: dict[str, list[Value]] = {}
    for type_, value in dict.fromkeys(map(_literal, members)):
        by_type.setdefault(type_, []).append(value)
    tests: list[Condition] = []
    for type_, values in by_type.items():
        if type_ == TEXT and name != "category" and _has_casei(subject, *members):
            patterns = [str(value).replace("\\", r"\\").replace("%", r"\%").replace("_", r"\_") for value in values]
            tests.append(Like(name, tuple(patterns), True, tuple(values)))
        else:
            tests.append(Within(name, type_, tuple(exactly(_as_held(name, value)) for value in values), tuple(values)))
    return tests[0] if len(tests) == 1 else Or(tuple(tests))


def _as_held(name: str, value: Value) -> Value:
    return match_key(value) if name == "category" and isinstance(value, str) else value


def _bare(node: Any) -> Any:
    return node["args"][0] if isinstance(node, dict) and node.get("op") == "casei" and node["args"] else node


def _has_casei(*nodes: Any) -> bool:
    return any(_bare(node) is not node for node in nodes)


def _name(node: Any) -> str:
    match _bare(node):
        case {"property": str() as name}:
            return name
    raise FilterError(f"expected an attribute, name, category or kind, but found {_described(_bare(node))}")


def _literal(node: Any) -> tuple[str, Value]:
    value = _bare(node)
    if value is None:
        raise FilterError("a comparison with NULL is never true: use IS NULL or IS NOT NULL")
    if not isinstance(value, str | int | float):
        raise FilterError(f"expected a number, true, false or a text in single quotes, but found {_described(value)}")
    return typed(value)


def _described(node: Any) -> str:
    match node:
        case {"property": name}:
            return f"the name {name}"
        case {"op": operator}:
            return f"an unsupported use of {operator.upper()}"
    return "NULL" if node is None else f"the value {node!r}"
