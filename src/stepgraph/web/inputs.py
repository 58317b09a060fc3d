"""Steps and planning requests as clients send them. Unlike a `Step`, they cannot hold a path."""

import json
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from stepgraph import limits
from stepgraph.data.records import Step, Text
from stepgraph.errors import StepgraphError, first_problem
from stepgraph.graph.known import Known
from stepgraph.web.pictures import PictureId, Pictures

POOL_STEPS = 20_000
Scalar = str | bool | int | float | None


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True)


class WebStep(Body):
    """A text, a picture or both."""

    text: Text | None = None
    image: PictureId | None = None
    """What POST /api/pictures answered."""
    id: Text | None = None
    source: Text | None = None
    minutes: Annotated[float, Field(ge=0, le=1e12)] | None = None
    fields: dict[str, Scalar] = {}
    """Your other columns. They come back in the plan."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if taken := self.fields.keys() & Step.model_fields.keys():
            raise ValueError(f"`{min(taken)}` is not allowed among `fields`")
        try:
            self.with_picture(self.image and Path(self.image))
        except ValidationError as error:
            raise ValueError(first_problem(error)) from None
        return self

    @classmethod
    def of(cls, step: Step, pictures: Pictures, **more: Any) -> Self:
        own = step.model_dump(include=cls.model_fields.keys() & Step.model_fields.keys())
        others = step.model_dump(mode="json", exclude=set(Step.model_fields))
        fields = {key: value if isinstance(value, Scalar) else json.dumps(value) for key, value in others.items()}
        try:
            return cls(**own | {"image": step.image and pictures.adopt(step.image)}, fields=fields, **more)
        except ValidationError as error:
            raise StepgraphError(f'The step "{step.content[0][:40]}" is not valid: {first_problem(error)}.') from None

    def to_step(self, pictures: Pictures) -> Step:
        return self.with_picture(self.image and pictures.require(self.image))

    def with_picture(self, image: Path | str | None) -> Step:
        own = {name: getattr(self, name, None) for name in Step.model_fields}
        return Step.model_validate(self.fields | own | {"image": image})


def _text_is_a_step(item: Any) -> Any:
    return {"text": item} if isinstance(item, str) else item


LooseWebStep = Annotated[WebStep, BeforeValidator(_text_is_a_step, json_schema_input_type=str | WebStep)]
Name = int | Text
Names = Annotated[list[Name], Field(max_length=limits.GUIDE_STEPS)]
NamePairs = Annotated[list[tuple[Name, Name]], Field(max_length=4 * limits.GUIDE_STEPS)]


class WebKnown(Body):
    """Facts that the plan must respect. Name a step by its index, its id or its whole text."""

    include: Names = []
    exclude: Names = []
    edges: NamePairs = []
    no_edges: NamePairs = []

    def to_known(self) -> Known:
        return Known(**dict(self))


class _Job(Body):
    goal: Text = Field(examples=["Make a pot of tea"])
    known: WebKnown = WebKnown()
    caution: float = Field(0.5, ge=0, le=1)
    """From 0, the most parallel plan, to 1, one step after another."""


class PlanJob(_Job):
    """Give `steps` or `library`."""

    steps: list[LooseWebStep] = Field([], max_length=POOL_STEPS, examples=[["Boil water for the tea", "Wax the car"]])
    library: str | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.steps and self.library is not None:
            raise ValueError("give steps or a library, not both")
        return self


class ArrangeJob(_Job):
    steps: list[LooseWebStep] = Field(max_length=limits.GUIDE_STEPS, examples=[["Boil water", "Pour the water"]])
    ordered: bool = False
    """Whether the steps are in their author's order. Edges then only point forward."""
