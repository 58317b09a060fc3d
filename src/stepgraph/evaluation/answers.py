"""What a planner, or a trivial predictor, answers to a task. Shapes: N steps in a task."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from stepgraph.data.records import reading_order
from stepgraph.errors import StepgraphError
from stepgraph.evaluation.cosine import TextEncoder, similarities
from stepgraph.evaluation.tasks import Task
from stepgraph.graph.orders import Bools, Floats, reduction, to_matrix
from stepgraph.graph.plans import PlanData
from stepgraph.loading import scorer_for
from stepgraph.planner import BATCH, Planner, Request
from stepgraph.progress import track
from stepgraph.runtime.processes import share
from stepgraph.runtime.scoring import Problem, Scorer


@dataclass(frozen=True)
class Answer:
    task: Task
    chosen: Bools
    """[N]."""
    graph: Bools
    """[N, N]: direct prerequisites."""
    relevance: Floats | None = None
    """[N]."""
    confidence: Floats | None = None
    """[N, N], on the edges of `graph`."""


def planner_answers(planner: Planner, tasks: Sequence[Task], *, caution: float = 0.5) -> list[Answer]:
    return share(lambda part: _planned(planner, part, caution), tasks)


def _planned(planner: Planner, tasks: Sequence[Task], caution: float) -> list[Answer]:
    requests = (Request(task.goal, task.steps, task.select, task.ordered, caution=caution) for task in tasks)
    answers = []
    for task, plan in zip(tasks, track(planner.many(requests), "Planning", len(tasks)), strict=True):
        if isinstance(plan, StepgraphError):
            raise StepgraphError(f"{task.id} cannot be planned: {plan}")
        answers.append(from_plan(task, plan))
    return answers


def from_plan(task: Task, plan: PlanData) -> Answer:
    size = len(task.steps)
    chosen, relevance, confidence = np.zeros(size, dtype=bool), np.zeros(size), np.zeros((size, size))
    for candidate in (*plan.steps, *plan.left_out):
        relevance[candidate.index] = candidate.relevance
    for step in plan.steps:
        chosen[step.index] = True
        confidence[step.depends_on, step.index] = step.confidence or 1.0
    return Answer(task, chosen, to_matrix(plan.edges(), size), relevance, confidence)


def before_scores(scorer: Scorer, tasks: Sequence[Task]) -> list[Floats]:
    """[N, N] for each guide: the scores that the planner decodes, of which a plan shows only a few."""
    found = []
    for start in track(range(0, len(tasks), BATCH), "Scoring pairs"):
        batch = tasks[start : start + BATCH]
        reader = scorer_for(scorer, batch[0].goal, [step for task in batch for step in task.steps], [])
        found += pair_scores(reader, [Problem(task.goal, task.steps, task.ordered) for task in batch])
    return found


def pair_scores(scorer: Scorer, problems: Sequence[Problem]) -> list[Floats]:
    """Unordered steps reach the scorer sorted by content, as from the planner, so their position cannot leak."""
    orders = [reading_order(problem.steps, ordered=problem.ordered) for problem in problems]
    asked = [Problem(p.goal, [p.steps[i] for i in order], p.ordered) for p, order in zip(problems, orders, strict=True)]
    return [
        found.before[np.ix_(np.argsort(order), np.argsort(order))]
        for found, order in zip(scorer.dependencies(asked), orders, strict=True)
    ]


Trivial: TypeAlias = Literal["random", "constant", "chain", "cosine"]
TRIVIAL: tuple[Trivial, ...] = ("random", "constant", "chain", "cosine")


def trivial_answers(kind: Trivial, tasks: Sequence[Task], encoder: TextEncoder | None = None) -> list[Answer]:
    """All but the random predictor keep every step. The constant joins none, the chain joins them in the given
    order, and so does the cosine, which also ranks them. The random one keeps steps and pairs with chance 1/2.
    """
    random, answers = np.random.default_rng(0), []
    if kind == "cosine" and encoder:
        encoder.embed([step.text or "" for task in tasks if task.select for step in task.steps])  # In few batches.
    for task in tasks:
        size = len(task.steps)
        chosen, graph = np.ones(size, dtype=bool), np.eye(size, k=1, dtype=bool)
        relevance: Floats | None = None
        if kind == "random":
            relevance = random.random(size)
            chosen = relevance >= 0.5 if task.select else chosen
            place = np.arange(size) if task.ordered else random.permutation(size)
            graph = reduction((random.random(graph.shape) < 0.5) & (place[:, None] < place) & np.outer(chosen, chosen))
        elif kind == "constant":
            relevance, graph = np.ones(size), np.zeros_like(graph)
        elif kind == "cosine" and encoder and task.select:
            relevance = similarities(encoder, task.goal, [step.text for step in task.steps])
        answers.append(Answer(task, chosen, graph, relevance))
    return answers
