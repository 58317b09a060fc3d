"""What a result rests on, so that it can be checked and repeated."""

import hashlib
import platform
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

from stepgraph import __version__


def describe_file(path: Path) -> dict[str, str]:
    with path.open("rb") as stream:
        return {"file": str(path), "sha256": hashlib.file_digest(stream, "sha256").hexdigest()}


def versions() -> dict[str, str]:
    found = {"stepgraph": __version__, "python": platform.python_version()}
    for name in ("numpy", "onnxruntime", "torch", "transformers"):
        try:
            found[name] = version(name)
        except PackageNotFoundError:
            continue
    return found
