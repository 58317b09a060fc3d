"""The edges that a table's column of predecessors states."""

import re
from collections import defaultdict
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
        column, own = find_column(guide.steps), _places(guide.steps, start)
        for after, step in enumerate(guide.steps if column else (), start):
            for name in _names((step.model_extra or {}).get(column or "", ""), everywhere):
                found = own.get(_plain(name)) or everywhere.get(_plain(name), [])
                if len(found) == 1 and found != [after]:
                    edges.append((found[0], after))
                else:
                    log.warning(
                        "%s: the step %r waits for %r, which does not name one other step here, so that is left out.",
                        guide.source,
                        (step.id or step.content[0])[:40],
                        name[:40],
                    )
        start += len(guide.steps)
    return list(dict.fromkeys(edges))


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
    cell = ";".join(map(str, value)) if isinstance(value, list) else str(value)
    for part in [cell] if _plain(cell) in places else re.split(r"[,;\n]", cell):
        if _plain(part) not in _NOBODY:
            words = [word for word in re.split(r"[\s/&+]+", part) if word not in ("", "and")]
            several = _plain(part) not in places and words and all(_plain(word) in places for word in words)
            yield from words if several else [part.strip()]
