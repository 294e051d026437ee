"""Request bodies that may be left out, in the OpenAPI spec.

FastAPI describes one as "any of its schema and null", of which `/docs` shows only those words.
"""

from typing import Any


def spell_out_optional_bodies(spec: dict[str, Any]) -> None:
    """Give each optional body its fields in place, and a table of them, which the page shows without a click."""
    bodies = [each["requestBody"] for path in spec["paths"].values() for each in path.values() if "requestBody" in each]
    for body in bodies:
        media = body["content"].get("application/json", {})
        match media.get("schema"):
            case {"anyOf": [{"$ref": reference}, {"type": "null"}]}:
                schema = spec["components"]["schemas"][reference.rpartition("/")[2]]
                media["schema"] = schema | {"type": ["object", "null"]}
                rows = [f"| `{name}` | {field['description']} |" for name, field in schema["properties"].items()]
                body["description"] = "\n".join(["It may be left out.", "", "| field | |", "| --- | --- |", *rows])
