"""Writing files and folders whole or not at all."""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from stepgraph.errors import StepgraphError


def cache_folder() -> Path:
    """Where stepgraph keeps what it can make again."""
    shared = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return Path(os.environ.get("STEPGRAPH_CACHE") or shared / "stepgraph").expanduser().absolute()


def refuse_existing(path: Path) -> None:
    """Stop if writing to `path` would destroy something. An empty folder is free to use."""
    if path.is_file() or (path.is_dir() and any(path.iterdir())):
        raise StepgraphError(f"{path} already exists: choose another name, or ask to overwrite it (--force).")


@contextmanager
def atomic(path: Path, *, overwrite: bool = False) -> Iterator[Path]:
    """Yield a draft path beside `path`; the file or folder made there takes its place if the block succeeds.

    A file replaces a file in one step. A folder that replaces a folder takes two renames, and a kill between
    them leaves the old one whole beside it, as `.NAME.*.old`.
    """
    if not overwrite:
        refuse_existing(path)
    target = path.resolve()  # Write through a symbolic link, not over it.
    draft = target.with_name(f".{target.stem[:40]}.{uuid.uuid4().hex[:8]}.draft{target.suffix}")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        yield draft
        _flush(draft)
        if draft.is_dir() and target.is_dir():
            old = target.rename(draft.with_name(f".{target.name[:40]}.{uuid.uuid4().hex[:8]}.old"))
            draft.rename(target)
            shutil.rmtree(old)
        else:
            if target.is_file():
                shutil.copymode(target, draft)
            draft.replace(target)
    except OSError as error:
        raise StepgraphError(f"Cannot write {path}: {(error.strerror or str(error)).lower()}.") from error
    finally:
        if draft.is_dir():
            shutil.rmtree(draft, ignore_errors=True)
        elif draft.exists():
            draft.unlink()


def write_file(path: Path, content: str | bytes, *, overwrite: bool = False) -> None:
    with atomic(path, overwrite=overwrite) as draft:
        draft.write_bytes(content.encode() if isinstance(content, str) else content)


def _flush(draft: Path) -> None:
    """Put the content on disk before the rename, so that a power cut cannot leave an empty file."""
    for file in draft.rglob("*") if draft.is_dir() else [draft]:
        if file.is_file():
            with file.open("r+b") as stream:
                os.fsync(stream.fileno())
