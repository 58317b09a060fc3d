"""Choosing one way to reach a goal from a library: a single guide, or else its loose steps.

A fit is a cosine with the goal, rescaled so that unrelated text scores 0 under any model, and the goal itself 1.
Shapes: n steps, d numbers in a vector.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np

from stepgraph.data.common_goals import COMMON_GOALS
from stepgraph.data.records import Step
from stepgraph.graph.known import name_key
from stepgraph.graph.orders import Floats
from stepgraph.library.entries import Entry
from stepgraph.library.search import Search, shortlist
from stepgraph.library.store import Store
from stepgraph.runtime.joint.tokens import unit as unit_length
from stepgraph.runtime.scoring import Embedder, Relevance, Selection

SHORTLIST = 64
GUIDES = 8
"""The shortlist's first guides, which are compared by title."""
MOST_LOOSE = 20
"""Loose steps in one plan."""
TITLE_WEIGHT = 0.25
"""The title's share in a guide's fit. The rest is its key's."""
SAME_GOAL = 0.85
"""A title this close to the goal names the same goal, so all of the guide's steps belong."""
CLEAR_MARGIN = 0.12
"""Unless its fit is this far above the least, the plan warns that the guide may be about something else."""


@dataclass
class Way:
    """Candidates that belong together."""

    steps: list[Step] = field(default_factory=list)
    numbers: list[int] = field(default_factory=list)
    scores: list[float] = field(default_factory=list)
    vectors: dict[int, Floats] = field(default_factory=dict)
    fit: float = -1.0
    ordered: bool = False
    notes: list[str] = field(default_factory=list)

    def selection(self) -> Selection:
        return Selection(
            self.steps, self.numbers, Relevance(np.array(self.scores), self.vectors), self.ordered, self.notes
        )


@dataclass(frozen=True)
class _Hit:
    unit: int
    entry: Entry
    matrix: Floats
    """[1 + n, d]: the title, then the steps."""
    title: float
    fit: float


@dataclass(frozen=True)
class _Goal:
    text: str
    vector: Floats
    usual: float
    """Its cosine with unrelated text."""

    def fit(self, vector: Floats) -> float:
        return (float(vector @ self.vector) - self.usual) / max(1 - self.usual, 1e-6)


@lru_cache(maxsize=4)
def _unrelated(embedder: Embedder) -> Floats:
    return np.asarray(embedder.embed(COMMON_GOALS).mean(0))


def least_fit(units: int) -> float:
    """The more guides there are, the closer the nearest comes to any goal by chance."""
    return float(np.interp(np.log10(max(units, 1)), [1, 5], [0.35, 0.68]))


def choose_way(store: Store, search: Search, text: str, embedder: Embedder, threshold: float) -> Way:
    """`threshold` is the relevance at which the planner takes a step."""
    if not store.state.units:
        return Way(notes=["The library is empty."])
    query = np.asarray(embedder.embed([text])[0], dtype=np.float32)
    goal = _Goal(text, query, float(query @ _unrelated(embedder)))
    guides: list[_Hit] = []
    loose: list[_Hit] = []
    for unit, key in shortlist(store, search, query, SHORTLIST):
        entry = store.entry(unit)
        matrix = store.vectors(unit, entry)
        whole, title = goal.fit(key), goal.fit(matrix[0])
        fit = whole + TITLE_WEIGHT * (title - whole) if entry.goal else whole
        (loose if entry.loose else guides).append(_Hit(unit, entry, matrix, title, fit))
        if len(guides) >= GUIDES and not loose:
            break
    guides.sort(key=lambda hit: (-round(hit.fit, 4), hit.entry.texts()))
    least = least_fit(store.state.units)
    ways = [_from_guide(text, guides, embedder, threshold, max(least + CLEAR_MARGIN, 0.6))] if guides else []
    ways += [_from_loose(goal, loose, embedder, threshold)] if loose else []
    best = max(ways, key=lambda way: (max(way.scores) >= threshold, way.fit))
    if best.fit < least or max(best.scores) < threshold:
        best.scores = [min(score, threshold / 2) for score in best.scores]
        best.notes = [f"The nearest guide in the library is {_name(guides[0].entry)}."] if guides else []
    return best


