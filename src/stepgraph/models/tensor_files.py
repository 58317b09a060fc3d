"""Reading weights that others saved, without running anything that the file asks for."""

import argparse
import pickle
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file

from stepgraph.errors import StepgraphError


def read_tensors(path: Path) -> dict[str, Any]:
    """A safetensors file, or a `torch.save` dictionary of tensors, plain values and `argparse.Namespace`s."""
    if not path.is_file():
        raise StepgraphError(f"{path} is not a file: check the name.")
    try:
        with torch.serialization.safe_globals([argparse.Namespace]):
            content = load_file(path) if path.suffix == ".safetensors" else torch.load(path, "cpu", weights_only=True)
    except pickle.UnpicklingError:
        raise StepgraphError(
            f"{path} is damaged or holds more than weights, so it was not loaded: save its tensors alone."
        ) from None
    except Exception:  # A damaged file can end in nearly any error.
        raise StepgraphError(f"{path} is damaged or is not a file of weights: fetch it again.") from None
    if not isinstance(content, dict):
        raise StepgraphError(f"{path} does not hold a dictionary of weights: name another file.")
    return content
