"""Checks of API keys.

Keys are checked by path, before routing or reading a body, so a route is closed unless it is listed as public here.
"""

from typing import Any

from starlette.types import Scope

from app.errors import ForbiddenError, UnauthorizedError
from app.keys import Keys, Role

PUBLIC_PATHS = {"/", "/healthz", "/readyz", "/docs", "/openapi.json"}
PUBLIC_FOLDERS = ("/console/", "/docs/")


def role_needed(path: str) -> Role:
    if path in PUBLIC_PATHS or path.startswith(PUBLIC_FOLDERS):
        return Role.ANYONE
    return Role.ADMIN if path.startswith(("/admin", "/metrics")) else Role.API


def header(scope: Scope, name: bytes) -> bytes:
    return next((value for key, value in scope["headers"] if key == name), b"")


def check_key(scope: Scope, keys: Keys, needed: Role) -> None:
    scheme, _, key = header(scope, b"authorization").partition(b" ")
    role = keys.role_of(key.strip()) if scheme.lower() == b"bearer" else Role.ANYONE
    if role == Role.ANYONE:
        raise UnauthorizedError("must be 'Bearer KEY', with a key that `cara keys` shows", "Authorization")
    scope["role"] = role
    if role < needed:
        raise ForbiddenError("this route needs the admin key, which `cara keys` shows", "Authorization")


def describe_keys(spec: dict[str, Any]) -> None:
    """Say in the OpenAPI spec what `role_needed` enforces."""
    scheme = {
        "type": "http",
        "scheme": "bearer",
        "description": "`cara keys` shows both. The admin key opens everything.",
    }
    spec["components"]["securitySchemes"] = {"key": scheme}
    for path, operations in spec["paths"].items():
        needed = role_needed(path)
        for operation in operations.values():
            operation["security"] = [{"key": []}] if needed else []
            for error, applies in ((UnauthorizedError, needed >= Role.API), (ForbiddenError, needed == Role.ADMIN)):
                if not applies:
                    operation["responses"].pop(str(error.status), None)
