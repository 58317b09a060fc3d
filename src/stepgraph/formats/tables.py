"""From rows of cells to guides. CSV, workbooks, JSON objects and the tables in documents share this."""

import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime, time
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

from stepgraph.data.records import Guide, Step
from stepgraph.formats import columns
from stepgraph.formats.blocks import split_number, strip_bullet
from stepgraph.formats.document import Document, one_line, tidy
from stepgraph.formats.pictures import PICTURE_SUFFIXES
from stepgraph.formats.roles import CODE, Roles, find_roles, is_wordy
from stepgraph.formats.sections import section_kind
from stepgraph.graph.durations import UNITS
from stepgraph.progress import log

HEADER_WITHIN = 30
"""The header must be among this many rows that are not empty."""
_TOTAL = re.compile(r"(?:grand |sub-?)?totals?(?: time)?:?|sum:?|summe|gesamt", re.IGNORECASE)
_PART_TOTAL = re.compile(r"(?:grand |sub-? ?)?totals?(?! (?:the|up|all)\b)\b.*|.*\b(?:sub-?)?totals?:?", re.IGNORECASE)
_HEADING = re.compile(r"(?:(?:work ?)?station|section|phase) \w{1,4}(?: ?[-–:(].*)?", re.IGNORECASE)
_UNIT = re.compile(r"[(\[][^()\[\]]{0,12}[)\]]|-|[hm]{1,2}:[ms]{2}(?::ss)?|text|units?")


class Row(NamedTuple):
    place: str
    cells: Sequence[Any]
    number: int = 0
    """In its table, counting empty rows too."""
    picture: Path | None = None
    """One that lies on the row, in a workbook."""


def cell_text(value: Any) -> str:
    if isinstance(value, str):
        return tidy(re.sub(r"\A'(?=\s*[-=+@])", "", value))  # The apostrophe only guarded against formulas.
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    if isinstance(value, datetime):
        return str(value.date() if value.time() == time() else value)
    return "" if value is None else tidy(str(value))


def find_header(rows: Sequence[Row]) -> int | None:
    """The row with the most names that we know. A line of export details, such as "Name, Ann", has fewer."""

    def names(row: Row) -> tuple[int, bool]:
        cells = list(map(cell_text, row.cells))
        keys = [columns.key(cell[:100]) for cell in cells if cell]
        if not columns.is_header(cells):
            return 0, False
        known = (*columns.TEXT, *columns.ID, *columns.IMAGE, *columns.GOAL)
        return sum(name in known or columns.is_duration(name) for name in keys), len(keys) > 1

    top = rows[:HEADER_WITHIN]
    widest = max((sum(bool(cell_text(cell)) for cell in row.cells) for row in top), default=0)
    scores = [(*names(row), -position) for position, row in enumerate(top[: None if widest > 1 else 3])]
    best = max(scores, default=(0, False, 0))
    return -best[2] if best[0] else None


def read_table(rows: list[Row], document: Document, *, strict_width: bool = False) -> Iterator[Guide]:
    """One guide, or one for each value of a column of goals. `rows` holds no empty row."""
    if not rows:
        return
    at = find_header(rows)
    header, body = (list(map(cell_text, rows[at].cells)), rows[at + 1 :]) if at is not None else _guess(rows, document)
    if at is not None:  # A long table repeats its header, on each page or after each part.
        body = [row for row in body if list(map(cell_text, row.cells)) != header]
    if body and len(header) > 1 and _is_units(body[0]):
        units, body = list(map(cell_text, body[0].cells)), body[1:]
        for i, unit in enumerate(units[: len(header)]):
            header[i] += f" {unit}" if columns.is_duration(columns.key(header[i])) else ""
    for row in body if strict_width else ():
        if any(map(cell_text, row.cells[len(header) :])):
            raise document.error("there are more cells than the header has: put text with commas in quotes", row.place)
    if len(header) > 1:
        body = [row for row in body if not _is_total(row, last=row is body[-1])]
    roles = _roles(header, body)
    _warn_of_unused_times(header, body, roles, document)
    body = list(_without_headings(body, roles, document))
    yield from read_rows(header, body, document, _title(rows[: at + 1], document) if at else None)


