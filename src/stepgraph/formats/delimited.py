"""CSV and TSV."""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from stepgraph.data.records import Guide
from stepgraph.errors import StepgraphError
from stepgraph.formats.document import Document
from stepgraph.formats.tables import HEADER_WITHIN, Row, cell_text, find_header, read_table

_SEPARATORS = ",;\t|"
_NO_SEPARATOR = "\x1f"


def read(document: Document) -> Iterator[Guide]:
    text = document.text
    if declared := re.match(r'\s*"?sep=(.)"?\n', text, re.IGNORECASE):  # Excel's own first line.
        text = "\n" * declared[0].count("\n") + text[declared.end() :]
    separator = declared[1] if declared and declared[1] in _SEPARATORS else _separator(text, document)
    document.check_count(text.count(separator) // 10, "rows of ten cells")
    yield from read_table(list(_rows(text, separator, document)), document, strict_width=True)


def _separator(text: str, document: Document) -> str:
    """The one that reveals a header of several columns, or else splits every row alike.

    A single column has none: people who type one leave its commas unquoted.
    """
    scores = {_NO_SEPARATOR: (False, 1)}
    for separator in _SEPARATORS:
        rows: list[Row] = []
        with suppress(StepgraphError):
            rows.extend(islice(_rows(text[:200_000], separator, document), HEADER_WITHIN))
        widths = {len(row.cells) for row in rows}
        if (header := find_header(rows)) is not None:
            scores[separator] = len(rows[header].cells) > 1, len(rows[header].cells)
        elif len(widths) == 1 and not all(_reads_as_sentence(row, separator, text) for row in rows):
            scores[separator] = False, widths.pop()
    return max(scores, key=scores.__getitem__)


def _reads_as_sentence(row: Row, separator: str, text: str) -> bool:
    return all(cell[:1].islower() and f"{separator} {cell}" in text for cell in row.cells[1:])


def _rows(text: str, separator: str, document: Document) -> Iterator[Row]:
    # An open quote would swallow the rest of the file, this last line included.
    reader = csv.reader(io.StringIO(f"{text}\n\x1e"), delimiter=separator, skipinitialspace=True)
    line = 1
    try:
        for cells in reader:
            if cells and cells[-1].endswith("\n\x1e"):
                raise document.error("a quotation mark is never closed: close it, or double it", f"line {line}")
            if any(map(cell_text, cells)):
                yield Row(f"line {line}", cells, line)
            line = reader.line_num + 1
    except csv.Error:
        raise document.error("a cell is too long: split it, or close its quotation mark", f"line {line}") from None
