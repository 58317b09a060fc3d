"""Finding the pictures that a guide names, and keeping those that it holds inside."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import unquote

from stepgraph.files import cache_folder
from stepgraph.progress import log

PICTURE_SUFFIXES = (".jpg", ".jpeg", ".png", ".webp", ".gif", ".bmp", ".tif", ".tiff", ".avif")
_REMOTE = re.compile(r"[a-z][a-z0-9+.-]+:|//|\\\\", re.IGNORECASE)
_EMBEDDED = re.compile(r"data:image/(\w+);base64,(.*)", re.DOTALL)


@dataclass(frozen=True)
class Pictures:
    """Where a reader may look. With the defaults it touches no file."""

    folder: Path | None = None
    """Paths in the content start here."""
    uploads: Mapping[str, Path] = field(default_factory=dict)
    """Without a folder: the only files that the content may name, by bare file name."""
    store: Path | None = None
    """Pictures inside the file are written here."""

    def find(self, reference: str, place: str, *, quiet: bool = False) -> Path | None:
        if embedded := _EMBEDDED.match(reference):
            return self._decode(embedded[2], embedded[1])
        if _REMOTE.match(reference):
            return None
        names = [name.replace("\\", "/") for name in (reference, unquote(reference).partition("?")[0])]
        if self.folder is None:
            path = next(filter(None, (self._uploaded(name.rpartition("/")[2]) for name in names)), None)
            if path is None and not quiet:
                log.warning(
                    "%s: the picture %r is not among the files, so the text stands alone.", place, reference[:80]
                )
            return path
        for name in names:
            # Unlike Path.is_file, this answers False for a name that is too long.
            if name.lower().endswith(PICTURE_SUFFIXES) and os.path.isfile(self.folder / name):  # noqa: PTH113
                return self.folder / name
        if not quiet:
            log.warning(
                "%s: %r is missing or not a picture that can be read, so the text stands alone.", place, reference[:80]
            )
        return None

    def keep(self, content: bytes, kind: str) -> Path | None:
        """Named by content, so that reading a file again writes nothing new."""
        import hashlib

        from stepgraph.files import write_file

        if self.store is None or f".{kind}" not in PICTURE_SUFFIXES:
            return None
        path = self.store / f"{hashlib.sha256(content).hexdigest()[:24]}.{kind}"
        if not path.is_file():
            write_file(path, content, overwrite=True)
        return path

    def _uploaded(self, name: str) -> Path | None:
        """Where guides are written, OP10.JPG and op10.jpg are mostly one file."""
        alike = (path for other, path in self.uploads.items() if other.casefold() == name.casefold())
        return self.uploads.get(name) or next(alike, None)

    def _decode(self, encoded: str, kind: str) -> Path | None:
        import base64

        try:
            content = base64.b64decode(encoded)
        except ValueError:
            return None
        return self.keep(content, kind)


def beside(path: Path) -> Pictures:
    """Full access, for a file that the user named on their own machine."""
    return Pictures(folder=path.absolute().parent, store=cache_folder() / "pictures")
