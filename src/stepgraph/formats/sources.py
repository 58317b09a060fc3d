"""Choosing the reader for a file, a folder or some bytes. Each reader is imported when it is first needed."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from importlib import import_module
from itertools import chain, islice
from pathlib import Path, PurePath
from typing import TypeAlias

from stepgraph import limits
from stepgraph.data.records import Guide, Step
from stepgraph.errors import StepgraphError, unreadable
from stepgraph.formats.document import Document
from stepgraph.formats.folders import read_picture_folder, walk
from stepgraph.formats.pictures import PICTURE_SUFFIXES, Pictures, beside

Found: TypeAlias = Guide | StepgraphError

_READERS = {
    ".txt": "plain",
    ".md": "markdown",
    ".markdown": "markdown",
    ".csv": "delimited",
    ".tsv": "delimited",
    ".xlsx": "workbook",
    ".xlsm": "workbook",
    ".docx": "word",
    ".pdf": "pdf",
    ".json": "records",
    ".jsonl": "records",
    ".ndjson": "records",
    ".jsonld": "records",
    ".html": "page",
    ".htm": "page",
}
SUFFIXES = frozenset({*_READERS, ".jsonl.gz"})
_SAVE_AS = {
    **dict.fromkeys((".doc", ".odt", ".rtf", ".pages"), "save it as .docx"),
    **dict.fromkeys((".xls", ".ods", ".numbers"), "save it as .xlsx or .csv"),
    **dict.fromkeys((".mht", ".mhtml", ".webarchive"), "save the page as HTML"),
    **dict.fromkeys((".yaml", ".yml", ".toml", ".xml"), "save it as JSON or as one step a line"),
    **dict.fromkeys((".zip", ".gz"), "unpack it"),
    **dict.fromkeys(PICTURE_SUFFIXES, "name the folder that holds the pictures"),
}
_STREAMED_FROM = 20_000_000
"""Bytes above which JSON Lines are not read whole."""
_SIGNS = {
    "records": r'\A\s*(?:\{\s*["}]|\[\s*["{\]\[])',
    "page": r"\A\s*<(?:!doctype|!--|\?xml|html|head|body|script type|meta|div|ol|ul|h1|p>)",
    "markdown": r"^#{1,6} |!\[",
}


def read_steps(path: str | os.PathLike[str]) -> Guide:
    """The guide in a file, or in a folder of pictures."""
    return _only(read_guides(path), str(path))


def read_pool(path: str | os.PathLike[str]) -> list[Step]:
    """Every step of every guide in a file or a folder."""
    return pool_of(read_guides(path), str(path))


def read_guides(path: str | os.PathLike[str]) -> Iterator[Found]:
    """Each guide in a file or a folder, as it is read. A bad file or record yields its error and costs only itself."""
    sources = find_sources(path)
    if not sources:
        yield StepgraphError(f"{path} holds no guide or picture that can be read: check the name.")
    for source in sources:
        yield from _settle(_read_source(source), str(source))


def find_sources(path: str | os.PathLike[str]) -> list[Path]:
    """The files, and the folders of pictures, that `read_guides` would read."""
    return list(walk(Path(path), tuple(SUFFIXES))) if os.path.isdir(path) else [Path(path)]  # noqa: PTH112


def parse_steps(
    content: bytes | str, name: str = "", *, pictures: Mapping[str, Path] | None = None, store: Path | None = None
) -> Guide:
    """The guide in an upload or pasted text. No path that the content names is ever opened.

    `name` gives the format by its suffix; without one the content decides. `pictures` are the files that the content
    may name, by bare file name. Pictures inside the file are written to the folder `store`, or else dropped.
    """
    return _only(parse_guides(content, name, pictures=pictures, store=store), name or "The text")


def parse_guides(
    content: bytes | str, name: str = "", *, pictures: Mapping[str, Path] | None = None, store: Path | None = None
) -> Iterator[Found]:
    """As `read_guides`, with the arguments of `parse_steps`."""
    name = name or "The text"
    return _settle(_read_document(Document(name, content, Pictures(uploads=pictures or {}, store=store))), name)


def pool_of(found: Iterable[Found], name: str) -> list[Step]:
    steps: list[Step] = []
    for guide in map(_or_raise, found):
        own = guide.source == name
        steps += (s if own or s.source else s.model_copy(update={"source": guide.source}) for s in guide.steps)
        if len(steps) > limits.POOL_STEPS:
            raise StepgraphError(
                f"{name} holds more than {limits.POOL_STEPS:,} steps: put them in a library with `stepgraph index`."
            )
    return steps


def _or_raise(found: Found) -> Guide:
    if isinstance(found, StepgraphError):
        raise found
    return found


def _only(found: Iterable[Found], name: str) -> Guide:
    guide, *others = map(_or_raise, islice(found, 2))
    if others:
        raise StepgraphError(f"{name} holds several guides: give one at a time, or read them with `read_guides`.")
    return guide


def _settle(found: Iterator[Found], name: str) -> Iterator[Found]:
    """Give each guide its source, and turn what went wrong into a last item."""
    try:
        first = list(islice(found, 2)) or [Guide([])]
        for number, guide in enumerate(chain(first, found), 1):
            if isinstance(guide, StepgraphError):
                yield guide
                continue
            source = f"{name}#{guide.source or number}" if len(first) > 1 else name
            empty = StepgraphError(f"{source} holds no steps: write one a line, or as a list.")
            yield replace(guide, source=source) if guide.steps else empty
    except StepgraphError as error:
        yield error
    except OSError as error:
        yield unreadable(name, error)


def _read_source(path: Path) -> Iterator[Found]:
    if re.match(r"https?:/", path.as_posix()):
        raise StepgraphError("Nothing is fetched from the network: save the page, and name the file.")
    if path.is_dir():
        yield read_picture_folder(path, _read_file)
    else:
        yield from _read_file(path)


def _read_file(path: Path) -> Iterator[Found]:
    name, size = path.name.lower(), path.stat().st_size
    if name.endswith(".jsonl.gz") or (name.endswith((".jsonl", ".ndjson")) and size > _STREAMED_FROM):
        from stepgraph.data.datasets import read_lines
        from stepgraph.formats.records import read_json_lines

        return read_json_lines(read_lines(path), Document(str(path), b"", beside(path)))
    return _read_document(Document.open(path))


def _read_document(document: Document) -> Iterator[Found]:
    if document.content:
        yield from import_module(f"stepgraph.formats.{_reader(document)}").read(document)


def _reader(document: Document) -> str:
    suffix = PurePath(document.name).suffix.lower()
    if suffix in _SAVE_AS:
        raise document.error(f"a {suffix} file is not a guide that can be read: {_SAVE_AS[suffix]}")
    if document.data.startswith(b"%PDF-"):
        return "pdf"
    if document.data.startswith(b"PK\x03\x04"):
        return "workbook" if b"xl/workbook" in document.data else "word"
    if suffix == ".txt":  # Spreadsheets save tab-separated text under this name.
        return "delimited" if _has_header(document.text, "\t") else "plain"
    if suffix in _READERS:
        return _READERS[suffix]
    if _has_header(document.text, "[,;\t]"):
        return "delimited"
    start = document.text.lstrip()[:20_000]
    return next((reader for reader, sign in _SIGNS.items() if re.search(sign, start, re.I | re.M)), "plain")


def _has_header(text: str, separator: str) -> bool:
    line = text.lstrip()[:1000].partition("\n")[0]
    cells = re.split(separator, line)
    if len(cells) < 2 or line[0] in "{[":
        return False
    from stepgraph.formats.columns import is_header

    return is_header(cells)
