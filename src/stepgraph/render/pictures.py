"""Pictures for pages and diagrams, small enough to embed."""

import base64
import io
from collections.abc import Sequence
from pathlib import Path

from stepgraph.errors import StepgraphError
from stepgraph.graph.plans import PlanStep
from stepgraph.progress import log
from stepgraph.render import PictureAccess


def thumbnail(path: Path, cells: Sequence[Sequence[float]] | None = None, size: int = 320) -> str:
    """A JPEG as a data: URI. `cells` lays a heat map over it: warm where the model looked, dim elsewhere."""
    import numpy as np
    from PIL import Image, ImageOps

    from stepgraph.data.pictures import open_picture

    picture = open_picture(path, at_least=size)
    picture.thumbnail((size, size))
    if cells and cells[0] and len({len(row) for row in cells}) == 1:
        weights = np.clip(np.array(cells, dtype=float), 0, None)
        levels = np.sqrt(weights / (weights.max() or 1))
        heat = Image.fromarray((255 * levels).astype(np.uint8)).resize(picture.size, Image.Resampling.BICUBIC)
        picture = Image.blend(picture, ImageOps.colorize(heat, "#10123a", "#ffe14d", mid="#d6407a"), 0.5)
    out = io.BytesIO()
    picture.save(out, "JPEG", quality=82)
    return "data:image/jpeg;base64," + base64.b64encode(out.getvalue()).decode()


def step_picture(step: PlanStep, pictures: PictureAccess, size: int, *, heat: bool = False) -> str | None:
    """None if the step has no picture that may and can be read. A plan outlives its pictures, so that is no error."""
    path = pictures(step.image) if step.image else None
    cells = step.attention.cells if step.attention and heat else None
    if path is None or (heat and not cells):
        return None
    try:
        if path.exists() and not path.is_file():
            raise StepgraphError(f"{path} is not a file.")
        return thumbnail(path, cells, size)
    except (StepgraphError, OSError):
        log.warning("The picture %r cannot be read, so it is left out.", step.image)
        return None
