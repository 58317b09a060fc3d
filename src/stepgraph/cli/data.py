"""`stepgraph data`: import, check, describe and label data sets."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from stepgraph.cli.output import ForceOption
from stepgraph.errors import StepgraphError, require_extra
from stepgraph.progress import log, track

data = typer.Typer(help="Import, check, describe and label data sets.", no_args_is_help=True, rich_markup_mode=None)

SHOWN = 20
"""Rejected records that are named one by one."""

Data = Annotated[Path, typer.Argument(help="A JSON Lines file, or a folder with one for each split.")]


class Source(StrEnum):
    detector = "detector"
    heuristic = "heuristic"


class Layout(StrEnum):
    visualhow = "visualhow"
    proscript = "proscript"
    complextasks = "complextasks"
    wikihow = "wikihow"
    myfixit = "myfixit"


@data.command("import")
def import_command(
    layout: Annotated[Layout, typer.Argument(help="The published data set.")],
    sources: Annotated[list[Path], typer.Argument(help="Its files or, for VisualHow, its folder.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="A folder for the splits, or one .jsonl[.gz] file.")],
    images: Annotated[Path | None, typer.Option(help="VisualHow's pictures. [default: SOURCE/images]")] = None,
    image_table: Annotated[Path | None, typer.Option(help="A CSV file of VisualHow addresses and their files.")] = None,
    force: ForceOption = False,
) -> None:
    """Convert a published data set to stepgraph's records. A record that cannot be converted is named."""
    from stepgraph.data.datasets import write_procedures
    from stepgraph.data.importers import graphs, guides
    from stepgraph.data.importers.common import collect
    from stepgraph.data.importers.visualhow import visualhow
    from stepgraph.data.splits import is_data_file
    from stepgraph.files import refuse_existing

    read = {
        Layout.visualhow: lambda path: visualhow(path, images, image_table),
        Layout.proscript: graphs.proscript,
        Layout.complextasks: graphs.complextasks,
        Layout.wikihow: guides.wikihow,
        Layout.myfixit: guides.myfixit,
    }[layout]
    imported = collect(record for source in sources for record in read(source))
    if not imported.splits:
        cause = f" ({imported.rejected[0].rstrip('.')})" if imported.rejected else ""
        raise StepgraphError(f"{sources[0]} holds no {layout} record that can be read{cause}: check the format.")
    targets = {output / f"{split}.jsonl.gz": records for split, records in imported.splits.items()}
    if is_data_file(output):
        if len(targets) > 1:
            raise StepgraphError(f"The data has the splits {', '.join(imported.splits)}: name a folder, not {output}.")
        targets = {output: targets.popitem()[1]}
    for target in () if force else targets:
        refuse_existing(target)
    for problem in imported.rejected[:SHOWN]:
        log.warning("Left out %s", problem)
    if len(imported.rejected) > SHOWN:
        log.warning("Left out %s more records.", f"{len(imported.rejected) - SHOWN:,}")
    for target, records in targets.items():
        log.info("Wrote %s records to %s.", f"{write_procedures(target, records, overwrite=force):,}", target)


@data.command("check")
def check_command(
    data: Annotated[list[Path], typer.Argument(help="JSON Lines files, one for each split, or their folder.")],
) -> None:
    """Name bad records, missing pictures, duplicates and leaks between splits. A fault sets exit status 2."""
    from stepgraph.data.check import check
    from stepgraph.render.wording import inline

    faults = warnings = 0
    for finding in check(*data):
        faults, warnings = faults + finding.fault, warnings + (not finding.fault)
        line = finding.message if finding.fault else f"Warning: {finding.message}"
        typer.echo(inline(line))
    typer.echo(f"Faults: {faults:,}. Warnings: {warnings:,}.")
    if faults:
        raise typer.Exit(2)


@data.command("stats")
def stats_command(
    data: Data,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Also save plots (.png, .svg, .pdf) or the figures (.json).")
    ] = None,
    force: ForceOption = False,
) -> None:
    """Count procedures, graphs, categories, frequent words and parts of speech."""
    require_extra("torch", "Describing a data set")
    import json

    from stepgraph.data.datasets import stream_procedures
    from stepgraph.data.splits import split_files
    from stepgraph.data.stats import Stats
    from stepgraph.files import refuse_existing, write_file
    from stepgraph.render.wording import printable

    if output and output.suffix.lower() not in (".png", ".svg", ".pdf", ".json"):
        raise StepgraphError(f"Cannot tell the format of {output}: end its name in .png, .svg, .pdf or .json.")
    if output and not force:
        refuse_existing(output)
    stats = Stats()
    for file in split_files(data):
        stats.add(file.name.partition(".jsonl")[0], track(stream_procedures(file), f"Reading {file.name}"))
    if not stats.lengths:
        raise StepgraphError(f"{data} holds no procedure: write one JSON record a line.")
    if output and output.suffix.lower() == ".json":
        write_file(output, json.dumps(stats.to_dict(), indent=2, ensure_ascii=False) + "\n", overwrite=force)
    elif output:
        from stepgraph.data.stats_plots import save_plots

        save_plots(stats, output, overwrite=force)
    typer.echo(printable(stats.to_text()))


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
    force: ForceOption = False,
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
