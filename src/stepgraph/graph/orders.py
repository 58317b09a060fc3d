"""Partial orders as square boolean matrices: entry (i, j) says that i comes before j."""

from collections.abc import Iterable
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.floating]
Bools: TypeAlias = NDArray[np.bool_]
Ints: TypeAlias = NDArray[np.integer]


def to_matrix(edges: Iterable[tuple[int, int]], size: int) -> Bools:
    matrix = np.zeros((size, size), dtype=bool)
    for before, after in edges:
        matrix[before, after] = True
    return matrix


def to_edges(matrix: Bools) -> list[tuple[int, int]]:
    return [(before, after) for before, after in np.argwhere(matrix).tolist()]


def closure(matrix: Bools) -> Bools:
    """Direct and indirect prerequisites. Leading axes are a batch."""
    reach = matrix.copy()
    for via in range(reach.shape[-1]):
        reach |= reach[..., :, via, None] & reach[..., None, via, :]
    return reach


def reduction(matrix: Bools) -> Bools:
    """The direct prerequisites of an acyclic graph. Leading axes are a batch."""
    reach = closure(matrix)
    paths = reach.astype(np.float32)
    return np.asarray(reach & (paths @ paths == 0))
