"""Plain text: one step a line, a typed list, or running prose."""

from collections.abc import Iterator

from stepgraph.data.records import Guide
from stepgraph.formats.blocks import read_lines
from stepgraph.formats.document import Document
from stepgraph.formats.outline import read_outline


def read(document: Document) -> Iterator[Guide]:
    yield read_outline(list(read_lines(document.text.split("\n"))), document, plain=True)
