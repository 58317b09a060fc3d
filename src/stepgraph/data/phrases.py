"""Parts of speech and key phrases of English instructions.

TextBlob's lexicon gives each word its commonest tag in newspaper text, where "water" and "place" are nouns.
Instructions are commands, so a few rules then turn such words back into verbs, and the other way round.
"""

import re
from dataclasses import dataclass
from typing import Literal, TypeAlias

from stepgraph.errors import require_extra

Kind: TypeAlias = Literal["noun", "verb", "other"]

MOST_PHRASES = 10
"""SGAN reads the first ten phrases of a step."""

_TOKEN = re.compile(r"\w+(?:(?:[-'’]|(?<=\d)[.,/](?=\d))\w+)*|\S")
_OPENERS = frozenset({".", "!", "?", ";", ":", "then", "please", "don't", "now", "next", "first", "finally"})
_HELPERS = frozenset(
    "am is are was were be been being has have had having do does did need needs want wants wish let".split()
)
_PARTICLES = frozenset({"up", "down", "out", "off", "away", "back", "together", "sure"})
_VAGUE = frozenset({"something", "anything", "everything", "thing", "things", "way", "one", "lot", "bit", "time"})
_NOUN_PHRASE = re.compile(r"[AN]*N")


@dataclass
class Word:
    text: str
    """In lower case."""
    start: int
    end: int
    tag: str
    """From the Penn Treebank's set."""

    @property
    def kind(self) -> Kind:
        return "noun" if self.tag.startswith("NN") else "verb" if self.tag.startswith("VB") else "other"


@dataclass(frozen=True)
class Phrase:
    start: int
    end: int
    kind: Kind


def tag_words(text: str) -> list[Word]:
    """Words and punctuation marks, with their character offsets and tags."""
    require_extra("torch", "Finding parts of speech")
    from textblob.en import parser

    matches = list(_TOKEN.finditer(text))
    tokens = [match[0].casefold().replace("’", "'") for match in matches]
    words = [
        Word(token, *match.span(), tag if any(map(str.isalnum, token)) else ".")
        for match, (token, tag) in zip(matches, parser.find_tags(tokens), strict=True)
    ]
    edge = Word(".", 0, 0, ".")
    for before, word, after in zip([edge, *words], words, [*words[1:], edge], strict=False):
        word.tag = _tag_in_context(before, word, after)
    return words


def _tag_in_context(before: Word, word: Word, after: Word) -> str:
    if word.text.endswith(("n't", "'re", "'ll", "'ve", "'d")) or word.text in ("it's", "that's", "there's", "let's"):
        return "MD"
    takes_object = after.tag in ("DT", "PRP", "PRP$")
    if word.tag in ("NN", "JJ", "VBN", "VBD") and word.text != "next":
        opens = before.text in _OPENERS or before.tag == "MD" or (before.tag == "RB" and before.text.endswith("ly"))
        if (opens and (word.tag == "NN" or takes_object) and after.tag not in ("VBZ", "MD")) or (
            takes_object and before.text in ("and", "or", ",", "to")
        ):
            return "VB"
    modified = before.tag in ("DT", "PRP$", "JJ") and before.text not in ("that", "this", "all", "both")
    if word.kind == "verb" and word.text not in _HELPERS and (modified or before.text == "of") and not takes_object:
        return "JJ" if word.tag in ("VBN", "VBD") else "NN"
    if word.tag in ("VB", "VBG") and before.tag == "NN" and after.kind == "noun":
        return "NN"
    return "JJ" if word.tag in ("VBN", "VBD") and after.kind == "noun" else word.tag


def key_phrases(text: str) -> list[Phrase]:
    """The actions (verbs with their particles) and the things (nouns with their modifiers), from left to right."""
    words = tag_words(text)
    shape = "".join(
        "N" if word.kind == "noun" and word.text not in _VAGUE else "A" if word.tag.startswith("JJ") else "-"
        for word in words
    )
    phrases = [Phrase(words[m.start()].start, words[m.end() - 1].end, "noun") for m in _NOUN_PHRASE.finditer(shape)]
    in_noun = {offset for phrase in phrases for offset in range(phrase.start, phrase.end)}
    for word, after in zip(words, [*words[1:], None], strict=False):
        if word.kind == "verb" and word.text not in _HELPERS:
            last = after if after and after.text in _PARTICLES and after.start not in in_noun else word
            phrases.append(Phrase(word.start, last.end, "verb"))
    return sorted(phrases, key=lambda phrase: phrase.start)[:MOST_PHRASES]
