"""Writers: a plan as text, data, diagrams and pages. Each is imported when it is first needed."""

from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

from stepgraph.errors import StepgraphError

if TYPE_CHECKING:
    from stepgraph.graph.plans import PlanData

PictureAccess: TypeAlias = Callable[[str], Path | None]
"""From a step's `image` to the file that may be read for it, or None."""


def any_picture(image: str) -> Path:
    return Path(image)


def no_pictures(image: str) -> None:
    return None


class Format(NamedTuple):
    suffix: str
    media_type: str
    module: str
    shows_pictures: bool = False


FORMATS = {
    "text": Format(".txt", "text/plain", "text"),
    "json": Format(".json", "application/json", "data"),
    "mermaid": Format(".mmd", "text/vnd.mermaid", "mermaid"),
    "gantt": Format(".gantt.mmd", "text/vnd.mermaid", "mermaid"),
    "dot": Format(".dot", "text/vnd.graphviz", "dot"),
    "graphml": Format(".graphml", "application/graphml+xml", "data"),
    "csv": Format(".csv", "text/csv", "data"),
    "markdown": Format(".md", "text/markdown", "markdown"),
    "html": Format(".html", "text/html", "page", shows_pictures=True),
    "svg": Format(".svg", "image/svg+xml", "svg", shows_pictures=True),
}
_OTHER_SUFFIXES = {".htm": "html", ".gv": "dot", ".mermaid": "mermaid", ".markdown": "markdown"}


def render(plan: "PlanData", format: str, *, pictures: PictureAccess = any_picture) -> str:
    """A server that renders other people's plans must pass `pictures`: a plan can name any path."""
    if format not in FORMATS:
        raise StepgraphError(f"There is no format {format!r}: choose one of {', '.join(FORMATS)}.")
    write = getattr(import_module(f"{__name__}.{FORMATS[format].module}"), f"to_{format}")
    return str(write(plan, pictures=pictures) if FORMATS[format].shows_pictures else write(plan))


def format_of(path: Path) -> str:
    """The format that a file's name asks for."""
    suffixes = {format.suffix: name for name, format in FORMATS.items()} | _OTHER_SUFFIXES
    for suffix in sorted(suffixes, key=len, reverse=True):
        if path.name.lower().endswith(suffix):
            return suffixes[suffix]
    known = ", ".join(format.suffix for format in FORMATS.values())
    raise StepgraphError(f"The name {path} does not say which format to write: name a format, or end it in {known}.")


def file_content(text: str | bytes, format: str) -> bytes:
    """UTF-8. Excel takes a CSV file for UTF-8 only if it starts with a byte-order mark."""
    if isinstance(text, bytes):
        return text
    return text.encode("utf-8-sig" if format == "csv" and not text.isascii() else "utf-8")
