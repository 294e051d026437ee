"""schemathesis over the whole OpenAPI spec, against a real replica with a live model."""

import subprocess
import tempfile
import time
from pathlib import Path
from typing import Annotated

import typer

from app.http.examples import EXAMPLES
from benchmarks.rig.cara import ADMIN_KEY, CARA, Replica, environment, run_cara
from benchmarks.rig.servers import Postgres
from benchmarks.rig.world import simulate_world, write_files

CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"


def fuzz(replica: Replica, examples: int, seed: int = 0) -> subprocess.CompletedProcess[str]:
    options = (
        f"--checks {CHECKS} --max-examples {examples} --phases examples,coverage,fuzzing "
        f"--seed {seed} --no-color --suppress-health-check all"
    )
    command = [
        str(CARA.with_name("schemathesis")),
        "run",
        f"{replica.url}/openapi.json",
        "-H",
        f"Authorization: Bearer {ADMIN_KEY}",
        *options.split(),
    ]
    return subprocess.run(command, cwd=replica.folder, capture_output=True, text=True, check=False)


def stock(replica: Replica) -> None:
    """Store what the spec's examples name, so that fuzzed requests get past "not found"."""
    venue, surface = EXAMPLES["put_venue"], EXAMPLES["put_surface"]
    replica.call("PUT", f"/venues/{venue['id']}", venue["body"])
    replica.call("PUT", f"/admin/surfaces/{surface['name']}", surface["body"])
    for path, operation in (
        ("/venues/batch", "put_venues"),
        ("/checkins/batch", "post_checkins"),
        ("/events/batch", "post_events"),
        ("/admin/experiments", "start_experiment"),
    ):
        replica.call("POST", path, EXAMPLES[operation]["body"])


def main(examples: Annotated[int, typer.Option(help="For each route.")] = 550, seed: int = 0) -> None:
    with Postgres(durable=False) as postgres, tempfile.TemporaryDirectory() as folder:
        env = environment(Path(folder), database_url=postgres.new_database())
        run_cara(env, "import", write_files(simulate_world(2_000, 50, 100), Path(folder) / "data"))
        run_cara(env, "train", "--epochs", "1", "--force")
        with Replica(env, "serve", "--no-worker") as replica:
            stock(replica)
            started = time.monotonic()
            done = fuzz(replica, examples, seed)
            failed = replica.log().count('"status":500')
    print(
        f"{done.stdout[-6_000:]}{done.stderr[-2_000:]}\n{time.monotonic() - started:.0f} s; "
        f"answers of 500 in the replica's log: {failed}"
    )
    raise typer.Exit(done.returncode or failed)


if __name__ == "__main__":
    typer.run(main)
