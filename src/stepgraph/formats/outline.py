"""From the outline of a written guide to its goal and steps. Text, Markdown, web pages, Word and PDF share this."""

import re
from collections import Counter
from dataclasses import replace

from stepgraph.data.records import Guide, Step
from stepgraph.formats.blocks import LABEL, Block, mark_typed_structure
from stepgraph.formats.document import Document
from stepgraph.formats.lists import list_steps
from stepgraph.formats.pictures import PICTURE_SUFFIXES
from stepgraph.formats.prose import is_closed, is_prose, sentences
from stepgraph.formats.recipes import find_tips, mark_ingredients, split_parts, split_recipes, tidy_method
from stepgraph.formats.sections import Kind, section_kind
from stepgraph.progress import log

_NAMED_GOAL = re.compile(r"(?:goal|title): ?(.+)|(how to .+)", re.IGNORECASE)
_FACT = re.compile(r"(?:serves|makes|yields?|servings):? \d|(?:prep|cook|total)\w* time\b|(?:ingredients|tools):", re.I)
_SET_ASIDE = ("ingredients", "supplies", "notes")


def read_outline(blocks: list[Block], document: Document, *, title: str | None = None, plain: bool = False) -> Guide:
    """`title` is the goal if the text has none. In `plain` text a heading is a step only if it is numbered."""
    mark_typed_structure(blocks)
    if first := mark_ingredients(blocks):
        log.info("%s: the list that starts with %r was taken as ingredients.", document.name, first.text[:50])
    goal, blocks = _take_title(blocks)
    guides = [_read_body(part, document, plain=plain) for part in split_recipes(blocks)]
    if (recipes := sum(bool(guide.steps) for guide in guides)) > 1:
        log.warning(
            "%s: %d recipes were read as one guide: if they are separate dishes, save each in a file of its own.",
            document.name,
            recipes,
        )
    steps = [step for guide in guides for step in guide.steps]
    return replace(guides[0], steps=steps, goal=goal or title or guides[0].goal)


def _read_body(blocks: list[Block], document: Document, *, plain: bool) -> Guide:
    kinds = {section_kind(block.text) for block in blocks if block.kind == "heading"}
    recipe = bool(kinds & {"ingredients", "method"})
    body = _instructions(blocks, has_method=bool(kinds & {"method", "steps"}))
    if table := _from_table(body, document):
        return replace(table, ordered=table.ordered or recipe)
    if not recipe:
        return _from_text(body, document, headings=not plain)
    body = tidy_method(body)
    steps: list[Step] = []
    for part in split_parts(body) if _is_list(body) else [body]:  # One part may be numbered and the next not.
        if not _is_list(part) and (tips := find_tips(part)):
            log.info("%s: a tip or note is not a step, such as %r.", document.name, tips[0].text[:50])
            dropped = set(map(id, tips))
            part = [block for block in part if id(block) not in dropped]
        steps += _from_text(part, document, headings=False).steps
    return Guide(steps, ordered=True)


def _take_title(blocks: list[Block]) -> tuple[str | None, list[Block]]:
    written = [block for block in blocks if block.kind != "picture"]
    if len(written) < 2:
        return None, blocks
    ranks = Counter(block.level for block in written if block.kind == "heading")
    first = written[0]
    if ranks[1] == 1:
        top = next(i for i, block in enumerate(written) if block.kind == "heading" and block.level == 1)
        if not any(block.number is not None for block in written[:top]):
            first = written[top]
    if first.number is not None or first.kind not in ("heading", "line") or section_kind(first.text):
        return None, blocks
    named = _NAMED_GOAL.fullmatch(first.text)
    if first.kind == "heading":
        is_title = ranks[first.level] == 1 and (first.level == min(ranks) or first.level >= LABEL)
    else:
        is_title = bool(named and not is_closed(first.text)) or _stands_as_title(first, written[1:])
    if not is_title:
        return None, blocks
    start = next(i for i, block in enumerate(blocks) if block is first)
    return (named[1] or named[2] if named else first.text).rstrip(":"), blocks[start + 1 :]


def _stands_as_title(first: Block, rest: list[Block]) -> bool:
    """A short first line is a title only if it differs in kind from what follows. Otherwise it is a step."""
    if len(first.text) > 100 or is_closed(first.text) or _is_picture(first.text):
        return False
    announces = first.text.endswith(":") and first.text.count(" ") < 8
    if announces or _is_list(rest) or any(b.kind == "table" or b.level == LABEL for b in rest):
        return True
    if rest[0].tight:
        return False
    paragraphs = _paragraphs(rest)
    return (len(paragraphs) == 1 and len(rest) > 1) or is_prose([[b.text for b in lines] for lines in paragraphs])


def _instructions(blocks: list[Block], *, has_method: bool) -> list[Block]:
    """Leave out ingredients, tools and notes, and where a section names the steps, the introduction too."""
    kept: list[Block] = []
    sections: list[tuple[int, Kind | None]] = []
    previous: Block | None = None
    started = not has_method
    for block in blocks:
        if block.kind == "heading":
            while sections and sections[-1][0] >= block.level:
                sections.pop()
            own = section_kind(block.text)
            sections.append((block.level, own or (sections[-1][1] if sections and block.number is None else None)))
            started = started or own in ("method", "steps")
        elif sections and previous and _resumes(block, previous, sections[-1][1], has_method=has_method):
            sections = [(level, None) for level, _ in sections]
        aside = bool(sections) and sections[-1][1] in _SET_ASIDE
        if not aside and (started or block.number is not None):
            kept.append(block)
        previous = block
    return kept


