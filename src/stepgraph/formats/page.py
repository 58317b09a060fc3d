"""A saved web page: its JSON-LD, or else its microdata, or else its own headings and lists."""

import json
import re
from collections.abc import Iterator
from html import escape
from typing import Any
from xml.etree.ElementTree import Element

from stepgraph.data.records import Guide
from stepgraph.formats.document import Document, one_line
from stepgraph.formats.markup import parse_html, text_of, to_blocks
from stepgraph.formats.outline import read_outline
from stepgraph.formats.schema_org import read_schema
from stepgraph.progress import log


def read(document: Document) -> Iterator[Guide]:
    root = parse_html(document.text, document)
    scripts = (s for s in root.iter("script") if "ld+json" in s.get("type", "").lower())
    linked = [_linked_data("".join(script.itertext()), document) for script in scripts]
    if guide := read_schema(linked, document) or read_schema(_microdata(root, {}, []), document):
        yield guide
        return
    articles = list(root.iter("article"))
    main = next(root.iter("main"), articles[0] if len(articles) == 1 else root)
    titles = (one_line("".join(element.itertext())) for tag in ("h1", "title") for element in root.iter(tag))
    yield read_outline(to_blocks(main, document), document, title=next(filter(None, titles), None))


def _linked_data(script: str, document: Document) -> Any:
    """Sites leave in line breaks, trailing commas and wrappers that search engines forgive."""
    start = re.search(r"\{|(?<!CDATA)\[\s*\{", script)
    for text in (script, re.sub(r",(\s*[\]}])", r"\1", script)) if start else ():
        try:
            return json.JSONDecoder(strict=False).raw_decode(text, start.start() if start else 0)[0]
        except RecursionError:
            raise document.too_deep() from None
        except ValueError:
            continue
    if "recipeInstructions" in script or "HowToStep" in script:
        log.warning("%s: its recipe data is not valid JSON, so the page's own text was read.", document.name)
    return None


def _microdata(element: Element, scope: dict[str, Any], found: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Items in the shape of JSON-LD. RDFa's `typeof` and `property` count too."""
    for child in element:
        names = (child.get("itemprop") or child.get("property") or "").split()
        inner = scope
        if "itemscope" in child.attrib or "typeof" in child.attrib:
            inner = {"@type": (child.get("itemtype") or child.get("typeof") or "").split()}
            found += [] if names and "@type" in scope else [inner]
        _microdata(child, inner, found)
        for name in names if "@type" in scope else ():
            value = inner if inner is not scope and len(inner) > 1 else _value(child)
            scope.setdefault(name, []).append(value)
    return found


def _value(element: Element) -> Any:
    items = [escape(text_of(item)) for item in element.iter("li")]
    return element.get("content") or element.get("src") or items or escape(text_of(element))
