"""HTML as a tree, and the tree as an outline. Markdown and Word files are turned into HTML and come this way too."""

import re
from collections.abc import Iterator
from html.parser import HTMLParser
from xml.etree.ElementTree import Element, SubElement

from stepgraph import limits
from stepgraph.formats.blocks import LABEL, Block, heading, read_lines, split_number, strip_bullet
from stepgraph.formats.document import Document, one_line, tidy
from stepgraph.formats.sections import section_kind

_HEADINGS = {f"h{level}": level for level in range(1, 7)}
_VOID = {"area", "base", "br", "col", "embed", "hr", "img", "input", "link", "meta", "source", "track", "wbr"}
BLOCK_TAGS = {
    *("p", "div", "li", "ol", "ul", "dl", "dt", "dd", "table", "tr", "td", "th", "section", "article", "main", "pre"),
    *("blockquote", "figure", "figcaption", "details", "summary", "center", "header", "hr", *_HEADINGS),
}
_UNSEEN = {
    *("title", "script", "style", "template", "noscript", "svg", "iframe", "nav", "aside", "footer", "button"),
    *("select", "del", "s", "strike"),
}
_RAISED = re.compile(r"(?<=\d)<sup>(\d{1,6})</sup>(?=(/|⁄|&frasl;)?)", re.IGNORECASE)
_SUPERSCRIPTS = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")
# An opening tag closes these, if they are open inside the nearest of those.
_CLOSES = {
    "li": ({"li"}, {"ol", "ul"}),
    "p": ({"p"}, set()),
    "tr": ({"tr"}, {"table"}),
    **dict.fromkeys(("td", "th"), ({"td", "th"}, {"table"})),
}
_DEEPEST = 2 * limits.NESTING + 50
"""As in a browser, deeper elements become siblings: pages that never close their tags stay readable."""


