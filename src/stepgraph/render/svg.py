"""A plan as a picture that needs no script, font or other file."""

import re
import unicodedata
from dataclasses import dataclass
from functools import lru_cache
from html import escape

from stepgraph.graph.plans import PlanData, PlanStep
from stepgraph.render import PictureAccess, any_picture, wording
from stepgraph.render.layout import Box, layout
from stepgraph.render.pictures import step_picture

CARD, PADDING, MARGIN = 220, 12, 28
FONT, LINE, MOST_LINES = 14, 19, 7
PICTURE = 132

# Light colours are attributes, so that viewers with no CSS show them. The style sheet only adds the dark ones.
_LIGHT = {"paper": "#f7f8fa", "card": "#ffffff", "rim": "#cdd3dc", "ink": "#1c2430", "soft": "#5d6878"}
_LIGHT |= {"line": "#7b8798", "key": "#0b5fc4"}
_DARK = (
    "@media (prefers-color-scheme:dark){.stepgraph .paper{fill:#12161d}.stepgraph .card{fill:#1e252f;stroke:#3d4858}"
    ".stepgraph .ink{fill:#e7ebf1}.stepgraph .soft{fill:#9ba7b7}.stepgraph .key{fill:#7db9ff}}"
)
# Widths in ems: an upper bound for each class of characters in Arial and Helvetica.
_EMS = {
    **dict.fromkeys("ijl'|", 0.24),
    **dict.fromkeys(" .,:;!ftI/\\[]", 0.28),
    **dict.fromkeys('r()-"*`{}', 0.36),
    **dict.fromkeys("cksvxyzJ", 0.5),
    **dict.fromkeys("abdeghnopquL0123456789#$?_°–", 0.56),
    **dict.fromkeys("wABEFKPSTVXYZ&+<=>~^", 0.73),
    **dict.fromkeys("mMW@%—…", 1.0),
    "m": 0.84,
}


@dataclass(frozen=True)
class Card:
    step: PlanStep
    lines: list[list[tuple[str, bool]]]
    """Pieces of text, each with whether the model relied on it."""
    picture: str | None

    @property
    def height(self) -> float:
        return 2 * PADDING + len(self.lines) * LINE + (PICTURE + 6 * bool(self.lines) if self.picture else 0)


def to_svg(plan: PlanData, *, pictures: PictureAccess = any_picture, heading: bool = True) -> str:
    """Words that the model relied on are coloured, and an arrow in doubt is dashed."""
    guide = wording.guides(plan)
    cards = {step.index: _card(step, pictures, guide.get(step.index, "")) for step in plan.steps}
    placed = layout({index: (CARD, card.height) for index, card in cards.items()}, plan.edges())
    doubtful = {(doubt.before, doubt.after) for doubt in plan.doubts}.intersection(plan.edges())
    width = max(placed.width, 440)
    goal = wording.inline(plan.goal)
    titles = plain_lines(goal, width / 23, 3) if heading else []
    top = MARGIN + (26 * len(titles) + 38 if heading else 0)
    hints = ["Coloured: words the model relied on."] * any(map(wording.key_spans, plan.steps))
    hints += ["Dashed: unsure."] * bool(doubtful)
    footer = [*filter(None, [" ".join(hints)]), *(wording.notes(plan)[:5] if heading else [])]
    notes = [line for note in footer for line in plain_lines(note, width / 12, 4)]
    bottom = top + placed.height + (14 if notes and plan.steps else 0)
    size = f"{width + 2 * MARGIN:.0f}", f"{bottom + 17 * len(notes) + MARGIN - 4 * bool(notes):.0f}"
    tag = wording.tags(plan)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" class="stepgraph" role="img" width="{size[0]}" height="{size[1]}" '
        f'viewBox="0 0 {size[0]} {size[1]}" font-family="Helvetica,Arial,\'Liberation Sans\',sans-serif" '
        f'font-size="{FONT}">',
        f"<title>{escape(goal)}</title><style>{_DARK}</style>",
        f'<rect {paint("paper")} width="100%" height="100%" rx="12"/>',
        *(
            draw_text(line, MARGIN + 18 + 26 * n, "ink", 'font-size="21" font-weight="bold"')
            for n, line in enumerate(titles)
        ),
        *([draw_text(wording.summary(plan), top - 22, "soft", 'font-size="13"')] if heading else []),
        f'<g transform="translate({MARGIN + (width - placed.width) / 2:.1f} {top})">',
        *(draw_arrow(route.path, (route.before, route.after) in doubtful) for route in placed.routes),
        *(draw_card(cards[index], placed.boxes[index], tag[index]) for index in cards),
        "</g>",
        *(draw_text(line, bottom + 13 + 17 * n, "soft", 'font-size="12"') for n, line in enumerate(notes)),
        "</svg>\n",
    ]
    return "\n".join(parts)


