"""schema.org Recipe and HowTo, as web sites really write them."""

import html
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from stepgraph import limits
from stepgraph.data.records import Guide, Step
from stepgraph.formats.blocks import STEP_WORD, read_lines, split_number, strip_bullet
from stepgraph.formats.document import Document, one_line, tidy
from stepgraph.formats.lists import list_steps
from stepgraph.formats.markup import keep_numbers_apart
from stepgraph.formats.prose import is_wrapped, sentences
from stepgraph.formats.sections import section_kind
from stepgraph.graph.durations import parse_minutes
from stepgraph.progress import log

_BLOCKS = "p|div|li|ol|ul|br|hr|h[1-6]|table|thead|tbody|tr|td|th|section|figure|figcaption|blockquote|details|summary"
_INLINE = "a|b|i|u|s|em|strong|span|font|small|sup|sub|mark|kbd|code|abbr|img|picture|source|center|o:p"
KNOWN_TAG = re.compile(rf"</?(?:(?P<block>{_BLOCKS})|{_INLINE})(?:\s[^<>=]*=[^<>]*|\s*/?)>", re.IGNORECASE)
_HEADING = re.compile(r"<(h[1-6])\b[^<>]*>.{0,200}?</\1>", re.IGNORECASE | re.DOTALL)
_COUNT = re.compile(rf"(?:^|(?<=[\s.!,]))(?:{STEP_WORD} ?(\d{{1,3}})[.:)]?|(\d{{1,3}})[.)](?!\d))\s*")
_INSTRUCTIONS = ("recipeInstructions", "step", "steps")


def plain_text(value: Any) -> str:
    """Without markup and entities, which are often escaped twice. Blocks end up on lines of their own."""
    value = value[0] if isinstance(value, list) and value else value
    value = value.get("@value") if isinstance(value, dict) else value
    text = html.unescape(html.unescape(value)) if isinstance(value, str) else ""
    text = keep_numbers_apart(re.sub(r"<!--[^<>]*-->", "", text))
    return tidy(KNOWN_TAG.sub(lambda tag: "\n" if tag["block"] else "", text))


def read_schema(value: Any, document: Document) -> Guide | None:
    """The first recipe in `value`, or else its first how-to. None if it has neither, or they have no steps."""
    nodes = [_unprefixed(node) for node in _nodes(value)]
    reader = _Reader(
        document, {node["@id"]: node for node in nodes if isinstance(node.get("@id"), str) and len(node) > 2}
    )
    guides = []
    for node in sorted((n for n in nodes if _is_guide(n)), key=lambda node: "Recipe" not in _types(node)):
        if steps := reader.guide_steps(next(node[name] for name in _INSTRUCTIONS if node.get(name))):
            guides.append(Guide(steps, one_line(plain_text(node.get("name") or node.get("headline"))) or None, True))
    if any(guide.goal != guides[0].goal and guide.steps != guides[0].steps for guide in guides):
        log.warning("%s holds several recipes or how-tos: only %r was read.", document.name, guides[0].goal)
    return guides[0] if guides else None


def _nodes(value: Any) -> Iterator[dict[str, Any]]:
    pending = [value]
    while pending:
        value = pending.pop()
        if isinstance(value, dict):
            yield value
        if isinstance(value, dict | list):
            pending += reversed(value.values() if isinstance(value, dict) else value)


def _bare(name: str) -> str:
    """ "schema:Recipe" and "https://schema.org/Recipe" are "Recipe"."""
    return re.split("[:/]", name)[-1]


def _unprefixed(node: dict[str, Any]) -> dict[str, Any]:
    return {_bare(name): value for name, value in node.items()}


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def _types(node: dict[str, Any]) -> set[str]:
    return {_bare(kind) for kind in _listed(node.get("@type") or node.get("type")) if isinstance(kind, str)}


def _is_guide(node: dict[str, Any]) -> bool:
    typed = {kind.lower() for kind in _types(node)} & {"recipe", "howto"}
    return bool(node.get("recipeInstructions") or (typed and any(map(node.get, _INSTRUCTIONS))))


