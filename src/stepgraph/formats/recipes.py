"""Recipes as people paste them: ingredients with no heading, named parts, tips, and scraps of the web page."""

import re
from itertools import pairwise

from stepgraph.formats.blocks import LABEL, Block
from stepgraph.formats.prose import is_closed
from stepgraph.formats.sections import section_kind

_QUANTITY = r"[\d¼½¾⅓⅔⅛][\d¼½¾⅓⅔⅛/.,–x -]{0,12}"
_MEASURED = re.compile(rf"{_QUANTITY}(?:k?g|grams?|ml|cups?|tbsps?|tsps?|(?:table|tea)spoons?|oz|ounces?|lbs?)\b", re.I)
_INGREDIENT = re.compile(
    rf"{_QUANTITY}(?![\d ]|(?:min|hour|second|day)\w*\b|[ap]m\b)[^\W\d]"
    r"|(?:a )?(?:pinch|handful|dash|knob|juice|zest) of |(?:salt|pepper)(?:,| and | & | to taste|$)",
    re.IGNORECASE,
)
_PART = re.compile(
    r"(?:for the|to (?:make|prepare|cook) the)(?: [\w'’&-]+){1,4}:?|to (?:serve|assemble|finish):?", re.I
)
_TIP = re.compile(r"(?:(?:top|pro|cook['’]s|chef['’]s) )?(?:tip|note|hint)s?: ", re.IGNORECASE)
_SCRAP = re.compile(
    r"(?:advertisement|(?:jump to|print|pin|save|rate)(?: this)? recipe|cook mode(?: prevent your screen.*)?)\W*$"
    r"|(?:did you (?:make|try)|tried|made) this(?: recipe)?\?|calories: ?\d|[★☆]{3}",
    re.IGNORECASE,
)


def mark_ingredients(blocks: list[Block]) -> Block | None:
    """Give its heading to a list of quantities ahead of the steps that has none. Return the list's first line."""
    if any(block.kind == "heading" and section_kind(block.text) == "ingredients" for block in blocks):
        return None
    start = next((i for i, block in enumerate(blocks[:20]) if _is_ingredient(block)), None)
    if start is None or (start > 1 and blocks[start - 1].text.endswith(":")):
        return None
    if any(block.kind == "item" or block.number is not None or section_kind(block.text) for block in blocks[:start]):
        return None
    end = start
    for position, block in enumerate(blocks[start : start + 60], start):
        if _is_ingredient(block):
            end = position + 1
        elif position > end or block.number is not None or is_closed(block.text) or block.text.count(" ") > 2:
            break  # One short line, such as "Olive oil", may stand between quantities.
    listed = blocks[start:end]
    if len(listed) < 3 or end == len(blocks) or not any(_MEASURED.match(block.text) for block in listed):
        return None
    blocks[end].tight = False
    blocks[start:end] = [Block("heading", "Ingredients", LABEL), *listed, Block("heading", "", LABEL)]
    return listed[0]


def _is_ingredient(block: Block) -> bool:
    short = block.text.count(" ") < 12 and not is_closed(block.text)
    return block.kind in ("line", "item") and block.number is None and short and bool(_INGREDIENT.match(block.text))


def split_recipes(blocks: list[Block]) -> list[list[Block]]:
    """Another recipe starts where ingredients come again after a method."""
    recipes: list[list[Block]] = [[]]
    listed = cooked = False
    for block in blocks:
        kind = section_kind(block.text) if block.kind == "heading" else None
        if kind == "ingredients" and cooked:
            recipes.append([])
            cooked = False
        listed = listed or kind == "ingredients"
        cooked = cooked or (listed and kind in ("method", "steps"))
        recipes[-1].append(block)
    return recipes


def tidy_method(body: list[Block]) -> list[Block]:
    """Drop what the web page added, and take "For the gravy" as a heading even without a colon."""
    body = [block for block in body if not (block.kind == "line" and _SCRAP.match(block.text))]
    for block, following in pairwise(body):
        no_step = block.text.count(" ") < 4 or following.kind == "item" or is_closed(following.text)
        if block.kind == "line" and no_step and _PART.fullmatch(block.text):
            block.kind, block.level, following.tight = "heading", LABEL + 1, False
    return body


def split_parts(body: list[Block]) -> list[list[Block]]:
    """The method of each part, such as a cake and its icing. Whatever precedes the first part stays with it."""
    parts: list[list[Block]] = [[]]
    begun = False
    for block in body:
        named = block.kind == "heading" and bool(_PART.fullmatch(block.text))
        if named and begun:
            parts.append([])
        begun = begun or named or block.kind == "item"
        parts[-1].append(block)
    return parts


def find_tips(body: list[Block]) -> list[Block]:
    """Whole lines only: half of a wrapped sentence is not taken away."""
    wrapped = {id(block) for block, following in pairwise(body) if following.tight and following.text[:1].islower()}
    return [block for block in body if block.kind == "line" and _TIP.match(block.text) and id(block) not in wrapped]
