"""The edges that a table's column of predecessors states."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from stepgraph.data.records import Guide, Step
from stepgraph.formats.columns import key
from stepgraph.graph.known import name_key
from stepgraph.progress import log

NAMES = (
    *("predecessors", "predecessor", "predecessor s", "immediate predecessors", "immediate predecessor", "pred"),
    *("preds", "depends on", "dependencies", "dependency", "prerequisites", "prerequisite", "waits for", "after"),
    *("preceded by", "vorgänger"),
)
"""The earliest wins: a plan that was written as CSV has the first, beside the column that it was made from."""
_NOBODY = frozenset({"", "-", "–", "—", "n/a", "none"})
_FILLERS = frozenset({"", "and", "op", "step"})
_Places = dict[str, list[int]]


def find_column(steps: Sequence[Step]) -> str | None:
    fields = {key(name): name for step in steps for name in step.model_extra or ()}
    return next((fields[name] for name in NAMES if name in fields), None)


def stated_edges(guides: Sequence[Guide]) -> list[tuple[int, int]]:
    """Pairs (before, after), counting through all the guides. What names no single step gets a warning.

    A name is looked for in its own guide first, because each sheet may count from 10 again.
    """
    everywhere = _places([step for guide in guides for step in guide.steps], 0)
    edges, start = [], 0
    for guide in guides:
        column = find_column(guide.steps)
        for before, after in column_edges(guide.steps, column, start, everywhere) if column else ():
            if isinstance(before, int):
                edges.append((before, after))
            else:
                step = guide.steps[after - start]
                log.warning(
                    "%s: the step %r waits for %r, which does not name one other step here, so that is left out.",
                    guide.source,
                    (step.id or step.content[0])[:40],
                    before[:40],
                )
        start += len(guide.steps)
    return list(dict.fromkeys(edges))


def column_edges(
    steps: Sequence[Step], column: str, start: int = 0, elsewhere: _Places | None = None
) -> Iterator[tuple[int | str, int]]:
    """Pairs (before, after) of positions from `start`. A name that fits no single other step comes back as it is."""
    own = _places(steps, start)
    places = elsewhere or own
    exact = {step.id: position for position, step in enumerate(steps, start)}
    ids = Counter(step.id for step in steps)
    for after, step in enumerate(steps, start):
        for name in _names(cell_of(step, column), places):
            found = [exact[name]] if ids[name] == 1 else own.get(_plain(name)) or places.get(_plain(name), [])
            yield found[0] if len(found) == 1 and found != [after] else name, after


def cell_of(step: Step, column: str) -> object:
    """Case does not count in the column's name."""
    fields = step.model_extra or {}
    return fields.get(column, next((v for name, v in fields.items() if name.casefold() == column.casefold()), None))


def _plain(name: str) -> str:
    """ "Op 0010" gives "10": a spreadsheet drops leading zeros in one column and keeps them in the next."""
    return re.sub(r"\A(?:op|step)?[ .-]?0*(?=\d)|(?<=\d)\.0\Z", "", name_key(name))


def _places(steps: Sequence[Step], start: int) -> _Places:
    ids: _Places = defaultdict(list)
    texts: _Places = defaultdict(list)
    for position, step in enumerate(steps, start):
        ids[_plain(step.id or "")].append(position)
        texts[_plain(step.content[0])].append(position)
    return {**texts, **ids}


def _names(value: object, places: _Places) -> Iterator[str]:
    """A step's text may hold commas and spaces, so a part is split only if it names no step as it is."""
    if isinstance(value, list):
        yield from (name for item in value for name in _names(item, places))
        return
    cell = "" if value is None else str(value)
    for part in [cell] if _plain(cell) in places else re.split(r"[,;\n]", cell):
        if _plain(part) not in _NOBODY:
            words = [word for word in re.split(r"[\s/&+]+", part) if word.lower() not in _FILLERS]
            several = _plain(part) not in places and words and all(_plain(word) in places for word in words)
            yield from words if several else [part.strip()]
