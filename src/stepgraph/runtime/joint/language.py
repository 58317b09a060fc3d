"""Telling when an English-only model is given text that it cannot read.

The question is not which language it is, but whether the model knows the words, so its vocabulary is the judge.
"""

import re
from collections.abc import Callable, Sequence

from stepgraph.errors import StepgraphError

_ENGLISH = frozenset(
    "the and with your of to from it until into for that this then off out up you are each when "
    "use using add make put apply check run mix heat wash".split()  # Terse jargon has verbs, if no articles.
)
_FOREIGN = frozenset(
    "der das und mit ein eine einen dem den auf aus zu im het een van en le les des du et dans avec une sur pour "
    "el los las del y con una para de la il di che nel nella gli da do com uma os na och att og til ve bir".split()
) - {"do", "den"}
_WORD, _LATIN = re.compile(r"[^\W\d_]+"), re.compile(r"[\x00-\u024f\u1e00-\u1eff]+")
_SAMPLE = 100
_CURE = (
    "translate it, or train a model with `stepgraph train DATA --recipe builtin-multilingual` and name it with --model"
)


def check_english(goal: str, texts: Sequence[str], is_known: Callable[[str], bool]) -> list[str]:
    """Refuse text that is plainly not English. Return a caution where only some of it may be."""
    sample = [goal, *texts[:: len(texts) // _SAMPLE + 1]]
    words = _WORD.findall(" ".join(text[:300] for text in sample).casefold())
    long = [word for word in words if len(word) > 3]
    known = sum(word.isascii() and is_known(word) for word in long) / len(long) if long else 1.0
    english, foreign = (sum(word in common for word in words) for common in (_ENGLISH, _FOREIGN))
    accented = sum(not word.isascii() for word in words)
    if (
        _other_script(goal)
        or _other_script("".join(words))
        or (known < 0.65 and foreign + accented > max(1, 2 * english))
        or (known < 0.3 and len(long) >= 5 and not english)
    ):
        raise StepgraphError(f"This model reads only English, and the text is in another language: {_CURE}.")
    if any(map(_other_script, sample)) or (known < 0.5 and english < len(words) / 20) or foreign > max(3, english / 2):
        return [f"This model reads only English, and many words here are strange to it: check the plan, or {_CURE}."]
    return []


def _other_script(text: str) -> bool:
    """Whether most of the letters are not Latin."""
    if text.isascii():
        return False
    letters = "".join(_WORD.findall(text))
    return len(_LATIN.sub("", letters)) > len(letters) / 2
