"""When each step can be done, and by whom. All times are in minutes from now."""

import heapq
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from pydantic import BaseModel, ConfigDict

from stepgraph.errors import StepgraphError
from stepgraph.graph.durations import Duration, estimate
from stepgraph.graph.plans import PlanData, PlanStep

_SEARCH_BUDGET = 200_000
"""Placements of a step that the search for a shorter schedule may try: about a tenth of a second."""
_TOLERANCE = 1e-6
_ANSWERS = {**dict.fromkeys(("yes", "y", "true", "1", "x"), True), **dict.fromkeys(("no", "n", "false", "0"), False)}


class Slot(BaseModel):
    model_config = ConfigDict(frozen=True, use_attribute_docstrings=True)

    index: int
    text: str
    start: float
    end: float
    minutes: float
    waiting: float
    """The last part of `minutes`, in which the step occupies nobody."""
    basis: Literal["given", "text", "guess"]
    """Where `minutes` comes from."""
    slack: float
    """How long it can slip without delaying the end, given workers enough."""
    critical: bool
    worker: int | None
    """From 1. None if the step is all waiting, or if workers are not limited."""


class Schedule(BaseModel):
    """The steps that are not done yet, in the order in which they start."""

    model_config = ConfigDict(frozen=True, use_attribute_docstrings=True)

    goal: str
    workers: int | None
    minutes: float
    """Until the last step ends."""
    critical_minutes: float
    """The length of the critical path, which no number of workers can beat."""
    serial_minutes: float
    """One step after another."""
    guessed: bool
    """Whether any duration is a guess."""
    stages: list[list[int]]
    critical_path: list[int]
    ready: list[int]
    done: list[int]
    steps: list[Slot]


@dataclass(frozen=True)
class _Tasks:
    """Steps by their position in a working order."""

    before: Sequence[Sequence[int]]
    after: Sequence[Sequence[int]]
    work: Sequence[float]
    length: Sequence[float]


def duration(step: PlanStep) -> Duration:
    """The column `waiting` (yes or no) overrules the text. What stands under a heading counts as its text."""
    text = f"{step.text or ''}\n{step.fields.get('details', '')}"
    return estimate(text, step.minutes, waiting=_ANSWERS.get(str(step.fields.get("waiting")).lower()))


def schedule(plan: PlanData, *, workers: int | None = None, done: Iterable[int] = ()) -> Schedule:
    """Without `workers`, every step starts as soon as its prerequisites end. `done` holds indices."""
    if workers is not None and workers < 1:
        raise StepgraphError(f"There must be at least one worker, not {workers}.")
    finished = set(done)
    ready = plan.ready(finished)
    steps = [step for step in plan.steps if step.index not in finished]
    durations = [duration(step) for step in steps]
    tasks = _tasks(steps, durations)
    earliest, _ = _place(tasks, range(len(steps)), None)
    tails = _tails(tasks)
    shortest = max(tails, default=0.0)
    if not math.isfinite(sum(tasks.length)):
        raise StepgraphError("The durations are too long to add up: check the steps' minutes.")
    starts, hands = _place(tasks, _best_order(tasks, tails, workers) if workers else range(len(steps)), workers)
    slack = [max(0.0, shortest - start - tail) for start, tail in zip(earliest, tails, strict=True)]
    slots = [
        Slot(
            index=step.index,
            text=step.label,
            start=round(starts[i], 6),
            end=round(starts[i] + tasks.length[i], 6),
            minutes=round(tasks.length[i], 6),
            waiting=round(durations[i].waiting, 6),
            basis=durations[i].basis,
            slack=round(slack[i], 6),
            critical=slack[i] < _TOLERANCE,
            worker=hands[i],
        )
        for i, step in enumerate(steps)
    ]
    left = [s.model_copy(update={"depends_on": [i for i in s.depends_on if i not in finished]}) for s in steps]
    return Schedule(
        goal=plan.goal,
        workers=workers,
        minutes=max((slot.end for slot in slots), default=0.0),
        critical_minutes=round(shortest, 6),
        serial_minutes=round(sum(tasks.length), 6),
        guessed=any(slot.basis == "guess" for slot in slots),
        stages=plan.model_copy(update={"steps": left}).stages(),
        critical_path=[steps[i].index for i in _critical_path(tasks, tails)],
        ready=ready,
        done=sorted(finished),
        steps=sorted(slots, key=lambda slot: slot.start),
    )


