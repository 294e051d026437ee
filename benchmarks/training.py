"""Training targets a second on one core, beside RecBole's RepeatNet."""

import json
import subprocess
import tempfile
import time
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import numpy as np
import torch
import typer

from ml.evaluation.next_venue import NextVenue
from ml.evaluation.protocol import Dates
from ml.files.load import load_dataset
from ml.models.plus.model import CaraPlus
from ml.settings import SERVABLE, Run


def our_rate(protocol: NextVenue) -> float:
    """Measure targets per second of CPU time over the second epoch, features and negatives included."""
    reported: list[float] = []

    def note_time(done: float, stage: str) -> None:
        if stage == "epoch 2":
            reported.append(time.process_time())

    run = Run(device="cpu", progress=note_time)
    CaraPlus(replace(SERVABLE["cara-plus"], epochs=2)).fit(
        replace(protocol.split, validation=protocol.split.validation[:0]), run
    )
    return len(protocol.split.train) * (1 - 1 / len(reported)) / (reported[-1] - reported[0])


def main(
    data: Path,
    recbole_python: Annotated[Path | None, typer.Option(help="A Python with recbole==1.2.1 and numpy<2.")] = None,
    seconds: Annotated[float, typer.Option(help="How long RepeatNet trains.")] = 60,
) -> None:
    torch.set_num_threads(1)
    protocol = NextVenue(load_dataset([data]), Dates())
    ours = our_rate(protocol)
    print(f"cara-plus: {ours:,.0f} targets/s")
    if recbole_python:
        rows = protocol.data
        assert rows.split is not None
        with tempfile.NamedTemporaryFile(suffix=".npz") as file:
            np.savez(
                file.name, venue=rows.venue, start=rows.bounds[rows.user], split=rows.split, targets=protocol.targets
            )
            script = Path(__file__).with_name("repeatnet.py")
            theirs = json.loads(
                subprocess.check_output([recbole_python, "-P", script, file.name, str(seconds)]).splitlines()[-1]
            )
        print(f"RepeatNet: {theirs}\nRatio: {ours / theirs['targets/s']:.1f}")


if __name__ == "__main__":
    typer.run(main)
