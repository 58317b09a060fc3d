"""A frozen encoder's outputs, kept on disk between runs and shared by processes."""

import hashlib
import os
import sqlite3
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any, TypeAlias

from numpy.typing import NDArray
from safetensors.numpy import load, save

from stepgraph.errors import StepgraphError
from stepgraph.files import cache_folder
from stepgraph.progress import log

Arrays: TypeAlias = dict[str, NDArray[Any]]
Compute: TypeAlias = Callable[[list[str]], Sequence[Arrays]]
IN_MEMORY = 400_000_000
"""Bytes that one encoder also keeps at hand."""
GIGABYTES = 10.0
"""The bound on the disk, unless STEPGRAPH_CACHE_GB gives another."""
IDLE_SECONDS = 3600
"""A file that was opened more lately than this may be in another process's hands, and is never deleted."""
_AT_ONCE = 500


class FeatureCache:
    """`identity` must differ between any two encoders that could give different outputs for one key."""

    def __init__(self, identity: str) -> None:
        self.path = cache_folder() / f"features-{hashlib.sha256(identity.encode()).hexdigest()[:20]}.sqlite"
        self._held: dict[str, Arrays] = {}
        self._room, self._bound, self._warned = IN_MEMORY, _bound(), False

    def get(self, keys: Sequence[str], compute: Compute) -> list[Arrays]:
        """The arrays for each key. `compute` is asked for those that are not stored yet."""
        missing = [key for key in keys if key not in self._held]
        read = {key: load(blob) for key, blob in self._complete(missing, compute, "arrays").items()} if missing else {}
        if self._room > 0:  # Nothing is ever evicted: epochs read in a cycle, which would defeat any such rule.
            self._held |= read
            self._room -= sum(array.nbytes for arrays in read.values() for array in arrays.values())
        return [read.get(key) or self._held[key] for key in keys]

    def fill(self, keys: Sequence[str], compute: Compute) -> None:
        """As `get`, without reading what is already there."""
        self._complete(keys, compute, "NULL")

    def _complete(self, keys: Sequence[str], compute: Compute, column: str) -> dict[str, bytes]:
        names = {key: hashlib.blake2b(key.encode(errors="replace"), digest_size=16).digest() for key in keys}
        wanted, found = list(names.values()), {}
        with self._connect() as database:
            for start in range(0, len(wanted), _AT_ONCE):
                part = wanted[start : start + _AT_ONCE]
                query = f"SELECT name, {column} FROM features WHERE name IN ({','.join('?' * len(part))})"
                found.update(dict(database.execute(query, part)))
        if missing := [key for key, name in names.items() if name not in found]:
            fresh = {names[key]: save(arrays) for key, arrays in zip(missing, compute(missing), strict=True)}
            with self._connect() as database:
                database.executemany("INSERT OR IGNORE INTO features VALUES (?, ?)", fresh.items())
                self._drop_oldest(database)
            _delete_idle_files(self.path.parent, self._bound)
            found |= fresh
        return {key: found[name] for key, name in names.items()}

    def _drop_oldest(self, database: sqlite3.Connection) -> None:
        """The file does not shrink: new rows take the pages that this frees."""
        used = (
            "SELECT (page_count - freelist_count) * page_size "
            "FROM pragma_page_count, pragma_freelist_count, pragma_page_size"
        )
        drop = "DELETE FROM features WHERE rowid = (SELECT min(rowid) FROM features)"
        while database.execute(used).fetchone()[0] > self._bound and database.execute(drop).rowcount:
            if not self._warned:
                self._warned = True
                log.warning("The feature cache is full, so its oldest features go: STEPGRAPH_CACHE_GB sets its size.")

    @contextmanager
    def _connect(self) -> Iterator[sqlite3.Connection]:
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with suppress(OSError):  # A new file has no date to renew, and a read-only one still serves.
                os.utime(self.path)
            with closing(sqlite3.connect(self.path, timeout=300)) as database, database:
                database.execute("PRAGMA page_size = 32768")
                database.execute("CREATE TABLE IF NOT EXISTS features (name BLOB PRIMARY KEY, arrays BLOB)")
                yield database
        except (OSError, sqlite3.Error) as error:
            raise StepgraphError(
                f"Cannot use the feature cache {self.path} ({error}): delete it, "
                "or set STEPGRAPH_CACHE to a folder with room."
            ) from None


def _bound() -> float:
    """In bytes."""
    stated = os.environ.get("STEPGRAPH_CACHE_GB") or GIGABYTES
    with suppress(ValueError):
        if float(stated) >= 0:
            return float(stated) * 1e9
    raise StepgraphError(f"STEPGRAPH_CACHE_GB is {stated!r}: set it to a number of gigabytes, such as 50.")


def _delete_idle_files(folder: Path, bound: float) -> None:
    """The longest unused first, until all encoders' files together are within the bound."""
    with suppress(OSError):  # Another process is doing the same.
        files = {file: file.stat() for file in folder.glob("features-*.sqlite")}
        total = sum(status.st_size for status in files.values())
        for file, status in sorted(files.items(), key=lambda pair: pair[1].st_mtime):
            if total > bound and status.st_mtime < time.time() - IDLE_SECONDS:
                file.unlink()
                total -= status.st_size
