"""Markdown."""

import html
import re
from collections.abc import Iterator, Sequence
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.token import Token

from stepgraph import limits
from stepgraph.data.records import Guide
from stepgraph.formats.document import Document, one_line
from stepgraph.formats.markup import parse_html, to_blocks
from stepgraph.formats.outline import read_outline
from stepgraph.formats.schema_org import KNOWN_TAG

_FRONT_MATTER = re.compile(r"\s*--- *\n(\w[\w -]*:.*?)\n--- *\n", re.DOTALL)
_TITLE = re.compile(r"^(?:title|goal): *[\"']?(.*[^\"'\s])", re.MULTILINE | re.IGNORECASE)


def read(document: Document) -> Iterator[Guide]:
    text, title = document.text.replace("\0", ""), None
    if front := _FRONT_MATTER.match(text):
        text, title = text[front.end() :], _TITLE.search(front[1])
    if any(len(line) > limits.TEXT_CHARACTERS and "data:image/" not in line for line in text.split("\n")):
        raise document.error(f"a line is longer than {limits.TEXT_CHARACTERS:,} characters: split it")
    parser = MarkdownIt("commonmark", {"breaks": True, "maxNesting": 2 * limits.NESTING + 10})
    parser.enable(["table", "strikethrough"])
    for rule in ("html_inline", "html_block"):
        parser.add_render_rule(rule, _known_html)
    for rule in ("fence", "code_block"):
        parser.add_render_rule(rule, _code)
    blocks = to_blocks(parse_html(parser.render(text), document), document)
    yield read_outline(blocks, document, title=one_line(title[1]) if title else None)


def _known_html(_: Any, tokens: Sequence[Token], index: int, *__: Any) -> str:
    """Formatting and comments are markup. Anything else in angle brackets, such as <your name>, is text."""

    def keep(match: re.Match[str]) -> str:
        return match[0] if match[0] == "<!--" or KNOWN_TAG.fullmatch(match[0]) else html.escape(match[0])

    return re.sub(r"<!--|<[^<>]*>?", keep, tokens[index].content)


def _code(_: Any, tokens: Sequence[Token], index: int, *__: Any) -> str:
    """Code inside a list item is part of that step. Elsewhere it is no step."""
    return f"<p>{html.escape(tokens[index].content)}</p>" if tokens[index].level else ""
