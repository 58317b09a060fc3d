"""The cosine of a plain sentence encoder: the trivial way to rank steps, and the judge of which goals are near."""

from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

import numpy as np
import onnxruntime
from tokenizers import Tokenizer

from stepgraph.errors import StepgraphError
from stepgraph.graph.orders import Floats
from stepgraph.progress import log, track
from stepgraph.runtime.joint.tokens import unit
from stepgraph.runtime.sessions import session_options

MINILM = "Xenova/all-MiniLM-L6-v2"
"""sentence-transformers/all-MiniLM-L6-v2 as an ONNX graph, which runs without PyTorch."""
TOKENS = 256
BATCH = 32


class TextEncoder(Protocol):
    def embed(self, texts: Sequence[str]) -> Floats:
        """[N, d] unit vectors."""


class SentenceEncoder:
    """Mean pooling over a folder or Hugging Face repository with `onnx/model.onnx` and `tokenizer.json`."""

    def __init__(self, name: str = MINILM) -> None:
        self._tokenizer = Tokenizer.from_file(_fetch(name, "tokenizer.json"))
        self._tokenizer.enable_truncation(TOKENS)
        self._tokenizer.enable_padding()
        self._session = onnxruntime.InferenceSession(_fetch(name, "onnx/model.onnx"), session_options())
        self._known: dict[str, Floats] = {}

    def embed(self, texts: Sequence[str]) -> Floats:
        new = sorted({text for text in texts if text not in self._known}, key=lambda text: (len(text), text))
        starts = range(0, len(new), BATCH)
        for start in track(starts, "Encoding") if len(starts) > 10 else starts:
            batch = new[start : start + BATCH]
            self._known.update(zip(batch, self._encode(batch), strict=True))
        return np.array([self._known[text] for text in texts])

    def _encode(self, texts: list[str]) -> Floats:
        pieces = self._tokenizer.encode_batch(texts)
        ids, mask = np.array([p.ids for p in pieces], np.int64), np.array([p.attention_mask for p in pieces], np.int64)
        inputs = {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}
        states = self._session.run(None, {wanted.name: inputs[wanted.name] for wanted in self._session.get_inputs()})[0]
        return unit(states.sum(axis=1, where=mask[..., None] > 0))


def similarities(encoder: TextEncoder, goal: str, texts: Sequence[str | None]) -> Floats:
    """Each text's cosine with the goal, mapped to the range 0 to 1."""
    vectors = encoder.embed([goal, *(text or "" for text in texts)])
    return np.asarray((1 + vectors[1:] @ vectors[0]) / 2)


def _fetch(name: str, file: str) -> str:
    if Path(name).is_dir():
        if not (Path(name) / file).is_file():
            raise StepgraphError(f"{name} holds no {file}: name a sentence encoder in ONNX form, such as {MINILM}.")
        return str(Path(name) / file)
    from huggingface_hub import hf_hub_download

    for cached in (True, False):
        try:
            if not cached:
                log.info("Fetching %s of %s, for the cosine baseline.", file, name)
            return str(hf_hub_download(name, file, local_files_only=cached))
        except Exception as error:  # The hub client raises many kinds, and the cure is the same for all.
            reason = type(error).__name__
    raise StepgraphError(f"The encoder {name} could not be fetched ({reason}): check the name and the network.")
