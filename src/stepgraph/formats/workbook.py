"""Excel workbooks."""

import io
import re
import zipfile
from collections.abc import Iterator
from dataclasses import replace
from datetime import time, timedelta
from pathlib import Path
from typing import Any

import openpyxl
from openpyxl.drawing.spreadsheet_drawing import SpreadsheetDrawing
from openpyxl.packaging.relationship import get_dependents, get_rels_path
from openpyxl.reader.drawings import find_images
from openpyxl.utils.escape import unescape

from stepgraph.data.records import Guide
from stepgraph.formats import columns
from stepgraph.formats.archives import check_archive, reading
from stepgraph.formats.document import Document
from stepgraph.formats.tables import Row, cell_text, find_header, read_table
from stepgraph.progress import log

_UNNAMED = re.compile(r"(?:sheet|tabelle|feuil|hoja|blad|foglio|data|steps|table) ?\d*", re.IGNORECASE)


def read(document: Document) -> Iterator[Guide]:
    """Each visible sheet with a header for steps is a guide. If none has one, the longest sheet is."""
    with reading(document, "workbook"):
        archive = check_archive(document)
        book = openpyxl.load_workbook(io.BytesIO(document.data), read_only=True, data_only=True, keep_links=False)
        visible = (sheet for sheet in book.worksheets if sheet.sheet_state == "visible")
        sheets = {sheet.title: _rows(sheet, archive, document) for sheet in visible}
    ranks = {name: _rank(rows) for name, rows in sheets.items()}
    best = max(ranks.values(), default=0)
    chosen = [name for name in sheets if ranks[name] == best]
    chosen = chosen if best else sorted(chosen, key=lambda name: -len(sheets[name]))[:1]
    for name, rows in sheets.items():
        if name not in chosen and len(rows) > 1:
            log.warning(
                '%s is not read: if it holds steps, call their column "Instruction".', document.at(f"sheet {name}")
            )
    for name in chosen:
        title = name if len(chosen) > 1 and best and not _UNNAMED.fullmatch(name) else None
        for guide in read_table(sheets[name], document):
            yield replace(guide, goal=guide.goal or title, source=guide.source or name)


def _rank(rows: list[Row]) -> int:
    header = find_header(rows)
    if header is None or header == len(rows) - 1:
        return 0
    return 2 if columns.names_steps(columns.key(cell_text(cell)) for cell in rows[header].cells) else 1


def _rows(sheet: Any, archive: zipfile.ZipFile, document: Document) -> list[Row]:
    sheet.reset_dimensions()  # Exports often declare a wrong size.
    pictures, rows, size = _pictures(sheet, archive, document), [], 0
    for number, cells in enumerate(sheet.iter_rows(), 1):
        size += max(len(cells), 10)
        document.check_count(size // 10, "rows of ten cells")
        place, values = f"sheet {sheet.title}, row {number}", [_value(cell) for cell in cells]
        if struck := next((cell for cell in cells if isinstance(cell.value, str) and cell.font.strike), None):
            log.warning(
                "%s: %r is struck out, but is read: delete it if it no longer holds.",
                document.at(place),
                struck.value[:80],
            )
        if any(map(cell_text, values)) or number in pictures:
            rows.append(Row(place, values, number, pictures.get(number)))
    header = find_header(rows) or 0
    return [row for i, row in enumerate(rows) if i > header or any(map(cell_text, row.cells))]  # A logo is no step.


def _value(cell: Any) -> Any:
    if isinstance(cell.value, str):
        return unescape(cell.value)  # Excel writes a carriage return as _x000D_.
    if isinstance(cell.value, time | timedelta) and cell.number_format == "h:mm":
        return str(cell.value).removesuffix(":00")  # As typed: the header says whether 1:30 is hours or minutes.
    return cell.value


def _pictures(sheet: Any, archive: zipfile.ZipFile, document: Document) -> dict[int, Path]:
    """By the row of their top left corner. openpyxl loads them itself only with the whole sheet in memory."""
    links = get_rels_path(sheet._worksheet_path)
    if document.pictures.store is None or links not in archive.namelist():
        return {}
    found: dict[int, Path] = {}
    for drawing in get_dependents(archive, links).find(SpreadsheetDrawing._rel_type):
        for image in find_images(archive, drawing.target)[1]:
            corner = getattr(image.anchor, "_from", None)
            path = document.pictures.keep(image.ref.getvalue(), image.format) if corner else None
            if corner and path and found.setdefault(corner.row + 1, path) != path:
                place = document.at(f"sheet {sheet.title}, row {corner.row + 1}")
                log.warning("%s has several pictures, and a step keeps only the first.", place)
    return found
