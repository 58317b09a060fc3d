"""`stepgraph evaluate`: a model's figures, or another system's, beside the trivial predictors."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer


class Format(StrEnum):
    text = "text"
    json = "json"


class SuiteName(StrEnum):
    planning = "planning"


class Pooling(StrEnum):
    corrected = "corrected"
    paper = "paper"


def register(app: typer.Typer) -> None:
    app.command()(evaluate)


def evaluate(
    data: Annotated[Path, typer.Argument(metavar="DATA", help="A data file, or a folder of splits.")],
    model: Annotated[
        list[str] | None, typer.Option(help="A model, `builtin` (the default) or NAME=MODEL. May be repeated.")
    ] = None,
    predictions: Annotated[Path | None, typer.Option(help="Score another system's plans from this file.")] = None,
    tasks: Annotated[bool, typer.Option("--tasks", help="Only write the tasks for another system to answer.")] = False,
    suite: Annotated[
        SuiteName | None, typer.Option(help="Run the users' jobs on DATA/wikihow-graphs, proscript and recipes.")
    ] = None,
    only: Annotated[list[str] | None, typer.Option(help="One part of the suite, such as mrr. May be repeated.")] = None,
    plot: Annotated[Path | None, typer.Option(help="Draw the suite's reliability plot (.png, .svg, .pdf).")] = None,
    split: Annotated[str, typer.Option(help="The split to read from a folder.")] = "dev",
    pools: Annotated[
        Pooling, typer.Option(help="`paper` pools ignore groups, as the authors' do.")
    ] = Pooling.corrected,
    encoder: Annotated[
        str | None, typer.Option(help="The cosine baseline's ONNX encoder, or `none`.  [default: all-MiniLM-L6-v2]")
    ] = None,
    device: Annotated[str | None, typer.Option(help="Run the model in PyTorch on this device.")] = None,
    kind: Annotated[Format | None, typer.Option("--format", help="JSON also holds every interval.")] = None,
    output: Annotated[Path | None, typer.Option("--output", "-o", help="Write to this file.")] = None,
    force: Annotated[bool, typer.Option("--force", help="Overwrite existing files.")] = False,
) -> None:
    """Score a model, or another system's plans, beside trivial predictors."""
    from stepgraph.errors import StepgraphError
    from stepgraph.evaluation import run
    from stepgraph.files import refuse_existing, write_file
    from stepgraph.runtime.processes import join

    if tasks + bool(predictions) + bool(model or suite) > 1:
        raise StepgraphError("--tasks and --predictions each go alone: drop --model, --suite or the other one.")
    if (only or plot) and not suite:
        raise StepgraphError("--only and --plot belong to a suite: add --suite planning.")
    for path in () if force else filter(None, (output, plot)):
        refuse_existing(path)
    setup = run.Setup(
        data=data, split=split, models=model, encoder=encoder, device=device, papers_pools=pools is Pooling.paper
    )
    first, picture = join(device), b""  # Under a launcher all processes score, and the first alone writes.
    if tasks:
        result = run.list_tasks(setup)
    else:
        if suite:
            report, picture = run.score_suite(setup, only, plot)
        else:
            report = run.score_predictions(setup, predictions) if predictions else run.score_models(setup)
        as_json = kind is Format.json or (kind is None and output is not None and output.suffix.lower() == ".json")
        result = report.to_json() if as_json else report.markdown(intervals=bool(suite))
    if not first:
        return
    if plot:
        write_file(plot, picture, overwrite=force)
    if output:
        write_file(output, result, overwrite=force)
    else:
        typer.echo(result, nl=False)
