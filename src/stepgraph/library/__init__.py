"""A collection of guides that is encoded once, and then planned against at once."""

from stepgraph.library.collection import Library, Report
from stepgraph.library.store import is_library

__all__ = ["Library", "Report", "is_library"]
