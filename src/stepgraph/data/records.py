"""Steps, procedures and guides: the records that everything else reads."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Annotated, Any, Self, TypeAlias

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StrictInt,
    ValidationError,
    field_validator,
    model_validator,
)

from stepgraph import limits
from stepgraph.errors import StepgraphError, first_problem

Text = Annotated[str, Field(max_length=limits.TEXT_CHARACTERS)]
Pair = tuple[StrictInt, StrictInt]
Box = tuple[float, float, float, float]


class Step(BaseModel):
    """A text, a picture or both. Unknown fields are kept in `model_extra`."""

    model_config = ConfigDict(frozen=True, extra="allow", coerce_numbers_to_str=True, allow_inf_nan=False)

    text: Text | None = None
    image: Path | None = None
    id: str | None = None
    """The user's own name for the step."""
    source: str | None = None
    """The guide that it came from."""
    minutes: Annotated[float, Field(ge=0)] | None = None
    """How long it takes, where the user said so."""
    spans: list[Pair] | None = None
    """The words that matter, as [start, end) offsets into `text`. None means not labelled."""
    boxes: list[Box] | None = None
    """The regions that matter, as [left, top, right, bottom] in fractions of the picture."""
    links: list[Pair] | None = None
    """Which phrase names which region, as [index into `spans`, index into `boxes`]."""

    @field_validator("text")
    @classmethod
    def _blank_is_absent(cls, text: str | None) -> str | None:
        return text if text and not text.isspace() else None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.text is None and self.image is None:
            raise ValueError("a step needs a text, an image or both")
        for start, end in self.spans or ():
            if not 0 <= start < end <= len(self.text or ""):
                raise ValueError(f"the span [{start}, {end}] is empty or lies outside the step's text")
        for left, top, right, bottom in self.boxes or ():
            if not (0 <= left < right <= 1 and 0 <= top < bottom <= 1):
                raise ValueError(
                    f"the box [{left}, {top}, {right}, {bottom}] is not [left, top, right, bottom] "
                    "in fractions of the picture"
                )
        for span, box in self.links or ():
            if not (0 <= span < len(self.spans or ()) and 0 <= box < len(self.boxes or ())):
                raise ValueError(f"the link [{span}, {box}] names a span or box that the step does not have")
        return self

    @property
    def content(self) -> tuple[str, str, str, str]:
        """A sort key that does not depend on where the step stands in its input."""
        return (" ".join((self.text or "").split()), str(self.image or ""), self.id or "", self.text or "")


StepLike: TypeAlias = str | os.PathLike[str] | Step


def _step_fields(item: Any) -> Any:
    if isinstance(item, str):
        return {"text": item}
    return {"image": item} if isinstance(item, os.PathLike) else item


LooseStep = Annotated[Step, BeforeValidator(_step_fields)]


def as_steps(items: Iterable[StepLike]) -> list[Step]:
    """A string is a step's text, and a path is its picture."""
    if isinstance(items, str | os.PathLike):
        raise StepgraphError("Steps must be a list: to read them from a file, use `read_steps(path).steps`.")
    steps = []
    for index, item in enumerate(items):
        try:
            steps.append(item if isinstance(item, Step) else Step.model_validate(_step_fields(item)))
        except ValidationError as error:
            raise StepgraphError(f"The step at index {index} is not valid: {first_problem(error)}.") from None
    return steps


def reading_order(steps: Sequence[Step], *, ordered: bool = False) -> list[int]:
    """The positions of `steps` as a model is shown them: in the author's order, or else sorted by content.

    The sort is what makes the input's order irrelevant, down to the rounding of the scores.
    """
    return list(range(len(steps))) if ordered else sorted(range(len(steps)), key=lambda i: steps[i].content)


def find_cycle(edges: Iterable[tuple[int, int]]) -> list[int] | None:
    """A cycle as [a, b, ..., a], if there is one."""
    sorter: TopologicalSorter[int] = TopologicalSorter()
    for before, after in edges:
        sorter.add(after, before)
    try:
        sorter.prepare()
    except CycleError as error:
        return list(error.args[1])
    return None


class Procedure(BaseModel):
    """One record of a data set: a goal, its steps and, where known, their graph."""

    model_config = ConfigDict(frozen=True, extra="allow", coerce_numbers_to_str=True)

    id: str
    goal: Text
    steps: Annotated[list[LooseStep], Field(min_length=1, max_length=limits.GUIDE_STEPS)]
    edges: list[Pair] | None = None
    """Direct prerequisites as [before, after]. [] means that no step waits; None means unknown."""
    ordered: bool = False
    category: list[str] | None = None
    group: str | None = None
    context: str | None = None
    distractors: list[LooseStep] | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not self.goal.strip():
            raise ValueError("the goal is empty")
        for before, after in self.edges or ():
            if not (0 <= before < len(self.steps) and 0 <= after < len(self.steps)):
                raise ValueError(
                    f"the edge [{before}, {after}] is out of range, as the steps are counted "
                    f"from 0 to {len(self.steps) - 1}"
                )
        if self.edges and (cycle := find_cycle(self.edges)):
            raise ValueError(f"the edges form the cycle {' -> '.join(map(str, cycle))}, so remove one of them")
        return self

    @property
    def family(self) -> str:
        """Procedures of one family are not safe distractors for one another: the group, or else the goal."""
        return self.group or " ".join(self.goal.casefold().split())


@dataclass(frozen=True)
class Guide:
    """What a reader found in a file."""

    steps: list[Step]
    goal: str | None = None
    ordered: bool = False
    source: str | None = None
