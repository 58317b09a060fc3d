"""Telling from a heading what its section holds."""

import re
from typing import Literal

Kind = Literal["ingredients", "supplies", "notes", "method", "steps"]

_NAMES: dict[Kind, str] = {
    "ingredients": r"ingredients?|ingr[ée]dient(?:s|es|i|en)|zutaten|shopping",
    "supplies": (
        r"tools?|equipment|materials?|supplies|parts|components|hardware|utensils|cookware|consumables|ppe"
        r"|(?:what |things |items )?you(?:['’]ll| will)? need|what is needed|requirements|prerequisites"
        r"|bill of materials|bom|werkzeuge?|mat[ée]riel"
    ),
    "notes": (
        r"notes?|tips?|hints?|tricks|warnings?|cautions?|nutrition(?:al)?|variations?|substitutions?|storage|faqs?"
        r"|frequently asked questions|troubleshooting|references?|sources?|credits?|licen[cs]e|see also|comments?"
        r"|reviews?|related(?: \w+)?|further reading|(?:table of )?contents|introduction|overview|summary|about"
        r"|description|conclusion|purpose|scope|revision history"
    ),
    "method": r"method|directions?|preparation|how to (?:make|cook) it|zubereitung|pr[ée]paration|preparaci[óo]n",
    "steps": r"steps|instructions?|procedure|what to do|how to do it|step[ -]by[ -]step|anleitung",
}
_QUALIFIER = (
    r"(?:the|required|recipe|special|kitchen|main|dry|wet|optional|cook['’]s|chef['’]s|safety|work|assembly|cooking) "
)
_TAIL = r"(?: (?:list|needed|required|used|facts|information|you(?:['’]ll| will)? need))?"
_ANY = "|".join(_NAMES.values())
_NAME = re.compile(
    rf"(?:{_QUALIFIER})?(?:{'|'.join(f'(?P<{kind}>{names})' for kind, names in _NAMES.items())})"
    rf"(?:(?:,| and| &| /) (?:{_ANY})){{0,3}}{_TAIL}(?P<subject> for .*)?"
)
_DECORATION = re.compile(r"\([^()]*\)|[^\w\s,&/'’-]")


def section_kind(title: str, *, exact: bool = False) -> Kind | None:
    """`exact` is for a bare line, which might as well be a step: it must be the name alone, or end in a colon."""
    if len(title) > 60 or (exact and title.endswith(".")):
        return None
    match = _NAME.fullmatch(" ".join(_DECORATION.sub(" ", title.casefold()).split()))
    if match is None or (exact and match["subject"] and not match["ingredients"] and not title.endswith(":")):
        return None
    return next(kind for kind in _NAMES if match[kind])
