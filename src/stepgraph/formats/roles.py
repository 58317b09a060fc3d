"""Which column of a table plays which part, judged by its name and its first cells."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from stepgraph.data.records import Step
from stepgraph.formats import columns
from stepgraph.formats.blocks import STEP_WORD
from stepgraph.formats.document import one_line
from stepgraph.formats.pictures import PICTURE_SUFFIXES

CODE = re.compile(rf"(?:{STEP_WORD} ?|(?i:op)\.? |[^\W\d]{{0,4}}[-_.#]?)\d[\d.,_-]*(?:[eE]\+?\d+|[a-z])?")


@dataclass(frozen=True)
class Roles:
    """Columns by position."""

    names: list[str]
    text: int | None
    id: int | None
    image: int | None
    duration: int | None
    unit: float | None
    goal: int | None
    number: int | None
    source: int | None


def is_wordy(cells: Iterable[str]) -> bool:
    texts = list(filter(None, cells))
    return 2 * sum(any(map(str.isalpha, t)) and not CODE.fullmatch(t) for t in texts) >= len(texts) > 0


def find_roles(header: list[str], sample: list[list[str]]) -> Roles:
    keys, taken = list(map(columns.key, header)), set()

    def values(column: int) -> list[str]:
        return [row[column] for row in sample if column < len(row)]

    def named(names: Sequence[str]) -> list[int]:
        return [i for name in names for i, key in enumerate(keys) if key == name and i not in taken]

    def take(candidates: Iterable[int]) -> int | None:
        chosen = next(iter(candidates), None)
        taken.add(chosen)
        return chosen

    def shows_pictures(column: int) -> bool:
        texts = (value.lower() for value in values(column))
        return keys[column] == "image" or any(t.endswith(PICTURE_SUFFIXES) or t.startswith("data:") for t in texts)

    wordy = [i for i in named(columns.TEXT) if is_wordy(values(i))]
    text = take(wordy or named(columns.TEXT[:3]) or (named(columns.TEXT) if len(header) == 1 else []))
    # Headings and signatures stand in the first column too, on rows that have no step.
    steps = [row for row in sample if text is None or any(row[text : text + 1])]

    def holds_codes(column: int) -> bool:
        return not is_wordy(row[column] for row in steps if column < len(row))

    number = next(iter([*named(columns.NUMBER), *filter(holds_codes, named(columns.OTHER_NUMBER))]), None)
    id_ = take(i for i in named(columns.ID) if keys[i].endswith("id") or holds_codes(i))
    image = take(i for i in named(columns.IMAGE) if shows_pictures(i))
    timed = (i for i, key in enumerate(keys) if columns.is_duration(key))
    duration = take(sorted(timed, key=lambda i: (not columns.is_plain_duration(keys[i]), keys[i] == "time")))
    # A column of goals repeats its values or leaves gaps. One with a value for every row holds the steps' own names.
    goal = take(i for i in named(columns.GOAL) if keys[i] == "goal" or 2 * len(set(values(i)) - {""}) <= len(sample))
    unit = None if duration is None else columns.unit_of(header[duration])
    return Roles(_field_names(header), text, id_, image, duration, unit, goal, number, take(named(["source"])))


def _field_names(header: list[str]) -> list[str]:
    """In lower case, and each distinct from the others and from the fields of a step."""
    names: dict[str, None] = dict.fromkeys(Step.model_fields)
    for position, title in enumerate(header, 1):
        name = one_line(title).lower() or f"column {position}"
        while name in names:
            name += f" (column {position})"
        names[name] = None
    return list(names)[len(Step.model_fields) :]
