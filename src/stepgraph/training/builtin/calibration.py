"""The last stage: temperatures and thresholds, from the slice of train that no network has seen."""

from collections.abc import Sequence

import numpy as np

from stepgraph.data.records import Procedure
from stepgraph.evaluation import measures, tasks
from stepgraph.evaluation.answers import Answer
from stepgraph.graph.decode import Decoding, decode
from stepgraph.graph.orders import Floats, closure
from stepgraph.runtime.joint.scorer import JointScorer, sigmoid
from stepgraph.runtime.joint.settings import READING_TOKENS
from stepgraph.runtime.scoring import Problem
from stepgraph.training.builtin.sources import Sources

PAIRS_KEPT, PAIRS_PROMISED = 0.93, 0.9
"""A missed dependency costs more than a needless one. On every set of ordered guides the default must keep the first
share of the true pairs, which leaves a margin for other guides, and the second at the low end of its interval."""
LEFT_EMPTY = 0.85
"""The share of hopeless pools that must give an empty plan, with two standard errors to spare."""
_THRESHOLDS: list[float] = np.round(np.arange(0.05, 0.76, 0.025), 3).tolist()


def calibrate(scorer: JointScorer, sources: Sources) -> tuple[tuple[float, float], Decoding]:
    held = dict(sources.held_back)
    held["wikihow-graphs"] = held["wikihow-graphs"] + held["wikihow-edges"]
    held["recipes"] = held["recipes"] + held["written-guides"]  # Alone, the recipes are too few for an interval.
    shuffled = [_Read(scorer, tasks.shuffled_tasks(held[name])) for name in ("wikihow-graphs", "proscript")]
    ordered = [_Read(scorer, tasks.guide_tasks(held[name])) for name in ("wikihow-graphs", "recipes")]
    loose, strict = _temperature(shuffled), _temperature(ordered)

    def unordered_worth(threshold: float) -> float:
        return sum(measures.plan_score(each.answers(loose, threshold)).value for each in shuffled)

    return (loose, strict), Decoding(
        relevance=_relevance_threshold(scorer, sources),
        # Unordered pairs that are likelier related than not are never left to run side by side.
        before=max((threshold for threshold in _THRESHOLDS if threshold <= 0.5), key=unordered_worth),
        before_ordered=_cautious_threshold(ordered, strict),
    )


def kept_cautious(scorer: JointScorer, held_back: Sequence[Procedure]) -> Decoding:
    """The scorer's thresholds, lowered if teaching has left it so unsure that ordered guides would lose true pairs."""
    decoding, guides = scorer.decoding, [task for task in tasks.guide_tasks(held_back) if task.ordered]
    cautious = _cautious_threshold([_Read(scorer, guides)], scorer.settings.temperatures[1]) if guides else 1.0
    return decoding.model_copy(update={"before_ordered": min(cautious, decoding.before_ordered)})


def _cautious_threshold(sets: Sequence["_Read"], temperature: float) -> float:
    def is_cautious(threshold: float) -> bool:
        kept = (measures.pairs_kept(each.answers(temperature, threshold)) for each in sets)
        return not any(figure.value < PAIRS_KEPT or figure.interval()[0] < PAIRS_PROMISED for figure in kept)

    return next(filter(is_cautious, reversed(_THRESHOLDS)), _THRESHOLDS[0])


class _Read:
    """Guides with the network's logits for their pairs."""

    def __init__(self, scorer: JointScorer, guides: Sequence[tasks.Task]) -> None:
        self.guides = guides
        inputs = [(scorer.tokens(task.goal, task.steps, READING_TOKENS), task.ordered) for task in guides]
        self.logits = [logits for logits, _ in scorer.read(inputs)]

    def answers(self, temperature: float, threshold: float) -> list[Answer]:
        answers = []
        for task, logits in zip(self.guides, self.logits, strict=True):
            before, direct = np.moveaxis(sigmoid(logits / temperature), -1, 0)
            graph = decode(before, range(len(before)), threshold=threshold, ordered=task.ordered, direct=direct)
            answers.append(Answer(task, np.ones(len(before), dtype=bool), graph))
        return answers

    def margins(self) -> list[Floats]:
        """Each scored pair's logit, negated where the pair is not a true one."""
        margins = []
        for task, logits in zip(self.guides, self.logits, strict=True):
            assert task.graph is not None
            signed = np.where(closure(task.graph), logits[..., 0], -logits[..., 0])
            margins.append(signed[measures.askable(task)])
        return margins


def _temperature(sets: Sequence[_Read]) -> float:
    """The one with the least cross-entropy."""
    margins = np.concatenate([margins for each in sets for margins in each.margins()])
    tried = np.round(np.arange(0.6, 3.0, 0.02), 2)
    return float(tried[np.logaddexp(0, -margins / tried[:, None]).sum(1).argmin()])


def _relevance_threshold(scorer: JointScorer, sources: Sources) -> float:
    """The lowest that leaves hopeless pools empty: a missing step costs more than a stray one."""
    held = sources.held_back["wikihow-graphs"]
    if len(held) < 16:
        return 0.5
    pools = [Problem(task.goal, task.steps) for task in tasks.foreign_tasks(held)]
    highest = np.array([found.scores.max() for found in scorer.relevance(pools)])
    spare = 2 * np.sqrt(LEFT_EMPTY * (1 - LEFT_EMPTY) / len(pools))
    return next((t for t in _THRESHOLDS if np.mean(highest < t) >= LEFT_EMPTY + spare), _THRESHOLDS[-1])
