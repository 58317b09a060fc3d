"""A text model and a vision encoder together, for steps that are pictures, text or both.

Shapes: N candidates, n steps, K cells, w the vision encoder's width, d numbers in a vector.
"""

import math
import threading
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image

from stepgraph.data.common_goals import COMMON_GOALS
from stepgraph.data.pictures import open_picture
from stepgraph.data.records import Step
from stepgraph.graph.orders import Floats
from stepgraph.graph.plans import Attention
from stepgraph.models.devices import choose_device
from stepgraph.models.encoders.vision import VisionEncoder
from stepgraph.models.pictures_fit import log_odds, smooth, standard_fit
from stepgraph.models.settings import SIGLIP, VisionSettings
from stepgraph.runtime.scoring import Dependencies, Problem, Relevance, Scorer

AT_ONCE = 64
"""Pictures whose cells are in memory together."""
BESIDE_CAPTION = 0.5
"""The weight of a picture's log odds beside its caption's. Low, so that no stock photo outvotes clear words."""
FROM_CAPTIONS = 2.0
"""The weight that a bare picture gives to the captions of the pictures that look like it."""
WAITS_IF_ORDERED, WAITS_IF_UNORDERED = 0.6, 0.31
"""Nothing reads order from pictures. Both lie in the range of doubt: about half of a guide's pairs truly wait."""
FULL_CONTRAST = 32
"""The standard deviation of grey levels, out of 255, from which a cell's heat counts in full."""


