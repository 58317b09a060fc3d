"""A library on disk: one SQLite database, which makes every change whole or not at all.

A unit is what search finds: a guide, or a loose step. Its steps are numbered from the unit's `number` on, and
numbers are never used twice. Duplicates are several entries of one unit. Shapes: n steps, d numbers in a vector.
"""

import os
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Annotated

import numpy as np
from pydantic import BaseModel, Field, ValidationError

from stepgraph.errors import StepgraphError
from stepgraph.files import atomic
from stepgraph.graph.orders import Floats, Ints
from stepgraph.library.entries import Entry

DATABASE = "library.sqlite"
VERSION = 1
WAIT_SECONDS = 30
"""For another process to finish its change."""

_APPLICATION = int.from_bytes(b"stpg")
_STORED = np.dtype("<f2")
_SCHEMA = f"""
PRAGMA page_size = 32768;
PRAGMA application_id = {_APPLICATION};
PRAGMA user_version = {VERSION};
CREATE TABLE state (json TEXT NOT NULL);
CREATE TABLE units (number INTEGER PRIMARY KEY, digest BLOB NOT NULL UNIQUE, size INTEGER NOT NULL);
CREATE TABLE entries (source TEXT NOT NULL, unit INTEGER NOT NULL, json TEXT NOT NULL);
CREATE INDEX entries_of_source ON entries (source);
CREATE INDEX entries_of_unit ON entries (unit, source);
CREATE TABLE keys (unit INTEGER PRIMARY KEY, vector BLOB NOT NULL);
CREATE TABLE vectors (unit INTEGER PRIMARY KEY, matrix BLOB NOT NULL);
INSERT INTO state VALUES ('{{}}');
"""


class State(BaseModel):
    fingerprint: str | None = None
    """Of the model that made every vector."""
    width: int = 0
    next_number: int = 0
    steps: int = 0
    units: int = 0
    generation: Annotated[str, Field(pattern="^[0-9a-f]*$")] = ""
    """Drawn anew at each change."""
    index_checksum: int | None = None
    """CRC-32 of this generation's vector index, if it has one."""


def is_library(path: str | os.PathLike[str]) -> bool:
    return os.path.isfile(Path(path) / DATABASE)  # noqa: PTH113  Unlike Path.is_file, this never raises.


def damaged(folder: Path, cause: str) -> StepgraphError:
    return StepgraphError(
        f"The library {folder} is damaged ({cause}): restore it from a copy, or index its sources into a new folder."
    )


