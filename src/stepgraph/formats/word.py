"""Word documents."""

import io
from collections.abc import Iterator
from typing import Any

import mammoth

from stepgraph.data.records import Guide
from stepgraph.formats.archives import check_archive, reading
from stepgraph.formats.document import Document
from stepgraph.formats.markup import parse_html, to_blocks
from stepgraph.formats.outline import read_outline

# The title outranks "Heading 1", so every heading moves down a level if there is one.
_STYLES = """
p[style-name='Title'] => h1.title:fresh
p[style-name='Subtitle'] => !
p[style-name='Caption'] => !
p[style-name^='toc '] => !
p[style-name='List Number'] => ol > li:fresh
p[style-name='List Bullet'] => ul > li:fresh
p[style-name='List Number 2'] => ul|ol > li > ol > li:fresh
p[style-name='List Bullet 2'] => ul|ol > li > ul > li:fresh
strike => !
"""


def read(document: Document) -> Iterator[Guide]:
    with reading(document, "Word file"):
        check_archive(document)
        converted = mammoth.convert_to_html(
            io.BytesIO(document.data),
            style_map=_STYLES,
            include_embedded_style_map=False,
            external_file_access=False,
            transform_document=_without_notes,
            convert_image=mammoth.images.data_uri if document.pictures.store else lambda image: [],
        )
    root = parse_html(converted.value, document)
    if any(element.get("class") == "title" for element in root):
        for element in root:
            if element.tag in ("h1", "h2", "h3", "h4", "h5") and element.get("class") != "title":
                element.tag = f"h{int(element.tag[1]) + 1}"
    yield read_outline(to_blocks(root, document), document)


def _without_notes(element: Any) -> Any:
    """Footnotes would come out as one more numbered list."""
    if not hasattr(element, "children"):
        return element
    kept = (child for child in element.children if not isinstance(child, mammoth.documents.NoteReference))
    element.children = [_without_notes(child) for child in kept]
    return element
