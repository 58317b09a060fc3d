"""One file on its way through a reader: its text, its pictures, and errors that name it."""

import logging
import re
import unicodedata
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from bs4.dammit import UnicodeDammit
from pydantic import ValidationError

from stepgraph import limits
from stepgraph.data.records import Step
from stepgraph.errors import StepgraphError, first_problem, unreadable
from stepgraph.formats.pictures import Pictures, beside
from stepgraph.progress import log

MOST_LINES = 10 * limits.POOL_STEPS
"""Lines, rows or elements in one file. A data set is streamed, so it may have more."""

_INVISIBLE = re.compile(r"\x1b\[[0-9;]*m|[\x00-\x08\x0e-\x1f\x7f-\x84\x86-\x9f\xad\u200b\u2060\ufeff\ud800-\udfff]")
_WESTERN = "windows-1252"
# What a binary file, or another alphabet read as Windows-1252, is full of.
_NOT_TEXT = re.compile(r"[\x01-\x08\x0e-\x1a\ufffd]|(?<!\x00)\x00(?=[^\x00]\x00)|[\xc0-\xff]{4}")
_FENCED = re.compile(r"\s*```\w* *\n(.*)\n```", re.DOTALL)

logging.getLogger("bs4").addHandler(logging.NullHandler())  # Its complaint names no file, and ours does.


def tidy(text: str) -> str:
    """Text without what a reader cannot see: colour codes, doubled spaces, decomposed accents. Line breaks stay."""
    lines = unicodedata.normalize("NFC", _INVISIBLE.sub("", text)).splitlines()
    return "\n".join(filter(None, (" ".join(line.split()) for line in lines)))


def one_line(text: str) -> str:
    return tidy(text).replace("\n", " ")


@dataclass(frozen=True)
class Document:
    name: str
    content: bytes | str
    pictures: Pictures = field(default_factory=Pictures)

    def __post_init__(self) -> None:
        if len(self.content) > limits.FILE_BYTES:
            raise too_large(self.name)

    @classmethod
    def open(cls, path: Path) -> "Document":
        """A file that the user named, which may in turn name pictures on the same machine."""
        try:
            size = path.stat().st_size  # A pipe has none.
            if size > limits.FILE_BYTES:
                raise too_large(str(path))
            with path.open("rb") as stream:
                return cls(str(path), stream.read((size or limits.FILE_BYTES) + 1), beside(path))
        except OSError as error:
            raise unreadable(path, error) from None

    @property
    def data(self) -> bytes:
        return self.content if isinstance(self.content, bytes) else self.content.encode(errors="replace")

    @cached_property
    def text(self) -> str:
        """With Unix line ends, and without a byte-order mark or a code fence around the whole."""
        decoded = UnicodeDammit(self.data, user_encodings=["utf-8", _WESTERN])
        text = (decoded.unicode_markup or "").removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
        encoding = str(decoded.original_encoding)
        guessed = decoded.contains_replacement_characters or not encoding.startswith(("utf", _WESTERN))
        if (text and guessed) or len(_NOT_TEXT.findall(start := text[:2000])) > max(2, len(start) / 100):
            raise self.error("this is not text in UTF-8, UTF-16 or Windows-1252: save it as UTF-8")
        self.check_count(text.count("\n"), "lines")
        if encoding == _WESTERN:
            self._warn_of_code_page(text)
        fenced = text.count("```") == 2 and _FENCED.fullmatch(text.rstrip())
        return "\n" + fenced[1] if fenced else text

    def _warn_of_code_page(self, text: str) -> None:
        """A file does not say which code page it is in, and the same byte is è in Paris and č in Prague."""
        if word := re.search(r"[A-Za-z]{0,20}[^\x00-\x7f]\S{0,20}", text):
            line = text.count("\n", 0, word.start()) + 1
            log.warning(
                "%s: the file is not UTF-8, so it was read as %s, which gives %r: if that is wrong, save it as UTF-8.",
                self.at(f"line {line}"),
                _WESTERN,
                word[0],
            )

    def check_count(self, count: int, things: str) -> None:
        if count > MOST_LINES:
            raise self.error(f"there are more than {MOST_LINES:,} {things}: split the file")

    def at(self, place: str) -> str:
        return f"{self.name}, {place}" if place else self.name

    def error(self, problem: str, place: str = "") -> StepgraphError:
        """`problem` is a clause and its cure; `place` is such as "line 3"."""
        return StepgraphError(f"{self.at(place)}: {problem}.")

    def too_deep(self) -> StepgraphError:
        return self.error(f"the content is nested more than {limits.NESTING} levels deep: flatten it")

    def picture(self, reference: str | None, place: str, *, needed: bool = False) -> Path | None:
        """The file behind a picture that the content names. A step with no text cannot do without it."""
        path = self.pictures.find(reference, self.at(place), quiet=needed) if reference else None
        if reference and needed and path is None:
            raise self.error(f"the picture {reference[:80]!r} is not at hand: mend its path or add a text", place)
        return path

    def step(self, place: str, fields: dict[str, Any]) -> Step:
        text = fields.get("text")
        if isinstance(text, str) and len(text) > limits.TEXT_CHARACTERS:
            raise self.error(f"the step is longer than {limits.TEXT_CHARACTERS:,} characters: split it", place)
        try:
            return Step.model_validate(fields)
        except ValidationError as error:
            raise self.error(first_problem(error), place) from None


def too_large(name: str) -> StepgraphError:
    return StepgraphError(f"{name} is larger than {limits.FILE_BYTES // 10**6} MB: split it.")
