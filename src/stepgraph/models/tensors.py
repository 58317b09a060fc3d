"""What goes into a network, what comes out, and what it is judged against.

Shapes: B goals, N candidates, K tokens or cells in a candidate, T tokens in a goal, d width, L layers.
Nodes: 0 is the start, 1 to N are the candidates, and N + 1 is the end.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol, Self

import torch
import torch.nn.functional as F
from torch import Tensor

from stepgraph.data.pools import Pool
from stepgraph.graph.targets import pool_targets
from stepgraph.metrics.scores import Modality
from stepgraph.models.encoders.features import send

FORBIDDEN = -1e4
"""The logit of an edge that cannot exist. Its probability is exactly 0."""


class Cosine(Protocol):
    def __call__(self, texts: Sequence[str] | None = None) -> Tensor:
        """The encoders' own cosine of each candidate with each of `texts`, or else with each goal: [B, N]."""


@dataclass(frozen=True, kw_only=True)
class Inputs:
    """One run of a network: every goal against every candidate, each candidate seen as a text or as a picture."""

    goals: Sequence[str]
    goal: Tensor
    """[B, d], the paper's g."""
    goal_tokens: Tensor
    """[B, T, d]"""
    goal_valid: Tensor
    """[B, T]"""
    vectors: Tensor
    """[N, K, d], the paper's v."""
    valid: Tensor
    """[N, K]: False on padding."""
    marked: Tensor
    """[N, K]: the labelled tokens or cells, the paper's M. For losses only."""
    labelled: Tensor
    """[N]: whether `marked` says anything."""
    modalities: Sequence[Modality]
    """How each candidate is seen."""
    cosine: Cosine

    def by_modality(self, compute: Callable[[Modality], Tensor], dim: int = 0) -> Tensor:
        """Give each candidate the result for its own modality. `dim` is the result's axis of candidates."""
        if len(set(self.modalities)) == 1:
            return compute(self.modalities[0])
        image, text = compute("image"), compute("text")
        return torch.where(self.pictured().view(-1, *[1] * (text.ndim - dim % text.ndim - 1)), image, text)

    def pictured(self) -> Tensor:
        """[N]: whether the candidate is seen as a picture."""
        return send(torch.tensor([modality == "image" for modality in self.modalities]), self.vectors.device)


@dataclass(frozen=True, kw_only=True)
class Outputs:
    """Logits for each layer. A network without layers has L = 1, and one that only ranks fills `start` alone."""

    start: Tensor
    """[L, B, N]: the candidate belongs to the goal."""
    pairs: Tensor | None = None
    """[L, B, N, N]: i is done before j. The diagonal is ignored."""
    end: Tensor | None = None
    """[L, B, N]: nothing waits for the candidate."""
    loop: Tensor | None = None
    """[L, B]: the end's edge to itself, which is certain if absent."""
    attention: Tensor | None = None
    """[L, B, N, K], the paper's α. It adds up to 1 over K."""

    @cached_property
    def block(self) -> Tensor:
        """`pairs`, forbidden on the diagonal and where there are none."""
        size = self.start.shape[-1]
        if self.pairs is None:
            return self.start.new_full((*self.start.shape, size), FORBIDDEN)
        return self.pairs.masked_fill(torch.eye(size, dtype=torch.bool, device=self.start.device), FORBIDDEN)

    @cached_property
    def end_column(self) -> Tensor:
        """[L, B, N + 1]: `end`, then `loop`."""
        end = torch.full_like(self.start, FORBIDDEN) if self.end is None else self.end
        loop = torch.full_like(end[..., 0], -FORBIDDEN) if self.loop is None else self.loop
        return torch.cat([end, loop[..., None]], -1).float()

    def probabilities(self) -> Tensor:
        """[L, B, N + 2, N + 2], the paper's P."""
        into_steps = torch.cat([self.start[..., None, :], self.block], -2).float().sigmoid()
        into_end = F.pad(self.end_column.sigmoid(), (1, 0))
        return torch.cat([F.pad(into_steps, (1, 0, 0, 1)), into_end[..., None]], -1)

    def for_planning(self, pairs: bool) -> tuple[Tensor, ...]:
        """The last layer's chances for the first goal: [N], or for pairs [N, N] and any attention [N, K]."""
        chances = (self.block if pairs else self.start)[-1, 0].sigmoid()
        return (chances, self.attention[-1, 0]) if pairs and self.attention is not None else (chances,)

    def own_attention(self, owners: Tensor) -> Tensor | None:
        """[L, N, K]: each candidate's attention under the goal that owns it."""
        if self.attention is None:
            return None
        return self.attention[:, owners.clamp(min=0), torch.arange(len(owners), device=owners.device)].float()


@dataclass(frozen=True, kw_only=True)
class Labels:
    graph: Tensor
    """[B, N + 2, N + 2] booleans, the paper's G."""
    owners: Tensor
    """[N]: the goal that owns each candidate, or -1."""
    known: Tensor
    """[B]: whether the record has `edges`. If not, only row 0 of its graph means anything."""
    supervised: Tensor
    """[B]: whether the record's attention labels may be used."""
    most_steps: int
    """In one procedure."""

    @classmethod
    def of(cls, pool: Pool, device: torch.device, supervised: Sequence[bool] | None = None) -> Self:
        known = [procedure.edges is not None for procedure in pool.procedures]
        return cls(
            graph=send(torch.from_numpy(pool_targets(pool)), device),
            owners=send(torch.from_numpy(pool.owners), device),
            known=send(torch.tensor(known), device),
            supervised=send(torch.tensor([True] * len(known) if supervised is None else supervised), device),
            most_steps=max(len(procedure.steps) for procedure in pool.procedures),
        )

    @property
    def belongs(self) -> Tensor:
        """[B, N]"""
        return self.graph[:, 0, 1:-1]
