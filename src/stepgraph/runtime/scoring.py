"""The small NumPy interface through which the planner sees any network."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from typing import Protocol, runtime_checkable

from stepgraph.data.records import Step
from stepgraph.graph.decode import Decoding
from stepgraph.graph.orders import Floats
from stepgraph.graph.plans import Attention


@dataclass(frozen=True)
class Problem:
    goal: str
    steps: Sequence[Step]
    ordered: bool = False


@dataclass(frozen=True)
class Relevance:
    """How well each of N candidates fits the goal."""

    scores: Floats
    """[N], from 0 to 1."""
    vectors: dict[int, Floats] = field(default_factory=dict)
    """Unit vectors of the likelier candidates, by position, where the model has them: they reveal near-copies."""


@dataclass(frozen=True)
class Dependencies:
    """How n steps that all belong depend on one another."""

    before: Floats
    """[n, n]: the chance that j must wait for i, directly or not."""
    attention: Sequence[Attention]
    direct: Floats | None = None
    """[n, n]: the chance that i is a direct prerequisite of j, where the model says so."""
    cut: Sequence[int] = ()
    """The positions of the steps whose text was too long to be read whole."""


class Scorer(Hashable, Protocol):
    """Each method takes several problems, so that a model can batch them, and answers each on its own merits."""

    decoding: Decoding
    sees_pictures: bool

    def relevance(self, problems: Sequence[Problem]) -> list[Relevance]: ...

    def dependencies(self, problems: Sequence[Problem]) -> list[Dependencies]: ...


@runtime_checkable
class Embedder(Hashable, Protocol):
    """A scorer that encodes each text once for all goals, as a library needs."""

    fingerprint: str
    """Equal for two models only if their vectors are the same."""

    def embed(self, texts: Sequence[str]) -> Floats:
        """[N, d] unit vectors for goals and steps alike: a high cosine means "belong together"."""

    def relevance_from(self, goal: str, texts: Sequence[str], vectors: Floats) -> Floats:
        """[N] relevance of a pool whose vectors `embed` gave earlier."""


@runtime_checkable
class TextChecker(Protocol):
    def check_text(self, goal: str, steps: Sequence[Step]) -> list[str]:
        """Raise a `StepgraphError` if the text cannot be read, and return cautions if some of it may not be."""


@dataclass(frozen=True)
class Selection:
    """Scored candidates from a collection too large to list."""

    steps: Sequence[Step]
    indices: Sequence[int]
    """The number by which the collection knows each step."""
    relevance: Relevance
    ordered: bool = False
    """Whether the steps at or above the relevance threshold are listed in one author's order."""
    notes: Sequence[str] = ()


@runtime_checkable
class Collection(Protocol):
    def select(self, goal: str, scorer: Scorer, wanted: Sequence[int | str] = ()) -> Selection:
        """The candidates for `goal`, and besides them the steps that `wanted` names by index, id or text."""
