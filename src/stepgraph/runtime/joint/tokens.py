"""Text as token ids, without the cues that say where a step stood or who typed it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

import numpy as np
from tokenizers import Tokenizer

from stepgraph.graph.orders import Floats, Ints

_LEAD = re.compile(r"\s*(?:(?:[-*•]|step\s*\d+\s*[.:)-]?|\(?\d{1,3}[.)]|how to)\s+)?", re.IGNORECASE)
_CHARACTERS_PER_TOKEN = 16
"""No ordinary text is sparser, so a longer text can be cut before it is tokenised."""


def core(text: str) -> tuple[int, int]:
    """The range of `text` without a leading bullet, number or "How to", and without the final stop."""
    lead = _LEAD.match(text)
    start, end = lead.end() if lead else 0, len(text.rstrip(" \t\r\n.!;,:"))
    return (start, end) if start < end else (0, len(text))


@dataclass(frozen=True)
class Tokens:
    """The ids of many texts, laid end to end, without special tokens."""

    flat: Ints
    bounds: Ints
    """Text i is flat[bounds[i] : bounds[i + 1]]."""

    @classmethod
    def of(cls, rows: Sequence[Sequence[int]]) -> "Tokens":
        return cls(np.fromiter(chain.from_iterable(rows), np.int64), np.cumsum([0, *map(len, rows)]))

    def __len__(self) -> int:
        return len(self.bounds) - 1

    def row(self, index: int) -> Ints:
        return self.flat[self.bounds[index] : self.bounds[index + 1]]

    @cached_property
    def lengths(self) -> Ints:
        return np.diff(self.bounds)

    @property
    def owners(self) -> Ints:
        """For each token, its text."""
        return np.repeat(np.arange(len(self)), self.lengths)

    def take(self, rows: Ints) -> "Tokens":
        lengths = self.lengths[rows]
        bounds = np.concatenate([[0], np.cumsum(lengths)])
        return Tokens(self.flat[np.arange(bounds[-1]) + np.repeat(self.bounds[rows] - bounds[:-1], lengths)], bounds)

    def distinct(self) -> tuple[Ints, Ints]:
        """Where each different text first stands; and for each text, its place among those."""
        seen: dict[bytes, int] = {}
        places = np.array([seen.setdefault(self.row(i).tobytes(), len(seen)) for i in range(len(self))], dtype=int)
        return np.unique(places, return_index=True)[1], places

    @property
    def widths(self) -> Ints:
        """Each text's length with its two special tokens, rounded up."""
        return rounded(self.lengths + 2)

    def overlap(self, weights: Floats) -> Floats:
        """[n, n] cosines of the texts as sets of tokens, each token weighted by `weights`."""
        present, column = np.unique(self.flat, return_inverse=True)
        bags = np.zeros((len(self), len(present)), dtype=np.float32)
        bags[self.owners, column] = weights[self.flat]
        bags = unit(bags)
        return bags @ bags.T


def rounded(lengths: Ints) -> Ints:
    """Up to an even number, or for a long text by up to an eighth, so that few widths occur."""
    grain = 2 ** np.maximum(1, np.log2(lengths).astype(int) - 3)
    return np.asarray(-(-lengths // grain) * grain)


def batches_by_width(widths: Ints, budget: int) -> list[Ints]:
    """Rows in batches of one width and at most `budget` tokens.

    A row's padding then depends on that row alone, and so does the rounding of its result.
    """
    batches: list[Ints] = []
    for width in np.unique(widths).tolist():
        rows, size = np.flatnonzero(widths == width), max(1, budget // width)
        batches += [rows[start : start + size] for start in range(0, len(rows), size)]
    return batches


def unit(vectors: Floats) -> Floats:
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-9))


class Vocabulary:
    """A tokenizer, with the ids that open and close a text."""

    def __init__(self, tokenizer: Tokenizer) -> None:
        tokenizer.no_padding()
        tokenizer.no_truncation()
        self.tokenizer = tokenizer
        self.opening, self.closing = tokenizer.encode("").ids
        tokenizer.encode_special_tokens = True  # "[SEP]" in a step is just text.

    def tokens(self, texts: Sequence[str], most: int) -> Tokens:
        """At least one id and at most `most` for each text."""
        rows = []
        for start in range(0, len(texts), 8192):
            cores = [text[slice(*core(text))][: most * _CHARACTERS_PER_TOKEN] for text in texts[start : start + 8192]]
            encoded = self.tokenizer.encode_batch_fast(cores, add_special_tokens=False)
            rows += [each.ids[:most] or [self.closing] for each in encoded]
        return Tokens.of(rows)

    def words(self, text: str, weights: Floats) -> tuple[list[tuple[int, int, float]], bool]:
        """The weights of the first tokens of `text`, gathered into its words, and whether any token was left over."""
        start, end = core(text)
        encoded = self.tokenizer.encode(text[start:end], add_special_tokens=False)
        words: dict[int | None, tuple[int, int, float]] = {}
        for word, (first, last), weight in zip(encoded.word_ids, encoded.offsets, weights.tolist(), strict=False):
            begin, _, total = words.get(word, (start + first, 0, 0.0))
            words[word] = (begin, start + last, total + weight)
        kept = [word for word in words.values() if any(map(str.isalnum, text[word[0] : word[1]]))]
        whole = sum(weight for _, _, weight in kept) or 1.0
        return [(first, last, round(weight / whole, 3)) for first, last, weight in kept], len(encoded) > len(weights)

    def marked(self, text: str, spans: Sequence[tuple[int, int]]) -> list[int]:
        """The places of the tokens of `text` that overlap any of these ranges of characters."""
        start, end = core(text)
        offsets = self.tokenizer.encode(text[start:end], add_special_tokens=False).offsets
        return [i for i, (a, b) in enumerate(offsets) if any(start + a < to and at < start + b for at, to in spans)]

    def padded(self, tokens: Tokens) -> dict[str, Ints]:
        """The encoder's input: `ids` and `mask`, both [n, widest]."""
        places = np.arange(tokens.widths.max())
        last = tokens.lengths[:, None] + 1
        ids = np.full((len(tokens), len(places)), self.closing)
        ids[:, 0] = self.opening
        ids[(places > 0) & (places < last)] = tokens.flat
        return {"ids": ids, "mask": (places <= last).astype(np.int64)}
