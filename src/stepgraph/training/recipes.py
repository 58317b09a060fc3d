"""Named recipes. Each is a function that returns everything a run depends on, apart from its data."""

import json
import tomllib
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, ValidationError

from stepgraph.data.pools import POOL_SIZE
from stepgraph.errors import StepgraphError, first_problem, unreadable
from stepgraph.models.losses import LossSettings
from stepgraph.models.settings import (
    BERT,
    MINILM,
    RESNEXT,
    SIGLIP,
    ModelSettings,
    Settings,
    TextSettings,
    VisionSettings,
)
from stepgraph.training.trainer import Schedule


class Rates(Settings):
    network: float = Field(2e-4, gt=0)
    """For the projections too."""
    text: float = Field(2e-5, gt=0)
    vision: float = Field(2e-6, gt=0)


class Recipe(ModelSettings):
    """A model's settings, and how to train it."""

    name: str
    losses: LossSettings = LossSettings()
    schedule: Schedule
    rates: Rates = Rates()
    pool_size: int = Field(POOL_SIZE, ge=2)
    """Procedures in a training pool."""
    pools_per_update: int = Field(2, ge=1)
    """Their losses are added. Several devices share them out."""
    validate_every: int = Field(1, ge=1)
    """Epochs, counted back from the last."""
    keep_best: Literal["RSUM", "MRR+AUC"] = "RSUM"
    """Which epoch of the second stage is kept."""

    @property
    def model(self) -> ModelSettings:
        return ModelSettings(**{field: getattr(self, field) for field in ModelSettings.model_fields})

    def changed(self, changes: Mapping[str, Any]) -> Self:
        """Keys may be dotted, as in "schedule.epochs". Naming another network drops the old one's options."""
        fields = self.model_dump()
        if changes.get("network", self.network) != self.network:
            fields["options"] = {}
        try:
            return self.model_validate(merged(fields, changes))
        except ValidationError as error:
            raise StepgraphError(f"The recipe {self.name} cannot be changed so: {first_problem(error)}.") from None


def merged(fields: Any, changes: Mapping[str, Any]) -> dict[str, Any]:
    result = dict(fields) if isinstance(fields, Mapping) else {}
    for path, value in changes.items():
        key, dot, rest = path.partition(".")
        change = {rest: value} if dot else value
        result[key] = merged(result.get(key), change) if isinstance(change, Mapping) else change
    return result


def sgan() -> Recipe:
    """The paper's sizes and schedule."""
    return Recipe(
        name="sgan",
        network="sgan",
        options={"layers": 3},
        text=TextSettings(name=BERT, tune=True, augment=True),
        vision=VisionSettings(name=RESNEXT, tune=True, augment=True),
        schedule=Schedule(epochs=25, ramp_loss=True),
    )


def sgan_base() -> Recipe:
    return sgan().changed({"name": "sgan-base", "losses": {"attention": None, "flow": False}})


def sgan_intra() -> Recipe:
    return sgan().changed({"name": "sgan-intra", "losses.flow": False})


def sgan_inter() -> Recipe:
    return sgan().changed({"name": "sgan-inter", "losses.attention": None})


def sgan_printed() -> Recipe:
    return sgan().changed({"name": "sgan-printed", "network": "sgan-printed"})


def seq(pooling: str) -> Recipe:
    """VisualHow's schedule, with one rate for all new layers."""
    return sgan().changed(
        {
            "name": f"seq-{pooling}",
            "network": "seq",
            "options.pooling": pooling,
            "vision": {"drop_cells": pooling == "att", "probe": "corner"},
            "losses": {"flow": False, "first_stage": 0},
            "schedule": {"curve": "step", "clip": 2},
            "rates": {"network": 5e-4, "text": 5e-5, "vision": 5e-6},
            "pools_per_update": 1,
        }
    )


def skip_plan() -> Recipe:
    losses = {"attention": None, "flow": False, "first_stage": 0}
    return sgan().changed({"name": "skip-plan", "network": "skip-plan", "width": 256, "losses": losses})


def cosine() -> Recipe:
    """The frozen encoders' own cosine of goal and step."""
    network = "generate-then-retrieve"
    return Recipe(name="cosine", network=network, width=4, text=MINILM, vision=SIGLIP, schedule=Schedule(epochs=1))


