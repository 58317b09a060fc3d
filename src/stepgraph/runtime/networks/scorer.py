"""From a network's runs to the planner's scores, whichever engine computes the runs.

Shapes: N candidates, K tokens or cells.
"""

import math
import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from stepgraph.data.records import Step
from stepgraph.graph.decode import Decoding
from stepgraph.graph.orders import Floats
from stepgraph.graph.plans import Attention
from stepgraph.metrics.scores import Modality
from stepgraph.progress import track
from stepgraph.runtime.networks.reading import Tokens, by_length
from stepgraph.runtime.scoring import Dependencies, Problem, Relevance

CHUNK = 32_000
"""Characters scored at once. A picture counts as `PICTURE`, and no step as less than `LEAST`."""
PICTURE, LEAST = 1000, 125


class Run(NamedTuple):
    """The last layer's answer for one goal, with each candidate seen as a text or as a picture."""

    modalities: Sequence[Modality]
    valid: NDArray[np.bool_]
    """[N, K]: False on padding."""
    chances: Floats
    """[N] that each belongs, or for pairs [N, N] that i is done before j."""
    attention: Floats | None = None
    """[N, K], for pairs, where the network has any."""


class NetworkScorer(ABC):
    """Where steps have both a text and a picture, a plan rests on the mean of the two runs' probabilities."""

    decoding: Decoding
    sees_pictures: bool

    @abstractmethod
    def tokenize(self, texts: Sequence[str]) -> list[Tokens]: ...

    @abstractmethod
    def runs(self, goals: Sequence[str], steps: Sequence[Step], *, pairs: bool) -> list[list[Run]]:
        """The distinct runs of each goal. Goals go through one by one, so that no rounding depends on their company."""

    def relevance(self, problems: Sequence[Problem]) -> list[Relevance]:
        """Row 0 alone, a chunk at a time, so time grows with N and memory does not."""
        found = []
        for steps, sharing in groupby(problems, key=lambda problem: problem.steps):
            goals = [problem.goal for problem in sharing]  # Neighbours with one pool have it encoded once.
            scores = np.empty((len(goals), len(steps)))
            sizes = [max(len(step.text or ""), PICTURE if step.image else LEAST) for step in steps]
            chunks = list(by_length(sizes, CHUNK))
            for chunk in track(chunks, "Scoring") if len(chunks) > 4 else chunks:
                for row, runs in zip(scores, self.runs(goals, [steps[i] for i in chunk], pairs=False), strict=True):
                    row[chunk] = _mean(runs)
            found += [Relevance(row) for row in scores]
        return found

    def dependencies(self, problems: Sequence[Problem]) -> list[Dependencies]:
        return [self._dependencies(problem) for problem in problems]

    def _dependencies(self, problem: Problem) -> Dependencies:
        [runs] = self.runs([problem.goal], problem.steps, pairs=True)
        tokens = self.tokenize([step.text or "" for step in problem.steps])
        weights: list[dict[Modality, Floats]] = [{} for _ in problem.steps]
        for run in runs:
            if run.attention is not None:
                for own, modality, alpha, kept in zip(weights, run.modalities, run.attention, run.valid, strict=True):
                    own[modality] = alpha[kept]
        return Dependencies(
            before=_mean(runs),
            attention=[_attention(*parts) for parts in zip(problem.steps, tokens, weights, strict=True)],
            cut=[position for position, own in enumerate(tokens) if own.cut],
        )


def _mean(runs: Sequence[Run]) -> Floats:
    return np.asarray(np.mean([run.chances for run in runs], axis=0))


def _attention(step: Step, tokens: Tokens, weights: dict[Modality, Floats]) -> Attention:
    """A word has the weight of its tokens. What fell on special tokens is shared out among the words."""
    words, cells = [], None
    if "text" in weights:
        spans = [match.span() for match in re.finditer(r"\S+", step.text or "")]
        starts, ends = np.array(tokens.offsets).T
        owner = np.searchsorted([start for start, _ in spans], ends - 1, side="right") - 1
        sums = np.bincount(owner.clip(min=0), (weights["text"] + 1e-12) * (ends > starts), len(spans))
        sums = sums / sums.sum() if sums.any() else np.full(len(spans), 1 / len(spans))
        words = [(start, end, round(float(weight), 5)) for (start, end), weight in zip(spans, sums, strict=True)]
    if "image" in weights:
        cells = weights["image"].astype(float).round(5).reshape(math.isqrt(len(weights["image"])), -1).tolist()
    return Attention(words=words, cells=cells)
