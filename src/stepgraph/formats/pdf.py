"""The text of a PDF."""

import io
import logging
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator

import pypdf

from stepgraph.data.records import Guide
from stepgraph.formats.archives import reading
from stepgraph.formats.blocks import Block, read_lines
from stepgraph.formats.document import Document
from stepgraph.formats.outline import read_outline
from stepgraph.formats.prose import is_closed

MOST_PAGES = 5_000
_PAGE_NUMBER = re.compile(r"(?:page )?[-–]? ?\d+ ?[-–]?(?: ?(?:/|of) ?\d+)?", re.IGNORECASE)
_PRINT_STAMP = re.compile(r"(?:https?|file)://\S+ +\d+/\d+$|\d{1,4}[/.-]\d\d?[/.-]\d{2,4},? \d\d?:\d\d")

logging.getLogger("pypdf").addHandler(logging.NullHandler())  # Its complaints are of no use to someone with a guide.


def read(document: Document) -> Iterator[Guide]:
    with reading(document, "PDF"):
        pages = pypdf.PdfReader(io.BytesIO(document.data)).pages
        if len(pages) > MOST_PAGES:
            raise document.error(f"there are more than {MOST_PAGES:,} pages: split the file")
        texts = [page.extract_text(extraction_mode="layout") for page in pages if "/Contents" in page]
    text = re.sub("[ﬀ-ﬆ]", lambda match: unicodedata.normalize("NFKC", match[0]), "\n".join(_without_margins(texts)))
    if not text.strip():
        raise document.error("this PDF has no text, as happens with scans: run text recognition on it first")
    blocks = _join_wrapped(list(read_lines(text.split("\n"), numbered=False)))
    yield read_outline(blocks, document, plain=True)


def _without_margins(texts: list[str]) -> Iterator[str]:
    """Drop page numbers, a browser's print stamps, and a first or last line that stands on most pages."""
    pages = [lines for text in texts if text.strip() and (lines := text.strip("\n").rstrip().split("\n"))]

    def shape(line: str) -> str:
        return re.sub(r"(?i)(?<=page )\d+|\d+(?= ?(?:/|of) ?\d+$)", "", " ".join(line.split()))

    edges = Counter(edge for lines in pages for edge in {shape(lines[0]), shape(lines[-1])})

    def is_margin(line: str) -> bool:
        words = " ".join(line.split())
        repeated = edges[shape(line)] > max(1, len(pages) / 2)
        return repeated or bool(_PAGE_NUMBER.fullmatch(words) or _PRINT_STAMP.match(words))

    for lines in pages:
        yield "\n".join(lines[is_margin(lines[0]) : len(lines) - is_margin(lines[-1])]).strip("\n")


def _join_wrapped(blocks: list[Block]) -> list[Block]:
    """A PDF has no paragraphs, and its spacing may read as blank lines: an unfinished sentence goes on."""
    joined: list[Block] = []
    for block in blocks:
        last = joined[-1] if joined else None
        end = last and (last.more[-1] if last.more else last.text)
        if (
            last
            and end
            and block.kind == "line"
            and last.kind != "heading"
            and len(end) > 30
            and _goes_on(last, end, block)
        ):
            last.more.append(block.text)
        else:
            joined.append(block)
    for block in joined:
        block.text, block.more = block.whole, []
    return joined


def _goes_on(last: Block, end: str, block: Block) -> bool:
    at_margin = bool(last.more) and block.tight and len(end) > 0.8 * len(last.text)
    return at_margin or not (is_closed(end) or block.text[:1].isupper())