class _Builder(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.open = [Element("root")]
        self.pending: list[str] = []

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self._flush()
        if tag in BLOCK_TAGS and self.open[-1].tag == "p":
            self.open.pop()
        if tag in _CLOSES:
            self._close(*_CLOSES[tag])
        element = SubElement(self.open[-1], tag, {name: value or "" for name, value in attrs})
        if tag not in _VOID and len(self.open) < _DEEPEST:
            self.open.append(element)

    def handle_endtag(self, tag: str) -> None:
        self._flush()
        self._close({tag}, set())

    def handle_data(self, data: str) -> None:
        self.pending.append(data)

    def parse_marked_section(self, i: int, report: int = 1) -> int:
        return self.parse_bogus_comment(i)  # As HTML5 says. Older Pythons raise on an unknown "<![".

    def _close(self, tags: set[str], within: set[str]) -> None:
        for depth in range(len(self.open) - 1, 0, -1):
            if self.open[depth].tag in tags:
                del self.open[depth:]
                return
            if self.open[depth].tag in within:
                return

    def _flush(self) -> None:
        if self.pending:
            SubElement(self.open[-1], "#text").text = "".join(self.pending)
            self.pending.clear()


def parse_html(html: str, document: Document) -> Element:
    """Text stands in elements of its own, tagged "#text"."""
    document.check_count(html.count("<") // 2, "elements")
    builder = _Builder()
    # The tag flushes the last text. close() would rescan an unfinished tag in quadratic time, where browsers drop it.
    builder.feed(keep_numbers_apart(html) + "<wbr>")
    return builder.open[0]


def keep_numbers_apart(html: str) -> str:
    """Without their tags, 1<sup>1</sup>/<sub>2</sub> would read as 11/2, and 10<sup>3</sup> as 103."""
    return _RAISED.sub(lambda raised: f" {raised[1]}" if raised[2] else raised[1].translate(_SUPERSCRIPTS), html)


def text_of(element: Element) -> str:
    """What a browser would show, with a line for each block."""
    return tidy("".join(_pieces(element)))


def _pieces(element: Element) -> Iterator[str]:
    if element.tag == "#text":
        yield (element.text or "").replace("\n", " ")
    elif not _is_unseen(element):
        edge = "\n" if element.tag in BLOCK_TAGS or element.tag == "br" else ""
        yield edge
        for child in element:
            yield from _pieces(child)
        yield edge


def _is_unseen(element: Element) -> bool:
    return element.tag in _UNSEEN or "hidden" in element.attrib or element.get("role") == "navigation"


def to_blocks(root: Element, document: Document) -> list[Block]:
    walker = _Walker(document)
    walker.visit(root, 0)
    walker.flush(0)
    return walker.blocks


class _Walker:
    """`depth` counts the lists around an element."""

    def __init__(self, document: Document) -> None:
        self.document = document
        self.blocks: list[Block] = []
        self.text: list[str] = []
        self.pictures: list[Block] = []
        self.item: Block | None = None  # A list item that still waits for its first words.

    def visit(self, element: Element, depth: int, number: int | None = None) -> None:
        tag = element.tag
        if tag in ("#text", "br"):
            self.text.append("\n" if tag == "br" else (element.text or "").replace("\n", " "))
        elif tag == "img":
            self.pictures.append(Block("picture", one_line(element.get("alt", "")), picture=element.get("src")))
        elif tag in BLOCK_TAGS and not _is_unseen(element):
            self.flush(depth)
            self._block(element, depth, number)
            self.flush(depth)
        elif not _is_unseen(element):
            for child in element:
                self.visit(child, depth)

    def _block(self, element: Element, depth: int, number: int | None) -> None:
        tag = element.tag
        if tag in ("ol", "ul"):
            self._list(element, depth + 1)
        elif tag == "table" and (rows := _table_rows(element, self.document)):
            self.blocks.append(Block("table", rows=rows))
        elif not depth and (level := _heading_level(element)):
            self.blocks += [heading(text, level)] if (text := one_line(text_of(element))) else []
            self.blocks += [Block("picture", picture=image.get("src")) for image in element.iter("img")]
        else:
            if tag == "li":
                self.item = Block("item", level=depth, number=number)
            for child in element:
                self.visit(child, depth)
            if tag == "li":
                self.flush(depth)
                self.item = None

    def _list(self, element: Element, depth: int) -> None:
        if depth > limits.NESTING:
            raise self.document.too_deep()
        start = element.get("start", "")
        number = int(start) if re.fullmatch(r"[0-9]{1,9}", start) else 1
        for child in element:
            self.visit(child, depth, number if element.tag == "ol" else None)
            number += child.tag == "li"

    def flush(self, depth: int) -> None:
        text = "".join(self.text)
        self.text.clear()
        if self.item and (text.strip() or self.pictures):
            typed, self.item.text = split_number(strip_bullet(one_line(text)))
            self.item.number = typed if self.item.number is None else self.item.number
            self.blocks.append(self.item)
            self.item = None
        elif depth and text.strip():
            self.blocks.append(Block("line", one_line(text), depth + 1))
        elif text.strip():
            self.blocks += read_lines((line.strip() for line in text.split("\n")), numbered=False)
        self.blocks += self.pictures
        self.pictures.clear()


def _heading_level(element: Element) -> int | None:
    """A short paragraph that is all bold is a label."""
    if element.tag != "p":
        return _HEADINGS.get(element.tag)
    parts = [child for child in element if child.tag != "#text" or (child.text or "").strip(" \n:")]
    if len(parts) != 1 or parts[0].tag not in ("b", "strong"):
        return None
    text = text_of(element)
    number, rest = split_number(text)
    if len(text) > 100 or "\n" in text:
        return None
    if number is not None:
        return LABEL - 1 if rest else None
    return LABEL if section_kind(text) else LABEL + 1 if text.endswith(":") else None


def _table_rows(table: Element, document: Document) -> list[list[str]] | None:
    """None for a table that only lays out a page."""
    from stepgraph.formats.columns import is_header

    own = [row for part in (table, *table) for row in part if row.tag == "tr"]
    if any(next(row.iter("table"), None) is not None for row in own):
        return None
    rows = list(_grid(own, document))
    layout = any(inner.tag in ("ol", "ul", *_HEADINGS) for inner in table.iter())
    return None if layout and not (rows and is_header(rows[0])) else rows


def _grid(rows: list[Element], document: Document) -> Iterator[list[str]]:
    """As in a workbook, a merged cell fills its first place and leaves the others empty.

    A cell with a picture and no words holds the picture's path.
    """

    def span(cell: Element, name: str) -> int:
        return int(cell.attrib[name]) if re.fullmatch(r"[1-9][0-9]{0,2}", cell.get(name, "")) else 1

    covered_until: dict[int, int] = {}
    size = 0
    for number, row in enumerate(rows):
        cells: list[str] = []
        for cell in (child for child in row if child.tag in ("td", "th")):
            while covered_until.get(len(cells), 0) > number:
                cells.append("")
            width = span(cell, "colspan")
            covered_until.update(dict.fromkeys(range(len(cells), len(cells) + width), number + span(cell, "rowspan")))
            cells += [
                text_of(cell) or next((image.get("src", "") for image in cell.iter("img")), ""),
                *[""] * (width - 1),
            ]
            document.check_count((size + len(cells)) // 10, "rows of ten cells")
        size += len(cells)
        yield cells
