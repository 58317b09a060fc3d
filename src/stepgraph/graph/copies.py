"""Telling when two steps say the same, so that a plan holds only one of them.

Losing a real step is worse than keeping a copy, so anything that may tell two steps apart does.
"""

import re
from collections.abc import Mapping, Sequence

from stepgraph.data.records import Step
from stepgraph.graph.orders import Floats

_FILLERS = frozenset({"a", "an", "the", "your", "some", "please", "then", "now", "next", "just"})
_CONTRASTS = frozenset(
    "not no never don without again more other another remaining rest first second third fourth last final half "
    "one two three four five six seven eight nine ten left right front back rear top bottom upper lower inner outer "
    "inside outside up down on off in out before after old new hot cold large small long short open close "
    "red black white blue green yellow brown positive negative north south east west".split()
)
_ONLY_ADDS, _REWORDS = 0.9, 0.95
"""The cosine from which a step is a copy: if it only adds words to the other, and if it also changes some."""


def wording(text: str) -> tuple[str, ...]:
    """The words of a step without case, punctuation or fillers: equal for plain copies."""
    words = re.findall(r"-?\d+(?:[.,/]\d+)*|\w+|[^\w\s.,;:!?'\"’()-]", text.casefold())
    return tuple(word for word in words if word not in _FILLERS) or (text,)


def find_copies(steps: Sequence[Step], best_first: Sequence[int], vectors: Mapping[int, Floats]) -> dict[int, int]:
    """For each of `best_first` that repeats an earlier one, the position of that one."""
    kept: dict[tuple[tuple[str, ...], object], int] = {}
    copies = {}
    for position in best_first:
        words, image = key = (wording(steps[position].text or ""), steps[position].image)
        alike = (
            other
            for (other_words, other_image), other in (kept.items() if position in vectors else ())
            if other_image == image
            and other in vectors
            and _says_the_same(words, other_words, float(vectors[position] @ vectors[other]))
        )
        if (original := kept[key] if key in kept else next(alike, None)) is None:
            kept[key] = position
        else:
            copies[position] = original
    return copies


def _says_the_same(first: tuple[str, ...], second: tuple[str, ...], cosine: float) -> bool:
    if cosine < _ONLY_ADDS:
        return False
    ours, theirs = (
        {word if word in _CONTRASTS else word.removesuffix("s") for word in each} for each in (first, second)
    )
    different = ours ^ theirs
    if any(word in _CONTRASTS or len(word) < 2 or not word.isalpha() for word in different):
        return False
    if any(a != b and a.endswith(b) for a in different for b in ours | theirs if len(b) > 2):  # Screw and unscrew.
        return False
    if not different and sorted(first) == sorted(second):  # From the pot to the bowl, and from the bowl to the pot.
        return False
    return ours <= theirs or theirs <= ours or cosine >= _REWORDS
