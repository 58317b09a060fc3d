"""The true graph as a matrix over nodes: 0 is the start, 1 to N are the candidates, and N + 1 is the end.

Shapes: B goals, N candidates, n true steps.
"""

from typing import Literal, TypeAlias

import numpy as np

from stepgraph.data.pools import Pool
from stepgraph.data.records import Procedure
from stepgraph.graph.orders import Bools, closure, reduction, to_matrix

Form: TypeAlias = Literal["closure", "direct", "reduced"]
"""The paper's G holds indirect prerequisites too; "direct" holds the pairs as labelled; "reduced" holds no
edge that others imply, and is what decoded graphs are compared with."""


def step_graph(procedure: Procedure) -> Bools:
    """[n, n]: the edges as labelled."""
    return to_matrix(procedure.edges or (), len(procedure.steps))


def graph_target(steps: Bools, form: Form = "closure") -> Bools:
    """[n + 2, n + 2] from the [n, n] labelled edges. The start points at every step, and last steps at the end."""
    target = np.zeros((len(steps) + 2,) * 2, dtype=bool)
    target[0, 1:-1] = True
    target[1:-1, 1:-1] = steps if form == "direct" else closure(steps) if form == "closure" else reduction(steps)
    target[1:-1, -1] = ~steps.any(axis=1)
    target[-1, -1] = form != "reduced"
    return target


def pool_targets(pool: Pool, form: Form = "closure") -> Bools:
    """[B, N + 2, N + 2], zero on distractors' rows and columns. Where `edges` is unknown only row 0 is filled."""
    end = len(pool.steps) + 1
    targets = np.zeros((len(pool.procedures), end + 1, end + 1), dtype=bool)
    for target, procedure, place in zip(targets, pool.procedures, pool.slices, strict=True):
        nodes = np.r_[0, place.start + 1 : place.stop + 1, end]
        target[np.ix_(nodes, nodes)] = graph_target(step_graph(procedure), form)
        if procedure.edges is None:
            target[1:] = False
    return targets


def allowed_edges(candidates: int) -> Bools:
    """[N + 2, N + 2]: the paper's mask A. Nothing enters the start, and only the end points at itself."""
    allowed = ~np.eye(candidates + 2, dtype=bool)
    allowed[:, 0] = allowed[-1] = allowed[0, -1] = False
    allowed[-1, -1] = True
    return allowed


def is_chain(procedure: Procedure) -> bool:
    """Whether the steps are totally ordered, which the paper calls a sequential problem."""
    size = len(procedure.steps)
    return int(closure(step_graph(procedure)).sum()) == size * (size - 1) // 2