def _from_guide(goal: str, guides: Sequence[_Hit], embedder: Embedder, threshold: float, clear: float) -> Way:
    best = guides[0]
    steps = best.entry.shown_steps()
    worded = [row for row, step in enumerate(steps) if step.text]
    scores = np.zeros(len(steps))
    if worded:
        scores[worded] = embedder.relevance_from(
            goal, [steps[row].content[0] for row in worded], best.matrix[1:][worded]
        )
    # "Let it cool" says nothing of the goal, but its author put it there: where the guide fits, all of it does.
    if best.title >= SAME_GOAL or 2 * (scores >= threshold).sum() >= max(len(worded), 1):
        scores = np.maximum(scores, min(1.0, max(best.fit, threshold)))
    notes = [f"The steps come from {_name(best.entry)}."]
    if best.entry.goal and best.fit < clear:
        notes.append("That guide is only a loose match for the goal: check that it is what you want.")
    if others := [hit for hit in guides[1:4] if hit.fit >= max(clear, best.fit - 0.1)]:
        notes.append(f"Other ways: {'; '.join(_name(hit.entry) for hit in others)}.")
    numbers = list(range(best.unit, best.unit + len(steps)))
    return Way(steps, numbers, scores.tolist(), fit=best.fit, ordered=best.entry.ordered, notes=notes)


def _from_loose(goal: _Goal, hits: list[_Hit], embedder: Embedder, threshold: float) -> Way:
    hits = sorted(hits, key=lambda hit: hit.entry.steps[0].content)
    vectors = np.stack([hit.matrix[1] for hit in hits])
    scores = embedder.relevance_from(goal.text, [hit.entry.texts()[1] for hit in hits], vectors)
    best_first = np.argsort(-scores, kind="stable")
    likely = best_first[scores[best_first] >= threshold]
    rows = sorted(set(range(len(hits))).difference(likely[MOST_LOOSE:].tolist()))
    crowded = f"More than {MOST_LOOSE} loose steps fit this goal, and only the likeliest are shown."
    return Way(
        steps=[hits[row].entry.shown_steps()[0] for row in rows],
        numbers=[hits[row].unit for row in rows],
        scores=scores[rows].tolist(),
        vectors=dict(enumerate(vectors[rows])),
        fit=goal.fit(unit_length(vectors[likely[:MOST_LOOSE]].sum(0))),
        notes=[crowded] if len(likely) > MOST_LOOSE else [],
    )


def _name(entry: Entry) -> str:
    return f'"{entry.goal}" ({entry.source})' if entry.goal else entry.source


def add_wanted(store: Store, way: Way, wanted: Sequence[int | str]) -> None:
    """Add the steps that the user names and `way` lacks. The planner refuses a name that fits none, or several."""
    for name in wanted:
        if any(_is_called(name, number, step) for number, step in zip(way.numbers, way.steps, strict=True)):
            continue
        for number, step in _look_up(store, name):
            way.steps.append(step)
            way.numbers.append(number)
            way.scores.append(0.0)
            if name != step.id:
                break  # Steps with one text are copies, and any of them will do.


def _look_up(store: Store, name: int | str) -> Iterator[tuple[int, Step]]:
    if isinstance(name, str):
        # SQLite folds only ASCII letters, so the longest run of those narrows the scan.
        clue = max(re.findall(r"[a-z0-9]+", name.lower()), key=len, default="")
        units = store.numbers("SELECT DISTINCT unit FROM entries WHERE instr(lower(json), ?)", clue)
    else:
        units = store.numbers("SELECT number FROM units WHERE number <= ? ORDER BY number DESC LIMIT 1", float(name))
    for unit in units:
        steps = enumerate(store.entry(unit).shown_steps(), unit)
        yield from ((number, step) for number, step in steps if _is_called(name, number, step))


def _is_called(name: int | str, number: int, step: Step) -> bool:
    return name in (number, step.id) or (isinstance(name, str) and name_key(name) == name_key(step.content[0]))
