"""Boxes on a picture, followed through augmentation and turned into marks on the grid of cells."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Literal, Self

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image

from stepgraph.data.records import Box

MASK_SIDE = 256
"""The authors scale a painted mask to this size on its way to the grid."""


@dataclass(frozen=True)
class View:
    """The part of a picture that the encoder sees, in fractions of its sides."""

    left: float = 0
    top: float = 0
    side: float = 1
    flip: bool = False

    @classmethod
    def random(cls) -> Self:
        size, left, top, flip = torch.rand(4).tolist()
        side = 0.6 + 0.4 * size
        return cls(left * (1 - side), top * (1 - side), side, flip < 0.5)

    def pixels(self, width: int, height: int) -> tuple[int, int, int, int]:
        left, top = int(self.left * width), int(self.top * height)
        return left, top, left + max(1, int(self.side * width)), top + max(1, int(self.side * height))

    def show(self, picture: Image.Image) -> Image.Image:
        part = picture.crop(self.pixels(*picture.size))
        return part.transpose(Image.Transpose.FLIP_LEFT_RIGHT) if self.flip else part


@lru_cache(maxsize=1 << 14)
def mark_cells(
    boxes: tuple[Box, ...],
    size: tuple[int, int],
    grid: int,
    view: View = View(),
    probe: Literal["centre", "corner"] = "centre",
) -> NDArray[np.bool_]:
    """[grid, grid]: the cells whose probe lies in a box, on a picture of `size` = (width, height) pixels.

    Painting the boxes and scaling the mask down twice, as the authors do, reads only a few pixels near each
    cell's centre. This finds those pixels, and paints nothing.
    """
    left, top, right, bottom = view.pixels(*size)
    columns, rows = _probes(right - left, grid, probe), top + _probes(bottom - top, grid, probe)
    columns = right - 1 - columns if view.flip else left + columns
    cells = np.zeros((grid, grid), dtype=bool)
    for x0, y0, x1, y1 in np.rint(np.reshape(boxes, (-1, 4)) * (size * 2)):
        cells |= ((y0 <= rows) & (rows < y1)).any(1)[:, None] & ((x0 <= columns) & (columns < x1)).any(1)
    return cells


def _probes(length: int, grid: int, probe: str) -> NDArray[np.floating]:
    """[grid, 4]: along one side, the pixels that each cell reads."""
    edges = np.arange(grid) * MASK_SIDE / grid
    points = edges + (MASK_SIDE / grid - 1) / 2 if probe == "centre" else np.floor(edges)
    source = (np.stack([np.floor(points), np.ceil(points)], 1) + 0.5) * length / MASK_SIDE - 0.5
    return np.asarray(np.clip(np.hstack([np.floor(source), np.ceil(source)]), 0, length - 1))
