"""Running the exported graphs on ONNX Runtime, with no PyTorch."""

import os
import threading
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stepgraph.runtime.folder import ModelConfig, read_weights
from stepgraph.runtime.joint.scorer import JointScorer
from stepgraph.runtime.joint.settings import open_parts
from stepgraph.runtime.joint.weights import Weights, names_for
from stepgraph.runtime.sessions import Session, usable_threads


class OnnxEngine:
    """Each graph is loaded when it is first needed: `arrange` needs only two of them."""

    def __init__(self, folder: Path, weights: Weights) -> None:
        self.folder, self.weights = folder, weights
        self.sessions: dict[str, Session] = {}
        self.lock = threading.Lock()

    def run(self, part: str, inputs: Mapping[str, NDArray[Any]]) -> list[NDArray[Any]]:
        with self.lock:
            if part not in self.sessions:
                self.sessions[part] = self._open(part)
        return self.sessions[part].run(inputs)

    @cached_property
    def integers(self) -> bool:
        """Whether the transformers multiply in 8 bits, which is about twice as fast and slightly less exact."""
        if os.environ.get("STEPGRAPH_FLOAT32"):
            return False
        probe = self._session("probe", {})
        return bool(probe.run({"highest": np.full((4, 64), 255, dtype=np.uint8)})[0].all())

    def _open(self, part: str) -> Session:
        weights = {name: self.weights[name] for name in names_for(self.weights, part)}
        in_integers = (self.folder / f"{part}.int8.onnx").exists() and self.integers
        return self._session(f"{part}.int8" if in_integers else part, weights)

    def _session(self, name: str, weights: Weights) -> Session:
        # The graphs' operations are too small to split among threads, so the scorer runs whole batches side by side.
        return Session(self.folder / f"{name}.onnx", weights, threads=1)


def load_exported(folder: Path, config: ModelConfig) -> JointScorer:
    weights = read_weights(folder, config)
    settings, vocabulary = open_parts(folder, config)
    engine = OnnxEngine(folder, weights)
    return JointScorer(engine, settings, vocabulary, weights["rarity"], config.decoding, usable_threads())