def read_inner_tables(tables: Iterable[list[list[str]]], document: Document) -> Guide | None:
    """The steps of those tables of a document that have a header for them. A list of parts has none."""
    guides: list[Guide] = []
    for number, table in enumerate(tables, 1):
        rows = [Row(f"table {number}, row {n}", cells, n) for n, cells in enumerate(table, 1) if any(cells)]
        at = find_header(rows)
        names = {columns.key(cell) for cell in rows[at].cells} if at is not None else set()
        if columns.names_steps(names) or (names & set(columns.TEXT) and names & set(columns.NUMBER)):
            guides += read_table(rows, document)
    steps = [step for guide in guides for step in guide.steps]
    return Guide(steps, guides[0].goal, all(guide.ordered for guide in guides)) if steps else None


def read_rows(header: list[str], body: list[Row], document: Document, title: str | None = None) -> Iterator[Guide]:
    roles = _roles(header, body)
    if body and roles.text is None and roles.image is None and not any(row.picture for row in body):
        raise document.error('no column holds the steps: call the one that does "text"')
    if roles.duration is not None and roles.unit is None:
        values = (cell_text(_cell(row, roles.duration)) for row in body)
        if any(value.replace(".", "").isdecimal() for value in values):
            log.info("%s: the column %r names no unit, so it counts as minutes.", document.name, header[roles.duration])
    groups: dict[str, list[tuple[Step, tuple[int, ...]]]] = {}
    goal = ""
    for row in body:
        goal = one_line(cell_text(_cell(row, roles.goal))) or goal  # Merged cells leave all but the first empty.
        if found := _step(row, roles, document):
            groups.setdefault(goal, []).append(found)
    for goal, found_steps in groups.items():
        numbers = [number for _, number in found_steps if number]
        counted = 2 * len(numbers) > len(found_steps) and all(a < b for a, b in pairwise(numbers))
        yield Guide([step for step, _ in found_steps], goal or title, counted, goal or None)


def _cell(row: Row, column: int | None) -> Any:
    return row.cells[column] if column is not None and column < len(row.cells) else None


def _is_wordy(values: Iterable[Any]) -> bool:
    return is_wordy(map(cell_text, values))


def _roles(header: list[str], body: list[Row]) -> Roles:
    return find_roles(header, [list(map(cell_text, row.cells)) for row in body[:200]])


def _without_headings(body: list[Row], roles: Roles, document: Document) -> Iterator[Row]:
    """Among numbered steps, a row with no number may be a station's heading or its total, which would count twice."""
    numbered = [bool(cell_text(_cell(row, roles.id))) for row in body]
    mostly = sum(numbered) >= max(2, len(body) / 3)
    for row, has_number in zip(body, numbered, strict=True):
        text = "" if has_number or not mostly else one_line(cell_text(_cell(row, roles.text)))[:80]
        if not text:
            yield row
        elif _PART_TOTAL.fullmatch(text) or _HEADING.fullmatch(text):
            log.warning(
                "%s: %r is left out as a heading or a total: if it is a step, number it.", document.at(row.place), text
            )
        else:
            log.warning(
                "%s: %r has no number, but counts as a step: number it, or delete the row.",
                document.at(row.place),
                text,
            )
            yield row


def _warn_of_unused_times(header: list[str], body: list[Row], roles: Roles, document: Document) -> None:
    """A schedule would otherwise rest on guesses, or on a part of each time, without a word."""
    if roles.duration is not None and columns.is_plain_duration(columns.key(header[roles.duration])):
        return
    for column, name in enumerate(header):
        if column != roles.duration and columns.mentions_time(columns.key(name)):
            texts = (cell_text(_cell(row, column)) for row in body[:200])
            if any(re.fullmatch(r"[\d.,]+", text) for text in texts):
                log.warning(
                    "%s: the column %r does not count as time: if it should, put each step's whole time in a column "
                    "called Minutes, Seconds or Hours.",
                    document.name,
                    name,
                )


