"""Saving a model as a folder, and loading it. A folder names its network and encoders, and holds no code."""

import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from pydantic import ValidationError

from stepgraph.errors import StepgraphError, first_problem
from stepgraph.graph.decode import Decoding
from stepgraph.models.devices import choose_device
from stepgraph.models.model import Model
from stepgraph.models.own import code_changed
from stepgraph.models.scorer import TorchScorer
from stepgraph.models.settings import ModelSettings
from stepgraph.progress import log
from stepgraph.runtime.folder import WEIGHTS, ModelConfig, damaged, read_config, read_weights, writing_model


def save_model(
    model: Model,
    folder: Path,
    decoding: Decoding,
    training: dict[str, Any],
    *,
    attach: Sequence[Path] = (),
    overwrite: bool = False,
) -> None:
    """`training` goes on the card, and the files in `attach` are copied into the folder."""
    settings = model.settings.model_dump(mode="json")
    encoders = [part for part in (settings["text"], settings["vision"]) if part]
    for part in encoders:
        if Path(part["name"]).is_dir():  # The model must load from any working directory.
            part["name"] = str(Path(part["name"]).absolute())
    config = ModelConfig(
        network=settings.pop("network"),
        settings=settings,
        decoding=decoding,
        encoders=[part["name"] for part in encoders],
        training=training,
    )
    weights = {name: value.cpu().numpy() for name, value in model.state_dict().items()}
    with writing_model(folder, config, weights, overwrite=overwrite) as draft:
        for file in attach:
            shutil.copy(file, draft)


def read_settings(folder: Path, config: ModelConfig) -> ModelSettings:
    try:
        return ModelSettings.model_validate(config.settings | {"network": config.network})
    except ValidationError as error:
        raise damaged(folder, first_problem(error)) from None


def load_weights(model: Model, folder: Path, config: ModelConfig) -> bool:
    """Whether the folder's weights fit the model."""
    try:
        model.load_state_dict({name: torch.from_numpy(array) for name, array in read_weights(folder, config).items()})
    except RuntimeError:
        return False
    return True


def load_model(folder: Path, config: ModelConfig, device: torch.device, *, cache: bool = False) -> Model:
    with torch.random.fork_rng([]):  # Loading a model must not move its caller's random numbers.
        model = Model(read_settings(folder, config), device, cache=cache)
    changed = code_changed(type(model.network), config.training)
    notice = f"The code of the network {config.network} has changed since {folder} was trained"
    if not load_weights(model, folder, config):
        if changed:
            raise StepgraphError(f"{notice}, and the weights no longer fit: restore the code, or train it again.")
        raise damaged(folder, f"{WEIGHTS} does not fit its settings or its encoders")
    if changed:
        log.warning("%s: unless it computes the same, its scores are wrong until you train it again.", notice)
    return model.eval()


def load_torch_scorer(folder: Path, config: ModelConfig, device: str | None, *, cache: bool = False) -> TorchScorer:
    return TorchScorer(load_model(folder, config, choose_device(device), cache=cache), config.decoding)


def load_scorer_from(folder: Path, device: str | None = None, *, cache: bool = False) -> TorchScorer:
    return load_torch_scorer(folder, read_config(folder), device, cache=cache)
