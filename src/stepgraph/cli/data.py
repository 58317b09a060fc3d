"""`stepgraph data`: import, check, describe and label data sets."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from stepgraph.errors import require_extra
from stepgraph.progress import log, track

data = typer.Typer(help="Import, check, describe and label data sets.", no_args_is_help=True, rich_markup_mode=None)

Data = Annotated[Path, typer.Argument(help="A JSON Lines file, or a folder with one for each split.")]
Force = Annotated[bool, typer.Option("--force", help="Overwrite the output.")]


class Source(StrEnum):
    detector = "detector"
    heuristic = "heuristic"


@data.command("ground")
def ground_command(
    data: Data,
    output: Annotated[Path, typer.Option("--output", "-o", help="A file for a file, and a folder for a folder.")],
    source: Annotated[Source, typer.Option(help="Of the boxes. The heuristic marks the centre.")] = Source.detector,
    model: Annotated[str, typer.Option(help="An OWL-ViT or OWLv2 detector.")] = "google/owlvit-base-patch32",
    size: Annotated[
        int | None, typer.Option(min=32, max=2048, help="Pixels a side; less is faster. [default: the model's]")
    ] = None,
    replace: Annotated[bool, typer.Option("--replace", help="Also replace the labels that steps have.")] = False,
    device: Annotated[str | None, typer.Option(help="Such as cpu or cuda.")] = None,
    force: Force = False,
) -> None:
    """Label each step's key phrases, and find their boxes in its picture."""
    require_extra("torch", "Grounding")
    from stepgraph.data.datasets import stream_procedures, write_procedures
    from stepgraph.data.splits import split_files
    from stepgraph.files import refuse_existing
    from stepgraph.models.grounding import BoxSource, CentralBox, Detector, ground

    targets = {file: output / file.name if data.is_dir() else output for file in split_files(data)}
    for target in () if force else targets.values():
        refuse_existing(target)
    # Reading everything first finds a bad line before the slow part, and spares text-only data the detector.
    pictures = {file: [any(step.image for step in p.steps) for p in stream_procedures(file)] for file in targets}
    boxes: BoxSource | None = None
    if any(map(any, pictures.values())):
        boxes = CentralBox() if source is Source.heuristic else Detector(model, side=size, device=device)
    for file, target in targets.items():
        procedures = track(stream_procedures(file), f"Grounding {file.name}", len(pictures[file]))
        count = write_procedures(target, ground(procedures, boxes, replace=replace), overwrite=force)
        log.info("Wrote %s records to %s.", f"{count:,}", target)


def register(app: typer.Typer) -> None:
    app.add_typer(data, name="data")
