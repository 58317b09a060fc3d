"""A saved plan: the model's guess, which never changes, and the sheet on which people correct it.

Both name a step by its position in the sheet.
"""

from datetime import datetime
from typing import Annotated, Any, Literal, Self

import networkx as nx
from pydantic import Field, ValidationError, model_validator

from stepgraph import limits
from stepgraph.data.records import Box, Pair, Procedure, Step, Text, find_cycle
from stepgraph.errors import first_problem
from stepgraph.graph.orders import reduction, to_edges, to_matrix
from stepgraph.graph.plans import LeftOut, PlanData, PlanStep, describe
from stepgraph.web.inputs import Body, WebStep
from stepgraph.web.pictures import Pictures

SHEET_STEPS = 2 * limits.GUIDE_STEPS
SHEET_FIELDS = {"goal", "steps", "edges", "ordered", "distractors"}
Pairs = Annotated[list[Pair], Field(max_length=50_000)]


class SheetStep(WebStep):
    kept: bool = True
    done: bool = False
    spans: list[Pair] | None = None
    """The phrases that matter, as [start, end) in code points. Null means not labelled."""
    boxes: list[Box] | None = None
    """The regions that matter, as [left, top, right, bottom] in fractions of the picture."""
    links: list[Pair] | None = None
    """Which phrase names which region, as [index into `spans`, index into `boxes`]."""
    picture_type: Literal["photo", "drawing", "rendering", "diagram", "screenshot", "mixed"] | None = None
    comment: Text = ""

    def to_labelled(self, pictures: Pictures) -> Step:
        notes = {"picture_type": self.picture_type, "comment": self.comment}
        return self.to_step(pictures).model_copy(update={name: note for name, note in notes.items() if note})


class Labeller(Body):
    name: Annotated[str, Field(pattern=r"\S", max_length=200)]
    kind: Literal["person", "model", "program"]


class Sheet(Body):
    goal: Text
    steps: Annotated[list[SheetStep], Field(max_length=SHEET_STEPS)]
    edges: Pairs = Field([])
    """[before, after], among the kept steps."""
    answered: Pairs = Field([])
    """The pairs that someone has decided, one way or the other."""
    comment: Text = ""
    labelled_by: Labeller | None = None
    """Who or what checked the whole plan. Only a checked plan is a correction: exported, and taught from."""

    @property
    def kept(self) -> list[int]:
        return [position for position, step in enumerate(self.steps) if step.kept]

    @model_validator(mode="after")
    def _check(self) -> Self:
        kept = set(self.kept)
        if not self.goal.strip():
            raise ValueError("the goal is empty")
        if len(kept) > limits.GUIDE_STEPS:
            raise ValueError(f"a plan may keep at most {limits.GUIDE_STEPS} steps")
        if stray := [list(edge) for edge in self.edges if not kept.issuperset(edge)]:
            raise ValueError(f"the edge {stray[0]} names a step that is not kept")
        if cycle := find_cycle(self.edges):
            raise ValueError(f"the edges form the cycle {' -> '.join(map(str, cycle))}, so remove one of them")
        if self.labelled_by and not kept:
            raise ValueError("a checked plan needs at least one step")
        return self

    def direct_edges(self) -> list[tuple[int, int]]:
        """Without the edges that others imply."""
        kept = self.kept
        row = {position: number for number, position in enumerate(kept)}
        graph = reduction(to_matrix([(row[a], row[b]) for a, b in self.edges], len(kept)))
        return [(kept[a], kept[b]) for a, b in to_edges(graph)]


class Origin(Body):
    """The record of a data set that a sheet annotates."""

    dataset: str
    record: dict[str, Any]
    """Its id and other fields, such as its group and licence, which the correction keeps."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if taken := self.record.keys() & SHEET_FIELDS:
            raise ValueError(f"`{min(taken)}` belongs in the sheet")
        try:
            Procedure.model_validate(self.record | {"goal": "-", "steps": ["-"]})
        except ValidationError as error:
            raise ValueError(first_problem(error)) from None
        return self


class Content(Body):
    sheet: Sheet
    guess: PlanData
    guessed_by: Text
    library: Text | None = None
    origin: Origin | None = None


class SavedPlan(Content):
    id: str
    revision: int
    """Counts the saves. A save must name the revision that it started from."""
    updated: datetime

    def is_ordered(self) -> bool:
        """An edge that points backward says that the given order was not one to work in."""
        return self.guess.ordered and all(before < after for before, after in self.sheet.edges)

    def to_procedure(self, pictures: Pictures) -> Procedure:
        sheet = self.sheet
        assert sheet.labelled_by is not None
        row = {position: number for number, position in enumerate(sheet.kept)}
        # A copy does belong to the goal, and so may what a library left out: neither is known to be a distractor.
        unknown = {step.index for step in self.guess.left_out if self.library or step.copy_of is not None}
        dropped = [step for position, step in enumerate(sheet.steps) if not step.kept and position not in unknown]
        fields = {
            "goal": sheet.goal,
            "steps": [sheet.steps[position].to_labelled(pictures) for position in row],
            "edges": [(row[a], row[b]) for a, b in sheet.direct_edges()],
            "ordered": self.is_ordered(),
            "distractors": [step.to_labelled(pictures) for step in dropped] or None,
            "labelled_by": sheet.labelled_by.model_dump(),
            "labelled_at": self.updated.isoformat(timespec="seconds"),
            "guessed_by": self.guessed_by,
        }
        comment = {"comment": sheet.comment} if sheet.comment else {}
        return Procedure.model_validate((self.origin.record if self.origin else {"id": self.id}) | fields | comment)

    def to_plan(self) -> PlanData:
        """The plan as corrected. What a person has decided has confidence 1, and is no longer in doubt."""
        sheet, guess = self.sheet, self.guess
        guessed = {step.index: step for step in guess.steps}
        skipped = {step.index: step for step in guess.left_out}
        answered = set(map(frozenset, sheet.answered))
        graph = nx.DiGraph(sheet.direct_edges())
        graph.add_nodes_from(sheet.kept)
        rank = {position: number for number, position in enumerate(sheet.kept if guess.ordered else guessed)}
        steps = []
        for position in nx.lexicographical_topological_sort(graph, lambda node: rank.get(node, len(rank))):
            waits_for = list(graph.predecessors(position))
            step, was = sheet.steps[position], guessed.get(position, PlanStep(index=position))
            chance = dict(zip(was.depends_on, was.confidence, strict=False))
            steps.append(
                PlanStep(
                    index=position,
                    relevance=was.relevance,
                    depends_on=waits_for,
                    confidence=[
                        1.0 if sheet.labelled_by or {before, position} in answered else chance.get(before, 1.0)
                        for before in waits_for
                    ],
                    attention=was.attention if (was.text, was.image) == (step.text, step.image) else None,
                    minutes=step.minutes,
                    fields=step.fields,
                    **describe(step.with_picture(step.image)),
                )
            )
        left_out = [
            skipped.get(position, LeftOut(index=position, relevance=0)).model_copy(
                update=describe(step.with_picture(step.image))
            )
            for position, step in enumerate(sheet.steps)
            if not step.kept
        ]
        untouched = not sheet.labelled_by and set(guessed) == set(graph) and set(guess.edges()) == set(sheet.edges)
        return PlanData(
            goal=sheet.goal,
            ordered=self.is_ordered(),
            steps=steps,
            left_out=left_out,
            doubts=[doubt for doubt in guess.doubts if untouched and {doubt.before, doubt.after} not in answered],
            notes=guess.notes if untouched else [],
        )
