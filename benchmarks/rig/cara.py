"""Runs the installed `cara` command as real processes: one-off commands, replicas and workers."""

import contextlib
import os
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import httpx

from benchmarks.rig.servers import Server, wait_for

CARA = Path(sys.executable).with_name("cara")
API_KEY = "the-api-key"
ADMIN_KEY = "the-admin-key"


def environment(home: Path, **settings: object) -> dict[str, str]:
    """Build the environment for a `cara` process from these settings, leaving out the caller's CARA_* variables."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("CARA_")}
    own = {
        "home": home,
        "api_key": API_KEY,
        "admin_key": ADMIN_KEY,
        "tile_url": "none",
        "auto_train": False,
        **settings,
    }
    return inherited | {f"CARA_{name.upper()}": str(value) for name, value in own.items() if value is not None}


def run_cara(
    env: Mapping[str, str], *arguments: str | Path, check: bool = True, **options: Any
) -> subprocess.CompletedProcess[str]:
    done = subprocess.run([CARA, *arguments], env=env, capture_output=True, text=True, check=False, **options)
    if check and done.returncode:
        raise RuntimeError(f"cara {arguments[0]} failed: {done.stdout}{done.stderr}")
    return done


class Replica(Server):
    def __init__(self, env: Mapping[str, str], *arguments: str) -> None:
        super().__init__()
        self.env = env
        self.arguments = arguments or ("serve",)
        self.url = f"http://127.0.0.1:{self.port}"
        self.http = httpx.Client(
            base_url=self.url, headers={"Authorization": f"Bearer {ADMIN_KEY}"}, timeout=60, trust_env=False
        )

    def start(self) -> None:
        self.launch([CARA, *self.arguments, "--port", str(self.port)], self.is_ready, env=self.env)

    def is_ready(self) -> bool:
        with contextlib.suppress(httpx.TransportError):
            return self.http.get("/readyz").is_success
        return False

    def call(self, method: str, path: str, body: Any = None, **query: Any) -> Any:
        response = self.http.request(method, path, json=body, params=query)
        if not response.is_success:
            raise RuntimeError(f"{method} {path} answered {response.status_code}: {response.text}")
        return response.json() if response.content else None

    def wait_for_job(self, job: str, *statuses: str, seconds: float = 600) -> dict[str, Any]:
        wanted = statuses or ("succeeded", "failed", "cancelled")

        def reached() -> dict[str, Any] | None:
            found: dict[str, Any] = self.call("GET", f"/admin/jobs/{job}")
            return found if found["status"] in wanted else None

        return wait_for(reached, f"job {job} to be {' or '.join(wanted)}", seconds)

    def retrain(self, **settings: Any) -> dict[str, Any]:
        return self.wait_for_job(self.call("POST", "/admin/retrain", {"force": True, **settings})["id"])


class Worker(Server):
    def __init__(self, env: Mapping[str, str]) -> None:
        super().__init__()
        self.env = env

    def start(self) -> None:
        self.launch([CARA, "worker"], lambda: True, env=self.env)