def _tasks(steps: Sequence[PlanStep], durations: Sequence[Duration]) -> _Tasks:
    position = {step.index: i for i, step in enumerate(steps)}
    before = [[position[index] for index in step.depends_on if index in position] for step in steps]
    after: list[list[int]] = [[] for _ in steps]
    for i, prerequisites in enumerate(before):
        for prerequisite in prerequisites:
            after[prerequisite].append(i)
    return _Tasks(before, after, [d.work for d in durations], [d.work + d.waiting for d in durations])


def _tails(tasks: _Tasks) -> list[float]:
    """For each step, the longest way from its start to the end of the plan."""
    tails = list(tasks.length)
    for i in reversed(range(len(tails))):
        tails[i] += max((tails[j] for j in tasks.after[i]), default=0.0)
    return tails


def _critical_path(tasks: _Tasks, tails: Sequence[float]) -> list[int]:
    path: list[int] = []
    choices: Sequence[int] = range(len(tails))
    while choices:
        path.append(max(choices, key=tails.__getitem__))
        choices = tasks.after[path[-1]]
    return path


def _place(tasks: _Tasks, order: Sequence[int], workers: int | None) -> tuple[list[float], list[int | None]]:
    """Starts and workers, when the steps are handed in `order` to whoever is free first."""
    starts = [0.0] * len(order)
    hands: list[int | None] = [None] * len(order)
    free = [(0.0, worker + 1) for worker in range(min(workers or 0, len(order)))]
    for i in order:
        starts[i] = max([starts[j] + tasks.length[j] for j in tasks.before[i]], default=0.0)
        if free and tasks.work[i]:
            since, worker = free[0]
            starts[i], hands[i] = max(starts[i], since), worker
            heapq.heapreplace(free, (starts[i] + tasks.work[i], worker))
    return starts, hands


def _greedy_order(tasks: _Tasks, tails: Sequence[float], workers: int) -> list[int]:
    """Whoever is free takes the ready step with the longest way still to go."""
    missing = [len(before) for before in tasks.before]
    release = [0.0] * len(missing)
    coming = [(0.0, i) for i, count in enumerate(missing) if not count]
    ready: list[tuple[float, int]] = []
    free, now, order = [0.0] * min(workers, len(missing)), 0.0, []
    while coming or ready:
        now = max(now, free[0], now if ready else coming[0][0])
        while coming and coming[0][0] <= now:
            i = heapq.heappop(coming)[1]
            heapq.heappush(ready, (-tails[i] if tasks.work[i] else -math.inf, i))
        i = heapq.heappop(ready)[1]
        order.append(i)
        start = now if tasks.work[i] else release[i]
        if tasks.work[i]:
            heapq.heapreplace(free, now + tasks.work[i])
        for j in tasks.after[i]:
            release[j] = max(release[j], start + tasks.length[i])
            missing[j] -= 1
            if not missing[j]:
                heapq.heappush(coming, (release[j], j))
    return order


def _best_order(tasks: _Tasks, tails: Sequence[float], workers: int) -> list[int]:
    """The greedy order, improved by moving one step at a time for as long as that shortens the schedule."""

    def cost(order: Sequence[int]) -> tuple[float, float]:
        starts, _ = _place(tasks, order, workers)
        reach = [start + tail for start, tail in zip(starts, tails, strict=True)]
        return round(max(reach, default=0.0), 6), round(sum(end * end for end in reach), 6)

    order = _greedy_order(tasks, tails, workers)
    best, bound = cost(order), max(max(tails, default=0.0), sum(tasks.work) / workers)
    tries = _SEARCH_BUDGET // (1 + len(order) + sum(map(len, tasks.before)))
    while best[0] > bound + _TOLERANCE:
        for moved in _moves(tasks, order):
            tries -= 1
            if tries < 0:
                return order
            if (found := cost(moved)) < best:
                order, best = moved, found
                break
        else:
            break
    return order


def _moves(tasks: _Tasks, order: list[int]) -> Iterable[list[int]]:
    """Each order that takes one step earlier or later, together with the steps that its dependencies drag along."""
    for origin, step in enumerate(order):
        for sign, linked in ((-1, tasks.before), (1, tasks.after)):
            group, passed, tied = [step], [], set(linked[step])
            for target in range(origin + sign, len(order) if sign > 0 else -1, sign):
                if order[target] in tied:
                    group.append(order[target])
                    tied.update(linked[order[target]])
                    continue
                passed.append(order[target])
                low, high = sorted((origin, target))
                yield [*order[:low], *[*passed, *group][::sign], *order[high + 1 :]]
