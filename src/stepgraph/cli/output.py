"""Standard input, and where results go: standard output, a file or a folder."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from stepgraph import limits
from stepgraph.errors import StepgraphError
from stepgraph.render import FORMATS, file_content, format_of, render

if TYPE_CHECKING:
    from stepgraph.graph.plans import PlanData

STDIN = "standard input"

FormatName = StrEnum("FormatName", list(FORMATS))  # type: ignore[misc]
FormatOption = Annotated[
    FormatName | None, typer.Option("--format", help="Default: what the suffix of --output says, or else text.")
]
OutputOption = Annotated[
    Path | None, typer.Option("--output", "-o", metavar="FILE", help="Write here instead of to standard output.")
]
ForceOption = Annotated[bool, typer.Option("--force", help="Overwrite the output if it exists.")]


def read_stdin() -> bytes:
    return sys.stdin.buffer.read(limits.FILE_BYTES + 1)


def terminal_width() -> int:
    """The same width for every pipe and file, so that saved output does not depend on the window."""
    import shutil

    return min(shutil.get_terminal_size().columns - 1, 120) if sys.stdout.isatty() else 100


@dataclass(frozen=True)
class Output:
    path: Path | None
    asked: str | None
    force: bool
    by_name: Callable[[Path], str] = format_of

    @classmethod
    def of(
        cls, path: Path | None, format: StrEnum | None, *, force: bool, by_name: Callable[[Path], str] = format_of
    ) -> "Output":
        return cls(None if str(path) == "-" else path, format and format.value, force, by_name)

    @property
    def format(self) -> str:
        if self.asked or self.path is None or self._is_device:
            return self.asked or "text"
        return "json" if self._is_json_lines else self.by_name(self.path)

    @property
    def _is_json_lines(self) -> bool:
        return self.path is not None and self.path.suffix.lower() == ".jsonl"

    @property
    def _is_device(self) -> bool:
        """Such as /dev/null or a pipe, which must be written to and not replaced."""
        return self.path is not None and self.path.exists() and not (self.path.is_file() or self.path.is_dir())

    @property
    def width(self) -> int:
        return 100 if self.path else terminal_width()

    def check(self) -> None:
        """Refuse before the work what would be refused after it."""
        from stepgraph.files import refuse_existing

        if self.path and self.path.is_dir():
            raise StepgraphError(f"{self.path} is a folder: name a file to write.")
        if self.format and self.path and not self.force:
            refuse_existing(self.path)

    def render(self, plan: "PlanData") -> str:
        from stepgraph.render.data import json_line
        from stepgraph.render.text import to_text

        if self.format == "json" and self._is_json_lines:
            return json_line(plan.to_dict()) + "\n"
        return to_text(plan, self.width) if self.format == "text" else render(plan, self.format)

    @contextmanager
    def writing(self) -> Iterator[Callable[[str | bytes], object]]:
        """Yield a function that writes UTF-8 at once. A file appears only if the block succeeds."""
        from stepgraph.files import atomic

        if self.path is None:
            yield lambda text: typer.echo(file_content(text, "text"), nl=False)
        elif self._is_device:
            with self.path.open("wb") as stream:
                yield lambda text: stream.write(file_content(text, "text"))
        else:
            with atomic(self.path, overwrite=self.force) as draft, draft.open("wb") as stream:
                yield lambda text: stream.write(file_content(text, self.format))

    def write(self, text: str | bytes) -> None:
        with self.writing() as write:
            write(text)
