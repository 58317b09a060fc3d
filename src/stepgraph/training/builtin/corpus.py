"""Procedures as token ids, ready to be drawn into pools and batches."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from stepgraph.data.pools import families_of
from stepgraph.data.records import Procedure
from stepgraph.graph.orders import Floats, Ints
from stepgraph.runtime.joint.tokens import Tokens, Vocabulary


def lot(procedure: Procedure) -> float:
    """A number from 0 to 1 that a whole group shares, so that slices of the data never split one."""
    return zlib.crc32((procedure.group or procedure.id).encode()) / 2**32


@dataclass(frozen=True)
class Corpus:
    """Procedure p's goal is text starts[p], and its steps are the texts from there up to starts[p + 1]."""

    procedures: Sequence[Procedure]
    tokens: Tokens
    starts: Ints
    families: Ints

    @classmethod
    def of(cls, procedures: Sequence[Procedure], vocabulary: Vocabulary, most: int) -> Self:
        texts = [text for p in procedures for text in (p.goal, *(step.text or "" for step in p.steps))]
        starts = np.cumsum([0, *(len(p.steps) + 1 for p in procedures)])
        return cls(procedures, vocabulary.tokens(texts, most), starts, np.array(families_of(procedures)))

    def __len__(self) -> int:
        return len(self.procedures)

    def texts(self, members: Sequence[int] | Ints, *, goals: bool) -> Ints:
        """The numbers of these procedures' steps, each run led by its goal if `goals`."""
        members = np.asarray(members, dtype=int)
        first, counts = self.starts[members] + (not goals), np.diff(self.starts)[members] - (not goals)
        return np.asarray(np.arange(counts.sum()) + np.repeat(first - np.cumsum(counts) + counts, counts))

    def rarity(self, size: int) -> Floats:
        """Each token's inverse document frequency, a text being a document."""
        counts = np.bincount(np.unique(self.tokens.owners * size + self.tokens.flat) % size, minlength=size)
        return np.asarray(np.log((len(self.tokens) + 10) / (counts + 5)), dtype=np.float32)
