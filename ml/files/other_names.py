"""A venue's other names, from the attributes under which publishers give them."""

import re
from collections.abc import Mapping
from typing import Any

from ml.places.values import LABEL_LENGTH

# OpenStreetMap has `name:ja`, Overture `names.common.ja`, and our own export `names.ja`.
_IN_A_LANGUAGE = re.compile(r"(?:name[:_]|names\.(?:common\.)?)([a-z]{2}(?:[-_][A-Za-z]{2,8})?|alt|yue)")
_ALTERNATIVES = ("alt_name", "short_name", "official_name", "loc_name", "int_name")


def other_names(attributes: Mapping[str, Any]) -> dict[str, str]:
    names = {found[1]: _joined(value) for key, value in attributes.items() if (found := _IN_A_LANGUAGE.fullmatch(key))}
    if alternatives := [_joined(attributes[key]) for key in _ALTERNATIVES if key in attributes]:
        names["alt"] = "; ".join(alternatives)
    return {language: name for language, name in names.items() if 0 < len(name) <= LABEL_LENGTH}


def _joined(value: Any) -> str:
    return " ".join(("; ".join(value) if isinstance(value, list) else str(value)).split())
