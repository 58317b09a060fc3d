"""Running prose: telling it from one step a line, and splitting it into sentences."""

import re
from collections.abc import Sequence
from itertools import pairwise

_END = re.compile(r"[.!?][\"'”’)]? |[。！？]")
_CLOSED = re.compile(r"[.!?。！？][\"'”’)]?$")
_NEVER_LAST = frozenset({"e.g", "i.e", "approx", "ca", "vs", "mr", "mrs", "ms", "dr", "st", "fig", "incl", "cf"})
_MEASURES = frozenset({"tbsp", "tbs", "tsp", "oz", "lb", "lbs", "pt", "qt", "pkg", "c"})


def is_closed(text: str) -> bool:
    """Whether it ends as a sentence does."""
    return bool(_CLOSED.search(text[-2:]))


def sentences(text: str) -> list[str]:
    cuts = [0, *(match.end() for match in _END.finditer(text) if _ends_sentence(text, match)), len(text)]
    return [sentence for start, end in pairwise(cuts) if (sentence := text[start:end].strip())]


def _ends_sentence(text: str, mark: re.Match[str]) -> bool:
    following = text[mark.end() : mark.end() + 1]
    if mark[0][0] in "。！？":
        return True
    if following == "(" or (following.islower() and text[0].isupper()):
        return False
    *_, before, word = ["", *text[max(0, mark.start() - 20) : mark.start()].split(" ")]
    word = word.lower().lstrip("(")
    if word in _NEVER_LAST or (word in ("no", "nr", "max", "min") and following.isdigit()):
        return False
    return not (word in _MEASURES and word != "c" and before[-1:].isnumeric())  # "2 tbsp. Dijon mustard"


def is_wrapped(paragraphs: Sequence[Sequence[str]]) -> bool:
    """Whether lines were broken at a margin, in the middle of sentences."""
    breaks = [pair for lines in paragraphs for pair in pairwise(lines)]
    if not breaks or sum(is_closed(lines[-1]) for lines in paragraphs) < len(paragraphs) / 2:
        return False
    margin = max(len(line) for line, _ in breaks)
    full = sum(len(line) + len(following.partition(" ")[0]) >= 0.8 * margin for line, following in breaks)
    broken = sum(not is_closed(line) and not following[:1].isupper() for line, following in breaks)
    return margin >= 30 and full >= 0.8 * len(breaks) and broken >= 0.3 * len(breaks)


def is_prose(paragraphs: Sequence[Sequence[str]]) -> bool:
    """Wrapped lines, or paragraphs that stand apart and hold two sentences or more on average."""
    if any(len(lines) > 1 for lines in paragraphs):
        return is_wrapped(paragraphs)
    return sum(len(sentences(lines[0])) for lines in paragraphs) >= 2 * len(paragraphs) > 0
