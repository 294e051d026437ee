"""Read the source tables in `tables/`. Each file explains its own format."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

FOLDER = Path(__file__).parent / "tables"


@dataclass
class Node:
    id: str
    parent: str | None
    settings: dict[str, str] = field(default_factory=dict)
    phrases: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Word:
    language: str
    role: str
    type: str
    text: str


def lines(name: str) -> Iterator[str]:
    for line in (FOLDER / name).read_text(encoding="utf-8").splitlines():
        if line.strip() and not line.startswith("#"):
            yield line


def rows(name: str) -> dict[str, list[str]]:
    """Read a table whose lines are a key and its values."""
    return {key: values for key, *values in map(str.split, lines(name))}


def outline() -> dict[str, Node]:
    nodes: dict[str, Node] = {}
    above: list[str] = []
    for line in lines("tree.txt"):
        depth = (len(line) - len(line.lstrip())) // 2
        for token in line.split():
            if token in ("errand", "outing"):
                nodes[above[-1]].settings["errand"] = token
            elif "=" in token:
                setting, value = token.split("=")
                nodes[above[-1]].settings[setting] = value
            else:
                id, _, phrases = token.partition(":")
                if id in nodes:
                    raise ValueError(f"tree.txt lists {id} twice.")
                nodes[id] = Node(id, above[depth - 1] if depth else None, {}, phrases.split(",") if phrases else [])
                above[depth:] = [id]
    return nodes


def hours(spans: str) -> list[float]:
    """Turn `9-17,17-19*.5` into the chance of being open in each hour. A span may run past midnight."""
    chances = [0.0] * 24
    for span in spans.split(","):
        times, _, chance = span.partition("*")
        start, end = map(int, times.split("-"))
        for hour in range(start, end if end > start else end + 24):
            chances[hour % 24] = float(chance or 1)
    return chances


def merchant_codes() -> dict[str, str]:
    codes: dict[str, str] = {}
    for id, spans in rows("mcc.txt").items():
        for span in spans:
            first, _, last = span.partition("-")
            codes |= {f"{code:04}": id for code in range(int(first), int(last or first) + 1)}
    return codes


def words() -> Iterator[Word]:
    languages: list[str] = []
    for line in (*lines("words.txt"), *lines("homes.txt"), *lines("everyday.txt")):
        if line.startswith("["):
            languages = line.strip("[]").split()
            continue
        for entry in line.split(" | "):
            label, texts = entry.split(":", 1)
            role, _, id = label.rpartition(" ")
            for text in texts.split(","):
                yield from (Word(language, role or "name", id, text.strip()) for language in languages)
