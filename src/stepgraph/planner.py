"""The planner: scores from any model go through one decoder and come out as plans."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Self

import numpy as np

from stepgraph import limits
from stepgraph.data.records import Step, StepLike, as_steps, reading_order
from stepgraph.errors import StepgraphError
from stepgraph.graph.assemble import find_doubts, working_order
from stepgraph.graph.copies import find_copies
from stepgraph.graph.decode import decode
from stepgraph.graph.known import Facts, Known, resolve
from stepgraph.graph.plans import EMPTY, LeftOut, PlanStep, describe
from stepgraph.loading import load_scorer, scorer_for
from stepgraph.plan import Plan
from stepgraph.runtime.scoring import Collection, Dependencies, Problem, Relevance, Scorer

BATCH = 16
"""Requests that go through the model together."""


@dataclass(frozen=True)
class Request:
    """One job for `Planner.many`."""

    goal: str
    steps: Iterable[StepLike] | Collection
    select: bool = True
    """True picks the steps that belong, as `plan` does. False keeps them all, as `arrange` does."""
    ordered: bool = False
    known: Known = field(default_factory=Known)
    caution: float = 0.5


@dataclass
class _Job:
    """A request on its way to a plan. Steps are named by their position in `steps`."""

    request: Request
    scorer: Scorer
    steps: Sequence[Step]
    indices: Sequence[int]
    ordered: bool
    facts: Facts
    relevance: Relevance | None
    notes: list[str]
    chosen: list[int] = field(default_factory=list)
    copies: dict[int, int] = field(default_factory=dict)


class Planner:
    """Turns a goal and steps into a `Plan`. One planner may serve several threads."""

    def __init__(self, scorer: Scorer) -> None:
        self.scorer = scorer

    @classmethod
    def load(cls, model: str | Path | None = None, *, device: str | None = None) -> Self:
        """The built-in model, a folder or a Hugging Face id. Naming a `device` runs the model in PyTorch there."""
        return cls(load_scorer(model, device))

    def plan(
        self,
        goal: str,
        pool: Iterable[StepLike] | Collection,
        *,
        known: Known | None = None,
        caution: float = 0.5,
    ) -> Plan:
        """Pick the steps of `pool` that belong to `goal`, and find which must wait for which.

        `caution` runs from 0, the most parallel plan, to 1, one step after another.
        """
        return self._one(Request(goal, pool, known=known or Known(), caution=caution))

    def arrange(
        self,
        goal: str,
        steps: Iterable[StepLike],
        *,
        ordered: bool = False,
        known: Known | None = None,
        caution: float = 0.5,
    ) -> Plan:
        """Keep every step, and find which must wait for which. If `ordered`, edges only point forward."""
        return self._one(Request(goal, steps, False, ordered, known or Known(), caution))

    def many(self, requests: Iterable[Request]) -> Iterator[Plan | StepgraphError]:
        """Plans in the order of `requests`, batched through the model. A bad request yields its error."""
        requests = iter(requests)
        while batch := list(islice(requests, BATCH)):
            jobs = [self._prepare_or_refuse(request) for request in batch]
            plans = iter(_finish_apart([job for job in jobs if isinstance(job, _Job)]))
            yield from (next(plans) if isinstance(job, _Job) else job for job in jobs)

    def _one(self, request: Request) -> Plan:
        return _finish([self._prepare(request)])[0]

    def _prepare_or_refuse(self, request: Request) -> _Job | StepgraphError:
        try:
            return self._prepare(request)
        except StepgraphError as error:
            return error

    def _prepare(self, request: Request) -> _Job:
        _check(request)
        known, relevance, notes, ordered = request.known, None, [], request.ordered
        if isinstance(request.steps, Collection):
            named = [
                *known.include,
                *known.exclude,
                *(n for pair in (*known.edges, *known.no_edges) for n in pair),
            ]
            found = request.steps.select(request.goal, self.scorer, named)
            steps, indices, relevance, notes = found.steps, found.indices, found.relevance, list(found.notes)
            ordered = found.ordered and not known.edges and not known.include
        else:
            given = _read_pool(request.steps, select=request.select)
            indices = reading_order(given, ordered=ordered)
            steps = [given[index] for index in indices]
        facts = resolve(known, steps, indices, ordered=ordered)
        scorer = scorer_for(self.scorer, request.goal, steps, notes)
        if not request.select:
            relevance = Relevance(np.ones(len(steps)))
        return _Job(request, scorer, steps, indices, ordered, facts, relevance, notes)


def _check(request: Request) -> None:
    if not isinstance(request.goal, str) or not request.goal.strip():
        raise StepgraphError('The goal is empty: say what the steps are for, such as "Make a pot of tea".')
    if len(request.goal) > limits.TEXT_CHARACTERS:
        raise StepgraphError(f"The goal is longer than {limits.TEXT_CHARACTERS:,} characters: shorten it.")
    if not 0 <= request.caution <= 1:
        raise StepgraphError(f"Caution must lie between 0 and 1, not {request.caution}.")


def _read_pool(items: Iterable[StepLike], *, select: bool) -> list[Step]:
    most = limits.POOL_STEPS if select else limits.GUIDE_STEPS
    steps = as_steps(items if isinstance(items, str | Path) else islice(items, most + 1))
    if not steps:
        raise StepgraphError(f"The {'pool' if select else 'guide'} is empty: give at least one step.")
    if len(steps) > most:
        cure = "put them in a library with `stepgraph index`" if select else "split the guide into parts"
        raise StepgraphError(f"There are more than {most:,} steps: {cure}.")
    return steps


def _finish_apart(jobs: list[_Job]) -> Sequence[Plan | StepgraphError]:
    """As `_finish`, but a job that fails in the model, on a damaged picture say, costs only itself."""
    try:
        return _finish(jobs)
    except StepgraphError as error:
        return [error] if len(jobs) == 1 else [result for job in jobs for result in _finish_apart([job])]


def _finish(jobs: list[_Job]) -> list[Plan]:
    plans: dict[int, Plan] = {}
    for scorer in {id(job.scorer): job.scorer for job in jobs}.values():
        mine = [job for job in jobs if job.scorer is scorer]
        unscored = [job for job in mine if job.relevance is None]
        pools = [Problem(job.request.goal, job.steps) for job in unscored]
        for job, relevance in zip(unscored, scorer.relevance(pools) if pools else [], strict=True):
            job.relevance = relevance
        for job in mine:
            _choose(job)
        filled = [job for job in mine if job.chosen]
        problems = [Problem(job.request.goal, [job.steps[i] for i in job.chosen], job.ordered) for job in filled]
        found = dict(zip(map(id, filled), scorer.dependencies(problems) if problems else [], strict=True))
        plans |= {id(job): _assemble(job, found.get(id(job))) for job in mine}
    return [plans[id(job)] for job in jobs]


def _choose(job: _Job) -> None:
    assert job.relevance is not None
    scores, facts = job.relevance.scores, job.facts
    likely = np.flatnonzero(scores >= job.scorer.decoding.relevance) if job.request.select else range(len(scores))
    wanted = (set(map(int, likely)) | facts.include) - facts.exclude
    best_first = sorted(wanted, key=lambda i: (i not in facts.include, -round(float(scores[i]), 4), i))
    if job.request.select and not job.ordered:
        copies = find_copies(job.steps, best_first, job.relevance.vectors)
        job.copies = {copy: original for copy, original in copies.items() if copy not in facts.include}
    chosen = [i for i in best_first if i not in job.copies]
    if len(chosen) > limits.GUIDE_STEPS:
        raise StepgraphError(f"More than {limits.GUIDE_STEPS} steps fit this goal: plan a narrower goal.")
    job.chosen = sorted(chosen, key=None if job.ordered else lambda i: (job.steps[i].content, i))


def _assemble(job: _Job, found: Dependencies | None) -> Plan:
    assert job.relevance is not None
    relevance = [float(f"{score:.4g}") for score in job.relevance.scores.tolist()]
    for position in job.facts.include:
        relevance[position] = 1.0
    left_out = [
        LeftOut(
            index=job.indices[i],
            relevance=relevance[i],
            copy_of=job.indices[job.copies[i]] if i in job.copies else None,
            **describe(job.steps[i]),
        )
        for i in sorted(set(range(len(job.steps))).difference(job.chosen), key=job.indices.__getitem__)
    ]
    goal = job.request.goal
    if found is None:
        return Plan(goal=goal, steps=[], left_out=left_out, notes=[EMPTY, *job.notes])

    row = {position: number for number, position in enumerate(job.chosen)}
    required = [(row[a], row[b]) for a, b in job.facts.edges]
    forbidden = [(row[a], row[b]) for a, b in job.facts.no_edges if a in row and b in row]
    before = np.round(found.before.astype(float), 4) * (1 - np.eye(len(row)))
    before = np.triu(before) if job.ordered else before
    for a, b in required:
        before[a, b], before[b, a] = 1, 0
    for a, b in forbidden:
        before[a, b] = 0
    graph = decode(
        before,
        range(len(row)),
        threshold=job.scorer.decoding.threshold(ordered=job.ordered, caution=job.request.caution),
        ordered=job.ordered,
        direct=found.direct,
        required=required,
        forbidden=forbidden,
    )
    indices = [job.indices[position] for position in job.chosen]
    order = working_order(graph, before, ordered=job.ordered)
    steps = []
    for j in order:
        step, waits_for = job.steps[job.chosen[j]], [i for i in order if graph[i, j]]
        steps.append(
            PlanStep(
                index=indices[j],
                relevance=relevance[job.chosen[j]],
                depends_on=[indices[i] for i in waits_for],
                confidence=[round(float(before[i, j]), 3) for i in waits_for],
                attention=found.attention[j],
                minutes=step.minutes,
                fields=step.model_extra or {},
                **describe(step),
            )
        )
    cut = [f'Only the start of "{job.steps[job.chosen[i]].content[0][:40]}…" was read: it is long.' for i in found.cut]
    return Plan(
        goal=goal,
        ordered=job.ordered,
        steps=steps,
        left_out=left_out,
        doubts=find_doubts(graph, before, indices),
        notes=[*job.notes, *cut],
    )
