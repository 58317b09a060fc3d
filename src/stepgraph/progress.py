"""Progress bars and notices. Both go to standard error, so results can be piped."""

import logging
import sys
from collections.abc import Iterable
from typing import TypeVar

T = TypeVar("T")

log = logging.getLogger("stepgraph")
"""Notices for the user. The command line shows INFO and above; Python shows warnings by default."""


def track(items: Iterable[T], description: str, total: int | None = None) -> Iterable[T]:
    """Show a bar while `items` are used, if standard error is a terminal."""
    if not sys.stderr.isatty():
        return items
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import track as bar

    return bar(items, escape(description), total, console=Console(stderr=True), transient=True)
