"""The paper's Algorithm 1, as the authors' code runs it.

It is here for comparison only: it can return a cycle, and it misses many graphs even on perfect scores.
Nodes: 0 is the start, 1 to N are the candidates, and N + 1 is the end.
"""

import numpy as np

from stepgraph.graph.orders import Bools, Floats

RELEVANCE = 0.45
"""The paper's retrieval threshold, lambda_r."""
DEPENDENCY = 0.8
"""The paper's dependency threshold, lambda_d."""


def algorithm1(scores: Floats, *, relevance: float = RELEVANCE, dependency: float = DEPENDENCY) -> Bools:
    """Edges from [N + 2, N + 2] scores: steps are put one by one into the slot between two nodes that suits best."""
    size, end = len(scores), len(scores) - 1
    waiting = np.flatnonzero(scores[0, 1:-1] >= relevance) + 1
    gain = _gains(scores.astype(float), waiting)
    edges = np.zeros((size, size), dtype=bool)
    edges[0, end] = True
    precedes, placed, slots = edges.copy(), [0, end], [(0, end)]
    while len(waiting):
        sources, targets = np.array(slots).T
        known = precedes + np.eye(size)
        into, out_of = gain[:, waiting].T @ known, gain[waiting] @ known.T
        lost = np.where(targets == end, gain[sources, end], gain[waiting, end, None])
        fit = np.round(into[:, sources] + out_of[:, targets] - lost, 9)  # Equal sums tie in any order of adding.
        row, slot = np.unravel_index(fit.argmax(), fit.shape)
        if fit[row, slot] < dependency:
            break
        step, (source, target) = int(waiting[row]), slots[slot]
        edges[source, target], edges[source, step], edges[step, target] = False, True, True
        # That `source` now precedes `target` goes unrecorded, which is how cycles arise.
        precedes[:, step], precedes[step] = known[:, source] > 0, known[target] > 0
        for other in placed:
            slots += [(a, b) for a, b in ((step, other), (other, step)) if not precedes[b, a]]
        placed.append(step)
        waiting = np.delete(waiting, row)
    return edges


def _gains(scores: Floats, selected: np.ndarray) -> Floats:
    gain, block = np.zeros_like(scores), np.ix_(selected, selected)
    gain[0, selected] = scores[0, selected]
    gain[block] = np.maximum(0, scores[block] - scores[block].T)
    gain[selected, -1] = scores[selected, -1] - gain[block].max(axis=1, initial=0)
    return gain
