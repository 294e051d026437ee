"""The starter's file: the weights of its two heads, and the lifts of place types. It holds no user or venue."""

import json
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import safetensors
import safetensors.numpy

from ml.arrays import Array
from ml.errors import ModelFormatError
from ml.kernels.starter_types import CONTEXT, KNOWN_FEATURES, NEW_FEATURES, Head
from ml.places.types.tree import tree
from ml.serving.starter.type_lifts import stated_lifts

FORMAT = 1
SHIPPED = Path(__file__).with_name("starter.safetensors")
_INPUTS = {"new": list(NEW_FEATURES), "known": list(KNOWN_FEATURES), "context": list(CONTEXT)}


@dataclass(frozen=True)
class Starter:
    new: Head
    known: Head
    # From the context, these give the logit of going somewhere new, against the known venues' own logits.
    exploring: Array
    lifts: Array

    def save(self, path: Path, taught_by: list[str]) -> None:
        heads = {"new": self.new, "known": self.known}
        tensors = {f"{name}.{part}": values for name, head in heads.items() for part, values in head._asdict().items()}
        tensors |= {"exploring": self.exploring, "lifts": (self.lifts / stated_lifts()).astype(np.float16)}
        description = {"format": FORMAT, "inputs": _INPUTS, "place_types": tree().ids, "taught_by": taught_by}
        path.write_bytes(safetensors.numpy.save(tensors, {"cara_starter": json.dumps(description)}))


@cache
def load_starter(path: Path = SHIPPED) -> Starter:
    try:
        with safetensors.safe_open(path, "numpy") as file:
            description = json.loads((file.metadata() or {})["cara_starter"])
        tensors = safetensors.numpy.load_file(path)
    except (OSError, KeyError, safetensors.SafetensorError) as error:
        raise ModelFormatError(
            f"{path} is not a starter model ({error}): make one with `python -m ml starter`"
        ) from None
    if description["format"] != FORMAT or description["inputs"] != _INPUTS:
        raise ModelFormatError(f"{path} was made by another release: make it again with `python -m ml starter`")
    stored = dict(zip(description["place_types"], tensors["lifts"], strict=True))
    # A type that has joined the tree since the file was made takes after its nearest ancestor.
    learnt = [next(stored[ancestor] for ancestor in tree().lineage(id_) if ancestor in stored) for id_ in tree().ids]
    new, known = (Head(*(tensors[f"{name}.{part}"] for part in Head._fields)) for name in ("new", "known"))
    return Starter(new, known, tensors["exploring"], stated_lifts() * np.array(learnt))
