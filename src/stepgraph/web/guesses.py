"""From the planner's answer to what a client gets: a plan without paths, and a fresh sheet."""

import re
from collections.abc import Sequence
from pathlib import Path, PurePath
from typing import Any, TypeVar

from stepgraph import limits
from stepgraph.data.records import Step
from stepgraph.errors import StepgraphError
from stepgraph.graph.plans import Candidate, PlanData
from stepgraph.web.pictures import Pictures
from stepgraph.web.sheets import Sheet, SheetStep

NEAR_MISSES = 30
"""How many of a library's left-out steps keep their pictures, and join a sheet."""
_FOLDERS = re.compile(r"""(?<=[ (])(?:/|[A-Za-z]:\\)(?! )[^";]*[/\\]""")
C = TypeVar("C", bound=Candidate)


def without_paths(plan: PlanData, pictures: Pictures, *, from_library: bool = False) -> PlanData:
    """Pictures go by their ids, and a library's sources by their file names."""
    notes = [_FOLDERS.sub("", note) if from_library else note for note in plan.notes]
    shown = {step.index for step in (*plan.steps, *_likeliest(plan.left_out, NEAR_MISSES))}

    def hide(step: C) -> C:
        changes: dict[str, Any] = {"source": PurePath(step.source).name} if from_library and step.source else {}
        if step.image:
            changes |= {"image": None, "text": step.label}
            try:
                if step.index in shown or not from_library:
                    changes |= {"image": pictures.adopt(Path(step.image)), "text": step.text}
            except StepgraphError as error:
                notes.append(str(error))
        return step.model_copy(update=changes) if changes else step

    steps, left_out = [hide(step) for step in plan.steps], [hide(step) for step in plan.left_out]
    return plan.model_copy(update={"steps": steps, "left_out": left_out, "notes": notes})


def start_sheet(plan: PlanData, given: Sequence[Step] | None, pictures: Pictures) -> tuple[Sheet, PlanData]:
    """A sheet filled in with the plan, and the plan renumbered to match. `given` is None for a library."""
    left_out = _likeliest(plan.left_out, NEAR_MISSES if given is None else limits.GUIDE_STEPS)
    notes = plan.notes
    if given is not None and len(left_out) < len(plan.left_out):
        notes = [*notes, f"Of the {len(plan.left_out):,} steps left out, the {len(left_out)} likeliest are listed."]
    candidates: list[Candidate] = [*plan.steps, *left_out]
    if given is not None:
        candidates.sort(key=lambda step: step.index)
    place = {step.index: position for position, step in enumerate(candidates)}
    chosen = {step.index for step in plan.steps}

    def as_step(step: Candidate) -> Step:
        if given is not None:
            return given[step.index]
        own = step.model_dump(include=set(Step.model_fields)) | {"image": step.image and pictures.require(step.image)}
        return Step.model_validate(getattr(step, "fields", {}) | own)

    fields = plan.model_dump(exclude={"left_out"}) | {"left_out": [step.model_dump() for step in left_out]}
    for step in fields["steps"]:
        step.update(index=place[step["index"]], depends_on=[place[before] for before in step["depends_on"]])
    for step in fields["left_out"]:
        step.update(index=place[step["index"]], copy_of=place.get(step["copy_of"]))
    for doubt in fields["doubts"]:
        doubt.update(before=place[doubt["before"]], after=place[doubt["after"]])
    guess = PlanData.model_validate(fields | {"notes": notes})
    steps = [SheetStep.of(as_step(step), pictures, kept=step.index in chosen) for step in candidates]
    return Sheet(goal=plan.goal, steps=steps, edges=guess.edges()), guess


def _likeliest(steps: Sequence[C], count: int) -> list[C]:
    return sorted(steps, key=lambda step: -step.relevance)[:count]
