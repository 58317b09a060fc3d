"""One round of teaching, in a process of its own: a `Task` comes on standard input, and `News` goes out.

The process ends as soon as its standard input closes, so it never outlives the server, however that dies.
"""

import os
import sys
import threading
from pathlib import Path

from pydantic import BaseModel

from stepgraph.data.records import Procedure
from stepgraph.errors import StepgraphError
from stepgraph.training.teaching_report import Lesson


class Task(BaseModel):
    procedures: list[Procedure]
    out: Path
    base: Path
    in_use: Path
    device: str | None


class News(BaseModel):
    progress: float = 0
    report: Lesson | None = None
    error: str | None = None


def _exit_with_server() -> None:
    while os.read(sys.stdin.fileno(), 1):
        pass
    os._exit(1)


def main() -> None:
    task = Task.model_validate_json(sys.stdin.buffer.readline())
    threading.Thread(target=_exit_with_server, daemon=True).start()
    channel = os.dup(sys.stdout.fileno())
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # What a library prints must not be taken for news.

    def tell(news: News) -> None:
        os.write(channel, news.model_dump_json().encode() + b"\n")

    from stepgraph.training.teaching import teach

    try:
        report = teach(
            task.procedures,
            task.out,
            base=task.base,
            in_use=task.in_use,
            device=task.device,
            on_progress=lambda share: tell(News(progress=share)),
        )
    except StepgraphError as error:
        tell(News(error=str(error)))
    else:
        tell(News(progress=1, report=report))


if __name__ == "__main__":
    main()
