"""What a library keeps of a guide."""

import hashlib
from collections import Counter
from collections.abc import Iterator
from pathlib import PurePath

from pydantic import BaseModel, ConfigDict

from stepgraph import limits
from stepgraph.data.records import Guide, Step
from stepgraph.errors import StepgraphError
from stepgraph.graph.copies import wording

LONGEST_LIST = 60
"""Beyond this many steps, an unordered list is a pool even if it has a title."""


class Entry(BaseModel):
    """A guide, or one loose step, as one source gave it."""

    model_config = ConfigDict(frozen=True)

    steps: list[Step]
    goal: str | None = None
    ordered: bool = False
    loose: bool = False
    source: str
    """As shown in plans."""

    def digest(self) -> bytes:
        """Equal for duplicates: entries with the same wording and pictures, in the same order."""
        lines = [" ".join(wording(self.goal or "")), f"{self.ordered} {self.loose}"]
        return _hash("\n".join([*lines, *map(_gist, self.steps)]), 16)

    def texts(self) -> list[str]:
        """What is encoded: the title, then each step. Missing ones are empty."""
        return [self.goal or "", *(step.text or "" for step in self.steps)]

    def shown_steps(self) -> list[Step]:
        return [step if step.source else step.model_copy(update={"source": self.source}) for step in self.steps]


def entries_of(guide: Guide, source: str, home: str) -> Iterator[Entry]:
    """The guide as one entry or, where nothing holds its steps together, an entry for each step.

    `source` names the guide as the user did, and `home` in a way that does not depend on the working folder.
    """
    goal = guide.goal if guide.goal and guide.goal.strip() else None
    size = len(guide.steps)
    loose = size > limits.GUIDE_STEPS or (not guide.ordered and (goal is None or size > LONGEST_LIST))
    if not size:
        raise StepgraphError(f"{source} holds no step: give at least one.")
    captioned = [step.text is not None for step in guide.steps]
    if not (all(captioned) if loose else goal or any(captioned)):
        raise StepgraphError(
            f"{source} has pictures with no words, and a library searches by words: add captions or a title."
        )
    steps = _with_ids(guide.steps, "/".join(PurePath(home).parts[-2:]))
    if loose:
        yield from (Entry(steps=[step], loose=True, source=source) for step in steps)
    else:
        # As in the planner, the order of an unordered list must change nothing. Duplicates share their
        # vectors, so they must also sort alike.
        steps = steps if guide.ordered else sorted(steps, key=lambda step: (_gist(step), step.content))
        yield Entry(steps=steps, goal=goal, ordered=guide.ordered, source=source)


def _with_ids(steps: list[Step], home: str) -> list[Step]:
    """A step without an id gets one from its text and its file's name, so that edits around it leave it alone."""
    seen: Counter[str] = Counter()
    named = []
    for step in steps:
        text = step.content[0] or PurePath(step.content[1]).name
        seen[text] += 1
        update = {
            "id": step.id or _hash(f"{home}\n{text}\n{seen[text]}", 6).hex(),
            "image": step.image and step.image.absolute(),
        }
        named.append(step.model_copy(update=update | dict.fromkeys(("spans", "boxes", "links"))))
    return named


def _gist(step: Step) -> str:
    return f"{' '.join(wording(step.text or ''))}\t{step.image or ''}"


def _hash(text: str, size: int) -> bytes:
    return hashlib.blake2b(text.encode(errors="replace"), digest_size=size).digest()
