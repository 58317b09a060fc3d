"""Turning what the user names into entries: files, folders, data sets, records in memory and other libraries."""

import os
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import TypeAlias

from stepgraph.data.records import Guide, Procedure
from stepgraph.errors import StepgraphError
from stepgraph.graph.orders import Floats
from stepgraph.library.entries import Entry, entries_of
from stepgraph.library.store import is_library, reading
from stepgraph.progress import log

SourceLike: TypeAlias = str | os.PathLike[str] | Guide | Procedure
Item: TypeAlias = tuple[str, Entry, tuple[Floats, Floats] | None]
"""The name of its source, the entry, and its key and vectors if it comes encoded."""
Source: TypeAlias = Callable[[str | None], Iterator[Item]]
"""Takes the fingerprint of the model whose vectors are welcome."""


def find_sources(named: Iterable[SourceLike], library: Path, problems: list[StepgraphError]) -> Iterator[Source]:
    """A file's name in the library is its absolute path, so that it is the same from any working folder."""
    for source in [named] if isinstance(named, str | os.PathLike | Guide | Procedure) else named:
        if isinstance(source, Guide | Procedure):
            yield partial(_in_memory, source)
        elif Path(source).resolve() == library.resolve():
            problems.append(StepgraphError(f"{source} is the library itself: name its guides."))
        elif is_library(source):
            yield partial(_in_library, Path(source))
        else:
            from stepgraph import formats

            try:
                # A folder with nothing in it is read all the same, which gives the reader's own message.
                paths = formats.find_sources(source) or [Path(source)]
            except StepgraphError as error:
                problems.append(error)
            else:
                yield from (partial(_in_file, path) for path in paths)


def _in_memory(guide: Guide | Procedure, _: str | None) -> Iterator[Item]:
    if isinstance(guide, Procedure):
        guide = Guide(guide.steps, guide.goal, guide.ordered, guide.id)
    name = guide.source
    if not name:  # Two guides may share a title, and neither may replace the other.
        name = f"{guide.goal or 'steps'} {Entry(steps=guide.steps, goal=guide.goal, source='').digest().hex()[:8]}"
    # A guide that `read_steps` gave stands for its file.
    key = str(Path(name).resolve()) if os.path.exists(name) else name  # noqa: PTH110  This one never raises.
    yield from ((key, entry, None) for entry in entries_of(guide, name, key))


def _in_file(path: Path, _: str | None) -> Iterator[Item]:
    from stepgraph.formats import read_guides

    name = str(path.resolve())
    for guide in read_guides(path):
        if isinstance(guide, StepgraphError):
            raise guide
        shown = guide.source or str(path)
        yield from ((name, entry, None) for entry in entries_of(guide, shown, name + shown.removeprefix(str(path))))


def _in_library(path: Path, fingerprint: str | None) -> Iterator[Item]:
    with reading(path) as store:
        encoded = store.state.fingerprint == fingerprint
        if not encoded:
            log.warning("%s was made with another model: encoding its steps again.", path)
        for name, unit, text in store.db.execute("SELECT source, unit, json FROM entries ORDER BY rowid"):
            entry = store.parse(text)
            yield name, entry, (store.keys([unit])[0], store.vectors(unit, entry)) if encoded else None
