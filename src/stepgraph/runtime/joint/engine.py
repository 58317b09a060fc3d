"""Running the exported graphs on ONNX Runtime, with no PyTorch."""

import os
import threading
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import onnxruntime
from numpy.typing import NDArray

from stepgraph.runtime.folder import ModelConfig, damaged, read_weights
from stepgraph.runtime.joint.scorer import JointScorer
from stepgraph.runtime.joint.settings import open_parts
from stepgraph.runtime.joint.weights import Weights, names_for, unpack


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

    def _open(self, part: str) -> tuple[Any, list[Any]]:
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 4
        # Five sessions take turns, so the threads of one must not spin while the next is at work.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        options.intra_op_num_threads = _threads()
        names = names_for(self.weights, part)
        values = [onnxruntime.OrtValue.ortvalue_from_numpy(unpack(self.weights, name)) for name in names]
        options.add_external_initializers(names, values)
        try:
            session = onnxruntime.InferenceSession(self.folder / f"{part}.onnx", options, ["CPUExecutionProvider"])
        except Exception:  # ONNX Runtime's errors share no narrower base.
            raise damaged(self.folder, f"{part}.onnx cannot be loaded") from None
        return session, values


def _threads() -> int:
    """OMP_NUM_THREADS, as for NumPy and PyTorch; or else the cores that this process may use, up to 8."""
    asked = os.environ.get("OMP_NUM_THREADS", "")
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return int(asked) if asked.isdigit() else min(allowed, 8)


def load_exported(folder: Path, config: ModelConfig) -> JointScorer:
    weights = read_weights(folder, config)
    settings, vocabulary = open_parts(folder, config)
    engine = OnnxEngine(folder, weights)
    return JointScorer(engine, settings, vocabulary, weights["rarity"], config.decoding)
