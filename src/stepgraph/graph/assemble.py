"""Putting steps and a decoded graph together as the parts of a plan."""

from collections.abc import Sequence

import numpy as np

from stepgraph.graph.orders import Bools, Floats, closure, to_edges
from stepgraph.graph.plans import Doubt

DOUBTFUL = (0.3, 0.7)
"""A pair is in doubt when its confidence lies in this range, or when the plan goes against a surer one."""
MOST_DOUBTS = 50


def working_order(graph: Bools, before: Floats, *, ordered: bool) -> list[int]:
    """An order that can be carried out: the author's, or else stage by stage with the likelier early steps first."""
    size = len(graph)
    if ordered:
        return list(range(size))
    depth = np.zeros(size, dtype=int)
    for step in np.argsort(closure(graph).sum(0), kind="stable"):
        depth[step] = depth[graph[:, step]].max(initial=-1) + 1
    return [int(step) for step in np.lexsort((np.round(before.sum(0) - before.sum(1), 2), depth))]


def find_doubts(graph: Bools, before: Floats, indices: Sequence[int]) -> list[Doubt]:
    """The pairs worth a second look, leaving out those that merely follow from the plan's other edges."""
    reach = closure(graph)
    low, high = DOUBTFUL
    weak_edge = graph & (before < high)
    missing = ~reach & (before > low) & ~reach.T & ((before > before.T) | np.triu(before == before.T, 1))
    against = ~reach & (before > 0.5) & graph.T
    pairs = sorted(to_edges(weak_edge | missing | against), key=lambda pair: round(abs(float(before[pair]) - 0.5), 3))
    doubts: dict[frozenset[int], Doubt] = {}
    for i, j in pairs[:MOST_DOUBTS]:
        doubts.setdefault(
            frozenset((i, j)),
            Doubt(
                before=indices[i],
                after=indices[j],
                confidence=round(float(before[i, j]), 3),
                settled="waits" if reach[i, j] else "reversed" if reach[j, i] else "free",
            ),
        )
    return list(doubts.values())
