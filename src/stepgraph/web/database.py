"""The workspace's SQLite file. A transaction that has ended is on the disk."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from stepgraph.errors import StepgraphError
from stepgraph.web.refusals import Refusal

FORMAT = 1
APPLICATION = int.from_bytes(b"stpg")
_SCHEMA = (
    """CREATE TABLE plans (
        id TEXT PRIMARY KEY, revision INTEGER NOT NULL, updated TEXT NOT NULL,
        goal TEXT NOT NULL, steps INTEGER NOT NULL, labelled_by TEXT, dataset TEXT, record TEXT,
        content TEXT NOT NULL)""",
    "CREATE TABLE lessons (id INTEGER PRIMARY KEY AUTOINCREMENT, base TEXT NOT NULL, content TEXT NOT NULL)",
    "CREATE TABLE choices (base TEXT PRIMARY KEY, lesson INTEGER)",
    f"PRAGMA application_id = {APPLICATION}",
    f"PRAGMA user_version = {FORMAT}",
)


class Database:
    def __init__(self, path: Path) -> None:
        self._lock = threading.Lock()
        try:
            self._connection = sqlite3.connect(path, timeout=10, isolation_level=None, check_same_thread=False)
        except sqlite3.Error as error:
            raise StepgraphError(f"Cannot open {path} ({error}): choose another --workspace.") from None
        try:
            self._prepare(path)
        except StepgraphError:
            self.close()
            raise

    def _prepare(self, path: Path) -> None:
        cure = "restore it from a copy, or choose another --workspace"
        connection = self._connection
        connection.row_factory = sqlite3.Row
        try:
            connection.execute("PRAGMA synchronous = FULL")
            connection.execute("PRAGMA fullfsync = ON")
            with connection:
                connection.execute("BEGIN IMMEDIATE")
                if not connection.execute("SELECT 1 FROM sqlite_master").fetchone():
                    for statement in _SCHEMA:
                        connection.execute(statement)
            if connection.execute("PRAGMA application_id").fetchone()[0] != APPLICATION:
                raise StepgraphError(f"{path} is some other program's database: choose another --workspace.")
            if (stored := connection.execute("PRAGMA user_version").fetchone()[0]) > FORMAT:
                raise StepgraphError(f"{path} has the newer format {stored}: upgrade stepgraph to use it.")
            if connection.execute("PRAGMA quick_check(1)").fetchone()[0] != "ok":
                raise StepgraphError(f"{path} is damaged: {cure}.")
        except sqlite3.Error as error:
            raise StepgraphError(f"Cannot open {path} ({error}): {cure}.") from None

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        """Takes the write lock at once, so what the block reads stays true, even beside a second server."""
        try:
            with self._lock, self._connection:
                self._connection.execute("BEGIN IMMEDIATE")
                yield self._connection
        except sqlite3.DatabaseError as error:
            raise Refusal(507, f"The workspace cannot be used ({error}), so nothing changed: check its disk.") from None

    def close(self) -> None:
        with self._lock:
            self._connection.close()
