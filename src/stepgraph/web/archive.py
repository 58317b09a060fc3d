"""A data set and its pictures as one zip file."""

import os
import tempfile
import zipfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO

from stepgraph.data.datasets import write_procedures
from stepgraph.data.records import Procedure
from stepgraph.web.refusals import Refusal


def as_archive(procedures: Sequence[Procedure], workspace: Path) -> Iterator[bytes]:
    """The pictures must lie inside `workspace`. The file is whole before its first byte goes out."""
    pictures = {step.image for one in procedures for step in (*one.steps, *(one.distractors or ())) if step.image}
    records = workspace / f".export-{os.urandom(4).hex()}.jsonl"
    try:
        stream = tempfile.TemporaryFile(dir=workspace)  # noqa: SIM115 - `_pieces` closes it.
        write_procedures(records, procedures)
        with zipfile.ZipFile(stream, "w", strict_timestamps=False) as archive:
            archive.write(records, "train.jsonl", zipfile.ZIP_DEFLATED)
            for picture in sorted(pictures):
                archive.write(picture, picture.relative_to(workspace))
    except OSError as error:
        raise Refusal(507, f"The corrections cannot be packed ({error.strerror}): check the disk.") from None
    finally:
        records.unlink(missing_ok=True)
    return _pieces(stream)


def _pieces(stream: IO[bytes]) -> Iterator[bytes]:
    with stream:
        stream.seek(0)
        yield from iter(lambda: stream.read(1 << 20), b"")
