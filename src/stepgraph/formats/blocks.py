"""The outline of a written guide, and the structure that people type into plain lines: numbers, bullets, labels."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Literal

from stepgraph.formats.document import one_line
from stepgraph.formats.pictures import PICTURE_SUFFIXES
from stepgraph.formats.sections import section_kind

LABEL = 7
"""The level of a line such as "Ingredients", below every real heading. "For the sauce:" is one lower still."""

STEP_WORD = r"(?i:step|schritt|[ée]tape|paso|passo|stap|steg|krok|шаг)"
_NUMBER = re.compile(
    rf"{STEP_WORD} ?#?(\d{{1,6}})(?: of \d+)?(?: ?[.:)–—-](?!\d) ?| |$)"
    r"|[(\[#]?(\d{1,6})(?:(?:\.\d+)+[.)] |(?:\.\d+)+ (?=[A-Z])|[.)\]:](?: |$)| [–—-] (?!\d)"
    rf"|(?!(?i:{'|'.join(map(re.escape, PICTURE_SUFFIXES))})\b)[.)、．](?=[^\W\d]))"
    r"|\(?([a-z])[.)] (?=\w)|([①-⑳]) ?"
)
_BULLET = re.compile(r"(?:[-*+–—] |[-*](?=[A-Z][a-z ])|[•·◦▪▫■□●○‣⁃►▶➢→✓✔☐☑☒\uf0b7\uf0a7] ?)?(?:\[[ xX]?\] )?")
_RULE = re.compile(r"[-=_*~#• ]+")
_HEADING = re.compile(r"(#{1,6}) (.*)")
_BARE_NUMBER = re.compile(r"(\d{1,6}) (?=[A-Z])")


@dataclass(slots=True)
class Block:
    kind: Literal["heading", "item", "line", "picture", "table"]
    text: str = ""
    level: int = 0
    """A heading's rank, or how deeply an item or a line is indented."""
    number: int | None = None
    place: str = ""
    picture: str | None = None
    tight: bool = False
    """Whether it follows the block before it within one paragraph."""
    rows: list[list[str]] | None = None
    more: list[str] = field(default_factory=list)
    """Later lines that belong to this one."""

    @property
    def whole(self) -> str:
        return " ".join(filter(None, (self.text, *self.more)))


def split_number(text: str) -> tuple[int | None, str]:
    """ "3. Boil water" gives (3, "Boil water"). "1.5 litres will do" has no number."""
    match = _NUMBER.match(text)
    if match is None:
        return None, text
    digits, letter, circled = match[1] or match[2], match[3], match[4]
    number = int(digits) if digits else ord(letter) - ord("a") + 1 if letter else ord(circled) - ord("①") + 1
    return number, text[match.end() :]


def strip_bullet(text: str) -> str:
    match = _BULLET.match(text)
    return text[match.end() :] if match else text


def heading(text: str, level: int, place: str = "") -> Block:
    number, rest = split_number(text)
    return Block("heading", rest, level, number, place)


def read_lines(lines: Iterable[str], *, numbered: bool = True) -> Iterator[Block]:
    """One block for each line that says something. `numbered` lets errors name the line."""
    previous: Block | None = None
    for count, raw in enumerate(lines, 1):
        text, place = one_line(raw), f"line {count}" if numbered else ""
        if not text or _RULE.fullmatch(text):
            if previous and previous.kind == "line" and not previous.tight and len(text) >= 3 and text[0] in "=-":
                previous.kind, previous.level = "heading", 1 if text[0] == "=" else 2
            previous = None
            continue
        block = _classify(text, place)
        if block.kind != "heading":
            block.level = len(raw[: len(raw) - len(raw.lstrip())].expandtabs(4))
        block.tight = previous is not None and previous.kind != "heading"
        previous = block
        yield block


def _classify(text: str, place: str) -> Block:
    if marked := _HEADING.match(text):
        return heading(marked[2], len(marked[1]), place)
    unbulleted = strip_bullet(text)
    number, rest = split_number(unbulleted)
    if number is not None or unbulleted != text:
        return Block("item", strip_bullet(rest), number=number, place=place)
    if section_kind(text, exact=True):
        return Block("heading", text, LABEL, place=place)
    return Block("line", text, place=place)


def mark_typed_structure(blocks: list[Block]) -> None:
    """Find what shows only beside other lines: a count with no dots ("1 Boil", "2 Pour"), and "For the sauce:"."""
    counted = [(block, match) for block in blocks if block.kind == "line" and (match := _BARE_NUMBER.match(block.text))]
    if len(counted) > 1 and all(int(match[1]) == number for number, (_, match) in enumerate(counted, 1)):
        for block, match in counted:
            block.kind, block.number, block.text = "item", int(match[1]), block.text[match.end() :]
    for position, block in enumerate(blocks[:-1]):
        if block.kind == "line" and block.text.endswith(":") and block.text.count(" ") < 8 and block.text[0].isupper():
            opens_list = blocks[position + 1].kind == "item"
            if opens_list or block.text.lower().startswith("for ") or " " not in block.text:
                block.kind, block.level = "heading", LABEL + 1
