"""Reading and writing data sets: JSON Lines of procedures, optionally gzipped."""

import gzip
import os
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from stepgraph import limits
from stepgraph.data.records import Procedure, Step
from stepgraph.errors import StepgraphError, first_problem, unreadable
from stepgraph.files import atomic
from stepgraph.progress import log

Record = TypeVar("Record", bound=BaseModel)


def find_split(path: str | Path, split: str) -> Path:
    """`path` itself if it is a file, and otherwise the file of that split in the folder."""
    path = Path(path)
    if not path.is_dir():
        return path
    found = [file for name in (f"{split}.jsonl.gz", f"{split}.jsonl") if (file := path / name).is_file()]
    if not found:
        raise StepgraphError(f"{path} holds no {split}.jsonl or {split}.jsonl.gz: name a data file instead.")
    if len(found) > 1:
        log.warning("%s is read, and %s beside it is not: if they differ, remove the one that is stale.", *found)
    return found[0]


def read_lines(path: Path) -> Iterator[tuple[int, bytes]]:
    """The lines that are not blank, with their numbers."""
    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as stream:
            for number, line in enumerate(iter(lambda: stream.readline(limits.FILE_BYTES), b""), 1):
                if content := line.removeprefix(b"\xef\xbb\xbf").strip():
                    yield number, content
    except OSError as error:
        raise unreadable(path, error) from None
    except (EOFError, zlib.error) as error:
        raise StepgraphError(f"Cannot read {path}: {error}.") from None


def parse_line(kind: type[Record], line: bytes, path: Path, number: int) -> Record:
    try:
        return kind.model_validate_json(line)
    except ValidationError as error:
        problem = first_problem(error).replace("at line 1 column", "at column")
        raise StepgraphError(f"{path}, line {number}: {problem}.") from None


def parse_procedure(line: bytes, path: Path, number: int) -> Procedure:
    """One line of the file at `path`. Pictures' paths come back resolved against its folder."""
    return _move_pictures(parse_line(Procedure, line, path, number), path.parent.absolute(), relative=False)


def stream_procedures(path: str | Path) -> Iterator[Procedure]:
    path = Path(path)
    for number, line in read_lines(path):
        yield parse_procedure(line, path, number)


def read_procedures(path: str | Path) -> list[Procedure]:
    procedures = list(stream_procedures(path))
    if not procedures:
        raise StepgraphError(f"{path} holds no procedure: write one JSON record a line.")
    return procedures


def write_procedures(path: str | Path, procedures: Iterable[Procedure], *, overwrite: bool = False) -> int:
    """Write a data set, with pictures' paths relative to it, and return the number of records."""
    path, count = Path(path), 0
    with (
        atomic(path, overwrite=overwrite) as draft,
        gzip.open(draft, "wb") if path.suffix.lower() == ".gz" else draft.open("wb") as stream,
    ):
        for procedure in procedures:
            moved = _move_pictures(procedure, path.parent.absolute(), relative=True)
            stream.write(moved.model_dump_json(exclude_defaults=True).encode() + b"\n")
            count += 1
    return count


def _move_pictures(procedure: Procedure, folder: Path, *, relative: bool) -> Procedure:
    def move(step: Step) -> Step:
        if step.image is None:
            return step
        image = Path(os.path.relpath(step.image, folder)) if relative else folder / step.image
        return step.model_copy(update={"image": image})

    distractors = procedure.distractors
    if not any(step.image for step in (*procedure.steps, *(distractors or ()))):
        return procedure
    return procedure.model_copy(
        update={
            "steps": [move(step) for step in procedure.steps],
            "distractors": distractors and [move(step) for step in distractors],
        }
    )
