"""Defaults of request fields in the OpenAPI spec.

Generators such as openapi-typescript take a field with a `default` to be always present, and so make callers send it.
The form of `/docs` sends every parameter's `default` too, where it would replace what a surface sets.
A request's default therefore stands in the field's description, and as `x-default` for programs.
"""

import json
from collections.abc import Iterator
from typing import Any


def move_request_defaults(spec: dict[str, Any]) -> None:
    operations = [operation for path in spec["paths"].values() for operation in path.values()]
    for operation in operations:
        for parameter in operation.get("parameters", ()):
            _move_default(parameter["schema"], described=parameter)
    bodies = [operation.get("requestBody") for operation in operations]
    components = spec["components"]["schemas"]
    # A batch repeats its row's schema in place, so no body refers to that component. Only requests forbid other fields.
    rows = [schema for schema in components.values() if schema.get("additionalProperties") is False]
    for schema in _objects_in([bodies, rows], components):
        for field in schema.get("properties", {}).values():
            _move_default(field, described=field)


def _move_default(schema: dict[str, Any], described: dict[str, Any]) -> None:
    if "default" not in schema:
        return
    schema["x-default"] = default = schema.pop("default")
    description = described.get("description") or ""
    # A description that says what happens when the field is left out knows better than the schema.
    if default not in (None, []) and "Left out," not in description:
        described["description"] = f"{description} The default is `{json.dumps(default)}`.".strip()


def _objects_in(node: Any, components: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """Walk a part of the spec, following references. No schema of ours refers to itself."""
    if isinstance(node, list):
        for member in node:
            yield from _objects_in(member, components)
    elif isinstance(node, dict):
        if node.get("type") == "object":
            yield node
        if "$ref" in node:
            yield from _objects_in(components[node["$ref"].rpartition("/")[2]], components)
        yield from _objects_in(list(node.values()), components)
