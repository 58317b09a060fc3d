"""What the readers log during a request belongs to its client, who cannot see the server's terminal."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from stepgraph.progress import log

MOST_REMARKS = 20
_collected: ContextVar[list[logging.LogRecord] | None] = ContextVar("collected", default=None)


def _divert(record: logging.LogRecord) -> bool:
    if (records := _collected.get()) is not None:
        records.append(record)
    return records is None


log.addFilter(_divert)


@contextmanager
def collect_remarks() -> Iterator[list[str]]:
    """The list is filled when the block ends. Other threads go on logging as before."""
    records: list[logging.LogRecord] = []
    remarks: list[str] = []
    token = _collected.set(records)
    try:
        yield remarks
    finally:
        _collected.reset(token)
    distinct = list(dict.fromkeys(record.getMessage() for record in records))
    remarks += distinct[:MOST_REMARKS]
    if len(distinct) > MOST_REMARKS:
        remarks.append(f"… and {len(distinct) - MOST_REMARKS:,} more.")
