"""The paper's evaluation: each goal against a pool, on raw scores, apart for each modality.

Shapes: N candidates that have the modality, n of them the goal's own, K positions in a step.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from stepgraph.data.pools import Pool
from stepgraph.data.records import Procedure, Step
from stepgraph.errors import StepgraphError
from stepgraph.graph.orders import Bools, Floats, closure
from stepgraph.graph.targets import graph_target, is_chain, step_graph
from stepgraph.metrics import figures
from stepgraph.metrics.attention import attention_values, flow_values, strict_cc
from stepgraph.metrics.dependencies import dependency_values
from stepgraph.metrics.retrieval import CUTOFFS, ranks, retrieval_values
from stepgraph.metrics.scores import Modality, Scores, StepAttention


@dataclass(frozen=True)
class Case:
    """One goal in one modality, as one layer scored it."""

    procedure: Procedure
    steps: Sequence[Step]
    edges: Floats
    """[N + 2, N + 2]."""
    own: Bools
    """[N]."""
    before: Bools | None
    """[N, N]: the true before-after pairs, or None where they are unknown or the model gives no pairs."""
    attention: StepAttention | None
    """Of the n own steps, with the layer's axis removed."""
    whole: bool
    """Whether pairs with distractors were scored too."""


@dataclass(frozen=True)
class Outcome:
    """What one goal scored: for each metric one value, or one for each step."""

    id: str
    sequential: bool | None
    values: dict[str, list[float]]


@dataclass(frozen=True)
class Evaluation:
    outcomes: dict[Modality, list[Outcome]] = field(default_factory=dict)

    def figure(self, modality: Modality, metric: str) -> figures.Figure:
        outcomes = self.outcomes.get(modality, ())
        return figures.mean(outcome.values[metric] for outcome in outcomes if metric in outcome.values)

    def summary(self) -> dict[Modality, dict[str, float]]:
        """Each metric that the data and the model can fill."""
        summary: dict[Modality, dict[str, float]] = {}
        for modality, outcomes in self.outcomes.items():
            metrics = dict.fromkeys(metric for outcome in outcomes for metric in outcome.values)
            summary[modality] = {metric: self.figure(modality, metric).value for metric in metrics}
            if "mean_rank" in metrics:
                all_ranks = np.concatenate([outcome.values["mean_rank"] for outcome in outcomes])
                summary[modality]["median_rank"] = float(np.floor(np.median(all_ranks)))
        return summary

    @property
    def rsum(self) -> float:
        """R@1, R@5 and R@10 added over the modalities: at most 300 for each."""
        return sum(self.figure(modality, f"R@{cutoff}").value for modality in self.outcomes for cutoff in CUTOFFS)

    def only(self, *, sequential: bool) -> "Evaluation":
        return Evaluation({m: [o for o in kept if o.sequential is sequential] for m, kept in self.outcomes.items()})

    def add(self, pool: Pool, scores: Mapping[Modality, Scores], layer: int = -1, by: "Measure | None" = None) -> None:
        for modality in sorted(scores):
            for case in cases(pool, scores[modality], modality, layer):
                values = {name: np.ravel(value).tolist() for name, value in (by or measure)(case).items()}
                procedure = case.procedure
                sequential = None if procedure.edges is None else is_chain(procedure)
                outcome = Outcome(procedure.id, sequential, {name: kept for name, kept in values.items() if kept})
                self.outcomes.setdefault(modality, []).append(outcome)


Measure = Callable[[Case], Mapping[str, ArrayLike]]


def having(steps: Sequence[Step], modality: Modality) -> Bools:
    return np.array([getattr(step, modality) is not None for step in steps])


def cases(pool: Pool, scores: Scores, modality: Modality, layer: int = -1) -> Iterator[Case]:
    """Steps that lack the modality are left out, and the order that ran through them is kept."""
    present = np.flatnonzero(having(pool.steps, modality))
    nodes, steps = np.r_[0, present + 1, len(pool.steps) + 1], [pool.steps[i] for i in present]
    for number, procedure in enumerate(pool.scored):
        own = pool.owners[present] == number
        if not own.any():
            continue
        edges = scores.edges[number, layer][np.ix_(nodes, nodes)]
        if not np.isfinite(edges).all():
            raise StepgraphError(f"The model's scores for {procedure.id} are not finite: train it again.")
        before = attention = None
        if procedure.edges is not None and not scores.ranks_only:
            kept = present[own] - pool.slices[number].start
            before = np.zeros((len(present),) * 2, dtype=bool)
            before[np.ix_(own, own)] = closure(step_graph(procedure))[np.ix_(kept, kept)]
        if found := scores.attention:
            rows = present[own]
            attention = StepAttention(
                found.alpha[layer][rows], found.valid[rows], found.marked[rows], found.labelled[rows]
            )
        yield Case(procedure, steps, edges, own, before, attention, whole=not scores.own_pairs_only)


def measure(case: Case) -> dict[str, ArrayLike]:
    """Retrieval, dependencies, attention inside steps and attention between them."""
    values: dict[str, ArrayLike] = {**retrieval_values(ranks(case.edges[0, 1:-1], case.own))}
    agreement = np.ones(len(case.own))  # A step without a label agrees.
    if case.attention and (labelled := case.attention.labelled).any():
        alpha, marked = case.attention.alpha[labelled], case.attention.marked[labelled].astype(bool)
        inside = attention_values(alpha, marked)
        agreement[np.flatnonzero(case.own)[labelled]] = inside["SIM"]
        values |= {**inside, "strict_CC": strict_cc(alpha, marked, case.attention.valid[labelled].astype(bool))}
    if case.before is not None:
        nodes = np.r_[True, case.own, True]
        target = np.zeros(case.edges.shape, dtype=bool)
        target[np.ix_(nodes, nodes)] = among_own = graph_target(case.before[np.ix_(case.own, case.own)])
        values |= dependency_values(case.edges[np.ix_(nodes, nodes)], among_own)
        if case.whole:
            values |= flow_values(case.edges, target, agreement)
    return values
