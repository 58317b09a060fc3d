"""Folders: finding the guides in one, and reading one of pictures as a guide."""

import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path

from stepgraph.data.records import Guide, Step
from stepgraph.errors import StepgraphError, unreadable
from stepgraph.formats.document import Document, one_line
from stepgraph.formats.pictures import PICTURE_SUFFIXES

_CAPTIONS = ("captions", "metadata")
_ASSETS = re.compile(r"images?|imgs?|pictures|pics|photos|figures|assets|media|static|.*(?:_files|\.assets)", re.I)
_NUMBERED = re.compile(r"(?:step[ _-]?)?\d{1,3}(?!\d)", re.IGNORECASE)


def walk(folder: Path, suffixes: tuple[str, ...]) -> Iterator[Path]:
    """Guide files, and folders that hold only pictures and their captions. Linked folders are not followed."""
    for root, folders, names in os.walk(folder, onerror=_refuse):
        files = _visible(Path(root), names)
        stems = {file.stem for file in files if _is_picture(file)}
        guides = [file for file in files if file.name.lower().endswith(suffixes)]
        captions_only = all(
            f.stem.lower() in _CAPTIONS or (f.suffix.lower() == ".txt" and f.stem in stems) for f in guides
        )
        yield from [Path(root)] if stems and captions_only else guides
        below = [name for name in folders if not (guides and _ASSETS.fullmatch(name))]
        folders[:] = [path.name for path in _visible(Path(root), below)]


def read_picture_folder(folder: Path, read_file: Callable[[Path], Iterator[Guide | StepgraphError]]) -> Guide:
    """A caption stands in NAME.txt beside its picture, or in a file called `captions` or `metadata`."""
    files = _visible(folder.absolute(), [path.name for path in folder.iterdir()])
    pictures = [file for file in files if _is_picture(file)]
    beside = {file.stem: file for file in files if file.suffix.lower() == ".txt"}
    steps = {picture.name: _captioned(picture, beside.get(picture.stem)) for picture in pictures}
    goal = None
    for file in files:
        if file.stem.lower() in _CAPTIONS and not _is_picture(file):
            for guide in read_file(file):
                if isinstance(guide, StepgraphError):
                    raise guide
                steps |= _match(guide.steps, pictures, file)
                goal = guide.goal
    ordered = all(_NUMBERED.match(picture.name) for picture in pictures)
    name = one_line(re.sub(r"[-_]+", " ", folder.resolve().name.encode(errors="replace").decode()))
    return Guide(list(steps.values()), goal or (None if _ASSETS.fullmatch(name) else name), ordered)


def _match(captions: list[Step], pictures: list[Path], file: Path) -> dict[str, Step]:
    """Captions name their pictures in a column or at the start of the line, or else come one for each, in order."""
    if any(step.image for step in captions):
        return {step.image.name if step.image else f"/{i}": step for i, step in enumerate(captions)}
    by_name = {picture.name: picture for picture in pictures}
    named = [re.fullmatch(r"(.+?\.\w{3,4})(?: ?[:,;|–-] ?| )(.+)", step.text or "") for step in captions]
    if all(match and match[1] in by_name for match in named):
        return {match[1]: Step(text=match[2], image=by_name[match[1]]) for match in named if match}
    if len(captions) != len(pictures):
        raise StepgraphError(
            f"{file} has {len(captions)} captions for {len(pictures)} pictures: start each with its picture's name."
        )
    return {p.name: step.model_copy(update={"image": p}) for step, p in zip(captions, pictures, strict=True)}


def _captioned(picture: Path, caption: Path | None) -> Step:
    if caption is None:
        return Step(image=picture)
    document = Document.open(caption)
    return document.step("", {"text": one_line(document.text), "image": picture})


def _is_picture(file: Path) -> bool:
    return file.suffix.lower() in PICTURE_SUFFIXES


def _visible(folder: Path, names: list[str]) -> list[Path]:
    """Without hidden files and Office's lock files, and with 2.jpg ahead of 10.jpg."""

    def natural(name: str) -> tuple[str, str]:
        return re.sub(r"\d+", lambda digits: digits[0].zfill(20), name.casefold()), name

    return [folder / name for name in sorted(names, key=natural) if not name.startswith((".", "~$", "__MACOSX"))]


def _refuse(error: OSError) -> None:
    raise unreadable(error.filename, error)
