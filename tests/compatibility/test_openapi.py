"""`openapi.txt` lists what clients may rely on. After adding to the API, extend it with UPDATE_OPENAPI=1."""

import os
from pathlib import Path

SNAPSHOT = Path(__file__).with_name("openapi.txt")
RULES = (
    "type",
    "default",
    "minimum",
    "maximum",
    "exclusiveMinimum",
    "exclusiveMaximum",
    "minLength",
    "maxLength",
    "maxItems",
    "pattern",
)


def schema_facts(spec, where, schema):
    if "$ref" in schema:
        name = schema["$ref"].rpartition("/")[2]
        yield from schema_facts(spec, where, spec["components"]["schemas"][name])
    for rule in schema.keys() & RULES:
        several = rule == "type" and isinstance(schema[rule], list)
        yield from (f"{where} {rule}={value}" for value in (schema[rule] if several else [schema[rule]]))
    if "x-default" in schema:
        yield f"{where} default={schema['x-default']}"
    yield from (f"{where} allows {value}" for value in schema.get("enum", ()))
    yield from (f"{where}.{name} required" for name in schema.get("required", ()))
    for option in schema.get("anyOf", ()):
        yield from schema_facts(spec, where, option)
    for name, part in schema.get("properties", {}).items():
        yield from schema_facts(spec, f"{where}.{name}", part)
    if "items" in schema:
        yield from schema_facts(spec, f"{where}[]", schema["items"])


def facts(spec):
    yield from schema_facts(spec, "any error", spec["components"]["schemas"]["ErrorBody"])
    for path, operations in spec["paths"].items():
        for method, operation in operations.items():
            route = f"{method.upper()} {path}"
            for parameter in operation.get("parameters", ()):
                yield from schema_facts(spec, f"{route} takes {parameter['name']}", parameter["schema"])
                yield from [f"{route} takes {parameter['name']} required"] * parameter["required"]
            answers = {f"gives {status}": answer for status, answer in operation["responses"].items() if status < "300"}
            for part, content in ({"takes body": operation.get("requestBody", {})} | answers).items():
                yield from [f"{route} {part}"] * bool(content)
                for media in content.get("content", {}).values():
                    yield from schema_facts(spec, f"{route} {part}", media["schema"])


def test_the_record_keeps_all_that_the_latest_release_offered():
    released = Path(__file__).with_name("release-4f25d8b") / "openapi.txt"
    assert sorted(set(released.read_text().splitlines()) - set(SNAPSHOT.read_text().splitlines())) == []


def test_nothing_that_was_offered_is_withdrawn_or_newly_required(embedded):
    current, promised = set(facts(embedded.ok("GET", "/openapi.json"))), set(SNAPSHOT.read_text().splitlines())
    routes = {fact.partition(" gives")[0] for fact in promised}
    demands = {
        fact for fact in current - promised if fact.partition(" takes")[0] in routes and fact.endswith("required")
    }
    # A request may ask for less than it did.
    assert sorted(fact for fact in promised - current if not (" takes " in fact and fact.endswith("required"))) == []
    assert sorted(demands) == []
    if os.environ.get("UPDATE_OPENAPI"):
        SNAPSHOT.write_text("".join(f"{fact}\n" for fact in sorted(current | promised)))
    else:
        assert sorted(current - promised) == []
