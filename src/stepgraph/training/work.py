"""The folder in which an unfinished run keeps its checkpoint."""

import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from stepgraph.errors import StepgraphError
from stepgraph.files import atomic, write_file

MARK = "stepgraph-run.txt"


def work_folder(out: Path) -> Path:
    return Path(f"{out.resolve()}.work")


@contextmanager
def claim(work: Path, run: str, *, overwrite: bool, code: str | None = None) -> Iterator[None]:
    """Hold `work` for the run with this fingerprint. It is removed if the block succeeds, or if nothing was saved.

    `code` is the digest of a network of the user's.
    """
    if not work.exists():
        with atomic(work) as draft:
            draft.mkdir()
            (draft / MARK).write_text(run)
    if not (work / MARK).is_file():
        raise StepgraphError(f"{work} is in the way of the run's work folder: move it, or choose another name.")
    try:
        lock = FileLock(work / "lock").acquire(timeout=0)
    except Timeout:
        raise StepgraphError(f"Another training run is using {work}: wait for it, or choose another name.") from None
    finished = False
    try:
        with lock:
            _take_over(work, run, code, overwrite)
            yield
        finished = True
    finally:
        if finished or not any(work.glob("checkpoint.*")):
            shutil.rmtree(work.rename(work.with_name(f".{uuid.uuid4().hex}.old")), ignore_errors=True)


def _take_over(work: Path, run: str, code: str | None, overwrite: bool) -> None:
    for draft in work.glob(".*.draft.*"):  # What a kill left half written.
        draft.unlink()
    old_run, _, old_code = (work / MARK).read_text().partition(" ")
    if old_run != run or (old_code and code and old_code != code):
        other = "other settings or data" if old_run != run else "other code for its network"
        for checkpoint in work.glob("checkpoint.*"):
            if not overwrite:
                raise StepgraphError(
                    f"{work} holds an unfinished run with {other}: repeat that run as it was to resume it, "
                    "or start again with --force (in Python, overwrite=True)."
                )
            checkpoint.unlink()
    write_file(work / MARK, f"{run} {code}" if code else run, overwrite=True)
