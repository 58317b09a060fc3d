"""An exported SGAN or baseline on ONNX Runtime, with no PyTorch, Transformers or network.

Its graphs are `goal`, `text` and perhaps `image`, each an encoder with its projection, and the network as `relevance`
and `pairs`. They take their weights from the model's own file and from `encoders.safetensors`, the frozen encoders'.

Shapes: N candidates, K tokens or cells, d width.
"""

import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ValidationError
from tokenizers import Tokenizer

from stepgraph.data.records import Step
from stepgraph.errors import first_problem
from stepgraph.metrics.scores import Modality
from stepgraph.runtime.folder import ENCODERS, EXPORT, TOKENIZER, ModelConfig, damaged, read_tensors, read_weights
from stepgraph.runtime.networks.reading import PICTURES_AT_ONCE, TOKENS_AT_ONCE, Framing, Tokens, by_length, seen_as
from stepgraph.runtime.networks.scorer import NetworkScorer, Run
from stepgraph.runtime.sessions import Session


class Export(BaseModel):
    """The content of `export.json`."""

    graphs: dict[str, list[str]]
    """The weights that each graph names."""
    checksum: str
    """SHA-256 of the encoders' weights."""
    padding: int
    unknown: int
    """Both are token ids."""
    framing: Framing | None = None


class Encoded(NamedTuple):
    """One text or picture."""

    vectors: NDArray[Any]
    """[its own K, d]"""
    summary: NDArray[Any]


class ExportedScorer(NetworkScorer):
    """Each graph is loaded when it is first needed, so a plan from text never loads the vision encoder."""

    def __init__(self, folder: Path, config: ModelConfig) -> None:
        try:
            self.export = Export.model_validate_json((folder / EXPORT).read_bytes())
        except (OSError, ValidationError) as error:
            cause = first_problem(error) if isinstance(error, ValidationError) else "it cannot be read"
            raise damaged(folder, f"{EXPORT}: {cause}") from None
        self.folder, self.decoding, self.sees_pictures = folder, config.decoding, self.export.framing is not None
        self.weights = read_weights(folder, config) | read_tensors(folder / ENCODERS, self.export.checksum)
        try:
            self._tokenizer = Tokenizer.from_file(str(folder / TOKENIZER))
        except Exception:  # The tokenizers library raises nothing narrower.
            raise damaged(folder, f"{TOKENIZER} cannot be read") from None
        self._tokenizer.encode_special_tokens = True  # A "[SEP]" in a step is text. The file cannot say so.
        self._sessions: dict[str, Session] = {}
        self._opening = threading.Lock()

    def session(self, graph: str) -> Session:
        if opened := self._sessions.get(graph):  # Without waiting for a thread that is opening another.
            return opened
        with self._opening:
            if graph not in self._sessions:
                named = {name: self.weights[name] for name in self.export.graphs.get(graph, ()) if name in self.weights}
                self._sessions[graph] = Session(self.folder / f"{graph}.onnx", named)
            return self._sessions[graph]

    def tokenize(self, texts: Sequence[str]) -> list[Tokens]:
        return [Tokens.of(one, self.export.unknown) for one in self._tokenizer.encode_batch(list(texts))]

    def runs(self, goals: Sequence[str], steps: Sequence[Step], *, pairs: bool) -> list[list[Run]]:
        distinct = list(dict.fromkeys(map(tuple, seen_as(steps, sees_pictures=self.sees_pictures).values())))
        encoded = {
            "text": self._read("text", {i: step.text for i, step in enumerate(steps) if step.text}),
            "image": self._look({i: step.image for i, step in enumerate(steps) if step.image}),
        }
        pools = [(seen, _pool(seen, [encoded[own][i] for i, own in enumerate(seen)])) for seen in distinct]
        network, found = self.session("pairs" if pairs else "relevance"), []
        for text in goals:
            goal = self._read("goal", {0: text})[0]
            runs = []
            for seen, pool in pools:
                # A picture's summary is not comparable with a text's. A network that would need that is not exported.
                cosine = [goal.summary @ encoded[own][i].summary if own == "text" else 0 for i, own in enumerate(seen)]
                inputs = pool | {"goal": goal.vectors[None], "cosine": np.array([cosine], dtype=np.float32)}
                runs.append(Run(seen, pool["valid"], *network.run(inputs)))
            found.append(runs)
        return found

    def _read(self, graph: str, texts: dict[int, str]) -> dict[int, Encoded]:
        rows, tokens, found = list(texts), self.tokenize(list(texts.values())), {}
        for batch in by_length([len(one.ids) for one in tokens], TOKENS_AT_ONCE):
            ids, mask = _padded([np.array(tokens[i].ids, dtype=np.int64) for i in batch], self.export.padding)
            vectors, summaries = self.session(graph).run({"ids": ids, "mask": mask.astype(np.int64)})
            for i, own, kept, summary in zip(batch, vectors, mask, summaries, strict=True):
                found[rows[i]] = Encoded(own[kept], summary)
        return found

    def _look(self, paths: dict[int, Path]) -> dict[int, Encoded]:
        if not paths or not (framing := self.export.framing):
            return {}
        from stepgraph.data.pictures import open_picture

        rows, found = list(paths), dict[int, Encoded]()
        for start in range(0, len(rows), PICTURES_AT_ONCE):
            batch = rows[start : start + PICTURES_AT_ONCE]
            pixels = np.stack([framing.pixels(open_picture(paths[i], at_least=framing.decoded_side)) for i in batch])
            found.update(zip(batch, map(Encoded, *self.session("image").run({"pixels": pixels})), strict=True))
        return found


def _pool(seen: Sequence[Modality], steps: Sequence[Encoded]) -> dict[str, NDArray[Any]]:
    vectors, valid = _padded([step.vectors for step in steps], 0)
    return {"vectors": vectors, "valid": valid, "pictured": np.array(seen) == "image"}


def _padded(rows: Sequence[NDArray[Any]], filler: int) -> tuple[NDArray[Any], NDArray[np.bool_]]:
    """[N, K, ...] from N arrays of their own lengths, and [N, K] that is False on padding."""
    lengths = np.array([len(row) for row in rows])
    valid = np.arange(lengths.max()) < lengths[:, None]
    whole = np.full((*valid.shape, *rows[0].shape[1:]), filler, dtype=rows[0].dtype)
    whole[valid] = np.concatenate(rows)
    return whole, valid
