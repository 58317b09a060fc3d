"""The content of a plan, which is also its stored format, and the questions that its graph answers."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from stepgraph.data.records import Step
from stepgraph.errors import StepgraphError

if TYPE_CHECKING:
    import networkx as nx

EMPTY = "No step fits this goal, so the plan is empty."

Share = Annotated[float, Field(ge=0, le=1)]


class _Part(BaseModel):
    model_config = ConfigDict(frozen=True, use_attribute_docstrings=True, allow_inf_nan=False)


class Attention(_Part):
    """What the model relied on inside one step."""

    words: list[tuple[int, int, float]] = []
    """[start, end, weight] for each word of the text. The weights add up to 1."""
    cells: list[list[float]] | None = None
    """Weights on a grid laid over the whole upright picture, row by row. They add up to 1."""


class Candidate(_Part):
    """A step that was scored."""

    index: int
    """Its position in the input, from 0."""
    text: str | None = None
    image: str | None = None
    id: str | None = None
    """The user's own name for it."""
    source: str | None = None
    """The guide that it came from."""
    relevance: Share = 1.0
    """The chance that it belongs to the goal. It is 1 where the user said so, as in `arrange`."""

    @property
    def label(self) -> str:
        """The text, or else the picture's file name."""
        return self.text or (self.image or "").replace("\\", "/").rpartition("/")[2]


class LeftOut(Candidate):
    copy_of: int | None = None
    """The index of a chosen step that says the same."""


class PlanStep(Candidate):
    depends_on: list[int] = []
    """The indices of its direct prerequisites."""
    confidence: list[Share] = []
    """For each of `depends_on`, the chance that this step must really wait for it."""
    attention: Attention | None = None
    minutes: Annotated[float, Field(ge=0)] | None = None
    """How long it takes, where the user said so."""
    fields: dict[str, Any] = {}
    """The user's other columns."""


class Doubt(_Part):
    """A pair of steps that the model was unsure about."""

    before: int
    after: int
    confidence: Share
    """The chance that `after` must wait for `before`."""
    settled: Literal["waits", "free", "reversed"]
    """In the plan `after` waits for `before`, neither waits for the other, or `before` waits for `after`."""


class PlanData(_Part):
    """Steps in an order that can be carried out, each with its direct prerequisites."""

    model_config = ConfigDict(title="stepgraph plan")

    format: Literal["stepgraph.plan/1"] = "stepgraph.plan/1"
    goal: str
    ordered: bool = False
    """Whether the input's order was taken as the author's."""
    steps: list[PlanStep]
    left_out: list[LeftOut] = []
    doubts: list[Doubt] = []
    """The most doubtful pair comes first."""
    notes: list[str] = []
    """What the user should know, such as why the plan is empty or which text was cut."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        earlier: set[int] = set()
        for step in self.steps:
            if step.index in earlier:
                raise ValueError(f"two steps have the index {step.index}")
            if late := set(step.depends_on) - earlier:
                raise ValueError(f"step {step.index} depends on {min(late)}, which is not listed before it")
            if len(step.confidence) not in (0, len(step.depends_on)):
                raise ValueError(f"step {step.index} needs one confidence for each of its prerequisites")
            earlier.add(step.index)
        if any(not {doubt.before, doubt.after} <= earlier for doubt in self.doubts):
            raise ValueError("a doubt names a step that is not in the plan")
        return self

    def edges(self) -> list[tuple[int, int]]:
        """Direct prerequisites as (before, after) indices."""
        return [(before, step.index) for step in self.steps for before in step.depends_on]

    def stages(self) -> list[list[int]]:
        """Indices in groups that can run side by side, each step as early as its prerequisites allow."""
        depth: dict[int, int] = {}
        for step in self.steps:
            depth[step.index] = max((depth[before] + 1 for before in step.depends_on), default=0)
        stages: list[list[int]] = [[] for _ in set(depth.values())]
        for index, stage in depth.items():
            stages[stage].append(index)
        return stages

    def ready(self, done: Iterable[int] = ()) -> list[int]:
        """The indices of the steps that can start once the steps with the indices `done` are finished."""
        finished = set(done)
        if unknown := finished - {step.index for step in (*self.steps, *self.left_out)}:
            raise StepgraphError(f"The plan has no step with the index {unknown.pop()!r}.")
        return [s.index for s in self.steps if s.index not in finished and finished.issuperset(s.depends_on)]

    def to_dict(self) -> dict[str, Any]:
        return self.model_dump(mode="json")

    def to_networkx(self) -> "nx.DiGraph":
        """Nodes are the steps' indices; an edge runs from a prerequisite to the step that waits for it."""
        import networkx as nx

        graph = nx.DiGraph(goal=self.goal)
        for step in self.steps:
            graph.add_node(step.index, **step.model_dump(exclude={"index", "depends_on", "confidence"}))
            graph.add_edges_from((before, step.index) for before in step.depends_on)
            for before, confidence in zip(step.depends_on, step.confidence, strict=False):
                graph.edges[before, step.index]["confidence"] = confidence
        return graph


def describe(step: Step) -> dict[str, Any]:
    """The fields of a `Candidate` that come from the user's step."""
    return {"text": step.text, "image": step.image and str(step.image), "id": step.id, "source": step.source}
