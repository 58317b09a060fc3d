"""A model on disk: `config.json`, `weights.safetensors` and a card, `README.md`. Never a pickle."""

import hashlib
import json
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, ValidationError
from safetensors import SafetensorError
from safetensors.numpy import load_file, save

from stepgraph import __version__
from stepgraph.errors import StepgraphError, first_problem
from stepgraph.files import atomic, refuse_existing
from stepgraph.graph.decode import Decoding

FORMAT = "stepgraph.model/1"
CONFIG, WEIGHTS, CARD = "config.json", "weights.safetensors", "README.md"
TOKENIZER, ENCODERS, EXPORT = "tokenizer.json", "encoders.safetensors", "export.json"
_PARTS = (CONFIG, WEIGHTS, CARD, ENCODERS, EXPORT, "*.onnx", "tokenizer*", "curves.jsonl", "teaching.json")
BUILT_IN = Path(__file__).parent.parent / "builtin"


class ModelConfig(BaseModel):
    model_config = ConfigDict(frozen=True)

    format: str = FORMAT
    network: str
    """The kind of network, which says how to read `settings`."""
    settings: dict[str, Any]
    decoding: Decoding = Decoding()
    encoders: list[str] = []
    """The pretrained encoders that the model needs or started from."""
    training: dict[str, Any] = {}
    """The recipe, the data and the scores on held-back data, for the card."""
    versions: dict[str, str] = {}
    checksum: str = ""
    """SHA-256 of the weights file."""


def find_model(name: str | Path | None) -> Path:
    """The folder of the built-in model (None or "builtin"), of a local one, or of a Hugging Face id."""
    if name is None or (str(name) == "builtin" and not Path(name).exists()):
        return BUILT_IN
    path = Path(name)
    if path.exists() or not re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", str(name)) or path.parent.exists():
        return path
    from stepgraph.runtime.hub import fetch_model

    return fetch_model(str(name))


def read_config(folder: Path) -> ModelConfig:
    wrong = f"{folder} is not a stepgraph model folder: name one that `stepgraph train` wrote."
    try:
        fields = json.loads((folder / CONFIG).read_bytes())
    except OSError:
        raise StepgraphError(wrong) from None
    except ValueError:
        raise damaged(folder, f"{CONFIG} is not JSON") from None
    stored = str(fields.get("format")) if isinstance(fields, dict) else ""
    if not stored.startswith("stepgraph.model/"):
        raise StepgraphError(wrong)
    if stored != FORMAT:
        raise StepgraphError(f"{folder} has the newer format {stored}: upgrade stepgraph to use it.")
    try:
        return ModelConfig.model_validate(fields)
    except ValidationError as error:
        raise damaged(folder, first_problem(error)) from None


def read_weights(folder: Path, config: ModelConfig) -> dict[str, NDArray[Any]]:
    return read_tensors(folder / WEIGHTS, config.checksum)


def read_tensors(file: Path, checksum: str) -> dict[str, NDArray[Any]]:
    try:
        with file.open("rb") as stream:
            if hashlib.file_digest(stream, "sha256").hexdigest() != checksum:
                raise damaged(file.parent, f"{file.name} does not match its checksum")
        return dict(load_file(file))
    except (OSError, SafetensorError):
        raise damaged(file.parent, f"{file.name} cannot be read") from None


def as_file(tensors: Mapping[str, NDArray[Any]]) -> tuple[bytes, str]:
    """The content of a safetensors file, and its checksum."""
    content = save({name: np.require(array, requirements="C") for name, array in tensors.items()})
    return content, hashlib.sha256(content).hexdigest()


def is_exported(folder: Path) -> bool:
    return any(folder.glob("*.onnx"))


def damaged(folder: Path, cause: str) -> StepgraphError:
    return StepgraphError(f"The model in {folder} is damaged ({cause}): restore it from a copy, or train it again.")


def check_destination(folder: Path, *, overwrite: bool) -> None:
    """Refuse a place where a new model would destroy something. `overwrite` gives up an old model and no more."""
    if not overwrite or folder.is_file():
        refuse_existing(folder)
    is_model = (folder / WEIGHTS).exists()
    for file in sorted(folder.glob("[!.]*")):
        if not (is_model and any(map(file.match, _PARTS))):
            raise StepgraphError(f"{folder} holds something other than a model, {file.name}: choose another folder.")


@contextmanager
def writing_model(
    folder: Path, config: ModelConfig, weights: Mapping[str, NDArray[Any]], *, overwrite: bool = False
) -> Iterator[Path]:
    """Write a model whole or not at all. The block may add files, such as a tokenizer, to the draft it is given."""
    from importlib.metadata import version

    check_destination(folder, overwrite=overwrite)
    content, checksum = as_file(weights)
    versions = {"stepgraph": __version__} | {name: version(name) for name in ("torch", "transformers")}
    config = config.model_copy(update={"checksum": checksum, "versions": versions})
    with atomic(folder, overwrite=overwrite) as draft:
        draft.mkdir()
        (draft / WEIGHTS).write_bytes(content)
        (draft / CONFIG).write_text(config.model_dump_json(indent=2) + "\n", encoding="utf-8")
        (draft / CARD).write_text(card(config), encoding="utf-8")
        yield draft


def card(config: ModelConfig) -> str:
    """What the model is and how it was made, in Markdown."""
    return (
        f"# A stepgraph model ({config.network})\n\n"
        "Use it with `stepgraph plan GOAL POOL --model FOLDER` or `Planner.load(FOLDER)`. It inherits the licences\n"
        "of its training data and its encoders; wikiHow text is for non-commercial use only.\n\n"
        f"- Pretrained encoders: {', '.join(config.encoders) or 'none'}\n"
        f"- Thresholds: {', '.join(f'{name} {value:.3g}' for name, value in config.decoding)}\n"
        f"- Made with: {', '.join(f'{name} {number}' for name, number in config.versions.items())}\n\n"
        f"## Training\n\n```json\n{json.dumps(config.training, indent=2)}\n```\n"
    )
