"""Choosing the decoder's thresholds on held-back pools."""

from collections.abc import Sequence

import numpy as np

from stepgraph.data.pools import Pool
from stepgraph.graph.decode import Decoding, decode
from stepgraph.graph.orders import Bools, Floats, reduction
from stepgraph.graph.targets import step_graph
from stepgraph.metrics.graphs import overlap
from stepgraph.metrics.scores import PoolScorer

MOST_POOLS = 50
QUANTILES = np.linspace(0.05, 0.95, 13)
"""The thresholds tried for pairs, as quantiles of their scores: the mined loss leaves them uncalibrated."""


def choose_decoding(scorer: PoolScorer, pools: Sequence[Pool]) -> Decoding:
    """The best F1 of the chosen steps, and the best mean F1 of the direct edges among a goal's true steps."""
    relevance, belongs, graphs, ordered = [], [], [], []
    for pool in pools[:MOST_POOLS]:
        runs = list(scorer.score_pool(pool).values())
        edges = np.mean([scores.edges[:, -1] for scores in runs], axis=0)  # As when it plans.
        for number, (procedure, place) in enumerate(zip(pool.scored, pool.slices, strict=False)):
            relevance.append(edges[number, 0, 1:-1])
            belongs.append(pool.owners == number)
            if procedure.edges is not None and len(procedure.steps) > 1 and not runs[0].ranks_only:
                graphs.append((edges[number, 1:-1, 1:-1][place, place], reduction(step_graph(procedure))))
                ordered += graphs[-1:] if procedure.ordered else []
    before = _best_for_pairs(graphs, ordered=False) if graphs else Decoding().before
    return Decoding(
        relevance=_best_for_steps(np.concatenate(relevance), np.concatenate(belongs)),
        before=before,
        before_ordered=_best_for_pairs(ordered, ordered=True) if ordered else before,
    )


def _best_for_steps(scores: Floats, belongs: Bools) -> float:
    order = np.argsort(-scores, kind="stable")
    f1 = 2 * belongs[order].cumsum() / (np.arange(1, len(order) + 1) + belongs.sum())
    last = int(f1.argmax())
    return float(scores[order[last : last + 2]].mean())  # Halfway between the last step taken and the first left.


def _best_for_pairs(graphs: Sequence[tuple[Floats, Bools]], *, ordered: bool) -> float:
    def mean_f1(threshold: float) -> float:
        plans = (decode(scores, range(len(scores)), threshold=threshold, ordered=ordered) for scores, _ in graphs)
        return float(np.mean([overlap(plan, true).f1 for plan, (_, true) in zip(plans, graphs, strict=True)]))

    sides = [scores if ordered else np.maximum(scores, scores.T) for scores, _ in graphs]
    pairs = np.concatenate([side[np.triu_indices(len(side), 1)] for side in sides])
    tried = np.quantile(pairs, QUANTILES)
    return max([0.5, *tried[tried > 0].tolist()], key=mean_f1)  # At 0, a pair that cannot be an edge would be one.
