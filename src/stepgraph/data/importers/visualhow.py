"""VisualHow (Yang et al., 2022), in its public layout and in the merged one that came with SGAN.

Both are reconstructed from the authors' programs and documentation. Neither has met a real file.
"""

import csv
import html
import json
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from PIL import ExifTags, Image

from stepgraph.data.importers.common import Raw, json_records, read_json, split_of
from stepgraph.data.phrases import MOST_PHRASES
from stepgraph.data.records import Box, Procedure, Step
from stepgraph.errors import StepgraphError
from stepgraph.progress import log

MERGED, PROBLEMS, ANNOTATIONS = "dataset.json", "wikiHow_data.json", "visualHow_annotations.txt"
_KEPT = ("dependency_type", "image_category", "url")


class _Pictures:
    """Finds the file for an address: in the user's table, or else by the address's last two parts."""

    def __init__(self, folder: Path, table: Path | None) -> None:
        self.folder, self.missing = folder, list[Path]()
        self.table = _read_table(table) if table else {}

    def find(self, address: str) -> Path | None:
        path = self.table.get(address) or self.folder.joinpath(*address.split("/")[-2:])
        if path.is_file():
            return path.absolute()
        self.missing.append(path)
        return None


def visualhow(path: Path, images: Path | None = None, image_table: Path | None = None) -> Iterator[Raw]:
    """`path` is the release's folder or one of its files. The order is kept, as it defines the paper's pools."""
    folder = path if path.is_dir() else path.parent
    pictures = _Pictures(images or folder / "images", image_table)
    public = path.name in (PROBLEMS, ANNOTATIONS) or (path.is_dir() and not (path / MERGED).exists())
    if public and not (folder / PROBLEMS).exists():
        raise StepgraphError(f"{folder} holds neither {MERGED} nor {PROBLEMS}: name the folder of a VisualHow release.")
    file = folder / PROBLEMS if public else path / MERGED if path.is_dir() else path
    problems = read_json(file)
    if not isinstance(problems, dict):
        raise StepgraphError(f"{file} is not one JSON object keyed by problem id: name a VisualHow file.")
    annotations = _annotations(folder / ANNOTATIONS) if public else {}
    for name, problem in problems.items():
        record = (problem if isinstance(problem, dict) else {}) | annotations.get(name, {})
        yield Raw(
            f"{file}, problem {name}", split_of(str(record.get("split"))), partial(_problem, name, record, pictures)
        )
    if pictures.missing:
        log.warning(
            "%s pictures were not found, such as %s, so their steps have only text: see --images and --image-table.",
            f"{len(pictures.missing):,}",
            pictures.missing[0],
        )


def _annotations(path: Path) -> dict[str, Any]:
    found = {}
    for place, record in json_records(path):
        if not isinstance(record, dict) or "article_id" not in record:
            raise StepgraphError(f"{place}: this annotation has no article_id, so check the file.")
        found[f"{record['article_id']}_{record.get('problem_idx', record.get('problem_index'))}"] = record
    return found


def _read_table(path: Path) -> dict[str, Path]:
    try:
        with path.open(encoding="utf-8-sig", newline="") as stream:
            return {address: path.parent / file for address, file in filter(None, csv.reader(stream))}
    except (OSError, ValueError, csv.Error):
        raise StepgraphError(f"Cannot read {path}: give a CSV file with two columns, address and file.") from None


def _problem(name: str, record: Mapping[str, Any], pictures: _Pictures) -> Procedure:
    if "split" not in record:
        raise StepgraphError("it has no annotations")
    article = record["task_title"] if "task_title" in record else record["article_title"]
    method = record.get("method_title") or record.get("problem_title")
    texts = record["step_list"]

    def column(key: str) -> list[Any]:
        values = record.get(key)
        values = json.loads(values) if isinstance(values, str) else values
        if values is not None and len(values) != len(texts):
            raise StepgraphError(f"{key} has {len(values)} entries for {len(texts)} steps")
        return [None] * len(texts) if values is None else list(values)

    labels = (column(f"step_to_object_{part}_result") for part in ("selected", "selected_index_position", "bbox"))
    files = [address and pictures.find(address) for address in column("image_url")]
    waits = column("step_to_dependency_index_result")
    edges = sorted({(before, after) for after, some in enumerate(waits) for before in some or ()})
    fields = {
        "id": name,
        "goal": f"{article} ({method})" if method else article,
        "steps": [_step(*parts) for parts in zip(texts, files, *labels, strict=True)],
        "edges": None if all(some is None for some in waits) else edges,
        "ordered": all(before < after for before, after in edges),
        "category": record.get("category") or None,
        "group": name.rpartition("_")[0] or None,
    }
    return Procedure.model_validate(fields | {key: record[key] for key in _KEPT if key in record})


def _step(text: str, picture: Path | None, phrases: Any, positions: Any, regions: Any) -> Step:
    """Keeps what the authors train on: ten phrases with their boxes, and all that has no counterpart."""
    boxed, bare = ([html.unescape(phrase) for phrase in part or ()] for part in phrases or ((), ()))
    boxed = boxed[:MOST_PHRASES]
    spans: list[tuple[int, int]] = []
    span_of: dict[str, int | None] = {}
    for part, stated in zip((boxed, bare), positions or (None, None), strict=True):
        for number, phrase in enumerate(part):
            start, end = stated[number] if stated else (text.find(phrase), text.find(phrase) + len(phrase))
            found = 0 <= start < min(end, len(text))
            if part is boxed and span_of.get(phrase.lower()) is None:
                span_of[phrase.lower()] = len(spans) if found else None
            if found:
                spans.append((start, min(end, len(text))))
    step = Step(text=text, image=picture or None, spans=None if phrases is None else spans)
    if not picture or regions is None:
        return step
    tied = [(box, html.unescape(box["label"]).lower()) for group in regions[0] or () for box in group or ()]
    drawn = [(box, span_of[label]) for box, label in tied if label in span_of]
    drawn += [(box, None) for group in regions[2] or () for box in group or ()]
    size, orientation = _geometry(picture)
    placed = [(box, span) for pixels, span in drawn if (box := _fractions(pixels, size, orientation))]
    links = [(span, number) for number, (_, span) in enumerate(placed) if span is not None]
    return step.model_copy(update={"boxes": [box for box, _ in placed], "links": links})


def _geometry(path: Path) -> tuple[tuple[int, int], int]:
    """The size as stored, and the EXIF orientation. Only the header is read."""
    try:
        with Image.open(path, formats=("JPEG", "PNG", "WEBP", "GIF")) as picture:
            return picture.size, picture.getexif().get(ExifTags.Base.Orientation, 1)
    except (OSError, SyntaxError, Image.DecompressionBombError):
        raise StepgraphError(f"its picture {path} cannot be read") from None


def _fractions(box: Mapping[str, Any], size: tuple[int, int], orientation: int) -> Box | None:
    """From pixels of the file as stored to fractions of the upright picture. None if nothing is left inside."""
    left, right, top, bottom = (
        min(max((box[start] + reach) / side, 0), 1)
        for start, length, side in (("left", "width", size[0]), ("top", "height", size[1]))
        for reach in (0, box[length])
    )
    if orientation in (5, 6, 7, 8):
        left, top, right, bottom = top, left, bottom, right
    if orientation in (2, 3, 6, 7):
        left, right = 1 - right, 1 - left
    if orientation in (3, 4, 7, 8):
        top, bottom = 1 - bottom, 1 - top
    return (left, top, right, bottom) if left < right and top < bottom else None
