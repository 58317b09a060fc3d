"""The first pass over a pool, linear in its size, and what the second pass is told about the shortlist."""

from collections.abc import Callable, Sequence

import numpy as np

from stepgraph.graph.orders import Floats, Ints
from stepgraph.runtime.joint.settings import SHORTLIST
from stepgraph.runtime.joint.tokens import Tokens, unit

ROUNDS = (SHORTLIST // 3, SHORTLIST // 3, SHORTLIST // 3)


def shortlist(goal: Floats, rough: Floats, exact: Callable[[Ints], Floats]) -> tuple[Ints, Floats]:
    """The positions and exact vectors of the candidates worth a closer look.

    `rough` [N, d] holds cheap stand-ins for the vectors that `exact` computes. A procedure's steps resemble one
    another more than they resemble its goal, so after each round the best finds join the goal in the query.
    """
    if len(rough) <= SHORTLIST:
        return np.arange(len(rough)), exact(np.arange(len(rough)))
    found, vectors, query = np.empty(0, dtype=np.int64), np.empty((0, len(goal)), dtype=np.float32), goal
    for count in ROUNDS:
        scores = rough @ query
        scores[found] = -np.inf
        best = np.argpartition(-scores, count)[:count]
        found, vectors = np.concatenate([found, best]), np.concatenate([vectors, exact(best)])
        fit = vectors @ query
        query = unit(goal + unit(np.exp((fit - fit.max()) / 0.1) @ vectors))
    return found, vectors


def set_inputs(pools: Sequence[tuple[Floats, Tokens, int]], rarity: Floats) -> dict[str, Floats]:
    """The set network's input, from each pool's vectors and tokens (the goal's first) and its size before the cut."""
    most = max(len(vectors) for vectors, _, _ in pools)
    inputs = {
        "vectors": np.zeros((len(pools), most, pools[0][0].shape[1]), dtype=np.float32),
        "overlap": np.zeros((len(pools), most, most), dtype=np.float32),
        "lengths": np.zeros((len(pools), most), dtype=np.float32),
        "sizes": np.array([size for _, _, size in pools], dtype=np.float32),
    }
    for row, (vectors, tokens, _) in enumerate(pools):
        count = len(vectors)
        inputs["vectors"][row, :count] = vectors
        inputs["overlap"][row, :count, :count] = tokens.overlap(rarity)
        inputs["lengths"][row, :count] = tokens.lengths
    return dict(inputs)
