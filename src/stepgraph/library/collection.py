"""`Library`: adding and removing sources, and answering the planner."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Self

from stepgraph.errors import StepgraphError
from stepgraph.files import refuse_existing
from stepgraph.library.choosing import add_wanted, choose_way
from stepgraph.library.encoding import encode_missing
from stepgraph.library.language import readable
from stepgraph.library.search import Search, advance_index, index_is_sound, open_search, remove_old_indexes
from stepgraph.library.sources import Source, SourceLike, find_sources
from stepgraph.library.store import Store, is_library, reading, writing
from stepgraph.loading import load_scorer
from stepgraph.progress import log
from stepgraph.runtime.scoring import Embedder, Scorer, Selection, TextChecker

if TYPE_CHECKING:
    from stepgraph.planner import Planner


@dataclass
class Report:
    """What one change did, counted in steps."""

    added: int = 0
    encoded: int = 0
    duplicates: int = 0
    """Read, but held already under another entry."""
    removed: int = 0
    problems: list[StepgraphError] = field(default_factory=list)
    """One for each source that could not be read, or not by this model. The library keeps what it had of those."""


class Library:
    """A folder of encoded guides. Pass it to `Planner.plan` in place of a pool.

    Threads and processes may plan against it at any time, also while one of them changes it.
    """

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path)
        self._search: tuple[str, Search] | None = None

    @classmethod
    def open(cls, path: str | os.PathLike[str]) -> Self:
        with reading(Path(path)):
            return cls(path)

    @classmethod
    def create(cls, path: str | os.PathLike[str]) -> Self:
        """The library at `path`, or a new one, whose folder appears when its first `add` is complete."""
        if is_library(path):
            return cls.open(path)
        try:
            refuse_existing(Path(path))
        except StepgraphError:
            raise StepgraphError(f"{path} holds something other than a library: choose another folder.") from None
        return cls(path)

    def __reduce__(self) -> tuple[type[Self], tuple[Path]]:
        return type(self), (self.path.absolute(),)

    def __repr__(self) -> str:
        return f"Library({str(self.path)!r})"

    def __len__(self) -> int:
        """The number of steps, counting duplicates once."""
        if not is_library(self.path):
            return 0
        with reading(self.path) as store:
            return store.state.steps

    def sources(self) -> list[str]:
        if not is_library(self.path):
            return []
        with reading(self.path) as store:
            return [name for (name,) in store.db.execute("SELECT DISTINCT source FROM entries ORDER BY source")]

    def add(self, sources: Iterable[SourceLike], planner: "Planner | None" = None) -> Report:
        """Add guides, folders of them, data sets or other libraries. A source that is there already is updated.

        Only new text is encoded, by `planner`'s model or the built-in one.
        """
        return self.change(add=sources, planner=planner)

    def remove(self, names: Iterable[str | os.PathLike[str]]) -> Report:
        """Remove sources by name or path. A folder stands for every source inside it."""
        return self.change(remove=names)

    def change(
        self,
        *,
        add: Iterable[SourceLike] | None = None,
        remove: Iterable[str | os.PathLike[str]] = (),
        planner: "Planner | None" = None,
    ) -> Report:
        """Remove, then add, as one change."""
        embedder = None if add is None else _embedder(planner.scorer if planner else None)
        report = Report()
        with self._changing(embedder, report) as store:
            for name in [remove] if isinstance(remove, str | os.PathLike) else remove:
                _remove(store, os.fspath(name))
            replaced: set[str] = set()
            for source in find_sources(() if add is None else add, self.path, report.problems):
                checked = partial(readable, source, embedder) if isinstance(embedder, TextChecker) else source
                _add(store, checked, replaced, report)
            if not is_library(self.path) and not replaced:
                raise next(iter(report.problems), StepgraphError("There is nothing to index: name a guide."))
        return report

    def select(self, goal: str, scorer: Scorer, wanted: Sequence[int | str] = ()) -> Selection:
        embedder, notes = _embedder(scorer), []
        if not isinstance(scorer, Embedder):
            notes.append("This model cannot search a library, so the built-in one chose the steps.")
        while True:
            with reading(self.path) as store:
                if store.state.fingerprint == embedder.fingerprint:
                    way = choose_way(store, self._search_for(store), goal, embedder, scorer.decoding.relevance)
                    add_wanted(store, way, wanted)
                    way.notes += notes
                    return way.selection()
            with self._changing(embedder, Report()):
                notes.append("The library was made with another model, so its steps were encoded again.")

    def _search_for(self, store: Store) -> Search:
        known = self._search
        if known is None or known[0] != store.state.generation:
            self._search = known = (store.state.generation, open_search(store))
        return known[1]

    @contextmanager
    def _changing(self, embedder: Embedder | None, report: Report) -> Iterator[Store]:
        with writing(self.path) as store:
            remove_old_indexes(store)
            state, before = store.state, store.state.model_copy()
            if embedder and embedder.fingerprint != state.fingerprint:
                if state.steps:
                    log.warning(
                        "%s was made with another model: encoding its %s steps again.", self.path, f"{state.steps:,}"
                    )
                store.db.execute("DELETE FROM keys")
                store.db.execute("DELETE FROM vectors")
                state.fingerprint, state.index_checksum = embedder.fingerprint, None
            yield store
            dropped = store.drop_orphans()
            added = store.numbers("SELECT number FROM units WHERE number >= ?", before.next_number)
            report.encoded = encode_missing(store, embedder) if embedder else 0
            report.added, report.removed = state.next_number - before.next_number, sum(dropped.values())
            state.steps += report.added - report.removed
            state.units += len(added) - len(dropped)
            if dropped or state != before or (state.index_checksum is not None and not index_is_sound(store)):
                advance_index(store, added, list(dropped))


def _add(store: Store, source: Source, replaced: set[str], report: Report) -> None:
    """Take all of `source` or, if it is faulty, none. `replaced` names the sources that this change has met."""
    store.db.execute("SAVEPOINT source")
    next_number, duplicates, met = store.state.next_number, 0, set()
    try:
        for name, entry, vectors in source(store.state.fingerprint):
            if name not in replaced and name not in met:
                store.db.execute("DELETE FROM entries WHERE source = ?", (name,))
                met.add(name)
            unit = store.put(name, entry)
            if vectors:
                store.state.width = len(vectors[0])
                store.put_vectors(unit, *vectors)
            if len(store.numbers("SELECT 1 FROM entries WHERE unit = ? LIMIT 2", unit)) > 1:
                duplicates += len(entry.steps)
    except StepgraphError as error:
        store.db.execute("ROLLBACK TO source")
        store.state.next_number = next_number
        report.problems.append(error)
    else:
        replaced |= met
        report.duplicates += duplicates
    store.db.execute("RELEASE source")


def _remove(store: Store, name: str) -> None:
    path = str(Path(name).resolve())
    inside = os.path.join(path, "")  # noqa: PTH118  It adds a separator, unless the path is the root.
    query = "DELETE FROM entries WHERE source IN (?, ?) OR substr(source, 1, ?) = ?"
    if not name.strip() or not store.db.execute(query, (name, path, len(inside), inside)).rowcount:
        raise StepgraphError(f"The library {store.name} has no source {name!r}: see `stepgraph index --list`.")


def _embedder(scorer: Scorer | None) -> Embedder:
    return scorer if isinstance(scorer, Embedder) else _built_in()


@cache
def _built_in() -> Embedder:
    scorer = load_scorer(None, None)
    assert isinstance(scorer, Embedder)
    return scorer
