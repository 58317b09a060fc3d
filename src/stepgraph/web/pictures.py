"""The server's pictures, each known by an id made from its content. An id is the only name that clients use."""

import hashlib
import io
import re
import time
from collections.abc import Callable, Iterable
from functools import lru_cache
from pathlib import Path
from typing import IO, Annotated

from filelock import FileLock
from pydantic import Field

from stepgraph.data.pictures import open_picture
from stepgraph.errors import StepgraphError
from stepgraph.files import write_file
from stepgraph.web.refusals import Refusal

LONGEST_SIDE = 1600
_ID = r"[0-9a-f]{32}\.jpg"
PictureId = Annotated[str, Field(pattern=f"^{_ID}$")]


def ids_in(json: str) -> list[str]:
    return re.findall(f'"({_ID})"', json)


class Pictures:
    """A deleted plan's pictures are released: an empty file of the same name in `released/` dates their last use.

    They are not removed at once, because an open page or a request under way may be about to save them in another plan.
    """

    def __init__(self, folder: Path) -> None:
        self.folder, self._released = folder, folder / "released"
        self._lock = FileLock(folder.with_name(".pictures.lock"))  # A second server may share the workspace.
        self._add_file = lru_cache(maxsize=10_000)(lambda path, changed: self.add(path, path.name))

    def add(self, source: Path | IO[bytes], name: str) -> str:
        """Keeps the pixels alone, upright: where a photo was taken stays out of exports."""
        picture = open_picture(source, at_least=LONGEST_SIDE, name=name)
        picture.thumbnail((LONGEST_SIDE, LONGEST_SIDE))
        picture.info.clear()
        picture.save(encoded := io.BytesIO(), "JPEG", quality=90)
        identifier = hashlib.sha256(encoded.getvalue()).hexdigest()[:32] + ".jpg"
        if self._use(identifier) is None:
            write_file(self.folder / identifier, encoded.getvalue(), overwrite=True)
        return identifier

    def adopt(self, path: Path) -> str:
        """The id for a picture that the server itself found, in the store, a library or a data set."""
        if path.parent == self.folder:
            return path.name
        identifier = self._add_file(path, path.is_file() and path.stat().st_mtime_ns)
        return identifier if self._use(identifier) else self.add(path, path.name)

    def find(self, identifier: str) -> Path | None:
        """Safe for any string: what is not an id names nothing."""
        if re.fullmatch(_ID, identifier) and (self.folder / identifier).is_file():
            return self.folder / identifier
        return None

    def require(self, identifier: str) -> Path:
        if path := self._use(identifier):
            return path
        raise StepgraphError(f"There is no picture {identifier}: upload it first.")

    def release(self, identifiers: Iterable[str]) -> None:
        try:
            for identifier in filter(self.find, identifiers):
                with self._lock:
                    self._released.mkdir(exist_ok=True)
                    (self._released / identifier).touch()
        except OSError as error:
            raise Refusal(507, f"The plan cannot be deleted ({error.strerror}): check the disk.") from None

    def sweep(self, in_plans: Callable[[], set[str]], seconds: float) -> None:
        """Remove the released pictures that were not used for `seconds`, and that are not `in_plans`."""
        long_ago = time.time() - seconds

        def due() -> list[Path]:
            return [mark for mark in self._released.glob("*.jpg") if mark.stat().st_mtime <= long_ago]

        if due():
            kept = in_plans()
            with self._lock:  # Whatever was saved since `kept` was read has renewed its marks.
                for mark in due():
                    if mark.name not in kept:
                        (self.folder / mark.name).unlink(missing_ok=True)
                    mark.unlink()

    def _use(self, identifier: str) -> Path | None:
        """As `find`, and a released picture gets its full time anew."""
        if self.find(identifier) and (mark := self._released / identifier).exists():
            with self._lock:
                mark.touch()
        return self.find(identifier)