@dataclass
class _Reader:
    document: Document
    by_id: dict[str, dict[str, Any]]
    followed: set[str] = field(default_factory=set)
    """Each reference is followed once, so that a loop of them ends."""

    def guide_steps(self, instructions: Any) -> list[Step]:
        found = [(text, node) for text, node in self._entries(instructions, 0) if text.strip()]
        if len(found) == 1:
            text, node = found[0]
            parts = _split(_HEADING.sub("", text), prose=not node)
            found = [(html.escape(html.escape(part)), node if len(parts) == 1 else {}) for part in parts]
        steps: list[Step] = []
        for raw, node in found:
            if text := _step_text(one_line(plain_text(raw))):
                place = f"step {len(steps) + 1}"
                timed = (
                    parse_minutes(plain_text(node.get(name))) for name in ("timeRequired", "totalTime", "performTime")
                )
                fields = {"image": self._picture(node, place), "minutes": next(filter(None, timed), None)}
                steps.append(self.document.step(place, {"text": text, **fields}))
        return steps

    def _entries(self, value: Any, depth: int) -> Iterator[tuple[str, dict[str, Any]]]:
        """The raw text of each step, with the node that it came from."""
        if depth > limits.NESTING:
            raise self.document.too_deep()
        for item in _by_position(_listed(value)):
            if isinstance(item, str):
                yield item, {}
            elif isinstance(item, list):
                yield from self._entries(item, depth + 1)
            elif isinstance(item, dict):
                yield from self._node_entries(self._resolve(_unprefixed(item)), depth)

    def _node_entries(self, node: dict[str, Any], depth: int) -> Iterator[tuple[str, dict[str, Any]]]:
        types = _types(node)
        if types & {"HowToTip", "HowToSupply", "HowToTool"}:
            return
        parts = next(
            (node[name] for name in ("itemListElement", "item", "@list", *_INSTRUCTIONS) if node.get(name)), None
        )
        own, name = (
            _raw(node.get("text")) or _raw(node.get("description")) or _raw(node.get("@value")),
            _raw(node.get("name")),
        )
        inner = list(self._entries(parts, depth + 1))
        if "HowToStep" in types and not any("HowToStep" in _types(child) for _, child in inner):
            directions = " ".join(text for text, _ in inner)
            yield (
                next(
                    (
                        text
                        for text in (own, directions, _raw(node.get("description")), name)
                        if _step_text(plain_text(text))
                    ),
                    "",
                ),
                node,
            )
        elif inner:
            yield from inner
        elif types & {"HowToSection", "ItemList"}:
            yield _raw(node.get("text")) if _raw(node.get("text")) != name else "", {}
        else:
            yield own or name, node

    def _resolve(self, node: dict[str, Any]) -> dict[str, Any]:
        name = node.get("@id")
        if not isinstance(name, str) or set(node) - {"@id", "@type"} or name in self.followed:
            return node
        self.followed.add(name)
        return self.by_id.get(name, node)

    def _picture(self, node: dict[str, Any], place: str) -> Any:
        image = next(iter(_listed(node.get("image"))), None)
        image = image.get("url") or image.get("contentUrl") if isinstance(image, dict) else image
        local = isinstance(image, str) and not image.startswith("/")  # A leading slash is the web site's root.
        return self.document.picture(image, place) if local else None


def _raw(value: Any) -> str:
    parts = (part.get("@value") if isinstance(part, dict) else part for part in _listed(value))
    return " ".join(part for part in parts if isinstance(part, str))


def _by_position(items: list[Any]) -> list[Any]:
    positions = [str(item.get("position")) if isinstance(item, dict) else "" for item in items]
    if len(set(positions)) < len(items) or not all(re.fullmatch("[0-9]{1,6}", position) for position in positions):
        return items
    return sorted(items, key=lambda item: int(item["position"]))


def _step_text(text: str) -> str:
    """Without its number. "Step 1", "Method" and "For the sauce:" leave nothing."""
    text = split_number(strip_bullet(text))[1]
    label = text.endswith(":") and (text.lower().startswith("for ") or text.count(" ") < 2) and text.count(" ") < 8
    return "" if label or section_kind(text, exact=True) or not any(map(str.isalpha, text)) else text


def _split(raw: str, *, prose: bool) -> list[str]:
    """The steps in one text that holds them all. Only if it may be `prose` does each sentence count as a step."""
    if re.search(r"<(?:li|p)\b", raw):
        raw = raw.replace("\n", " ")
    text = plain_text(raw)
    lines = text.split("\n")
    blocks = list(read_lines(lines, numbered=False))
    if sum(block.kind == "item" for block in blocks) > 1:
        return [block.whole for block in list_steps(blocks)[0]]
    cuts: list[re.Match[str]] = []
    for match in _COUNT.finditer(text):
        if int(match[1] or match[2]) == len(cuts) + 1 and (cuts or match.start() == 0):
            cuts.append(match)
    if len(cuts) > 1:
        ends = [*(cut.start() for cut in cuts[1:]), len(text)]
        return [text[cut.end() : end] for cut, end in zip(cuts, ends, strict=True)]
    if len(lines) > 1 and not is_wrapped([lines]):
        return lines if prose else [text]
    return sentences(re.sub(r"(?<=[a-z)][.!]),?(?=[A-Z][a-z])", " ", " ".join(lines))) if prose else [text]
