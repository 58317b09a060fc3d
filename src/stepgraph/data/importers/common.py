"""What the importers share: reading JSON, and converting records one by one so that a bad one costs only itself."""

import json
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from stepgraph.data.datasets import read_lines
from stepgraph.data.records import Procedure
from stepgraph.errors import StepgraphError, first_problem, unreadable


@dataclass(frozen=True)
class Raw:
    place: str
    """The file and the line or key, for messages."""
    split: str
    convert: Callable[[], Procedure]


@dataclass
class Imported:
    splits: dict[str, list[Procedure]] = field(default_factory=dict)
    rejected: list[str] = field(default_factory=list)
    """One sentence for each record that was left out."""


def collect(records: Iterable[Raw]) -> Imported:
    imported = Imported()
    for record in records:
        try:
            procedure = record.convert()
        except ValidationError as error:
            problem = first_problem(error)
        except KeyError as error:
            problem = f"{error} is missing"
        except StepgraphError as error:
            problem = str(error).rstrip(".")
        except (AttributeError, IndexError, TypeError, ValueError, OverflowError, RecursionError) as error:
            problem = f"a field has the wrong shape ({error})"
        else:
            imported.splits.setdefault(record.split, []).append(procedure)
            continue
        imported.rejected.append(f"{record.place}: {problem}.")
    return imported


def split_of(name: str) -> str:
    """The split that a file's name or a record's field speaks of. Training is the default."""
    words = "".join(letter if letter.isalpha() else " " for letter in name.lower()).split()
    return (
        "dev" if {"dev", "val", "valid", "validation"}.intersection(words) else "test" if "test" in words else "train"
    )


def read_json(path: Path) -> Any:
    try:
        return _parse(path.read_bytes(), path, 0)
    except OSError as error:
        raise unreadable(path, error) from None


def json_records(path: Path) -> Iterator[tuple[str, Any]]:
    """The records of a JSON array or of JSON Lines, each with its place."""
    for position, (number, line) in enumerate(read_lines(path)):
        if position == 0 and line.lstrip().startswith(b"["):
            yield from ((f"{path}, record {count}", record) for count, record in enumerate(read_json(path), 1))
            return
        yield f"{path}, line {number}", _parse(line.rstrip(), path, number - 1)


def _parse(content: bytes, path: Path, lines_before: int) -> Any:
    try:
        return json.loads(content)
    except (ValueError, RecursionError) as error:
        line = lines_before + getattr(error, "lineno", 1)
        raise StepgraphError(f"{path}, line {line}: this is not JSON, so check the format or fetch it again.") from None
