"""The single order of steps that fits the pairs' scores best, taken as a whole."""

from functools import cache
from itertools import combinations

import numpy as np

from stepgraph.graph.orders import Floats, Ints

_SEARCHED = 24
"""Up to this many steps the order is improved by search, whose cost grows with their fifth power."""
_PAIR_WEIGHT = 0.17
"""Large enough that no three links between neighbours outweigh one pair that is certain."""


def best_sequence(before: Floats, direct: Floats) -> Ints:
    """Steps that agree with `before` in every pair, and with `direct` as neighbours, as far as can be."""
    sure = np.clip(before, 1e-4, 1 - 1e-4)
    pairs = _PAIR_WEIGHT * np.log(sure / (1 - sure))
    order = np.argsort(np.round(pairs.sum(0) - pairs.sum(1), 6), kind="stable")
    if len(order) > _SEARCHED:
        return order
    earlier, later = np.triu_indices(len(order), 1)
    while True:
        tried = order[_swaps(len(order))]
        worth = pairs[tried[:, earlier], tried[:, later]].sum(1) + direct[tried[:, :-1], tried[:, 1:]].sum(1)
        best = np.round(worth - worth[0], 6).argmax()
        if best == 0:
            return order
        order = tried[best]


@cache
def _swaps(size: int) -> Ints:
    """No change, then every way to swap two neighbouring runs of steps."""
    cuts = [(0, 0, 0), *combinations(range(size + 1), 3)]
    return np.array([[*range(a), *range(b, c), *range(a, b), *range(c, size)] for a, b, c in cuts], dtype=int)