def generate_then_retrieve() -> Recipe:
    return cosine().changed({"name": "generate-then-retrieve", "options.generator": "google/flan-t5-base"})


def small(full: Callable[[], Recipe]) -> Recipe:
    """The same network and losses, narrow and on frozen encoders, so that a CPU trains it from cached features."""
    recipe = full()
    changes: dict[str, Any] = {"name": f"{recipe.name}-small"}
    if recipe.network == "generate-then-retrieve":
        lighter = {"options.generator": "google/flan-t5-small"} if recipe.options.get("generator") else {}
        return recipe.changed(changes | lighter)
    changes |= {
        "width": 64,
        "standardise": True,
        "text": MINILM.model_dump(),
        "vision": SIGLIP.model_dump(exclude={"drop_cells", "probe"}),
        "schedule": {"epochs": 15, "ramp_loss": False},
        "rates.network": 4e-3,
        "validate_every": 4,
        "pools_per_update": 1,
    }
    if recipe.network == "sgan":
        changes["options.dropout"] = 0
    if recipe.network == "skip-plan":
        changes |= {"options": {"heads": 4, "memory": 8}, "rates.network": 2e-3}
    return recipe.changed(changes)


def sgan_minilm() -> Recipe:
    """Text only: one layer on a frozen MiniLM, helped by its cosine. It is meant for plans, not for comparisons."""
    return small(sgan).changed(
        {
            "name": "sgan-minilm",
            "width": 128,
            "vision": None,
            "options": {"layers": 1, "cosine": True, "mining": False},
            "losses": {"flow": False, "first_stage": 0},
            "schedule.epochs": 3,
            "rates.network": 1e-3,
            "pools_per_update": 2,
            "validate_every": 1,
            "keep_best": "MRR+AUC",
        }
    )


_FULL: dict[str, Callable[[], Recipe]] = {
    "sgan": sgan,
    "sgan-base": sgan_base,
    "sgan-intra": sgan_intra,
    "sgan-inter": sgan_inter,
    "sgan-printed": sgan_printed,
    **{f"seq-{pooling}": partial(seq, pooling) for pooling in ("gap", "gpo", "att")},
    "skip-plan": skip_plan,
    "generate-then-retrieve": generate_then_retrieve,
    "cosine": cosine,
}
RECIPES: dict[str, Callable[[], Recipe]] = {
    **_FULL,
    **{f"{name}-small": partial(small, full) for name, full in _FULL.items()},
    "sgan-minilm": sgan_minilm,
}


def get_recipe(name: str, changes: Mapping[str, Any] | None = None) -> Recipe:
    if name not in RECIPES:
        raise StepgraphError(
            f"There is no recipe called {name!r}: use sgan-minilm, or one of {', '.join(_FULL)}, "
            "each of which also comes as NAME-small."
        )
    return RECIPES[name]().changed(changes or {})


def read_changes(path: Path) -> dict[str, Any]:
    """Changes to a recipe, from TOML or JSON. In TOML, which has no null, write "none"."""
    parse = json.loads if path.suffix.lower() == ".json" else tomllib.loads
    try:
        changes = parse(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise unreadable(path, error) from None
    except (ValueError, RecursionError) as error:
        raise StepgraphError(f"{path} is not valid ({error}): write it as TOML, or as JSON in a .json file.") from None
    if not isinstance(changes, dict):
        raise StepgraphError(f"{path} must hold a table of settings, such as `width = 128`.")
    return {key: _with_nulls(value) for key, value in changes.items()}


def parse_change(text: str) -> dict[str, Any]:
    """ "KEY=VALUE" from the command line. A value that is not JSON is a string."""
    key, equals, value = text.partition("=")
    if not equals:
        raise StepgraphError(f"{text!r} is not a setting: write KEY=VALUE, as in options.layers=2.")
    try:
        return {key.strip(): json.loads(value)}
    except ValueError:
        return {key.strip(): _with_nulls(value.strip())}


def _with_nulls(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _with_nulls(inner) for key, inner in value.items()}
    return None if value == "none" else value
