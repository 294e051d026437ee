"""Find the categories that are near a search in meaning, with a sentence encoder."""

import re
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

import numpy as np

from ml.arrays import Array
from ml.errors import CaraError

# Quantised weights are tried first, because they are a quarter of the download and quicker.
WEIGHTS = ("onnx/model_quantized.onnx", "model_quantized.onnx", "onnx/model.onnx", "model.onnx")
MAX_TOKENS = 64
MAX_CATEGORIES = 5
# Some categories are near any wording of a wish, as Soup Place is near "somewhere for ...". So a score is the cosine
# with the search, less a share of the cosine with a search for nothing in particular.
VAGUE_SEARCH = "a place"
VAGUE_SHARE = 0.25
# Chosen for all-MiniLM-L6-v2: a category's score must reach the floor, and be within the margin of the best.
FLOOR = 0.35
MARGIN = 0.08


class TextModel:
    """A sentence encoder. Threads may share it: at worst, two of them encode the same text."""

    def __init__(self, name_or_folder: str) -> None:
        try:
            import huggingface_hub  # noqa: F401
            import onnxruntime
            import tokenizers
        except ImportError as error:
            remedy = "pip install 'cara-recommender[text]'"
            raise CaraError(f"A text model needs the `text` extra, as {error.name} is missing: {remedy}") from error

        options = onnxruntime.SessionOptions()
        # A search is a few tokens, and more threads would only spin beside other requests.
        options.intra_op_num_threads = 1
        try:
            tokenizer = tokenizers.Tokenizer.from_file(_file(name_or_folder, ["tokenizer.json"]))
            tokenizer.padding = None
            tokenizer.truncation = tokenizers.Truncation(MAX_TOKENS)
            self._tokenizer = tokenizer.compile()
            weights = _file(name_or_folder, WEIGHTS)
            self._session = onnxruntime.InferenceSession(weights, options, providers=["CPUExecutionProvider"])
            self._vague = self._encode(VAGUE_SEARCH)
        except Exception as error:  # These libraries' errors share no other base.
            raise CaraError(
                f"Cannot load the text model {name_or_folder!r}. Give the Hugging Face name or the folder of an ONNX "
                f"sentence encoder, such as Xenova/all-MiniLM-L6-v2. Cause: {error}"
            ) from error
        self._vectors: dict[str, Array] = {}
        self._table: tuple[tuple[str, ...], list[str], Array] = ((), [], np.empty(0))
        self._encode_search = lru_cache(maxsize=1024)(self._encode)

    def near(self, q: str, categories: Sequence[str]) -> list[str]:
        """The few categories that are near `q`, nearest first. Each is encoded when it is first seen."""
        if not len(categories) or not any(character.isalnum() for character in q):
            return []
        names, vectors = self._table_of(tuple(categories))
        scores = vectors @ (self._encode_search(q) - VAGUE_SHARE * self._vague)
        nearest = np.argsort(-scores, kind="stable")[:MAX_CATEGORIES]
        least = max(FLOOR, scores[nearest[0]] - MARGIN)
        return [names[place] for place in nearest if scores[place] >= least]

    def _table_of(self, categories: tuple[str, ...]) -> tuple[list[str], Array]:
        given, names, vectors = self._table
        if given != categories:
            # The names are sorted, so that ties fall the same way on every replica.
            names = sorted(set(categories))
            for name in names:
                if name not in self._vectors:
                    self._vectors[name] = self._encode(name)
            vectors = np.stack([self._vectors[name] for name in names])
            self._table = categories, names, vectors
        return names, vectors

    def _encode(self, text: str) -> Array:
        """Encode one text as a unit vector. Batches are avoided, as a quantised model scales by the whole batch."""
        tokens = self._tokenizer.encode(re.sub("[_\ud800-\udfff]", " ", text))
        known = {"input_ids": tokens.ids, "attention_mask": tokens.attention_mask, "token_type_ids": tokens.type_ids}
        inputs = {wanted.name: np.array([known[wanted.name]], np.int64) for wanted in self._session.get_inputs()}
        output = self._session.run(None, inputs)[0][0]
        # A vector for each token, unless the model pools them itself.
        vector = np.atleast_2d(output).mean(0)
        return vector / np.linalg.norm(vector)


def _file(name_or_folder: str, choices: Sequence[str]) -> str:
    """The path of the first of these files that the model has."""
    import huggingface_hub
    from huggingface_hub.errors import EntryNotFoundError

    folder = Path(name_or_folder).expanduser()
    for choice in choices:
        if (folder / choice).is_file():
            return str(folder / choice)
        if not folder.is_dir():
            with suppress(EntryNotFoundError):
                return huggingface_hub.hf_hub_download(name_or_folder, choice)
    raise FileNotFoundError(f"found no {' or '.join(choices)}")
