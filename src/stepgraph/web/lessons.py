"""Rounds of teaching: starting, watching and recording them. None changes a model that already exists."""

import shutil
import subprocess
import sys
import threading
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

from filelock import FileLock, Timeout
from pydantic import BaseModel, ConfigDict

from stepgraph.data.records import Procedure
from stepgraph.training.teaching_report import Lesson
from stepgraph.web.database import Database
from stepgraph.web.lesson_process import News, Task
from stepgraph.web.refusals import Refusal


class Round(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True)

    id: int = 0
    started: datetime
    corrections: int
    state: Literal["running", "better", "no better", "failed", "stopped"] = "running"
    """Only a round that came out better has a model on offer."""
    progress: float = 0
    report: Lesson | None = None
    error: str | None = None


class Lessons:
    """One round runs at a time in a workspace. `base` names the served model, to which the rounds belong."""

    def __init__(self, database: Database, folder: Path, base: str) -> None:
        self._database, self._folder, self._base = database, folder, base
        folder.mkdir(exist_ok=True)
        self._lock = FileLock(folder / ".lock", thread_local=False)
        self._starting = threading.Lock()
        self._running: tuple[Round, subprocess.Popen[bytes], threading.Thread] | None = None
        self._stopping = False
        with suppress(Timeout), self._lock.acquire(timeout=0):
            for cut_short in self.all():
                if cut_short.state == "running":
                    self._end(cut_short.model_copy(update={"state": "stopped"}))

    def model_of(self, number: int) -> Path:
        return self._folder / str(number) / "model"

    def all(self) -> list[Round]:
        """The latest first."""
        running = self._running
        with self._database.transaction() as connection:
            rows = connection.execute("SELECT id, content FROM lessons WHERE base = ? ORDER BY id DESC", (self._base,))
            rounds = [Round.model_validate_json(content).model_copy(update={"id": number}) for number, content in rows]
        return [running[0] if running and running[0].id == one.id else one for one in rounds]

    def start(self, procedures: Sequence[Procedure], *, base: Path, in_use: Path, device: str | None) -> Round:
        with self._starting:
            busy = Refusal(409, "The model is being taught already: wait for that to finish, or stop it.")
            if self._running:
                raise busy
            try:
                self._lock.acquire(timeout=0)
            except Timeout:
                raise busy from None
            try:
                started = self._record(Round(started=datetime.now(UTC), corrections=len(procedures)))
                out = self.model_of(started.id)
                task = Task(procedures=list(procedures), out=out, base=base, in_use=in_use, device=device)
                process = subprocess.Popen(
                    [sys.executable, "-P", "-m", News.__module__],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    start_new_session=True,  # Ctrl-C reaches the server, which ends this quietly.
                )
            except BaseException:
                self._lock.release()
                raise
            watcher = threading.Thread(target=self._watch, args=(started, process, task), daemon=True)
            self._running, self._stopping = (started, process, watcher), False
            watcher.start()
        return started

    def stop(self) -> None:
        with self._starting:
            running, self._stopping = self._running, True
        if running:
            running[1].kill()
            running[2].join()

    def _record(self, started: Round) -> Round:
        with self._database.transaction() as connection:
            row = (self._base, started.model_dump_json())
            number = connection.execute("INSERT INTO lessons (base, content) VALUES (?, ?)", row).lastrowid
        return started.model_copy(update={"id": number})

    def _watch(self, running: Round, process: "subprocess.Popen[bytes]", task: Task) -> None:
        news = News()
        assert process.stdin and process.stdout
        try:
            with suppress(BrokenPipeError), process:
                process.stdin.write(task.model_dump_json().encode() + b"\n")
                process.stdin.flush()
                for line in process.stdout:
                    news = News.model_validate_json(line)
                    running.progress = news.progress
            ended = running.model_copy(update=dict(news))
            if news.report:
                ended.state = "better" if news.report.better else "no better"
            elif self._stopping:
                ended.state = "stopped"
            else:
                ended.state = "failed"
                ended.error = news.error or "Teaching ended early, perhaps for want of memory: see the server's log."
            self._end(ended)
        finally:
            with self._starting:
                self._running = None
                self._lock.release()

    def _end(self, ended: Round) -> None:
        if ended.state != "better":
            shutil.rmtree(self.model_of(ended.id).parent, ignore_errors=True)
        with self._database.transaction() as connection:
            connection.execute("UPDATE lessons SET content = ? WHERE id = ?", (ended.model_dump_json(), ended.id))
