"""Which model answers: the one that the server was started with, or one taught from it."""

import threading
from dataclasses import dataclass
from pathlib import Path

from stepgraph.errors import StepgraphError
from stepgraph.planner import Planner
from stepgraph.progress import log
from stepgraph.runtime.folder import find_model
from stepgraph.web.database import Database
from stepgraph.web.lessons import Lessons
from stepgraph.web.refusals import Refusal
from stepgraph.web.settings import Settings


@dataclass(frozen=True)
class Served:
    name: str
    folder: Path
    planner: Planner
    lesson: int | None = None


class Serving:
    """The choice outlasts a restart. It is recorded only once the chosen model has loaded."""

    def __init__(self, database: Database, settings: Settings, planner: Planner | None) -> None:
        self._database, self._device, self._choosing = database, settings.device, threading.Lock()
        folder = find_model(settings.model).resolve()
        self._key = str(folder) if settings.model else "built-in"
        name = Path(settings.model).name if settings.model else "built-in"
        self.base = self.current = Served(name, folder, planner or Planner.load(folder, device=settings.device))
        self.lessons = Lessons(database, settings.workspace.resolve() / "lessons", self._key)
        with database.transaction() as connection:
            chosen = connection.execute("SELECT lesson FROM choices WHERE base = ?", (self._key,)).fetchone()
        try:
            self.current = self._load(chosen and chosen["lesson"])
        except StepgraphError as error:
            log.warning("%s Until then the original model (%s) answers.", error, name)

    def choose(self, lesson: int | None) -> None:
        """None goes back to the original."""
        if lesson is not None and not any(one.id == lesson and one.state == "better" for one in self.lessons.all()):
            raise Refusal(404, "That lesson has no model on offer.")
        with self._choosing:
            served = self._load(lesson)
            with self._database.transaction() as connection:
                connection.execute("INSERT OR REPLACE INTO choices VALUES (?, ?)", (self._key, lesson))
            self.current = served

    def _load(self, lesson: int | None) -> Served:
        if lesson is None:
            return self.base
        folder = self.lessons.model_of(lesson)
        return Served(f"{self.base.name}, lesson {lesson}", folder, Planner.load(folder, device=self._device), lesson)
