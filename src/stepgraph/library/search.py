"""Finding the units nearest to a goal: exactly while that is fast, and through a USearch graph beyond."""

import threading
import uuid
import zlib
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Protocol

import numpy as np

from stepgraph.errors import StepgraphError
from stepgraph.files import atomic
from stepgraph.graph.orders import Floats
from stepgraph.library.store import Store

EXACT_UNITS = 30_000
"""Up to this many guides and loose steps, every key is compared."""
EXPANSION = 256
"""Nodes that a search of the graph keeps in view. More is slower and misses less."""


class Search(Protocol):
    def nearest(self, query: Floats, count: int) -> list[int]:
        """The numbers of up to `count` units, in no particular order."""


class ExactSearch:
    def __init__(self, store: Store) -> None:
        self.units, self.keys = store.all_keys()

    def nearest(self, query: Floats, count: int) -> list[int]:
        best = np.argpartition(-(self.keys @ query), count)[:count] if len(self.units) > count else slice(None)
        return [int(unit) for unit in self.units[best]]


class GraphSearch:
    """The file is mapped into memory, not read."""

    def __init__(self, store: Store) -> None:
        from usearch.index import Index

        if not index_is_sound(store):
            raise StepgraphError(
                f"The search index of the library {store.name} is missing or damaged: "
                f"rebuild it with `stepgraph index -o {store.name}`."
            )
        path = str(index_path(store))
        self.index = Index.restore(path, view=True, expansion_search=EXPANSION, enable_key_lookups=False)
        self.lock = threading.Lock()  # USearch has buffers for only so many threads.

    def nearest(self, query: Floats, count: int) -> list[int]:
        with self.lock:
            return [int(unit) for unit in self.index.search(query, count, threads=1).keys]


def open_search(store: Store) -> Search:
    return ExactSearch(store) if store.state.index_checksum is None else GraphSearch(store)


def shortlist(store: Store, search: Search, query: Floats, count: int) -> list[tuple[int, Floats]]:
    """The nearest units with their keys, best first. The graph's keys are rounded, so it is asked for more."""
    units = sorted(search.nearest(query, count * 3 // 2))
    keys = store.keys(units)
    return [(units[row], keys[row]) for row in np.argsort(-(keys @ query), kind="stable")[:count]]


def index_path(store: Store) -> Path:
    return store.folder / f"index-{store.state.generation}.usearch"


def index_is_sound(store: Store) -> bool:
    """USearch trusts its file, and a damaged one could crash the process."""
    try:
        return _checksum(index_path(store)) == store.state.index_checksum
    except OSError:
        return False


def advance_index(store: Store, added: Sequence[int], dropped: Sequence[int]) -> None:
    """Start the next generation, with an index file of its own if it needs one.

    The old file stays until the change is committed, so that a kill leaves the old state whole.
    """
    state = store.state
    previous = index_path(store) if index_is_sound(store) else None
    state.generation = uuid.uuid4().hex[:16]
    state.index_checksum = None
    if state.units <= EXACT_UNITS:
        return
    from usearch.index import Index

    if previous:
        index = Index.restore(str(previous))
        if dropped:
            index.remove(dropped, threads=1)
    else:
        index = Index(ndim=state.width, metric="cos", dtype="i8")
        # One thread and an order by content give the same graph however the library was put together.
        added = store.numbers("SELECT number FROM units ORDER BY digest")
    for start in range(0, len(added), 10_000):
        units = added[start : start + 10_000]
        index.add(np.array(units), store.keys(units), threads=1)
    with atomic(index_path(store), overwrite=True) as draft:
        try:
            index.save(str(draft))
        except RuntimeError as error:
            raise OSError(str(error)) from None
    state.index_checksum = _checksum(index_path(store))


def remove_old_indexes(store: Store) -> None:
    """Call this with the write lock held, lest another writer's new file be taken for an old one."""
    for file in (*store.folder.glob("index-*.usearch"), *store.folder.glob(".index-*.usearch")):
        if file != index_path(store):
            with suppress(OSError):  # Windows keeps a file that a reader has mapped. The next change tries again.
                file.unlink()


def _checksum(path: Path) -> int:
    checksum = 0
    with path.open("rb") as stream:
        while block := stream.read(1 << 22):
            checksum = zlib.crc32(block, checksum)
    return checksum