class PictureScorer:
    """Words decide where there are any. SigLIP, untrained, adds what the pictures show."""

    sees_pictures = True

    def __init__(self, text_scorer: Scorer, vision: VisionSettings = SIGLIP, device: str | None = None) -> None:
        self.text_scorer, self.decoding = text_scorer, text_scorer.decoding
        self.encoder = VisionEncoder(vision, choose_device(device), cache=True).eval()
        self._lock = threading.Lock()  # A Transformers tokenizer serves one thread at a time.

    def relevance(self, problems: Sequence[Problem]) -> list[Relevance]:
        worded = [_worded(problem) for problem in problems]
        asked = [problem for problem in worded if problem.steps]
        read = iter(self.text_scorer.relevance(asked) if asked else ())
        return [
            self._relevance(problem, next(read) if words.steps else Relevance(np.empty(0)))
            for problem, words in zip(problems, worded, strict=True)
        ]

    def dependencies(self, problems: Sequence[Problem]) -> list[Dependencies]:
        worded = [_worded(problem) for problem in problems]
        asked = [problem for problem in worded if problem.steps]
        read = iter(self.text_scorer.dependencies(asked) if asked else ())
        return [
            self._dependencies(problem, next(read) if words.steps else Dependencies(np.empty((0, 0)), []))
            for problem, words in zip(problems, worded, strict=True)
        ]

    def _relevance(self, problem: Problem, read: Relevance) -> Relevance:
        has_text = np.array([step.text is not None for step in problem.steps])
        shown = np.flatnonzero([step.image is not None for step in problem.steps])
        if not len(shown):
            return read
        # Log odds are counted from the text model's threshold, so that 0 means "just in" for both kinds.
        threshold = _logit(np.array(self.decoding.relevance))
        odds = np.zeros(len(has_text))
        odds[has_text] = _logit(read.scores) - threshold
        with self._lock:
            pictures = self._summaries([problem.steps[i] for i in shown.tolist()])
            fit = standard_fit(pictures, self._describe([problem.goal])[0], self._common)
        smooth_fit, captions = smooth(pictures, np.stack([fit, odds[shown].clip(-4, 4)], 1), fit).T
        seen = log_odds(smooth_fit)
        odds[shown] += np.where(has_text[shown], BESIDE_CAPTION * seen.clip(-2, 2), seen + FROM_CAPTIONS * captions)
        rows = np.flatnonzero(has_text).tolist()
        scores = np.exp(-np.logaddexp(0, -(odds + threshold)))
        return Relevance(scores, {rows[row]: vector for row, vector in read.vectors.items()})

    def _dependencies(self, problem: Problem, read: Dependencies) -> Dependencies:
        size = len(problem.steps)
        rows = [row for row, step in enumerate(problem.steps) if step.text]
        words = dict(zip(rows, read.attention, strict=True))
        cells = self._heat_maps(problem)
        attention = [Attention(words=words.get(row, Attention()).words, cells=cells.get(row)) for row in range(size)]
        if len(rows) == size:
            return replace(read, attention=attention)
        threshold = self.decoding.threshold(ordered=problem.ordered)
        if problem.ordered:
            before = np.triu(np.full((size, size), max(WAITS_IF_ORDERED, threshold + 0.001)), 1)
        else:
            before = (1 - np.eye(size)) * min(WAITS_IF_UNORDERED, threshold - 0.001)
        before[np.ix_(rows, rows)] = read.before
        return Dependencies(before, attention, cut=[rows[row] for row in read.cut])

    @torch.no_grad()
    def _heat_maps(self, problem: Problem) -> dict[int, list[list[float]]]:
        """For each picture, the cells that fit its caption, or else the goal, better than its average cell does."""
        shown = [(row, step) for row, step in enumerate(problem.steps) if step.image]
        maps: dict[int, list[list[float]]] = {}
        for start in range(0, len(shown), AT_ONCE):
            rows, steps = zip(*shown[start : start + AT_ONCE], strict=True)
            with self._lock:
                cells = self.encoder(steps).vectors  # [n, K, w]
                texts = self.encoder.describe([step.text or problem.goal for step in steps])  # [n, d]
                # The head that pools a picture's cells for comparison with text is shown each cell alone.
                alone = self.encoder.trunk.vision_model.head(cells.flatten(0, 1)[:, None])
            side = math.isqrt(cells.shape[1])
            fit = (F.normalize(alone, dim=-1).unflatten(0, cells.shape[:2]) @ texts[..., None]).view(-1, side, side)
            fit = 0.4 * fit + 0.6 * F.avg_pool2d(fit, 3, 1, 1, count_include_pad=False)
            contrast = np.stack([_contrast(step.image, side) for step in steps if step.image])
            heat = (fit - fit.mean((1, 2), keepdim=True)).clamp(min=0).cpu() * torch.from_numpy(contrast) + 1e-9
            shares = (heat / heat.sum((1, 2), keepdim=True)).numpy().astype(float).round(5)
            maps.update(zip(rows, shares.tolist(), strict=True))
        return maps

    @cached_property
    def _common(self) -> Floats:
        return self._describe(COMMON_GOALS)

    def _describe(self, texts: Sequence[str]) -> Floats:
        return self.encoder.describe(texts).cpu().numpy()

    def _summaries(self, steps: Sequence[Step]) -> Floats:
        parts = (self.encoder(steps[start : start + AT_ONCE]).summary for start in range(0, len(steps), AT_ONCE))
        return np.concatenate([part.cpu().numpy() for part in parts])


def _contrast(path: Path, side: int) -> Floats:
    """[side, side], up to 1. A blank cell takes on the meaning of the whole picture, so a backdrop would glow."""
    size = 16 * side
    grey = open_picture(path, at_least=size).convert("L").resize((size, size), Image.Resampling.BILINEAR)
    return np.asarray((np.asarray(grey).reshape(side, 16, side, 16).std((1, 3)) / FULL_CONTRAST).clip(1e-3, 1))


def _worded(problem: Problem) -> Problem:
    return replace(problem, steps=[step for step in problem.steps if step.text])


def _logit(chances: Floats) -> Floats:
    chances = np.clip(chances.astype(float), 1e-12, 1 - 1e-12)
    return np.asarray(np.log(chances) - np.log1p(-chances))
