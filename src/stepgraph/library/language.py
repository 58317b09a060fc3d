"""Keeping out of a library the guides that its model cannot read, and whose vectors would mean nothing."""

from collections.abc import Iterator
from itertools import groupby

from stepgraph.errors import StepgraphError
from stepgraph.library.sources import Item, Source
from stepgraph.progress import log
from stepgraph.runtime.scoring import TextChecker


def readable(source: Source, checker: TextChecker, fingerprint: str | None) -> Iterator[Item]:
    """`source` without its stray unreadable guides. If they are half of it or more, it ends in an error."""
    total, refused, first = 0, 0, None
    for items in _guides(source(fingerprint)):
        total += 1
        _, entry, vectors = items[0]
        try:
            if vectors is None:  # A shard of the same model was checked when it was built.
                checker.check_text(entry.goal or "", [step for _, part, _ in items for step in part.steps])
        except StepgraphError as error:
            refused, first = refused + 1, first or f"{entry.source}: {error}"
        else:
            yield from items
    if first and 2 * refused >= total:
        share = f"{refused:,} of {total:,} guides cannot be read, so none of their source is indexed. The first is "
        raise StepgraphError(first if total == 1 else share + first)
    if first:
        log.warning("Left out %s of %s guides. The first is %s", f"{refused:,}", f"{total:,}", first)


def _guides(items: Iterator[Item]) -> Iterator[list[Item]]:
    """The steps of a loose pool are judged together: one step alone says little about its language."""
    for (_, _, loose), group in groupby(items, lambda item: (item[0], item[1].source, item[1].loose)):
        if loose:
            yield list(group)
        else:
            yield from ([item] for item in group)
