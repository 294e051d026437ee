"""The CPU seconds of `cara refresh` beside those of `cara train`, each as a whole process on one thread."""

import resource
from pathlib import Path
from typing import Annotated

import typer

from benchmarks.rig.cara import environment, run_cara


def cpu_seconds(env: dict[str, str], *arguments: str) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    run_cara(env, *arguments)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main(
    data: Annotated[Path, typer.Argument(help="A folder of venue and check-in files.")],
    home: Annotated[Path, typer.Argument(help="A folder for the installation, which is kept.")],
    train: Annotated[bool, typer.Option(help="Import and train. Leave it out to use an earlier run's version.")] = True,
    refresh: bool = True,
) -> None:
    env = environment(home, device="cpu") | {"OMP_NUM_THREADS": "1"}
    if train:
        run_cara(env, "import", data, "--rejected", home / "rejected.csv")
        typer.echo(f"cara train: {cpu_seconds(env, 'train', '--force'):.1f} CPU seconds")
    if refresh:
        typer.echo(f"cara refresh: {cpu_seconds(env, 'refresh'):.1f} CPU seconds")


if __name__ == "__main__":
    typer.run(main)
