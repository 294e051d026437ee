"""JSON, JSON Lines and GeoJSON."""

import json
from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any

from ml.data.files.columns import match
from ml.data.files.sources import Source
from ml.data.files.table import VENUE_ZONE, InputTable, Options, Row
from ml.data.files.text import guess_encoding, lines
from ml.errors import DataError

# One JSON document is read whole. JSON Lines are streamed, and have no limit.
DOCUMENT_LIMIT = 256 * 2**20
Records = Callable[[], Iterator[tuple[int, Any]]]


def read_json(source: Source, head: bytes, options: Options) -> list[InputTable]:
    encoding = options.encoding or guess_encoding(head)
    first, second = [
        *[line.strip() for line in head.decode(encoding, "replace").lstrip("\ufeff").splitlines() if line.strip()],
        "",
        "",
    ][:2]
    if first.startswith("{") and second.startswith("{") and not first.endswith(("[", ",")):

        def records() -> Iterator[tuple[int, Any]]:
            return ((number, _parse(line)) for number, line in enumerate(lines(source, encoding), 1) if line.strip())

        return [_table(source, source.name, "JSON Lines", records, options)]

    with source.open() as stream:
        content = stream.read(DOCUMENT_LIMIT + 1)
    if len(content) > DOCUMENT_LIMIT:
        raise DataError(f"is one JSON document of over {DOCUMENT_LIMIT >> 20} MiB: save it as JSON Lines")
    document = _parse(content.decode(encoding).removeprefix("\ufeff"))
    if isinstance(document, Exception):
        raise DataError(f"is not valid JSON: {document}")
    lists = {"": document if isinstance(document, list) else [document]}
    if isinstance(document, dict):
        lists = {
            key: value
            for key, value in document.items()
            if isinstance(value, list) and value and isinstance(value[0], dict)
        } or lists
    return [
        _table(source, f"{source.name} ({key})" if len(lists) > 1 else source.name, "JSON", _numbered(items), options)
        for key, items in lists.items()
    ]


def _numbered(items: list[Any]) -> Records:
    return lambda: enumerate(items, 1)


def _parse(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        return error


def _table(source: Source, name: str, kind: str, records: Records, options: Options) -> InputTable:
    # Writers leave out empty keys, so any record may bring a new one.
    keys = (key for _, record in records() if isinstance(record, dict) for key in _flatten(record))
    header = list(islice(dict.fromkeys(keys), 1_000))
    from_yelp = "business_id" in header

    def rows() -> Iterator[Row]:
        for line, record in records():
            if not isinstance(record, dict):
                yield Row(
                    line,
                    [],
                    f"is not valid JSON: {record}" if isinstance(record, Exception) else "is not a JSON object",
                )
                continue
            flat = _flatten(record)
            if from_yelp and isinstance(flat.get("categories"), str):
                flat = {**flat, "categories": flat["categories"].split(",")[:20]}
            yield Row(line, [flat.get(key) for key in header])

    return InputTable(source, name, kind, match(header, options.mapping), rows, VENUE_ZONE if from_yelp else None)


def _flatten(record: dict[str, Any]) -> dict[str, Any]:
    """A GeoJSON feature as a plain record. Anything but a point is left without coordinates."""
    if record.get("type") != "Feature":
        return record
    properties, geometry = (
        part if isinstance(part, dict) else {} for part in (record.get("properties"), record.get("geometry"))
    )
    point = geometry.get("coordinates") if geometry.get("type") == "Point" else None
    lon, lat = point[:2] if isinstance(point, list) and len(point) > 1 else (None, None)
    own = {
        key: value
        for key, value in properties.items()
        if key.lower() not in ("lat", "latitude", "lon", "lng", "longitude")
    }
    return {**({"id": record["id"]} if "id" in record else {}), **own, "lat": lat, "lon": lon}
