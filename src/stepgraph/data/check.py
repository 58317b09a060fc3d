"""Finding what is wrong with a data set: every fault in one pass, each with its file and line."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from stepgraph.data.datasets import parse_procedure, read_lines
from stepgraph.data.records import Procedure
from stepgraph.data.splits import split_files
from stepgraph.errors import StepgraphError
from stepgraph.progress import track


@dataclass(frozen=True)
class Finding:
    message: str
    fault: bool = True
    """False for a warning: something that may be meant."""


@dataclass
class _Seen:
    """Where each id, record, group and picture was first met."""

    places: dict[tuple[str, object], tuple[Path, int]] = field(default_factory=dict)
    pictures: dict[Path, bytes | StepgraphError] = field(default_factory=dict)

    def earlier(self, kind: str, key: object, place: tuple[Path, int]) -> tuple[Path, int] | None:
        first = self.places.setdefault((kind, key), place)
        return None if first == place else first

    def picture(self, path: Path) -> bytes | StepgraphError:
        """A digest of its bytes, or why it cannot be used."""
        from stepgraph.data.pictures import open_picture

        if path not in self.pictures:
            try:
                open_picture(path, at_least=1)
                self.pictures[path] = hashlib.sha256(path.read_bytes()).digest()
            except StepgraphError as error:
                self.pictures[path] = error
        return self.pictures[path]


def check(*paths: Path) -> Iterator[Finding]:
    """Each file is a split, so what two files share is a leak."""
    seen = _Seen()
    for file in dict.fromkeys(file for path in paths for file in split_files(path)):
        empty = True
        try:
            for number, line in track(read_lines(file), f"Checking {file.name}"):
                empty = False
                yield from _check_line(line, file, number, seen)
        except StepgraphError as error:
            yield Finding(str(error))
        else:
            if empty:
                yield Finding(f"{file} holds no procedure: write one JSON record a line.")


def _check_line(line: bytes, file: Path, number: int, seen: _Seen) -> Iterator[Finding]:
    try:
        procedure = parse_procedure(line, file, number)
    except StepgraphError as error:  # Cycles, and edges, spans, boxes and links out of range.
        yield Finding(str(error))
        return
    for found in (*_within(procedure), *_against_others(procedure, (file, number), seen)):
        yield Finding(f"{file}, line {number}: {found.message}", found.fault)


def _within(procedure: Procedure) -> Iterator[Finding]:
    edges = procedure.edges or []
    if len(set(edges)) < len(edges):
        yield Finding("an edge is listed twice.", fault=False)
    if procedure.ordered and (backward := [edge for edge in edges if edge[0] > edge[1]]):
        yield Finding(f"the edge {list(backward[0])} runs against the steps' order: move them, or drop `ordered`.")
    first: dict[tuple[str, str], int] = {}
    for number, step in enumerate(procedure.steps):
        if (twin := first.setdefault(step.content[:2], number)) != number:
            yield Finding(f"steps {twin} and {number} are the same.", fault=False)
        if step.boxes and not step.image:
            yield Finding(f"step {number} has boxes but no picture: give it an image, or drop them.")
    for step in procedure.distractors or ():
        if step.content[:2] in first:
            yield Finding(f"step {first[step.content[:2]]} is also a distractor: drop one of the two.")


def _against_others(procedure: Procedure, place: tuple[Path, int], seen: _Seen) -> Iterator[Finding]:
    leaked = None
    for step in (*procedure.steps, *(procedure.distractors or ())):
        if isinstance(digest := step.image and seen.picture(step.image), StepgraphError):
            yield Finding(str(digest))
        elif digest and (first := seen.earlier("picture", digest, place)) and first[0] != place[0]:
            leaked = leaked or f"the picture {step.image} is also in {_name(first)}"
    if first := seen.earlier("id", (place[0], procedure.id), place):
        yield Finding(f"the id {procedure.id!r} is also that of line {first[1]}: give each record its own.")
    steps = [(step.content[0].casefold(), step.image and seen.pictures[step.image]) for step in procedure.steps]
    content = hashlib.sha256(repr((procedure.goal.casefold().split(), sorted(map(repr, steps)))).encode()).digest()
    if (first := seen.earlier("group", procedure.family, place)) and first[0] != place[0]:
        leaked = f"the {'group' if procedure.group else 'goal'} {procedure.family!r} is also in {_name(first)}"
    if (first := seen.earlier("content", content, place)) and first[0] != place[0]:
        leaked = f"this record is also in {_name(first)}"
    elif first:
        yield Finding(f"this record repeats line {first[1]}: drop one of the two.")
    if leaked:
        yield Finding(f"{leaked}, which is a leak between splits: keep it in one.")


def _name(place: tuple[Path, int]) -> str:
    return f"{place[0]}, line {place[1]}"
