"""Saved plans. Every change names the revision that it started from, so none overwrites one that it has not seen."""

import secrets
import sqlite3
from datetime import UTC, datetime

from pydantic import BaseModel

from stepgraph.web.database import Database
from stepgraph.web.pictures import ids_in
from stepgraph.web.refusals import Refusal
from stepgraph.web.sheets import Content, SavedPlan, Sheet


class Summary(BaseModel):
    id: str
    revision: int
    updated: datetime
    goal: str
    steps: int
    labelled_by: str | None
    dataset: str | None
    record: str | None


class SavedPlans:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, content: Content) -> SavedPlan:
        plan = SavedPlan(**dict(content), id=secrets.token_hex(6), revision=1, updated=datetime.now(UTC))
        with self._database.transaction() as connection:
            _write(connection, plan)
        return plan

    def get(self, identifier: str) -> SavedPlan:
        with self._database.transaction() as connection:
            return _read(connection, identifier)

    def save(self, identifier: str, revision: int, sheet: Sheet) -> SavedPlan:
        with self._database.transaction() as connection:
            stored = _read(connection, identifier)
            if stored.sheet == sheet:  # Also a repeat of a save whose answer was lost.
                return stored
            _refuse_stale(stored, revision)
            plan = stored.model_copy(update={"sheet": sheet, "revision": revision + 1, "updated": datetime.now(UTC)})
            _write(connection, plan)
        return plan

    def delete(self, identifier: str, revision: int) -> None:
        with self._database.transaction() as connection:
            _refuse_stale(_read(connection, identifier), revision)
            connection.execute("DELETE FROM plans WHERE id = ?", (identifier,))

    def summaries(self) -> list[Summary]:
        """The latest change first."""
        with self._database.transaction() as connection:
            rows = connection.execute(f"SELECT {', '.join(Summary.model_fields)} FROM plans ORDER BY updated DESC")
            return [Summary(**row) for row in rows]

    def pictures(self) -> set[str]:
        """The ids that any plan names, in its sheet or in its guess."""
        with self._database.transaction() as connection:
            return {one for (content,) in connection.execute("SELECT content FROM plans") for one in ids_in(content)}

    def checked(self) -> list[SavedPlan]:
        """The corrections, oldest first."""
        with self._database.transaction() as connection:
            rows = connection.execute("SELECT * FROM plans WHERE labelled_by IS NOT NULL ORDER BY updated").fetchall()
        return [_parse(row) for row in rows]


def _refuse_stale(stored: SavedPlan, revision: int) -> None:
    if stored.revision != revision:
        raise Refusal(409, f"This plan was changed elsewhere, and is now at revision {stored.revision}: load it again.")


def _parse(row: sqlite3.Row) -> SavedPlan:
    return SavedPlan.model_validate_json(row["content"])


def _read(connection: sqlite3.Connection, identifier: str) -> SavedPlan:
    if row := connection.execute("SELECT * FROM plans WHERE id = ?", (identifier,)).fetchone():
        return _parse(row)
    raise Refusal(404, "There is no such plan: it may have been deleted.")


def _write(connection: sqlite3.Connection, plan: SavedPlan) -> None:
    sheet, origin = plan.sheet, plan.origin
    connection.execute(
        "INSERT OR REPLACE INTO plans VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
        (
            plan.id,
            plan.revision,
            plan.updated.isoformat(timespec="microseconds"),
            sheet.goal,
            len(sheet.kept),
            sheet.labelled_by and sheet.labelled_by.name,
            origin and origin.dataset,
            origin and str(origin.record["id"]),
            plan.model_dump_json(),
        ),
    )
