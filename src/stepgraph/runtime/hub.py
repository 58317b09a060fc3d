"""Fetching a model folder from Hugging Face, and telling a whole copy from one whose download was cut short."""

import json
from pathlib import Path

from stepgraph.errors import StepgraphError
from stepgraph.runtime.folder import CONFIG, ENCODERS, EXPORT, TOKENIZER, WEIGHTS, is_exported

_PATTERNS = ["*.json", "*.safetensors", "*.onnx", "*.txt", "*.md"]
_JOINT_GRAPHS = ("sketch", "encoder", "chooser", "reader", "linker", "probe")


def fetch_model(name: str) -> Path:
    """The network is used only if the cache lacks a file. The hub client may return a part of a folder as the whole."""
    from huggingface_hub import snapshot_download

    for cached in (True, False):
        try:
            folder = Path(snapshot_download(name, allow_patterns=_PATTERNS, local_files_only=cached))
        except Exception as error:  # The hub client raises many kinds, and the cure is the same for all.
            reason = type(error).__name__
            continue
        if not (missing := missing_files(folder)):
            return folder
        reason = f"{missing[0]} is missing"
    raise StepgraphError(
        f"{name} is not a folder, and could not be fetched from Hugging Face ({reason}): "
        "check the network, and that this is the name of a stepgraph model."
    )


def missing_files(folder: Path) -> list[str]:
    """What the files that are there say should be there too."""
    needed, graphs = [CONFIG, WEIGHTS], list[str]()
    try:
        config = json.loads((folder / CONFIG).read_bytes())
        if config["network"] == "joint":
            needed.append(TOKENIZER)
            if is_exported(folder):
                graphs = [*_JOINT_GRAPHS, *(["topics"] if config["settings"].get("topic_width") else [])]
        elif is_exported(folder) or (folder / EXPORT).exists() or (folder / ENCODERS).exists():
            needed += [EXPORT, ENCODERS, TOKENIZER]
            graphs = list(json.loads((folder / EXPORT).read_bytes())["graphs"])
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        pass  # An absent file is reported below, and a damaged one by its reader.
    return [name for name in (*needed, *(f"{graph}.onnx" for graph in graphs)) if not (folder / name).is_file()]
