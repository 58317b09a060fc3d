"""Opening a step's picture as people see it: upright, in RGB, on white."""

import warnings
from pathlib import Path
from typing import IO

from PIL import Image, ImageOps, UnidentifiedImageError

from stepgraph import limits
from stepgraph.errors import StepgraphError

_FORMATS = ("JPEG", "PNG", "WEBP", "GIF", "BMP", "TIFF", "AVIF")


def open_picture(source: Path | IO[bytes], *, at_least: int | None = None, name: str | None = None) -> Image.Image:
    """`at_least` lets a large JPEG decode at a reduced size, with both sides no smaller than that."""
    name = name or str(source)
    too_large = f"{name} has more than {limits.PICTURE_PIXELS:,} pixels: scale it down."
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", Image.DecompressionBombWarning)  # Our own limit follows.
            opened = Image.open(source, formats=_FORMATS)
        with opened:
            if opened.width * opened.height > limits.PICTURE_PIXELS:
                raise StepgraphError(too_large)
            if at_least:
                opened.draft("RGB", (at_least, at_least))
            picture = ImageOps.exif_transpose(opened)
    except StepgraphError:
        raise
    except FileNotFoundError:
        raise StepgraphError(f"The picture {name} does not exist: check its path.") from None
    except Image.DecompressionBombError:
        raise StepgraphError(too_large) from None
    except UnidentifiedImageError:
        raise StepgraphError(f"{name} is not a picture that can be read: save it as JPEG or PNG.") from None
    except (OSError, SyntaxError, ValueError) as error:
        raise StepgraphError(f"The picture {name} is damaged or unreadable ({error}): save it again.") from None
    if picture.mode.startswith("I;16"):  # Pillow would clip 16-bit grey to white, not scale it.
        picture = picture.convert("I").point(lambda value: value / 257)
    if picture.has_transparency_data:
        picture = Image.alpha_composite(Image.new("RGBA", picture.size, "white"), picture.convert("RGBA"))
    return picture.convert("RGB")
