"""A decoded plan against the true one. Graphs are [N, N] matrices over the candidates, and steps are [N] masks."""

from typing import NamedTuple

import numpy as np

from stepgraph.graph.orders import Bools, closure


class Overlap(NamedTuple):
    precision: float
    recall: float
    f1: float


def overlap(predicted: Bools, true: Bools) -> Overlap:
    """Two sets as masks. Rightly predicting nothing scores 1; otherwise sharing nothing scores 0."""
    shared, found, wanted = int((predicted & true).sum()), int(predicted.sum()), int(true.sum())
    if not found and not wanted:
        return Overlap(1.0, 1.0, 1.0)
    return Overlap(shared / max(found, 1), shared / max(wanted, 1), 2 * shared / (found + wanted))


def with_ends(graph: Bools, steps: Bools, *, every_start: bool = False) -> Bools:
    """[N + 2, N + 2]: the graph with edges from a start node and to an end node.

    proScript links the start to the steps that wait for nothing. The SGAN paper links it to `every_start`.
    """
    whole = np.zeros((len(graph) + 2,) * 2, dtype=bool)
    whole[0, 1:-1] = steps if every_start else steps & ~graph.any(axis=0)
    whole[1:-1, 1:-1] = graph
    whole[1:-1, -1] = steps & ~graph.any(axis=1)
    return whole


def steps_and_pairs(graph: Bools, steps: Bools) -> Bools:
    """One set that holds the steps, on the diagonal, and their before-after pairs, direct or not."""
    return closure(graph) | np.diag(steps)
