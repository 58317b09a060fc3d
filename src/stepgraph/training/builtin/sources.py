"""The data that the built-in model learns from, cut into slices that share no family."""

import hashlib
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Self

from stepgraph.data.datasets import find_split, stream_procedures
from stepgraph.data.records import Procedure
from stepgraph.errors import StepgraphError
from stepgraph.training.builtin.corpus import lot

GRAPH_SETS = ("wikihow-graphs", "proscript", "recipes", "complextasks")
RETRIEVAL_SETS = ("wikihow", "proscript", "complextasks")
"""The recipes have no goals of their own, so they cannot teach retrieval."""
HELD_BACK = 0.07
"""The share of train that no network sees. It sets the thresholds and temperatures."""


@dataclass(frozen=True)
class Sources:
    train: dict[str, list[Procedure]]
    held_back: dict[str, list[Procedure]]
    digest: str

    @classmethod
    def read(cls, data: Path, limit: int | None = None) -> Self:
        """The train splits under `data`, or the first `limit` procedures of each. Dev is never opened."""
        train: dict[str, list[Procedure]] = {}
        held_back: dict[str, list[Procedure]] = {}
        digest = hashlib.sha256(str(limit).encode())
        for name in dict.fromkeys(GRAPH_SETS + RETRIEVAL_SETS):
            if not (data / name).is_dir():
                raise StepgraphError(f"{data} has no folder {name}: name the folder that holds the data sets.")
            path = find_split(data / name, "train")
            digest.update(path.read_bytes())
            ranked = sorted(islice(stream_procedures(path), limit), key=lot)
            cut = min(len(ranked) - 1, sum(lot(procedure) < 1 - HELD_BACK for procedure in ranked))
            train[name], held_back[name] = ranked[:cut], ranked[cut:]
        return cls(train, held_back, digest.hexdigest())

    def retrieval(self, start: float, stop: float) -> list[Procedure]:
        """The retrieval data whose lot falls in this range."""
        return [p for name in RETRIEVAL_SETS for p in self.train[name] if start <= lot(p) < stop]
