"""What the user already knows about a plan."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias

from stepgraph.data.records import Step, find_cycle
from stepgraph.errors import StepgraphError
from stepgraph.graph.orders import closure, to_matrix

Name: TypeAlias = int | str


@dataclass(frozen=True, kw_only=True)
class Known:
    """Facts that the plan must respect. Name a step by its index in the input, its id or its whole text."""

    include: Sequence[Name] = ()
    exclude: Sequence[Name] = ()
    edges: Sequence[tuple[Name, Name]] = ()
    """Pairs (a, b) where b must wait for a. Both steps are then in the plan."""
    no_edges: Sequence[tuple[Name, Name]] = ()
    """Pairs (a, b) where b must not wait for a, even by way of other steps."""


@dataclass(frozen=True)
class Facts:
    """`Known`, checked, with every step named by its position."""

    include: frozenset[int] = frozenset()
    exclude: frozenset[int] = frozenset()
    edges: tuple[tuple[int, int], ...] = ()
    no_edges: tuple[tuple[int, int], ...] = ()


def resolve(known: Known, steps: Sequence[Step], indices: Sequence[int], *, ordered: bool) -> Facts:
    """Refuse facts that contradict one another. `indices` are the numbers by which the user knows `steps`."""

    def find(name: Name) -> int:
        return _find(name, steps, indices)

    def label(position: int) -> str:
        step = steps[position]
        return f'"{step.id or step.content[0][:40] or step.image}"'

    edges = tuple((find(a), find(b)) for a, b in known.edges)
    no_edges = tuple((find(a), find(b)) for a, b in known.no_edges)
    include = frozenset(map(find, known.include)).union(*edges)
    exclude = frozenset(map(find, known.exclude))
    if both := include & exclude:
        raise StepgraphError(f"{label(min(both))} is both needed and excluded: drop one of the two.")
    if cycle := find_cycle(edges):
        raise StepgraphError(f"The edges form the cycle {' -> '.join(map(label, cycle))}: remove one of them.")
    if ordered and (backward := [edge for edge in edges if edge[0] > edge[1]]):
        a, b = backward[0]
        raise StepgraphError(
            f"The edge {label(a)} -> {label(b)} runs against the guide's order: "
            "move the steps, or arrange the guide as unordered."
        )
    place = {position: row for row, position in enumerate(sorted(set().union(*edges)))}
    reach = closure(to_matrix([(place[a], place[b]) for a, b in edges], len(place)))
    for a, b in no_edges:
        if a in place and b in place and reach[place[a], place[b]]:
            raise StepgraphError(
                f"{label(b)} must not wait for {label(a)}, but the required edges make it wait: drop one of them."
            )
    return Facts(include, exclude, edges, no_edges)


def name_key(text: str) -> str:
    """Equal for two ways of typing a step's text: case, spacing and a final stop do not count."""
    return " ".join(text.casefold().split()).rstrip(".")


def _find(name: Name, steps: Sequence[Step], indices: Sequence[int]) -> int:
    if isinstance(name, str):
        wanted = name_key(name)
        matches = [position for position, step in enumerate(steps) if step.id == name] or [
            position for position, step in enumerate(steps) if name_key(step.content[0]) == wanted
        ]
    else:
        matches = [indices.index(name)] if name in indices else []
    if len(matches) != 1:
        problem = f"{len(matches)} steps are" if matches else "No step is"
        raise StepgraphError(f"{problem} called {name!r}: name one by its index (from 0), id or whole text.")
    return matches[0]
