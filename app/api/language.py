"""The language that a caller wants names in."""

import re
from typing import Annotated

from fastapi import Depends, Query, Request

TAG = r"[a-zA-Z]{2,3}(?:[-_][a-zA-Z0-9]{1,8}){0,4}"
_ACCEPTED = re.compile(rf"(?:^|,)\s*({TAG})\s*(?:;\s*q=([01](?:\.\d{{0,3}})?))?\s*(?=,|$)")


def preferred_language(accept_language: str) -> str:
    """Pick the language with the highest weight from an Accept-Language header, or English if it names none."""
    weights = {tag: float(weight or 1) for tag, weight in _ACCEPTED.findall(accept_language[:200])}
    return max((tag for tag in weights if weights[tag]), key=weights.__getitem__, default="en")


async def _language(
    request: Request,
    lang: Annotated[
        str | None, Query(pattern=f"^{TAG}$", description="A BCP 47 tag, as in pt-BR. By default, Accept-Language.")
    ] = None,
) -> str:
    return lang or preferred_language(request.headers.get("accept-language", ""))


Language = Annotated[str, Depends(_language)]
