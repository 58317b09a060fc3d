"""A PyTorch model behind the NumPy interfaces of the planner and the evaluator.

Shapes: N candidates, n chosen steps, K tokens or cells.
"""

import math
import re
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import groupby

import numpy as np
import torch
from torch import Tensor

from stepgraph.data.pools import Pool
from stepgraph.data.records import Step
from stepgraph.errors import StepgraphError
from stepgraph.graph.decode import Decoding
from stepgraph.graph.orders import Floats
from stepgraph.graph.plans import Attention
from stepgraph.metrics.scores import Modality, Scores, StepAttention
from stepgraph.models.encoders.text import Tokens, by_length
from stepgraph.models.model import Model, distinct_runs
from stepgraph.models.network import Inputs, Outputs
from stepgraph.progress import track
from stepgraph.runtime.scoring import Dependencies, Problem, Relevance

CHUNK = 32_000
"""Characters scored at once. A picture counts as `PICTURE`, and no step as less than `LEAST`."""
PICTURE, LEAST = 1000, 125

_turn = threading.RLock()  # Models share their tokenizers, which serve one thread at a time.


class TorchScorer:
    """Where steps have both a text and a picture, a plan rests on the mean of the two runs' probabilities."""

    def __init__(self, model: Model, decoding: Decoding) -> None:
        self.model, self.decoding = model, decoding
        self.sees_pictures = model.vision is not None

    def score_pool(self, pool: Pool) -> dict[Modality, Scores]:
        found = {}
        with self._scoring():
            runs = self.model.encode([procedure.goal for procedure in pool.procedures], pool.steps)
            owners = torch.from_numpy(pool.owners).to(self.model.device)
            for modality, inputs in runs.items():
                outputs = self.model.network(inputs, True)
                attention = None
                if (alpha := outputs.own_attention(owners)) is not None:
                    parts = (alpha, inputs.valid, inputs.marked, inputs.labelled)
                    attention = StepAttention(*(part.cpu().numpy() for part in parts))
                edges = outputs.probabilities().transpose(0, 1).cpu().numpy()
                found[modality] = Scores(edges, attention, ranks_only=self.model.network.ranks_only)
        return found

    def relevance(self, problems: Sequence[Problem]) -> list[Relevance]:
        """Row 0 alone, a chunk at a time, so time grows with N and memory does not."""
        self._refuse_ranker()
        found = []
        for steps, sharing in groupby(problems, key=lambda problem: problem.steps):
            goals = [problem.goal for problem in sharing]  # Neighbours with one pool have it encoded once.
            scores = np.empty((len(goals), len(steps)))
            sizes = [max(len(step.text or ""), PICTURE if step.image else LEAST) for step in steps]
            chunks = list(by_length(sizes, CHUNK))
            for chunk in track(chunks, "Scoring") if len(chunks) > 4 else chunks:
                for row, runs in zip(scores, self._run(goals, [steps[i] for i in chunk], pairs=False), strict=True):
                    row[chunk] = _mean([outputs.start[-1, 0] for _, outputs in runs])
            found += [Relevance(row) for row in scores]
        return found

    def dependencies(self, problems: Sequence[Problem]) -> list[Dependencies]:
        self._refuse_ranker()
        return [self._dependencies(problem) for problem in problems]

    def _dependencies(self, problem: Problem) -> Dependencies:
        [runs] = self._run([problem.goal], problem.steps, pairs=True)
        with self._scoring():
            tokens = self.model.text.tokenize([step.text or "" for step in problem.steps])
        weights: list[dict[Modality, Floats]] = [{} for _ in problem.steps]
        for inputs, outputs in runs:
            if outputs.attention is not None:
                alphas, valid = outputs.attention[-1, 0].cpu().numpy(), inputs.valid.cpu().numpy()
                for own, modality, alpha, kept in zip(weights, inputs.modalities, alphas, valid, strict=True):
                    own[modality] = alpha[kept]
        return Dependencies(
            before=_mean([outputs.block[-1, 0] for _, outputs in runs]),
            attention=[_attention(*parts) for parts in zip(problem.steps, tokens, weights, strict=True)],
            cut=[position for position, own in enumerate(tokens) if own.cut],
        )

    def _run(self, goals: list[str], steps: Sequence[Step], *, pairs: bool) -> list[list[tuple[Inputs, Outputs]]]:
        """The runs of each goal. Goals go through one by one, so that no rounding depends on their company."""
        with self._scoring():
            seen = self.model.see(steps)
            each = (distinct_runs(self.model.with_goals([goal], seen)).values() for goal in goals)
            return [[(inputs, self.model.network(inputs, pairs)) for inputs in runs] for runs in each]

    @contextmanager
    def _scoring(self) -> Iterator[None]:
        with _turn, torch.no_grad():
            yield

    def _refuse_ranker(self) -> None:
        if self.model.network.ranks_only:
            raise StepgraphError(
                f"A {self.model.settings.network} model only ranks steps, so it can be evaluated "
                "but cannot plan: name another model."
            )


def _mean(logits: list[Tensor]) -> Floats:
    return torch.stack(logits).sigmoid().mean(0).cpu().numpy()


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
