"""Figures for the jobs that users give a planner. Each takes the answers to a list of tasks."""

from collections.abc import Callable, Iterator, Sequence
from typing import Literal, TypeAlias

import numpy as np

from stepgraph.evaluation.answers import Answer
from stepgraph.evaluation.tasks import Task
from stepgraph.graph.orders import Bools, Floats, closure
from stepgraph.metrics import figures
from stepgraph.metrics.figures import Figure, Forecasts, mean
from stepgraph.metrics.graphs import overlap, steps_and_pairs, with_ends
from stepgraph.metrics.retrieval import ranks

Answers: TypeAlias = Sequence[Answer]
Part: TypeAlias = Literal["precision", "recall", "f1"]


def mrr(answers: Answers) -> Figure:
    return mean(1 / ranks(a.relevance, a.task.own) for a in answers if a.relevance is not None)


def empty_share(answers: Answers) -> Figure:
    return mean(not answer.chosen.any() for answer in answers)


def step_score(answers: Answers, part: Part = "f1") -> Figure:
    """Of the chosen steps, averaged over tasks."""
    return mean(getattr(overlap(answer.chosen, answer.task.own), part) for answer in answers)


def plan_score(answers: Answers, part: Part = "f1") -> Figure:
    """Of the chosen steps and their before-after pairs as one set, averaged over tasks."""
    return _score(answers, steps_and_pairs, part)


def edge_score(answers: Answers, part: Part = "f1") -> Figure:
    """Of the direct edges between steps, averaged over tasks."""
    return _score(answers, lambda graph, steps: graph, part)


def end_edge_score(answers: Answers, part: Part = "f1") -> Figure:
    """As `edge_score`, with proScript's edges from the start and to the goal."""
    return _score(answers, with_ends, part)


def pair_macro_f1(answers: Answers) -> Figure:
    """Of "must i come before j?", over the pairs of all tasks together."""
    return figures.macro_f1(
        (closure(answer.graph)[askable(answer.task)], closure(true)[askable(answer.task)])
        for answer, true in _labelled(answers)
    )


def pairs_kept(answers: Answers) -> Figure:
    """The share of all true before-after pairs that the plans keep, directly or not."""
    return mean(closure(answer.graph)[closure(true)] for answer, true in _labelled(answers))


def shown_forecasts(answers: Answers) -> Forecasts:
    """The confidence of each edge in a plan, and whether that step must really wait, directly or not."""
    return [
        (a.confidence[a.graph], closure(true)[a.graph]) for a, true in _labelled(answers) if a.confidence is not None
    ]


def pair_forecasts(tasks: Sequence[Task], scores: Sequence[Floats]) -> Forecasts:
    """The same for every pair that could be an edge, given `before_scores`."""
    return [
        (before[askable(task)], closure(task.graph)[askable(task)])
        for task, before in zip(tasks, scores, strict=True)
        if task.graph is not None
    ]


def askable(task: Task) -> Bools:
    """The pairs with i < j of an ordered guide, and otherwise all pairs of different steps."""
    different = ~np.eye(len(task.steps), dtype=bool)
    return np.triu(different) if task.ordered else different


def _labelled(answers: Answers) -> Iterator[tuple[Answer, Bools]]:
    return ((answer, answer.task.graph) for answer in answers if answer.task.graph is not None)


def _score(answers: Answers, as_set: Callable[[Bools, Bools], Bools], part: Part) -> Figure:
    return mean(
        getattr(overlap(as_set(answer.graph, answer.chosen), as_set(true, answer.task.own)), part)
        for answer, true in _labelled(answers)
    )
