"""The data that the built-in model learns from, cut into slices that share no family."""

import gzip
import hashlib
import json
from collections.abc import Iterable, Iterator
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
OWN_DATA = Path(__file__).with_name("data")
WRITTEN_SETS = ("written-scripts", "written-guides")
"""Model-written and model-labelled procedures that come with the package."""
HELD_BACK = 0.07
"""The share of train that no network sees. It sets the thresholds and temperatures."""


@dataclass(frozen=True)
class Sources:
    train: dict[str, list[Procedure]]
    held_back: dict[str, list[Procedure]]
    digest: str

    @classmethod
    def read(cls, data: Path, limit: int | None = None) -> Self:
        """The train splits under `data` and our own sets, or the first `limit` of each. Dev is never opened."""
        paths = {}
        for name in dict.fromkeys(GRAPH_SETS + RETRIEVAL_SETS):
            if not (data / name).is_dir():
                raise StepgraphError(f"{data} has no folder {name}: name the folder that holds the data sets.")
            paths[name] = find_split(data / name, "train")
        paths |= {name: OWN_DATA / f"{name}.jsonl.gz" for name in WRITTEN_SETS}
        sets = {name: list(islice(stream_procedures(path), limit)) for name, path in paths.items()}
        paths["wikihow-edges"] = OWN_DATA / "wikihow-edges.jsonl.gz"
        sets["wikihow-edges"] = list(_with_edges(sets["wikihow"], paths["wikihow-edges"]))
        train, held_back, digest = {}, {}, hashlib.sha256(str(limit).encode())
        for name, procedures in sets.items():
            digest.update(paths[name].read_bytes())
            ranked = sorted(procedures, key=lot)
            cut = max(1, min(len(ranked) - 1, sum(lot(procedure) < 1 - HELD_BACK for procedure in ranked)))
            train[name], held_back[name] = ranked[:cut], ranked[cut:]
        return cls(train, held_back, digest.hexdigest())

    def retrieval(self, start: float, stop: float) -> list[Procedure]:
        """The retrieval data whose lot falls in this range."""
        return [p for name in RETRIEVAL_SETS for p in self.train[name] if start <= lot(p) < stop]


def _with_edges(guides: Iterable[Procedure], labels: Path) -> Iterator[Procedure]:
    """The guides that `labels` names. It holds none of their text, only each one's id, length and edges."""
    with gzip.open(labels, "rt", encoding="utf-8") as lines:
        edges = {(row["id"], row["length"]): row["edges"] for row in map(json.loads, lines)}
    for guide in guides:
        if (found := edges.get((guide.id, len(guide.steps)))) is not None:
            yield guide.model_copy(update={"edges": [tuple(edge) for edge in found]})
