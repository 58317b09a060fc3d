"""Pools: the steps of several procedures laid end to end, so that each goal's steps are the others' distractors."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import overload

import numpy as np
from numpy.typing import NDArray

from stepgraph.data.records import Procedure, Step
from stepgraph.errors import StepgraphError

POOL_SIZE = 8
"""Procedures in a pool, as in the paper."""


@dataclass(frozen=True)
class Pool:
    """B procedures and their N candidates: each procedure's steps in turn, then the records' own `distractors`."""

    procedures: Sequence[Procedure]
    borrowed: int = 0
    """How many of the last procedures only fill the pool up. Evaluation scores each of them in another pool."""

    @property
    def scored(self) -> Sequence[Procedure]:
        return self.procedures[: len(self.procedures) - self.borrowed]

    @cached_property
    def steps(self) -> list[Step]:
        own = [step for procedure in self.procedures for step in procedure.steps]
        extra = {step.content[:2]: step for procedure in self.procedures for step in procedure.distractors or ()}
        for step in own if extra else ():
            extra.pop(step.content[:2], None)  # One record's distractor may be another's step: list it once.
        return [*own, *extra.values()]

    @cached_property
    def slices(self) -> list[slice]:
        """Where each procedure's steps lie among the candidates."""
        ends = list(accumulate(len(procedure.steps) for procedure in self.procedures))
        return [slice(start, end) for start, end in zip([0, *ends], ends, strict=False)]

    @cached_property
    def owners(self) -> NDArray[np.int64]:
        """[N]: the procedure that each candidate belongs to, or -1 for none."""
        owners = np.full(len(self.steps), -1, dtype=np.int64)
        for number, place in enumerate(self.slices):
            owners[place] = number
        return owners


@dataclass(frozen=True)
class Pools(Sequence[Pool]):
    """Pools that read their procedures only when asked for, so the data may stay on disk."""

    procedures: Sequence[Procedure]
    members: Sequence[tuple[Sequence[int], int]]
    """For each pool, its procedures' positions and how many of them are borrowed."""

    def __len__(self) -> int:
        return len(self.members)

    @overload
    def __getitem__(self, index: int) -> Pool: ...
    @overload
    def __getitem__(self, index: slice) -> "Pools": ...
    def __getitem__(self, index: int | slice) -> "Pool | Pools":
        if isinstance(index, slice):
            return Pools(self.procedures, self.members[index])
        positions, borrowed = self.members[index]
        return Pool([self.procedures[position] for position in positions], borrowed)


def families_of(procedures: Iterable[Procedure]) -> list[int]:
    """A number for each procedure's family. It takes one pass over the data, so keep it between epochs."""
    numbers: dict[str, int] = {}
    return [numbers.setdefault(procedure.family, len(numbers)) for procedure in procedures]


def training_pools(
    procedures: Sequence[Procedure],
    *,
    seed: int = 0,
    epoch: int = 0,
    size: int = POOL_SIZE,
    families: Sequence[int] | None = None,
) -> Pools:
    """One epoch: every procedure once, beside others of other families, in an order set by `seed` and `epoch`."""
    random = np.random.default_rng([seed, epoch])
    families = families_of(procedures) if families is None else families
    members = _deal(random.permutation(len(families)).tolist(), families, size, random)
    return Pools(procedures, [members[number] for number in random.permutation(len(members))])


def evaluation_pools(
    procedures: Sequence[Procedure], *, size: int = POOL_SIZE, families: Sequence[int] | None = None
) -> Pools:
    """Fixed pools in which every procedure is scored once, against `size` - 1 others of other families.

    A pool is smaller only if the data has fewer than `size` families.
    """
    families = families_of(procedures) if families is None else families
    return Pools(procedures, _deal(_strided(len(families), size), families, size, np.random.default_rng(0)))


def paper_pools(procedures: Sequence[Procedure], *, size: int = POOL_SIZE) -> Pools:
    """The authors' evaluation pools, which ignore families and leave out the last few procedures."""
    order = _strided(len(procedures) // size * size, size)
    return Pools(procedures, [(order[start : start + size], 0) for start in range(0, len(order), size)])


def reported_pools(procedures: Sequence[Procedure], name: str, *, papers: bool) -> Pools:
    """The corrected pools, or the paper's. `name` is the data's, for the error."""
    if papers and len(procedures) < POOL_SIZE:
        raise StepgraphError(f"The paper's pools need {POOL_SIZE} procedures, and {name} has fewer: drop --pools.")
    return paper_pools(procedures) if papers else evaluation_pools(procedures)


def _strided(count: int, size: int) -> list[int]:
    """0, 8, 16, ..., then 1, 9, 17, ...: neighbours in a file tend to be alike, and this parts them."""
    return [position for start in range(size) for position in range(start, count, size)]


def _deal(
    order: Iterable[int], families: Sequence[int], size: int, random: np.random.Generator
) -> list[tuple[list[int], int]]:
    """Put each procedure in the first pool that has room and lacks its family, then fill up the short pools."""
    pools: list[list[int]] = []
    latest: dict[int, int] = {}
    first_open = 0
    for position in order:
        number = max(first_open, latest.get(families[position], -1) + 1)
        if number == len(pools):
            pools.append([])
        pools[number].append(position)
        latest[families[position]] = number
        if len(pools[first_open]) == size:  # An open pool holds every family of the next, so pools fill in order.
            first_open += 1
    relatives: dict[int, list[int]] = {}
    for position, family in enumerate(families if first_open < len(pools) else ()):
        relatives.setdefault(family, []).append(position)
    names = np.array(list(relatives))
    members = [(pool, 0) for pool in pools[:first_open]]
    for pool in pools[first_open:]:
        taken = {families[position] for position in pool}
        drawn = random.choice(names, min(size, len(names)), replace=False).tolist()
        lenders = [relatives[family] for family in drawn if family not in taken][: size - len(pool)]
        members.append((pool + [lender[random.integers(len(lender))] for lender in lenders], len(lenders)))
    return members
