"""A list of keys in one text column, between commas, as in ",17,4,"."""

from collections.abc import Iterable
from typing import Any

from sqlalchemy import ColumnElement, Connection, Text, cast, func, literal

from app.db.dialect import is_sqlite


def pack(keys: Iterable[int]) -> str:
    return f",{','.join(map(str, keys))},"


def unpack(packed: str) -> list[int]:
    return [int(key) for key in packed.split(",") if key]


def holds_key(packed: ColumnElement[str], key: ColumnElement[int]) -> ColumnElement[bool]:
    return packed.contains(literal(",") + cast(key, Text) + ",")


def keys_in(connection: Connection, packed: ColumnElement[str]) -> Any:
    """Unpack the keys in SQL, into a table with the one column `value`."""
    if is_sqlite(connection):
        return func.json_each(literal("[") + func.trim(packed, ",", type_=Text) + "]").table_valued("value")
    return func.unnest(func.string_to_array(func.btrim(packed, ","), ",")).table_valued("value").render_derived()
