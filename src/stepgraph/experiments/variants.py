"""The models that the paper compares, each a named recipe with at most one change."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias

from stepgraph.graph.algorithm1 import DEPENDENCY, RELEVANCE

Kind: TypeAlias = Literal["layers", "decoders", "trivial"]

THRESHOLDS = [
    *((dependency, RELEVANCE) for dependency in (0.2, 0.5, 0.8, 1.1, 1.4)),
    *((DEPENDENCY, relevance) for relevance in (0.05, 0.25, 0.65, 0.85)),
]
"""The paper's pairs of lambda_d and lambda_r."""


@dataclass(frozen=True)
class Variant:
    """One model of a table, and which of its results to show."""

    label: str
    recipe: str = "sgan"
    changes: Mapping[str, Any] = field(default_factory=dict)
    other_labels: bool = False
    """Train on the second source of attention labels."""
    kind: Kind = "layers"
    part: str | None = None
    """A layer's number, a decoder or a trivial predictor. None is the last layer."""

    @property
    def trained(self) -> bool:
        return self.recipe not in ("cosine", "generate-then-retrieve")


def with_layers(count: int) -> Variant:
    return Variant(f"{count} layer{'s' * (count > 1)}", changes={"options.layers": count})


def at_layer(number: int) -> Variant:
    return Variant(f"layer {number}", changes={"options.layers": 3}, part=str(number))


def with_labels_on(percent: int) -> Variant:
    """No labels at all is SGAN-Base."""
    label = f"{percent}% labelled"
    return Variant(label, changes={"losses.label_share": percent / 100}) if percent else Variant(label, "sgan-base")


def with_agreement(name: str) -> Variant:
    return Variant(name.upper(), changes={"losses.agreement": name})


def decoder(label: str) -> Variant:
    return Variant(label, kind="decoders", part=label)


def algorithm1_at(dependency: float = DEPENDENCY, relevance: float = RELEVANCE) -> Variant:
    return decoder(f"Algorithm 1 ({dependency}, {relevance})")


*_, SEQ_ATT = SEQ = [Variant(f"SEQ {name.upper()}", f"seq-{name}") for name in ("gpo", "gap", "att")]
BASE, INTRA, INTER = (Variant(f"SGAN-{name.title()}", f"sgan-{name}") for name in ("base", "intra", "inter"))
SGAN = Variant("SGAN")
OWN_LABELS, OTHER_LABELS = Variant("the data's labels"), Variant("second source", other_labels=True)
SKIP_PLAN = Variant("Skip-Plan-style", "skip-plan")
GENERATE = Variant("generate-then-retrieve", "generate-then-retrieve")
COSINE = Variant("cosine", "cosine")
RANDOM, CONSTANT, CHAIN = (Variant(name, kind="trivial", part=name) for name in ("random", "constant", "chain"))
OUR_DECODER, KEEP_ALL = decoder("stepgraph's decoder"), decoder("keep all, no edges")
