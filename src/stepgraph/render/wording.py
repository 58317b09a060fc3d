"""What every writer says the same way: safe text, the steps' tags, the summary, doubts and key words."""

import re
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Protocol

from stepgraph.graph.plans import EMPTY, Doubt, LeftOut, PlanData, PlanStep
from stepgraph.graph.together import GUIDE

# Control characters, marks that reorder text, and what XML forbids.
_UNSAFE = re.compile(r"[\x00-\x08\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
_BREAK = re.compile(r"\r\n|[\r\v\f\x85\u2028\u2029]")
_TAG = re.compile(r"\w[\w.-]{0,11}")
_WORD = re.compile(r"\w(?:\S*\w)?")
_SMALL_WORD = re.compile(
    "a|an|and|are|as|at|be|by|for|from|if|in|into|is|it|its|of|on|or|so|that|the|them|then|this|to|with|you|your"
    "|until|once|when|while|about"
)


class Named(Protocol):
    @property
    def id(self) -> str | None: ...
    @property
    def source(self) -> str | None: ...


def printable(text: str) -> str:
    """Text that cannot steer a terminal or break XML. Line breaks stay."""
    return _UNSAFE.sub("\ufffd", _BREAK.sub("\n", text))


def inline(text: str, most: int | None = None) -> str:
    """Printable, on one line, and cut to `most` characters."""
    text = " ".join(printable(text).split())
    return text if most is None or len(text) <= most else text[: most - 1].rstrip() + "…"


def goes_by_id(steps: Sequence[Named]) -> bool:
    """Whether the user's ids can stand for the steps: short, distinct, and not drawn from many guides."""
    distinct = len({step.id for step in steps}) == len(steps)
    return distinct and all(step.id and _TAG.fullmatch(step.id) and not step.source for step in steps)


def tags(plan: PlanData) -> dict[int, str]:
    """What each step is called in every output and on the command line: the user's id, or else its index."""
    steps = [*plan.steps, *plan.left_out]
    by_id = goes_by_id(steps)
    return {step.index: str(step.id if by_id else step.index) for step in steps}


def guides(plan: PlanData) -> dict[int, str]:
    """The guide that each step belongs to, if the plan joins several."""
    names = {step.index: inline(str(step.fields[GUIDE])) for step in plan.steps if step.fields.get(GUIDE)}
    return names if len(set(names.values())) > 1 else {}


def listed(indices: Iterable[int], tag: dict[int, str]) -> str:
    return ", ".join(tag[index] for index in indices)


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def summary(plan: PlanData) -> str:
    if not plan.steps:
        return EMPTY
    chosen = f", chosen from {len(plan.steps) + len(plan.left_out):,}" if plan.left_out else ""
    return f"{count(len(plan.steps), 'step')} in {count(len(plan.stages()), 'stage')}{chosen}."


def notes(plan: PlanData) -> list[str]:
    """Without the one that the summary already gives."""
    return [inline(note) for note in plan.notes if note != EMPTY]


def question(doubt: Doubt, before: str, after: str) -> str:
    taken = {"waits": "yes", "free": "no", "reversed": "the other way round"}[doubt.settled]
    return f"Must {after} wait for {before}? Taken as {taken} ({doubt.confidence:.0%} likely)."


def near_misses(plan: PlanData, most: int = 3) -> list[LeftOut]:
    """The steps that came closest to being chosen."""
    close = (step for step in plan.left_out if step.copy_of is None and step.relevance >= 0.2)
    return sorted(close, key=lambda step: (-step.relevance, step.label))[:most]


def key_spans(step: PlanStep, most: int = 3) -> list[tuple[int, int]]:
    """Where the words with the most attention stand, in the text's order. Even attention singles out none."""
    words, text = step.attention.words if step.attention else [], step.text or ""
    spans: list[tuple[int, int]] = []
    for start, end, weight in sorted(words, key=lambda word: -word[2]):
        if len(spans) == most or weight * len(words) <= 1.1:
            break
        word = _WORD.search(text, start, end)
        if (
            word
            and not _SMALL_WORD.fullmatch(word[0].lower())
            and all(b <= word.start() or word.end() <= a for a, b in spans)
        ):
            spans.append(word.span())
    return sorted(spans)


def pieces(text: str, keys: list[tuple[int, int]], start: int = 0, end: int | None = None) -> list[tuple[str, bool]]:
    """`text[start:end]` in printable pieces, each with whether it is one of the spans `keys`."""
    end = len(text) if end is None else end
    cuts = [start, *(min(max(cut, start), end) for span in keys for cut in span), end]
    return [(printable(text[a:b]), number % 2 == 1) for number, (a, b) in enumerate(pairwise(cuts)) if a < b]


def clock(minutes: float) -> str:
    """ "45 s", "12 min", "1 h 05 min" or "2 d 3 h"."""
    if 0 < minutes < 1:
        return f"{minutes * 60:.0f} s"
    if minutes < 59.95:
        return f"{round(minutes, 1):g} min"
    hours, rest = divmod(round(minutes), 60)
    if hours < 48:
        return f"{hours} h {rest:02} min" if rest else f"{hours} h"
    days, hours = divmod(round(minutes / 60), 24)
    return f"{days} d {hours} h" if hours else f"{days} d"
