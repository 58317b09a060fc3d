"""The jobs that users give a planner, made from labelled procedures. Shapes: N steps in a task."""

import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from stepgraph.data.pools import POOL_SIZE, Pool, evaluation_pools, families_of
from stepgraph.data.records import Procedure, Step
from stepgraph.evaluation.cosine import TextEncoder
from stepgraph.graph.orders import Bools, Ints, reduction
from stepgraph.graph.targets import step_graph


@dataclass(frozen=True)
class Task:
    """A request with its right answer."""

    id: str
    goal: str
    steps: Sequence[Step]
    select: bool
    """Whether the steps are a pool to pick from."""
    ordered: bool
    own: Bools
    """[N]: the steps that belong."""
    graph: Bools | None
    """[N, N]: the true direct prerequisites, transitively reduced, or None where they are unknown."""


def guide_tasks(procedures: Iterable[Procedure]) -> list[Task]:
    """Arrange each procedure that has `edges`, as its record lists it: in order only if it says `ordered`."""
    return [
        replace(_task(Pool([procedure]), 0), select=False, ordered=procedure.ordered)
        for labelled in procedures
        if labelled.edges is not None
        for procedure in [labelled.model_copy(update={"distractors": None})]
    ]


def shuffled_tasks(procedures: Iterable[Procedure]) -> list[Task]:
    """Arrange each procedure without its author's order. Records that are not `ordered` are shuffled already."""
    return [_shuffled(task) if task.ordered else task for task in guide_tasks(procedures)]


def pool_tasks(procedures: Sequence[Procedure], size: int = POOL_SIZE) -> list[Task]:
    """Plan each goal from its evaluation pool."""
    return tasks_of_pools(evaluation_pools(procedures, size=size))


def tasks_of_pools(pools: Iterable[Pool]) -> list[Task]:
    return [_shuffled(_task(pool, number)) for pool in pools for number in range(len(pool.scored))]


def foreign_tasks(procedures: Sequence[Procedure]) -> list[Task]:
    """Plan each goal from its evaluation pool without its own steps, so that the right plan is empty."""
    return [_rearranged(task, np.flatnonzero(~task.own)) for task in pool_tasks(procedures) if not task.own.all()]


def near_tasks(procedures: Sequence[Procedure], encoder: TextEncoder, others: int = 2) -> list[Task]:
    """Plan each goal from its steps and those of the procedures of other families whose goals are nearest."""
    families, goals = np.array(families_of(procedures)), encoder.embed([procedure.goal for procedure in procedures])
    tasks = []
    for procedure, family, goal in zip(procedures, families, goals, strict=True):
        unrelated = np.flatnonzero(families != family)
        nearest = unrelated[np.argsort(-(goals @ goal)[unrelated], kind="stable")[:others]]
        tasks.append(_shuffled(_task(Pool([procedure, *(procedures[i] for i in nearest)]), 0)))
    return tasks


def mixed_tasks(procedures: Sequence[Procedure]) -> list[Task]:
    """Arrange two procedures shuffled together, under both goals. No edge should join the two."""
    labelled = [p.model_copy(update={"distractors": None}) for p in procedures if p.edges is not None]
    tasks = []
    for pool in evaluation_pools(labelled, size=2):
        if len(pool.procedures) == 2:
            first, second = _task(pool, 0), _task(pool, 1)
            assert first.graph is not None and second.graph is not None
            name, goal = f"{first.id}+{second.id}", f"{first.goal} and {second.goal}"
            both = Task(name, goal, pool.steps, False, False, first.own | second.own, first.graph | second.graph)
            tasks.append(_shuffled(both))
    return tasks


def _task(pool: Pool, number: int) -> Task:
    procedure, place, graph = pool.procedures[number], pool.slices[number], None
    if procedure.edges is not None:
        graph = np.zeros((len(pool.steps),) * 2, dtype=bool)
        graph[place, place] = reduction(step_graph(procedure))
    return Task(procedure.id, procedure.goal, pool.steps, True, False, pool.owners == number, graph)


def _shuffled(task: Task) -> Task:
    """Position must tell a predictor nothing, and be the same on every run."""
    order = np.random.default_rng(zlib.crc32(task.id.encode())).permutation(len(task.steps))
    return replace(_rearranged(task, order), ordered=False)


def _rearranged(task: Task, order: Ints) -> Task:
    graph = None if task.graph is None else task.graph[np.ix_(order, order)]
    return replace(task, steps=[task.steps[i] for i in order], own=task.own[order], graph=graph)
