"""Scoring any other system: tasks go out as JSON Lines, and its plans come back the same way."""

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, Self, TypeAlias

import numpy as np
from pydantic import BaseModel, ConfigDict, StrictInt, model_validator

from stepgraph.data.datasets import parse_line, read_lines
from stepgraph.data.records import Pair, find_cycle
from stepgraph.errors import StepgraphError
from stepgraph.evaluation.answers import Answer
from stepgraph.evaluation.tasks import Task
from stepgraph.graph.orders import reduction, to_matrix
from stepgraph.graph.plans import PlanData

Job: TypeAlias = Literal["plan", "arrange", "shuffled"]


class Prediction(BaseModel):
    """Steps are named by their position in the task's `steps`, from 0."""

    model_config = ConfigDict(coerce_numbers_to_str=True, allow_inf_nan=False)

    id: str
    job: Job = "arrange"
    edges: list[Pair]
    chosen: list[StrictInt] | None = None
    relevance: list[float] | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_plan(cls, fields: Any) -> Any:
        """A plan in stepgraph's own format serves too."""
        if not isinstance(fields, dict) or fields.get("format") != "stepgraph.plan/1":
            return fields
        plan = PlanData.model_validate(fields)
        scored = sorted((*plan.steps, *plan.left_out), key=lambda candidate: candidate.index)
        chosen = [step.index for step in plan.steps]
        return fields | {"edges": plan.edges(), "chosen": chosen, "relevance": [step.relevance for step in scored]}

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.job == "plan" and self.chosen is None:
            raise ValueError("a prediction for the job `plan` needs `chosen`, the steps that it picked")
        if self.chosen is not None and not set().union(*self.edges) <= set(self.chosen):
            raise ValueError("an edge names a step that is not among `chosen`")
        return self


def task_lines(jobs: Mapping[Job, Sequence[Task]]) -> str:
    """The questions without their answers."""
    lines = []
    for job, tasks in jobs.items():
        _by_id(tasks)
        for task in tasks:
            steps = [step.model_dump(mode="json", include={"text", "image"}, exclude_none=True) for step in task.steps]
            fields = {"id": task.id, "job": job, "goal": task.goal, "ordered": task.ordered, "steps": steps}
            lines.append(json.dumps(fields, ensure_ascii=False) + "\n")
    return "".join(lines)


def read_predictions(path: Path, jobs: Mapping[Job, Sequence[Task]]) -> dict[Job, list[Answer]]:
    """The answers to each job that the file covers. It must answer all of a job's tasks or none."""
    asked = {job: _by_id(tasks) for job, tasks in jobs.items()}
    answers: dict[Job, dict[str, Answer]] = {}
    for number, line in read_lines(path):
        found = parse_line(Prediction, line, path, number)
        place = f"{path}, line {number}"
        task = asked.get(found.job, {}).get(found.id)
        if task is None and found.job != "plan" and found.id in asked.get("plan", {}):
            continue  # A procedure without labels for this job.
        if task is None:
            raise StepgraphError(f"{place}: the data has no procedure {found.id!r}, so check the data and the split.")
        if found.id in answers.setdefault(found.job, {}):
            raise StepgraphError(f"{place}: {found.id!r} was answered before, so remove one of the two lines.")
        answers[found.job][found.id] = _answer(task, found, place)
    if not answers:
        raise StepgraphError(f"{path} holds no prediction that can be scored: write one JSON object a line.")
    for job, given in answers.items():
        if missing := [name for name in asked[job] if name not in given]:
            raise StepgraphError(
                f"{path} leaves {len(missing)} of the `{job}` tasks unanswered, first {missing[0]!r}: "
                "add a line for each, with no edges if the system gave up."
            )
        if len({answer.relevance is None for answer in given.values()}) > 1:
            raise StepgraphError(f"{path} gives `relevance` for only some `{job}` tasks: give it for all or none.")
    return {job: [given[name] for name in asked[job]] for job, given in answers.items()}


def _answer(task: Task, found: Prediction, place: str) -> Answer:
    size = len(task.steps)
    chosen = range(size) if found.chosen is None else found.chosen
    if wrong := [i for i in set(chosen).union(*found.edges) if not 0 <= i < size]:
        raise StepgraphError(
            f"{place}: step {wrong[0]} is out of range, as the steps are counted from 0 to {size - 1}."
        )
    if task.select and found.relevance is not None and len(found.relevance) != size:
        raise StepgraphError(f"{place}: `relevance` needs one number for each of the task's {size} steps.")
    graph = to_matrix(found.edges, size)
    return Answer(
        task,
        np.isin(np.arange(size), chosen),
        graph if find_cycle(found.edges) else reduction(graph),  # A cycle has no reduction: score it as it is.
        np.array(found.relevance) if task.select and found.relevance is not None else None,
    )


def _by_id(tasks: Sequence[Task]) -> dict[str, Task]:
    if repeated := [name for name, count in Counter(task.id for task in tasks).items() if count > 1]:
        raise StepgraphError(f"Several procedures have the id {repeated[0]!r}: give each its own.")
    return {task.id: task for task in tasks}
