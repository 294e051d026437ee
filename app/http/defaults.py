"""Defaults of request fields in the OpenAPI spec.

Generators such as openapi-typescript take a field with a `default` to be always present, and so make callers send it.
A request's default therefore stands in the field's description, and as `x-default` for programs.
"""

import json
from collections.abc import Iterator
from typing import Any


def move_request_defaults(spec: dict[str, Any]) -> None:
    bodies = [operation.get("requestBody") for path in spec["paths"].values() for operation in path.values()]
    components = spec["components"]["schemas"]
    # A batch repeats its row's schema in place, so no body refers to that component. Only requests forbid other fields.
    rows = [schema for schema in components.values() if schema.get("additionalProperties") is False]
    for schema in _objects_in([bodies, rows], components):
        for field in schema.get("properties", {}).values():
            if "default" in field:
                field["x-default"] = default = field.pop("default")
                field["description"] = f"{field.get('description', '')} The default is `{json.dumps(default)}`.".strip()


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
