"""The server's pictures, each known by an id made from its content. An id is the only name that clients use."""

import hashlib
import io
import re
from functools import lru_cache
from pathlib import Path
from typing import IO, Annotated

from pydantic import Field

from stepgraph.data.pictures import open_picture
from stepgraph.errors import StepgraphError
from stepgraph.files import write_file

LONGEST_SIDE = 1600
_ID = r"^[0-9a-f]{32}\.jpg$"
PictureId = Annotated[str, Field(pattern=_ID)]


class Pictures:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._add_file = lru_cache(maxsize=10_000)(lambda path, changed: self.add(path, path.name))

    def add(self, source: Path | IO[bytes], name: str) -> str:
        """Keeps the pixels alone, upright: where a photo was taken stays out of exports."""
        picture = open_picture(source, at_least=LONGEST_SIDE, name=name)
        picture.thumbnail((LONGEST_SIDE, LONGEST_SIDE))
        picture.info.clear()
        picture.save(encoded := io.BytesIO(), "JPEG", quality=90)
        identifier = hashlib.sha256(encoded.getvalue()).hexdigest()[:32] + ".jpg"
        if self.find(identifier) is None:
            write_file(self.folder / identifier, encoded.getvalue(), overwrite=True)
        return identifier

    def adopt(self, path: Path) -> str:
        """The id for a picture that the server itself found, in the store, a library or a data set."""
        if path.parent == self.folder:
            return path.name
        return self._add_file(path, path.is_file() and path.stat().st_mtime_ns)

    def find(self, identifier: str) -> Path | None:
        """Safe for any string: what is not an id names nothing."""
        if re.fullmatch(_ID, identifier) and (self.folder / identifier).is_file():
            return self.folder / identifier
        return None

    def require(self, identifier: str) -> Path:
        if path := self.find(identifier):
            return path
        raise StepgraphError(f"There is no picture {identifier}: upload it first.")
