"""What the user already knows, as it is typed on the command line."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import TYPE_CHECKING

from stepgraph.errors import StepgraphError

if TYPE_CHECKING:
    from stepgraph.data.records import Step
    from stepgraph.graph.known import Known


@dataclass(frozen=True)
class Stated:
    include: list[str] | None
    exclude: list[str] | None
    edges: list[str] | None
    no_edges: list[str] | None
    column: str | None = None

    def known(self, steps: "Sequence[Step]") -> "Known":
        """A number means what the outputs show: the user's id where those are shown, and else the index."""
        from stepgraph.graph.known import Known
        from stepgraph.render.wording import goes_by_id

        ids = {step.id for step in steps if step.id}
        shown = ids if goes_by_id(steps) else set()

        def name(text: str) -> int | str:
            text = text.strip()
            if not re.fullmatch(r"[0-9]{1,18}", text) or text in shown:
                return text
            # Where the ids are numbers, one that is not among them is a slip, and must not pass for an index.
            return text if any(map(str.isdigit, map(str, shown))) else int(text)

        return Known(
            include=[name(text) for text in self.include or ()],
            exclude=[name(text) for text in self.exclude or ()],
            edges=[*_pairs(self.edges, name), *self._column_edges(steps, lambda t: t if t in ids else name(t))],
            no_edges=list(_pairs(self.no_edges, name)),
        )

    def _column_edges(self, steps: "Sequence[Step]", name: Callable[[str], int | str]) -> list[tuple[int | str, int]]:
        if self.column is None:
            return []
        from stepgraph.formats.predecessors import cell_of, column_edges

        if all(cell_of(step, self.column) is None for step in steps):
            raise StepgraphError(f"No step has anything in a column {self.column!r}: check the name.")
        # What is no id or text may be an index. If it is not, the planner refuses it.
        return [(name(a) if isinstance(a, str) else a, b) for a, b in column_edges(steps, self.column)]


def _pairs(texts: list[str] | None, name: Callable[[str], int | str]) -> Iterator[tuple[int | str, int | str]]:
    for text in texts or ():
        parts = re.split(r"->|→", text)
        if len(parts) < 2 or not all(map(str.strip, parts)):
            raise StepgraphError(f"{text!r} is not an edge: write 'A->B', in quotes, where B is the step that waits.")
        yield from pairwise(map(name, parts))
