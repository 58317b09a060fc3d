"""From scores for pairs of steps to a graph that is acyclic and transitively reduced."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from pydantic import BaseModel, ConfigDict

from stepgraph.graph.orders import Bools, Floats, reduction
from stepgraph.graph.sequence import best_sequence


class Decoding(BaseModel):
    """The thresholds of one model, chosen on held-back data and stored with it."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    relevance: float = 0.5
    """A step joins the plan at this relevance or above."""
    before: float = 0.5
    """In unordered input, j waits for i at this score or above."""
    before_ordered: float = 0.5
    """The same in an ordered guide."""

    def threshold(self, *, ordered: bool, caution: float = 0.5) -> float:
        """The model's own threshold at caution 0.5, falling to 0 at caution 1 and rising to 1 at caution 0."""
        middle = self.before_ordered if ordered else self.before
        return float(np.interp(caution, [0, 0.5, 1], [1, middle, 0]))


def decode(
    before: Floats,
    keys: Sequence[Any],
    *,
    threshold: float = 0.5,
    ordered: bool = False,
    direct: Floats | None = None,
    required: Sequence[tuple[int, int]] = (),
    forbidden: Sequence[tuple[int, int]] = (),
) -> Bools:
    """The direct prerequisites among n steps, as an n x n matrix.

    `before[i, j]` scores "j must wait for i, directly or not". `keys` stand for the steps' content, and break ties.
    A model that also gives `direct`, the chance of each direct edge, speaks in probabilities. Unordered steps are then
    put in their likeliest order first, and a pair is joined if it is likely to be related in either direction: two
    steps of which one surely waits must not run side by side just because it is unclear which. And an edge that is
    less likely than not must pay for all the pairs that it implies, so one weak link cannot chain two branches.
    """
    size = len(keys)
    by_content = np.arange(size) if ordered else np.array(sorted(range(size), key=keys.__getitem__), dtype=int)
    rank = np.argsort(by_content)
    allowed = rank[:, None] < rank if ordered else ~np.eye(size, dtype=bool)
    if direct is not None and not ordered:
        grid = np.ix_(by_content, by_content)
        place = np.argsort(by_content[best_sequence(before[grid], np.round(direct[grid], 4))])
        allowed, before = place[:, None] < place, np.minimum(before + before.T, 1 - 1e-6)
    sources, targets = np.nonzero(allowed & (before >= threshold))
    best_first = np.lexsort((rank[targets], rank[sources], -before[sources, targets]))
    reach = np.eye(size, dtype=bool)
    for i, j in [*required, *zip(sources[best_first].tolist(), targets[best_first].tolist(), strict=True)]:
        if reach[i, j] or reach[j, i] or any(reach[a, i] and reach[j, b] for a, b in forbidden):
            continue
        if direct is not None and before[i, j] < 0.5 and (i, j) not in required:
            implied = np.outer(reach[:, i], reach[j]) & ~reach
            if (before[implied] - threshold).sum() < 0:
                continue
        reach[reach[:, i]] |= reach[j]
    return reduction(reach & ~np.eye(size, dtype=bool))
