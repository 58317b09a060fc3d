"""Opening an exported graph on ONNX Runtime. A graph only names its weights, which are handed to it here."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import onnxruntime
from numpy.typing import NDArray

from stepgraph.runtime.folder import damaged


class Session:
    """One may serve several threads."""

    def __init__(self, file: Path, weights: Mapping[str, NDArray[Any]], threads: int | None = None) -> None:
        self._values = [onnxruntime.OrtValue.ortvalue_from_numpy(array) for array in weights.values()]  # Kept alive.
        options = session_options(threads)
        options.add_external_initializers(list(weights), self._values)
        try:
            self._session = onnxruntime.InferenceSession(file, options, ["CPUExecutionProvider"])
        except Exception:  # ONNX Runtime's errors share no narrower base.
            raise damaged(file.parent, f"{file.name} cannot be loaded") from None

    def run(self, inputs: Mapping[str, NDArray[Any]]) -> list[NDArray[Any]]:
        return list(self._session.run(None, dict(inputs)))


def session_options(threads: int | None = None) -> Any:
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4
    options.intra_op_num_threads = threads or usable_threads()
    return options


def usable_threads() -> int:
    """OMP_NUM_THREADS, as for NumPy and PyTorch; or else the cores that this process may use, up to 8."""
    asked = os.environ.get("OMP_NUM_THREADS", "")
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return int(asked) if asked.isdigit() else min(allowed, 8)
