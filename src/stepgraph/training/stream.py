"""A data set that stays on disk: memory holds a few numbers for each procedure, and never its text."""

import hashlib
import math
import tempfile
from array import array
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import IO, Self, overload

import numpy as np
from numpy.typing import NDArray

from stepgraph.data.records import Procedure
from stepgraph.errors import StepgraphError
from stepgraph.files import cache_folder

MOST_HELD_BACK = 1000
"""Groups. More would slow every epoch down, and settle nothing."""


@dataclass(frozen=True)
class Spool(Sequence[Procedure]):
    """Checked procedures in a temporary file, which unlike a gzipped one can be read in any order."""

    file: IO[bytes]
    offsets: NDArray[np.int64]
    families: NDArray[np.int64]
    """A hash of each procedure's family."""
    digest: str
    """Of everything in the file."""
    pictures: bool
    graphs: bool
    """Whether any procedure has `edges`."""

    def __len__(self) -> int:
        return len(self.offsets)

    @overload
    def __getitem__(self, index: int) -> Procedure: ...
    @overload
    def __getitem__(self, index: slice | NDArray[np.bool_]) -> Self: ...
    def __getitem__(self, index: int | slice | NDArray[np.bool_]) -> Procedure | Self:
        if isinstance(index, slice | np.ndarray):
            return replace(self, offsets=self.offsets[index], families=self.families[index])
        self.file.seek(self.offsets[index])
        return Procedure.model_validate_json(self.file.readline())

    def hold_back(self) -> tuple[Self, Self]:
        """Part it into training and development data, by whole families, and the same way for every seed."""
        names = np.unique(self.families)
        if len(names) < 2:
            raise StepgraphError(
                "All procedures are of one group, so none can be held back: add others, or give --dev."
            )
        wanted = max(math.ceil(len(names) / 10), min(8, len(names) // 4))
        held = np.isin(self.families, names[: min(wanted, MOST_HELD_BACK)])
        return self[~held], self[held]


@contextmanager
def spool(procedures: Iterable[Procedure], name: str) -> Iterator[Spool]:
    folder = cache_folder()  # The usual folder for temporary files may itself be in memory.
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryFile(dir=folder) as file:
        offsets, families, digest = array("q"), array("q"), hashlib.sha256()
        pictures = graphs = False
        for procedure in procedures:
            line = procedure.model_dump_json(exclude_defaults=True).encode() + b"\n"
            offsets.append(file.tell())
            families.append(int.from_bytes(hashlib.sha256(procedure.family.encode()).digest()[:7]))
            file.write(line)
            digest.update(line)
            pictures |= any(step.image for step in (*procedure.steps, *(procedure.distractors or ())))
            graphs |= procedure.edges is not None
        if not offsets:
            raise StepgraphError(f"{name} holds no procedure: write one JSON record a line.")
        yield Spool(file, np.array(offsets), np.array(families), digest.hexdigest(), pictures, graphs)
