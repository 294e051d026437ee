"""The keys that open the API."""

import contextlib
import hashlib
import hmac
import json
import os
import secrets
import tempfile
from collections.abc import Sequence
from enum import IntEnum

from pydantic import SecretStr

from app.settings import Settings


class Role(IntEnum):
    ANYONE = 0
    API = 1
    ADMIN = 2


class Keys:
    """The valid keys. A setting may list several between commas, so that one can be replaced without an outage."""

    def __init__(self, settings: Settings) -> None:
        self.api = keys_of(settings.api_key) or [_generated(settings)["api"]]
        self.admin = keys_of(settings.admin_key) or [_generated(settings)["admin"]]
        self._digests = [
            (_digest(key.encode()), role)
            for role, keys in ((Role.API, self.api), (Role.ADMIN, self.admin))
            for key in keys
        ]

    def role_of(self, key: bytes) -> Role:
        # Digests have one length, and every one is compared, so the time taken says nothing about any key.
        offered = _digest(key)
        return Role(max(role * hmac.compare_digest(offered, digest) for digest, role in self._digests))


def shared_key_warning(settings: Settings) -> str | None:
    if settings.database().get_backend_name() == "sqlite" or (settings.api_key and settings.admin_key):
        return None
    return "replicas each generate their own keys, which then differ: set CARA_API_KEY and CARA_ADMIN_KEY"


def _digest(key: bytes) -> bytes:
    return hashlib.sha256(key).digest()


def keys_of(setting: SecretStr | None) -> Sequence[str]:
    return setting.get_secret_value().replace(",", " ").split() if setting else []


def _generated(settings: Settings) -> dict[str, str]:
    path = settings.make_home() / "keys.json"
    if not path.exists():
        # The file is made with mode 0600 and linked into place whole, so that processes starting together agree.
        with tempfile.NamedTemporaryFile("w", dir=path.parent) as draft, contextlib.suppress(FileExistsError):
            json.dump(
                {"format": 1, **{role: f"cara_{role}_{secrets.token_hex(20)}" for role in ("api", "admin")}}, draft
            )
            draft.flush()
            os.fsync(draft.fileno())
            os.link(draft.name, path)
    keys: dict[str, str] = json.loads(path.read_text())
    return keys
