"""Everything that the built-in model's training depends on, and its named variants."""

from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from stepgraph.errors import StepgraphError, first_problem
from stepgraph.runtime.joint.settings import Design
from stepgraph.training.recipes import merged
from stepgraph.training.trainer import Schedule


class _Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class Stage(_Settings):
    schedule: Schedule


class Matching(Stage):
    schedule: Schedule = Schedule(epochs=8, curve="linear", warmup=0.04, clip=1.0, weight_decay=0.01)
    rate: float = 1e-4
    share: float = Field(0.45, gt=0, le=1)
    """The share of the retrieval data that this stage sees. The next stages take what it has not seen."""
    procedures: int = 48
    """Procedures in one batch."""
    on_topic: int = Field(2, ge=1)
    """A batch is made of runs of this many procedures with similar goals."""
    the_rest: float = 0.0
    """The weight of matching each text with the sum of all the others of its procedure, as the set network will."""


class Topics(Stage):
    schedule: Schedule = Schedule(epochs=6, curve="linear", weight_decay=0.01, mixed_precision=False)
    rate: float = 0.1
    procedures: int = 256
    """Procedures in one batch."""
    dropped_words: float = 0.15


class Sketching(Stage):
    schedule: Schedule = Schedule(epochs=6, curve="linear", warmup=0.03)
    rate: float = 2e-3


class Choosing(Stage):
    schedule: Schedule = Schedule(
        epochs=6, curve="linear", warmup=0.03, clip=1.0, weight_decay=0.05, mixed_precision=False
    )
    rate: float = 3e-3
    share: float = Field(0.18, gt=0, le=1)
    """The share of the retrieval data that the sketch and the set network learn from."""
    on_topic: float = 0.45
    """The share of pools that hold the procedures with the nearest goals."""
    empty: float = 0.2
    """The share of pools that hold nothing for the goal."""


class Linking(Stage):
    schedule: Schedule = Schedule(epochs=6, curve="linear", warmup=0.05, clip=1.0, weight_decay=0.05)
    rate: float = 2e-4
    """For the encoder's top layer. Each layer below has nine tenths of the rate above it."""
    head_rate: float = 1e-3
    tokens: int = 700
    """Tokens in one piece of an update."""
    pieces: int = Field(2, ge=1)
    repeats: dict[str, int] = {"wikihow-graphs": 1, "proscript": 2, "recipes": 3, "complextasks": 1}
    """How often each set is seen in an epoch."""
    unlabelled: int = 30_000
    """Guides without graphs, which the network labels for itself."""
    ordered: float = 0.55
    """How often a guide that has an author's order is shown with it."""
    attention: float = 0.05
    """The weight of SGAN's attention loss, on steps that have `spans`."""
    thinned: float = 0.2
    """The share of guides that lose a step."""
    dropped_words: float = 0.05
    """The share of tokens left out of labelled guides."""
    other_goal: float = 0.1
    """The share of guides shown under a stranger's goal, so that the goal's style gives away no data set."""
    paragraphs: float = 0.1
    """The share whose steps are run together into paragraphs."""
    mixed: float = 0.05
    """The share that is put beside another guide."""


class Recipe(_Settings):
    """A stage that is None is left out."""

    design: Design = Design()
    matching: Matching = Matching()
    grouping: Matching | None = Matching(
        schedule=Schedule(epochs=8, curve="linear", warmup=0.03, clip=1.0, weight_decay=0.01, seed=1),
        share=0.45,
        procedures=64,
        the_rest=2.0,
    )
    """The data that no other stage takes, and again the most sequential `share` of what matching saw."""
    topics: Topics = Topics()
    sketching: Sketching = Sketching()
    choosing: Choosing = Choosing()
    linking: Linking = Linking()
    practising: Linking | None = Linking(
        schedule=Schedule(epochs=4, curve="linear", warmup=0.03, clip=1.0, weight_decay=0.05),
        repeats={},
        unlabelled=60_000,
    )
    polishing: Linking | None = Linking(
        schedule=Schedule(epochs=3, curve="linear", warmup=0.03, clip=1.0, weight_decay=0.05, seed=2),
        repeats={
            "wikihow-graphs": 1,
            "wikihow-edges": 1,
            "proscript": 2,
            "recipes": 3,
            "complextasks": 1,
            "written-scripts": 2,
            "written-guides": 2,
        },
        unlabelled=0,
    )
    limit: int | None = Field(None, ge=2)
    """Use only this many procedures of each set, for a trial."""


_VARIANTS: dict[str, dict[str, Any]] = {
    "builtin": {},
    "builtin-multilingual": {
        "design": {
            "encoder": "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
            "english_only": False,
            "topic_width": 0,  # A table learned from English says nothing of other words.
        },
        # English alone would pull this encoder's languages apart, so it is trained little and gently.
        "matching": {"share": 0.015, "rate": 2e-5, "schedule": {"epochs": 1}},
        "grouping": None,
        "choosing": {"share": 0.03},
        "linking": {
            "rate": 8e-5,
            "unlabelled": 0,
            "schedule": {"epochs": 1},
            "repeats": {"proscript": 1, "written-guides": 1},
        },
        "practising": None,
        "polishing": None,
    },
}


def get_recipe(name: str, changes: Mapping[str, Any]) -> Recipe:
    """A named variant with `changes`. At their top level, `epochs` and `seed` apply to every stage."""
    if name not in _VARIANTS:
        raise StepgraphError(f"There is no recipe {name!r}: choose from {', '.join(_VARIANTS)}.")
    everywhere = {key: changes[key] for key in ("epochs", "seed") if key in changes}
    variant = merged(Recipe().model_dump(), _VARIANTS[name])
    stages = {
        stage: {"schedule": everywhere} for stage, value in Recipe() if isinstance(value, Stage) and variant[stage]
    }
    rest = {key: value for key, value in changes.items() if key not in everywhere}
    try:
        return Recipe.model_validate(merged(merged(variant, stages), rest))
    except ValidationError as error:
        raise StepgraphError(f"The recipe's settings are not valid: {first_problem(error)}.") from None
