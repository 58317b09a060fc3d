"""A task's right answer in the form of a plan, so that it can be drawn like one."""

import re

import numpy as np

from stepgraph.data.records import Box, Step
from stepgraph.evaluation.tasks import Task
from stepgraph.graph.assemble import working_order
from stepgraph.graph.orders import Bools
from stepgraph.graph.plans import Attention, PlanData, PlanStep, describe

GRID = 32


def true_plan(task: Task) -> PlanData:
    """The labelled words and regions stand as its attention."""
    assert task.graph is not None
    steps = [
        PlanStep(
            index=index,
            depends_on=np.flatnonzero(task.graph[:, index]).tolist(),
            attention=_labels(task.steps[index]),
            **describe(task.steps[index]),
        )
        for index in working_order(task.graph, task.graph.astype(float), ordered=False)
        if task.own[index]
    ]
    return PlanData(goal=task.goal, steps=steps)


def is_marked(step: Step, start: int, end: int) -> bool:
    return any(start < last and first < end for first, last in step.spans or ())


def cells_in_boxes(boxes: list[Box], height: int, width: int) -> Bools:
    """[height, width]: the cells whose centre lies in a box."""
    x, y = (np.arange(width) + 0.5) / width, (np.arange(height)[:, None] + 0.5) / height
    cells = np.zeros((height, width), dtype=bool)
    for left, top, right, bottom in boxes:
        cells |= (left <= x) & (x < right) & (top <= y) & (y < bottom)
    return cells


def _labels(step: Step) -> Attention:
    words = [word.span() for word in re.finditer(r"\S+", step.text or "") if is_marked(step, *word.span())]
    cells = cells_in_boxes(step.boxes or [], GRID, GRID)
    return Attention(
        words=[(start, end, 1 / len(words)) for start, end in words],
        cells=(cells / cells.sum()).tolist() if cells.any() else None,
    )
