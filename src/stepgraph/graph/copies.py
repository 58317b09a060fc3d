"""Telling when two steps say the same, so that a plan holds only one of them."""

import re
from collections.abc import Mapping, Sequence

from stepgraph.data.records import Step
from stepgraph.graph.orders import Floats

_FILLERS = frozenset({"a", "an", "the", "your", "some", "please", "then", "now", "next", "just"})


def wording(text: str) -> tuple[str, ...]:
    """The words of a step without case, punctuation or fillers: equal for plain copies."""
    words = re.findall(r"\d+(?:[.,/]\d+)*|\w+|[^\w\s.,;:!?'\"’()-]", text.casefold())
    return tuple(word for word in words if word not in _FILLERS) or (text,)


def find_copies(steps: Sequence[Step], best_first: Sequence[int], vectors: Mapping[int, Floats]) -> dict[int, int]:
    """For each of `best_first` that repeats an earlier one, the position of that one."""
    first: dict[object, int] = {}
    originals = {i: first.setdefault((wording(steps[i].text or ""), steps[i].image), i) for i in best_first}
    return {copy: original for copy, original in originals.items() if copy != original}