def paint(role: str) -> str:
    return f'class="{role}" fill="{_LIGHT[role]}"'


def draw_text(text: str, y: float, role: str, attributes: str) -> str:
    return f'<text {paint(role)} x="{MARGIN}" y="{y:.1f}" {attributes}>{escape(text)}</text>'


def draw_arrow(path: str, doubtful: bool, colour: str | None = None) -> str:
    """The head is a path of its own: a marker needs an id, and ids clash between the pictures of one notebook."""
    colour = colour or _LIGHT["line"]
    dashes = ' stroke-dasharray="4 4"' * doubtful
    x = path.rpartition("C")[2].split()[4]
    y = path.rpartition("V")[2]
    return (
        f'<path d="{path.rpartition("V")[0]}" fill="none" stroke="{colour}" stroke-width="1.6"{dashes}/>'
        f'<path d="M{x} {y}l-4.5-9h9z" fill="{colour}"/>'
    )


def draw_card(card: Card, box: Box, tag: str) -> str:
    parts = [
        f'<g class="step" data-index="{card.step.index}" transform="translate({box.x:.1f} {box.y:.1f})">',
        f"<title>[{escape(tag)}] {escape(wording.inline(card.step.label))}</title>",
        f'<rect {paint("card")} stroke="{_LIGHT["rim"]}" width="{box.width:g}" height="{box.height:g}" rx="9"/>',
    ]
    if card.picture:
        place = f'x="{PADDING}" y="{PADDING}" width="{CARD - 2 * PADDING}" height="{PICTURE}"'
        parts.append(f'<image {place} href="{card.picture}"/>')
    top = PADDING + FONT + (PICTURE + 6 if card.picture else 0)
    for number, line in enumerate(card.lines):
        pieces = (
            f'<tspan {paint("key")} font-weight="bold">{escape(t)}</tspan>' if key else escape(t) for t, key in line
        )
        place = f'x="{CARD / 2:g}" y="{top + number * LINE}" text-anchor="middle"'
        parts.append(f"<text {paint('ink')} {place}>{''.join(pieces)}</text>")
    return "".join(parts) + "</g>"


def _card(step: PlanStep, pictures: PictureAccess, guide: str) -> Card:
    picture = step_picture(step, pictures, 2 * CARD)
    text = step.text or ("" if picture else step.label)
    room = (CARD - 2 * PADDING) / FONT
    name = wrap(f"({wording.inline(guide, 22)})", [], room, 1) if guide else []
    return Card(step, name + wrap(text, wording.key_spans(step, 2), room, MOST_LINES), picture)


def plain_lines(text: str, room: float, most: int) -> list[str]:
    return ["".join(piece for piece, _ in line) for line in wrap(text, [], room, most)]


def wrap(text: str, keys: list[tuple[int, int]], room: float, most: int) -> list[list[tuple[str, bool]]]:
    """Lines no wider than `room` ems. A word that is wider by itself is broken, and a long text ends in "…"."""
    spans: list[list[int]] = []
    used = room
    for word in re.finditer(r"\S+", text):
        bold = 1.12 if any(a < word.end() and word.start() < b for a, b in keys) else 1.0
        if (size := _width(word[0]) * bold) <= room:
            units = [(word.start(), word.end(), size)]
        else:
            units = [
                (i, i + 1, _width(text[i]) * bold) for i in range(word.start(), min(word.end(), word.start() + 2000))
            ]
        for start, end, size in units:
            gap = _EMS[" "] * (start == word.start())
            if spans and used + gap + size <= room:
                spans[-1][1], used = end, used + gap + size
            else:
                spans.append([start, end])
                used = size
        if len(spans) > most:
            spans[most - 1][1] = max(spans[most - 1][0], spans[most - 1][1] - 3)
            break
    lines = [
        [(re.sub(r"\s+", " ", piece), key) for piece, key in wording.pieces(text, keys, start, end)]
        for start, end in spans[:most]
    ]
    if len(spans) > most:
        lines[-1].append(("…", False))
    return lines


@lru_cache(maxsize=50_000)
def _width(word: str) -> float:
    total = 0.0
    for character in unicodedata.normalize("NFD", word):
        wide = unicodedata.east_asian_width(character) in "WF" or unicodedata.category(character) == "So"
        other = 1.25 if wide else 0.8 if character.isupper() or not character.isalpha() else 0.65
        total += 0 if unicodedata.combining(character) else _EMS.get(character, other)
    return total
