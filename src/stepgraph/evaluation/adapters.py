"""Pool scores from what is not a research network: any `Scorer`, and the trivial predictors.

Shapes: B goals, N candidates, K words or cells in a step.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from stepgraph.data.pools import Pool
from stepgraph.data.records import Step, reading_order
from stepgraph.errors import has_extra
from stepgraph.evaluation.answers import Trivial
from stepgraph.evaluation.cosine import TextEncoder, similarities
from stepgraph.evaluation.pooled import having
from stepgraph.evaluation.truth import cells_in_boxes, is_marked
from stepgraph.graph.orders import Floats, Ints
from stepgraph.graph.plans import Attention
from stepgraph.graph.targets import allowed_edges
from stepgraph.loading import scorer_for
from stepgraph.metrics.scores import MODALITIES, Modality, Scores, StepAttention
from stepgraph.runtime.scoring import Problem, Scorer


@dataclass(frozen=True)
class ScorerPools:
    """Row 0 is the scorer's relevance. Pairs are scored among each goal's own steps, without their order, and a
    step points at the end as far as nothing waits for it. Attention is by whole words.
    """

    scorer: Scorer

    def score_pool(self, pool: Pool) -> Mapping[Modality, Scores]:
        readable = MODALITIES if self.scorer.sees_pictures or has_extra("torch") else MODALITIES[1:]
        return {modality: self._score(pool, modality) for modality in readable if having(pool.steps, modality).any()}

    def _score(self, pool: Pool, modality: Modality) -> Scores:
        present = np.flatnonzero(having(pool.steps, modality))
        steps = {i: Step(**{modality: getattr(pool.steps[i], modality)}) for i in present}
        present = present[reading_order(list(steps.values()))]

        def ask(number: int, positions: Ints) -> Problem:
            return Problem(pool.procedures[number].goal, [steps[i] for i in positions])

        owned = {
            number: own for number in range(len(pool.scored)) if len(own := present[pool.owners[present] == number])
        }
        scorer = scorer_for(self.scorer, pool.procedures[0].goal, list(steps.values()), [])
        edges = np.zeros((len(pool.scored), 1, len(pool.steps) + 2, len(pool.steps) + 2), dtype=np.float32)
        attention: dict[int, Attention] = {}
        if owned:
            relevances = scorer.relevance([ask(number, present) for number in owned])
            found = scorer.dependencies([ask(number, own) for number, own in owned.items()])
            for (number, own), relevance, pairs in zip(owned.items(), relevances, found, strict=True):
                before = pairs.before * (1 - np.eye(len(own)))
                edges[number, 0, 0, present + 1] = relevance.scores
                edges[number, 0][np.ix_(own + 1, own + 1)] = before
                edges[number, 0, own + 1, -1] = 1 - before.max(axis=1)
                attention.update(zip(own.tolist(), pairs.attention, strict=True))
        return Scores(edges, _beside_labels(pool.steps, attention, modality), own_pairs_only=True)


def _beside_labels(steps: Sequence[Step], attention: Mapping[int, Attention], modality: Modality) -> StepAttention:
    rows: dict[int, list[tuple[float, bool]]] = {}
    for i, found in attention.items():
        spans, boxes = steps[i].spans, steps[i].boxes
        if modality == "text" and spans is not None and found.words:
            rows[i] = [(weight, is_marked(steps[i], start, end)) for start, end, weight in found.words]
        elif modality == "image" and boxes is not None and found.cells:
            inside = cells_in_boxes(boxes, *np.shape(found.cells)).ravel()
            rows[i] = list(zip(np.ravel(found.cells), inside, strict=True))
    shape = (len(steps), max(map(len, rows.values()), default=1))
    alpha, valid, marked = np.zeros(shape), np.zeros(shape, dtype=bool), np.zeros(shape, dtype=bool)
    for i, row in rows.items():
        valid[i, : len(row)] = True
        alpha[i, : len(row)], marked[i, : len(row)] = zip(*row, strict=True)
    return StepAttention(alpha[None], valid, marked, valid[:, 0])


@dataclass(frozen=True)
class TrivialPools:
    """The constant is 1 on every allowed edge. The chain finds every step relevant, and takes each goal's steps to
    follow one another as its record lists them. The cosine only ranks, and only text.
    """

    kind: Trivial
    encoder: TextEncoder | None = None
    random: np.random.Generator = field(default_factory=lambda: np.random.default_rng(0))

    def score_pool(self, pool: Pool, like: Mapping[Modality, Scores] | None = None) -> Mapping[Modality, Scores]:
        """Attention is random or uniform, over the positions of the model's scores that `like` gives."""
        present = [modality for modality in MODALITIES if having(pool.steps, modality).any()]
        if self.kind == "cosine":
            return {"text": Scores(self._edges(pool), ranks_only=True)} if self.encoder and "text" in present else {}
        return {
            modality: Scores(self._edges(pool), self._attention((like or {}).get(modality))) for modality in present
        }

    def _edges(self, pool: Pool) -> Floats:
        edges = np.tile(allowed_edges(len(pool.steps)).astype(np.float32), (len(pool.scored), 1, 1))
        if self.kind == "random":
            edges *= self.random.random(edges.shape)
        for goal, procedure, place in zip(edges, pool.scored, pool.slices, strict=False):
            if self.kind == "chain":
                own = slice(place.start + 1, place.stop + 1)
                goal[1:-1] = 0
                goal[own, own], goal[place.stop, -1] = 1 - np.tri(len(procedure.steps)), 1
            elif self.kind == "cosine" and self.encoder:
                goal[0, 1:-1] = similarities(self.encoder, procedure.goal, [step.text for step in pool.steps])
        return edges[:, None]

    def _attention(self, like: Scores | None) -> StepAttention | None:
        if like is None or like.attention is None:
            return None
        valid = like.attention.valid
        weights = valid * (self.random.random(valid.shape) if self.kind == "random" else 1.0)
        alpha = weights / np.maximum(weights.sum(axis=1, keepdims=True), 1e-12)
        return StepAttention(alpha[None], valid, like.attention.marked, like.attention.labelled)
