"""Running the exported graphs on ONNX Runtime, with no PyTorch."""

import os
import threading
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from stepgraph.runtime.folder import ModelConfig, damaged, read_weights
from stepgraph.runtime.joint.scorer import JointScorer
from stepgraph.runtime.joint.settings import open_parts
from stepgraph.runtime.joint.weights import Weights, names_for


class OnnxEngine:
    """Each graph is loaded when it is first needed: `arrange` needs only two of the five."""

    def __init__(self, folder: Path, weights: Weights) -> None:
        self.folder, self.weights = folder, weights
        self.sessions: dict[str, tuple[Any, list[Any]]] = {}
        self.lock = threading.Lock()

    def run(self, part: str, inputs: Mapping[str, NDArray[Any]]) -> list[NDArray[Any]]:
        with self.lock:
            if part not in self.sessions:
                self.sessions[part] = self._open(part)
        return list(self.sessions[part][0].run(None, dict(inputs)))

    @cached_property
    def integers(self) -> bool:
        """Whether the transformers multiply in 8 bits, which is about twice as fast and slightly less exact."""
        if os.environ.get("STEPGRAPH_FLOAT32"):
            return False
        probe = self._session("probe", [], [])
        return bool(probe.run(None, {"highest": np.full((4, 64), 255, dtype=np.uint8)})[0].all())

    def _open(self, part: str) -> tuple[Any, list[Any]]:
        names = names_for(self.weights, part)
        values = [onnxruntime.OrtValue.ortvalue_from_numpy(self.weights[name]) for name in names]
        in_integers = (self.folder / f"{part}.int8.onnx").exists() and self.integers
        return self._session(f"{part}.int8" if in_integers else part, names, values), values

    def _session(self, name: str, names: list[str], values: list[Any]) -> Any:
        # The graphs' operations are too small to split among threads, so the scorer runs whole batches side by side.
        options = session_options(threads=1)
        options.add_external_initializers(names, values)
        try:
            return onnxruntime.InferenceSession(self.folder / f"{name}.onnx", options, ["CPUExecutionProvider"])
        except Exception:  # ONNX Runtime's errors share no narrower base.
            raise damaged(self.folder, f"{name}.onnx cannot be loaded") from None


def session_options(threads: int | None = None) -> Any:
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4
    options.intra_op_num_threads = threads or _threads()
    return options


def _threads() -> int:
    """OMP_NUM_THREADS, as for NumPy and PyTorch; or else the cores that this process may use, up to 8."""
    asked = os.environ.get("OMP_NUM_THREADS", "")
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return int(asked) if asked.isdigit() else min(allowed, 8)


def load_exported(folder: Path, config: ModelConfig) -> JointScorer:
    weights = read_weights(folder, config)
    settings, vocabulary = open_parts(folder, config)
    engine = OnnxEngine(folder, weights)
    return JointScorer(engine, settings, vocabulary, weights["rarity"], config.decoding, _threads())
