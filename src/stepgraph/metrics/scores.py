"""What every network returns for a pool, and all that the metrics need.

Shapes: B goals, L layers, N candidates, K positions in a step (word pieces or cells), padding included.
Nodes: 0 is the start, 1 to N are the candidates, and N + 1 is the end.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, Protocol, TypeAlias, runtime_checkable

from stepgraph.data.pools import Pool
from stepgraph.graph.orders import Bools, Floats

Modality: TypeAlias = Literal["image", "text"]
MODALITIES: tuple[Modality, ...] = ("image", "text")


@dataclass(frozen=True)
class StepAttention:
    """Attention inside each candidate, beside its labels."""

    alpha: Floats
    """[L, N, K], each candidate under the goal that owns it, and 0 on padding."""
    valid: Bools
    """[N, K]: False on padding."""
    marked: Bools
    """[N, K]: the labelled words or cells, the paper's M."""
    labelled: Bools
    """[N]: False where the step has no `spans` or `boxes`, which is not the same as an empty list."""


@dataclass(frozen=True)
class Scores:
    """One modality's scores. Whatever stands for a candidate that lacks the modality is ignored."""

    edges: Floats
    """[B, L, N + 2, N + 2], the paper's P: (i, j) says "i is done before j", and row 0 is relevance.

    B may stop short of the pool's borrowed procedures.
    """
    attention: StepAttention | None = None
    ranks_only: bool = False
    """True for a model that fills row 0 alone."""
    own_pairs_only: bool = False
    """True where pairs were scored only among each goal's own steps, which is too little for the flow scores."""


@runtime_checkable
class PoolScorer(Protocol):
    def score_pool(self, pool: Pool) -> Mapping[Modality, Scores]:
        """An entry for each modality that both the model and the pool have."""