class Store:
    """One transaction on a library."""

    def __init__(self, folder: Path, db: sqlite3.Connection, name: Path) -> None:
        """`name` is the folder as the user knows it, which differs while a new library is a draft."""
        self.folder, self.db, self.name = folder, db, name
        if db.execute("PRAGMA application_id").fetchone()[0] != _APPLICATION:
            raise damaged(name, f"{DATABASE} is empty or another program's")
        if (version := db.execute("PRAGMA user_version").fetchone()[0]) > VERSION:
            raise StepgraphError(f"{name} has the newer format stepgraph.library/{version}: upgrade stepgraph.")
        try:
            self.state = State.model_validate_json(self._value("SELECT json FROM state"))
        except ValidationError:
            raise damaged(name, "its state cannot be read") from None

    def entry(self, unit: int) -> Entry:
        """Of duplicates, the one whose source's name comes first."""
        return self.parse(self._value("SELECT json FROM entries WHERE unit = ? ORDER BY source, rowid LIMIT 1", unit))

    def parse(self, text: str | bytes) -> Entry:
        try:
            return Entry.model_validate_json(text)
        except ValidationError:
            raise damaged(self.name, "a guide cannot be read") from None

    def put(self, source: str, entry: Entry) -> int:
        """Record `entry`, and return its unit. A new unit has no vectors yet."""
        digest = entry.digest()
        row = self.db.execute("SELECT number FROM units WHERE digest = ?", (digest,)).fetchone()
        unit: int = row[0] if row else self.state.next_number
        if not row:
            self.db.execute("INSERT INTO units VALUES (?, ?, ?)", (unit, digest, len(entry.steps)))
            self.state.next_number += len(entry.steps)
        text = entry.model_dump_json(exclude_defaults=True)
        self.db.execute("INSERT INTO entries VALUES (?, ?, ?)", (source, unit, text))
        return unit

    def put_vectors(self, unit: int, key: Floats, matrix: Floats) -> None:
        """`key` [d] is what search compares; `matrix` [1 + n, d] is for `Entry.texts`, zero where one is empty."""
        self.db.execute("INSERT OR IGNORE INTO keys VALUES (?, ?)", (unit, key.astype(_STORED).tobytes()))
        if len(matrix) > 2 or matrix[0].any():  # One step with no title is its own key.
            self.db.execute("INSERT OR IGNORE INTO vectors VALUES (?, ?)", (unit, matrix.astype(_STORED).tobytes()))

    def vectors(self, unit: int, entry: Entry) -> Floats:
        if len(entry.steps) == 1 and entry.goal is None:
            return np.pad(self.keys([unit]), ((1, 0), (0, 0)))
        return self._matrix(self._value("SELECT matrix FROM vectors WHERE unit = ?", unit), 1 + len(entry.steps))

    def keys(self, units: Sequence[int]) -> Floats:
        blobs = [self._value("SELECT vector FROM keys WHERE unit = ?", unit) for unit in units]
        return self._matrix(b"".join(blobs), len(blobs))

    def all_keys(self) -> tuple[Ints, Floats]:
        rows = self.db.execute("SELECT unit, vector FROM keys").fetchall()
        return np.array([unit for unit, _ in rows]), self._matrix(b"".join(blob for _, blob in rows), len(rows))

    def numbers(self, query: str, *values: object) -> list[int]:
        return [row[0] for row in self.db.execute(query, values)]

    def drop_orphans(self) -> dict[int, int]:
        """Delete the units that no source holds any longer, and return their sizes by number."""
        orphans = dict(self.db.execute("SELECT number, size FROM units WHERE number NOT IN (SELECT unit FROM entries)"))
        for table, column in (("units", "number"), ("keys", "unit"), ("vectors", "unit")):
            self.db.executemany(f"DELETE FROM {table} WHERE {column} = ?", [(unit,) for unit in orphans])
        return orphans

    def _value(self, query: str, *values: object) -> bytes:
        if (row := self.db.execute(query, values).fetchone()) is None:
            raise damaged(self.name, "a record is missing")
        return row[0]  # type: ignore[no-any-return]

    def _matrix(self, blob: bytes, rows: int) -> Floats:
        if len(blob) != rows * self.state.width * _STORED.itemsize:
            raise damaged(self.name, "a vector has the wrong size")
        return np.frombuffer(blob, _STORED).reshape(rows, self.state.width).astype(np.float32)


@contextmanager
def reading(folder: Path) -> Iterator[Store]:
    """A view that later changes do not disturb."""
    if not is_library(folder):
        problem = "is not a library" if folder.exists() else "does not exist"
        raise StepgraphError(f"{folder} {problem}: name a folder that `stepgraph index` wrote.")
    # SQLite reads through a log that it must be able to create, unless told that nothing can change.
    frozen = not os.access(folder, os.W_OK) and not (folder / f"{DATABASE}-wal").exists()
    with _connect(folder, folder, "immutable=1" if frozen else "mode=rw") as db:
        db.execute("BEGIN")
        yield Store(folder, db, folder)


@contextmanager
def writing(folder: Path) -> Iterator[Store]:
    """A change that takes effect when the block ends. A new library appears only then."""
    if is_library(folder):
        with _connect(folder, folder, "mode=rw") as db, _transaction(folder, db, folder) as store:
            yield store
        return
    with atomic(folder) as draft:
        draft.mkdir()
        with _connect(draft, folder, "mode=rwc") as db:
            db.executescript(_SCHEMA)
            with _transaction(draft, db, folder) as store:
                yield store
            db.execute("PRAGMA journal_mode = WAL")  # From now on, readers carry on during a change.


@contextmanager
def _transaction(folder: Path, db: sqlite3.Connection, name: Path) -> Iterator[Store]:
    db.execute("PRAGMA cache_size = -131072")
    db.execute("BEGIN IMMEDIATE")
    store = Store(folder, db, name)
    yield store
    db.execute("UPDATE state SET json = ?", (store.state.model_dump_json(),))
    db.execute("COMMIT")


@contextmanager
def _connect(folder: Path, name: Path, options: str) -> Iterator[sqlite3.Connection]:
    address = f"{(folder / DATABASE).absolute().as_uri()}?{options}"
    try:
        with closing(sqlite3.connect(address, timeout=WAIT_SECONDS, isolation_level=None, uri=True)) as db:
            yield db
    except sqlite3.DatabaseError as error:
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        if code in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED):
            raise StepgraphError(f"Another process is changing the library {name}: wait until it is done.") from None
        if code in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN):
            raise StepgraphError(
                f"Cannot use the library {name} ({error}), so it is unchanged: check free space and permissions."
            ) from None
        raise damaged(name, str(error)[:80]) from None
