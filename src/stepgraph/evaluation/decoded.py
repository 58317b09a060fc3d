"""Precision, recall and F1 of a graph decoded from a pool's raw scores, as in the paper's table XII.

The authors did not release this scoring, so it is a reconstruction from the two matrices that their code prepares.
Graphs are [N + 2, N + 2], over the start, the candidates and the end.
"""

import numpy as np

from stepgraph.data.records import find_cycle
from stepgraph.evaluation.pooled import Case
from stepgraph.graph.algorithm1 import algorithm1
from stepgraph.graph.decode import Decoding, decode
from stepgraph.graph.orders import Bools, reduction, to_edges
from stepgraph.metrics.graphs import overlap, with_ends


def by_algorithm1(case: Case, *, relevance: float, dependency: float) -> dict[str, float]:
    graph = algorithm1(case.edges, relevance=relevance, dependency=dependency)
    graph[0, 1:-1] = graph[:, 1:-1].any(axis=0)
    return _score(case, graph)


def by_our_decoder(case: Case, *, decoding: Decoding) -> dict[str, float]:
    chosen = case.edges[0, 1:-1] >= decoding.relevance
    block, graph = np.ix_(chosen, chosen), np.zeros((len(chosen),) * 2, dtype=bool)
    keys = [step.content for step, kept in zip(case.steps, chosen, strict=True) if kept]
    graph[block] = decode(case.edges[1:-1, 1:-1][block], keys, threshold=decoding.threshold(ordered=False))
    return _score(case, with_ends(graph, chosen, every_start=True))


def by_keeping_all(case: Case) -> dict[str, float]:
    """The trivial predictor: every candidate, and no edge between any two."""
    size = len(case.own)
    return _score(case, with_ends(np.zeros((size, size), dtype=bool), np.ones(size, dtype=bool), every_start=True))


def _score(case: Case, graph: Bools) -> dict[str, float]:
    if case.before is None:
        return {}
    found = overlap(graph, with_ends(reduction(case.before), case.own, every_start=True))
    cyclic = find_cycle(to_edges(graph)) is not None
    return {"Precision": found.precision, "Recall": found.recall, "F1": found.f1, "Cyclic": float(cyclic)}
