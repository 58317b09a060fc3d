"""Several plans as one, so that the same workers can share them."""

from collections.abc import Sequence
from typing import TypeVar

from stepgraph.graph.plans import EMPTY, PlanData

P = TypeVar("P", bound=PlanData)

GUIDE = "guide"
"""The field that says which plan a step came from."""


def join(kind: type[P], plans: Sequence[PlanData], goal: str | None) -> P:
    steps, left_out, doubts, notes = [], [], [], []
    shift = 0
    for plan in plans:
        for step in plan.steps:
            moved = {"index": step.index + shift, "depends_on": [index + shift for index in step.depends_on]}
            fields = {**step.fields, GUIDE: step.fields.get(GUIDE, plan.goal)}
            steps.append(step.model_copy(update={**moved, "fields": fields}))
        for other in plan.left_out:
            copy_of = None if other.copy_of is None else other.copy_of + shift
            left_out.append(other.model_copy(update={"index": other.index + shift, "copy_of": copy_of}))
        doubts += [d.model_copy(update={"before": d.before + shift, "after": d.after + shift}) for d in plan.doubts]
        notes += [f"{plan.goal}: {note}" for note in plan.notes]
        shift += 1 + max((candidate.index for candidate in (*plan.steps, *plan.left_out)), default=-1)
    return kind(
        goal=" + ".join(plan.goal for plan in plans) if goal is None else goal,
        ordered=all(plan.ordered for plan in plans),
        steps=steps,
        left_out=left_out,
        doubts=sorted(doubts, key=lambda doubt: abs(doubt.confidence - 0.5)),
        notes=notes if steps else [EMPTY],
    )