def _step(row: Row, roles: Roles, document: Document) -> tuple[Step, tuple[int, ...]] | None:
    """The step and its number in the guide: (1, 10) for "1.10", and () if it has none."""
    text, reference = cell_text(_cell(row, roles.text)), _cell(row, roles.image)
    image = row.picture or document.picture(cell_text(reference), row.place, needed=not text)
    if not text and image is None:
        log.warning("%s has no text or picture, so it is not a step.", document.at(row.place))
        return None
    listed, rest = split_number(strip_bullet(text))
    number = tuple(map(int, re.findall(r"\d{1,9}", cell_text(_cell(row, roles.number)))))
    fields: dict[str, Any] = {"text": rest or text, "image": image}
    for name, column in (("id", roles.id), ("source", roles.source)):
        fields[name] = re.sub(r"(?<=\d)\.0$", "", cell_text(_cell(row, column))) or None
    used = {roles.text, roles.id, roles.goal, roles.source, roles.image if image else None}
    if (value := _cell(row, roles.duration)) is not None:
        fields["minutes"] = columns.read_minutes(value, roles.unit, document, row.place)
        used.add(None if fields["minutes"] is None else roles.duration)
    for column, value in enumerate(row.cells):
        kept = value if isinstance(value, list | dict | int | float) else cell_text(value)
        if column not in used and kept != "":
            fields[roles.names[column] if column < len(roles.names) else f"column {column + 1}"] = kept
    return document.step(row.place, fields), number or (() if listed is None else (listed,))


def _is_total(row: Row, *, last: bool) -> bool:
    """The word must lead the row: further on, it is something that a step has in another column."""
    first = next((text for text in map(cell_text, row.cells) if any(map(str.isalnum, text))), "")
    return bool(_TOTAL.fullmatch(first)) and (last or "total" in first.lower())  # "Sum" may be a step.


def _is_units(row: Row) -> bool:
    cells = [text.lower() for cell in row.cells if (text := cell_text(cell))]
    marked = [cell for cell in cells if _UNIT.fullmatch(cell) or cell in UNITS]
    return bool(marked) and all(cell in marked or (len(cell) <= 2 and not cell.isdigit()) for cell in cells)


def _title(rows: list[Row], document: Document) -> str | None:
    """A line above the header that is marked as the goal, or else the first that stands alone at the table's left.

    `rows` ends with the header. What lies right on top of that may instead label a group of columns.
    """
    *above, header = rows
    named = [column for column, cell in enumerate(header.cells) if cell_text(cell)]
    titles, labelled = [], []
    for row in above:
        cells = [one_line(text) for cell in row.cells if (text := cell_text(cell))]
        label, colon, value = ": ".join(cells).lstrip("# ").partition(": ")
        if colon and columns.key(label) in columns.GOAL:
            return value.lstrip(": ")
        if colon and columns.key(label) in columns.TITLE and len(cells) == 1:
            labelled.append(value)
        detail = colon and label.count(" ") < 2  # "Exported: 1 May"
        at_left = any(map(cell_text, row.cells[: named[0] + 1]))
        if len(cells) == 1 and label and at_left and not detail and not section_kind(label):
            titles.append((cells[0].lstrip("# "), row))
    if not titles:
        return next(iter(labelled), None)
    title, row = titles[0]
    if len(named) > 1 and row.number + 1 == header.number:
        if columns.is_group_label(title):
            return None
        if title.count(" ") < 2:
            log.warning(
                "%s: %r is taken as the goal: if it only labels the columns, give the goal or put a title above it.",
                document.at(row.place),
                title,
            )
    return title


def _guess(rows: list[Row], document: Document) -> tuple[list[str], list[Row]]:
    """With no header that we know, the steps are the only column of words, and a column of numbers counts them."""
    sample = rows[:200]
    filled = [i for i in range(max(len(row.cells) for row in sample)) if any(cell_text(_cell(r, i)) for r in sample)]
    pictures = [i for i in filled if all(cell_text(_cell(r, i)).lower().endswith(PICTURE_SUFFIXES) for r in sample)]
    filled = [i for i in filled if i not in pictures]
    wordy = [i for i in filled if _is_wordy(_cell(row, i) for row in sample[1:] or sample)]
    if len(filled) > 1 and len(wordy) != 1:
        raise document.error('no header says which column holds the steps: call that column "text"', rows[0].place)
    text = (wordy or filled or [0])[0]
    header = [
        "image" if i in pictures else "text" if i == text else "" for i in range(max(len(row.cells) for row in rows))
    ]
    start = 0
    for column in (i for i in filled if i != text):
        first = next((n for n, row in enumerate(sample) if CODE.fullmatch(cell_text(_cell(row, column)))), 0)
        if first and _is_wordy([_cell(sample[first - 1], column)]):
            start, header[column] = max(start, first), cell_text(_cell(sample[first - 1], column))
        elif column < text and "step" not in header:
            header[column] = "step"
    return header, rows[start:]
