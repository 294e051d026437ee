"""A query string as a pydantic model, in one validation. FastAPI's own way takes as long as scoring a city."""

from functools import cache
from typing import Any, TypeVar, get_origin

from fastapi import Request
from pydantic import BaseModel, ValidationError

from app.errors import invalid

Query = TypeVar("Query", bound=BaseModel)


def parse_query(request: Request, schema: type[Query]) -> Query:
    repeatable = _repeatable(schema)
    values: dict[str, Any] = {}
    for name, value in request.query_params.multi_items():
        if name in repeatable:
            values.setdefault(name, []).append(value)
        else:
            values[name] = value
    try:
        return schema.model_validate(values)
    except ValidationError as error:
        raise invalid(error.errors()[0]) from None


def described(schema: type[BaseModel]) -> dict[str, Any]:
    """The model's fields as an operation's parameters, for `openapi_extra`."""
    spec = schema.model_json_schema()
    parameters = [
        {
            "name": name,
            "in": "query",
            "required": name in spec.get("required", ()),
            "description": field.get("description"),
            "schema": field,
        }
        for name, field in spec["properties"].items()
    ]
    return {"parameters": parameters}


@cache
def _repeatable(schema: type[BaseModel]) -> set[str]:
    return {field.alias or name for name, field in schema.model_fields.items() if get_origin(field.annotation) is list}