def _resumes(block: Block, previous: Block, kind: Kind | None, *, has_method: bool) -> bool:
    """Whether the steps go on here with no heading of their own, after a list of things or a note."""
    if kind not in _SET_ASIDE or previous.kind == "heading":
        return False
    if kind == "notes" or has_method:
        return (block.number or 0) > 1 and previous.number is None and not previous.tight
    if block.number is not None:
        return previous.number is None or block.number == 1
    return block.kind == "line" and not block.tight and is_closed(block.text)


def _from_table(body: list[Block], document: Document) -> Guide | None:
    tables = [block.rows for block in body if block.rows]
    if not tables or any(block.kind == "item" and block.number is not None for block in body):
        return None
    from stepgraph.formats.tables import read_inner_tables

    return read_inner_tables(tables, document)


def _from_text(body: list[Block], document: Document, *, headings: bool) -> Guide:
    body = [block for block in body if block.kind != "table" and not (block.kind == "line" and _FACT.match(block.text))]
    titles = [block for block in body if _is_step_heading(block)]
    counted = [block for block in titles if block.number is not None]
    numbered_items = any(block.kind == "item" and block.number is not None for block in body)
    if counted and not numbered_items:
        return Guide(_heading_steps(body, counted, document), ordered=True)
    if headings and not numbered_items and (titles := _unlisted_headings(body, titles)):
        return Guide(_heading_steps(body, titles, document))
    if _is_list(body):
        found, skipped = list_steps(body)
        if skipped:
            log.info("%s: text outside the list is not a step, such as %r.", document.name, skipped[0].text[:50])
        return Guide(_steps(found, document), ordered=2 * sum(b.number is not None for b in found) >= len(found))
    paragraphs = _paragraphs(body)
    prose = is_prose([[block.text for block in lines] for lines in paragraphs])
    found = []
    for lines in paragraphs:
        parts = sentences(" ".join(block.text for block in lines)) if prose else []
        found += [Block("line", part, place=lines[0].place) for part in parts] or lines
        found[-1].picture = lines[-1].picture
    return Guide(_steps(found or [b for b in body if b.kind == "picture"], document), ordered=prose)


def _is_step_heading(block: Block) -> bool:
    return block.kind == "heading" and block.level < LABEL and not section_kind(block.text)


def _is_list(blocks: list[Block]) -> bool:
    """A few marked lines among many bare ones do not make a list."""
    items = [block for block in blocks if block.kind == "item"]
    numbers = [block.number for block in items if block.number is not None]
    bare = sum(block.kind == "line" and not (block.tight and block.level) for block in blocks)
    loose = sum(block.kind == "line" and not block.tight for block in blocks)
    if not items:
        return False
    if len(numbers) > 1 and min(numbers) <= 1:
        return bare <= len(items) or bare == loose or _lines_between(blocks) >= bare / 2
    return not bare or (len(items) > 1 and (len(items) >= bare or bare == loose))


def _lines_between(blocks: list[Block]) -> int:
    """Bare lines that go on from an item, or that end as sentences and so may be remarks."""
    count, in_item = 0, False
    for block in blocks:
        in_item = block.kind == "item" or (in_item and block.tight)
        count += block.kind == "line" and (in_item or is_closed(block.text))
    return count


def _unlisted_headings(body: list[Block], titles: list[Block]) -> list[Block]:
    """The lowest headings, if they read as steps: several words each, and most with no list beneath."""
    levels = Counter(block.level for block in titles)
    level = max(levels, key=lambda level: (levels[level], level), default=0)
    titles = [block for block in titles if block.level == level]
    with_list, current = set(), None
    for block in body:
        current = id(block) if block.kind == "heading" else current
        if block.kind == "item":
            with_list.add(current)
    wordy = 2 * sum(" " in block.text for block in titles) >= len(titles)
    return (
        titles if len(titles) > 1 and (wordy or len(titles) == len(body)) and 2 * len(with_list) < len(titles) else []
    )


def _heading_steps(body: list[Block], titles: list[Block], document: Document) -> list[Step]:
    """What stands under a heading becomes its `details`, or its text if the heading is only "Step 1"."""
    chosen, current = set(map(id, titles)), None
    for block in body:
        if id(block) in chosen:
            current = block
        elif current and block.kind == "heading" and block.level <= current.level:
            current = None
        elif current:
            current.more += [block.text] if block.kind != "picture" else []
            current.picture = current.picture or block.picture
    return _steps(titles, document)


def _paragraphs(blocks: list[Block]) -> list[list[Block]]:
    paragraphs: list[list[Block]] = []
    for block in blocks:
        if block.kind == "picture" and paragraphs:
            paragraphs[-1][-1].picture = paragraphs[-1][-1].picture or block.picture
        elif block.kind in ("line", "item"):
            if block.tight and paragraphs:
                paragraphs[-1].append(block)
            else:
                paragraphs.append([block])
    return paragraphs


def _is_picture(text: str) -> bool:
    return " " not in text and text[-5:].lower().endswith(PICTURE_SUFFIXES)


def _steps(blocks: list[Block], document: Document) -> list[Step]:
    steps = []
    for count, block in enumerate(blocks, 1):
        place, text, fields = block.place or f"step {count}", block.whole, {}
        if block.kind == "heading" and block.text and block.more:
            text, fields = block.text, {"details": " ".join(block.more)}
        if block.picture is None and _is_picture(text):
            text, block.picture = "", text
        if text or block.picture:
            image = document.picture(block.picture, place, needed=not text)
            steps.append(document.step(place, {"text": text, "image": image, **fields}))
    return steps
