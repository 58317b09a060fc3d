"""`stepgraph evaluate`: a model's figures, or another system's, beside the trivial predictors."""

from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from stepgraph.evaluation.cosine import TextEncoder
    from stepgraph.evaluation.tables import Report
    from stepgraph.planner import Planner


class Format(StrEnum):
    text = "text"
    json = "json"


class SuiteName(StrEnum):
    planning = "planning"


class Pooling(StrEnum):
    corrected = "corrected"
    paper = "paper"


@dataclass(frozen=True)
class _Setup:
    data: Path
    split: str
    models: list[str] | None
    encoder: str | None
    device: str | None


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
    from stepgraph.files import refuse_existing, write_file
    from stepgraph.runtime.processes import join

    if tasks + bool(predictions) + bool(model or suite) > 1:
        raise StepgraphError("--tasks and --predictions each go alone: drop --model, --suite or the other one.")
    if (only or plot) and not suite:
        raise StepgraphError("--only and --plot belong to a suite: add --suite planning.")
    if suite and pools is Pooling.paper:
        raise StepgraphError("The suite always uses the corrected pools: drop --pools.")
    for path in () if force else filter(None, (output, plot)):
        refuse_existing(path)
    setup = _Setup(data, split, model, encoder, device)
    first = join(device)  # Under a launcher all processes score, and the first alone writes.
    result = _run_suite(setup, only, plot, force) if suite else _run_data(setup, pools, predictions, tasks)
    if not first:
        return
    if not isinstance(result, str):
        as_json = kind is Format.json or (kind is None and output is not None and output.suffix.lower() == ".json")
        result = (
            result.model_dump_json(indent=2, exclude_none=True) + "\n"
            if as_json
            else result.markdown(intervals=bool(suite))
        )
    if output:
        write_file(output, result, overwrite=force)
    else:
        typer.echo(result, nl=False)


def _run_data(setup: _Setup, pooling: Pooling, predictions: Path | None, tasks_only: bool) -> "Report | str":
    from stepgraph.data.datasets import find_split, read_procedures
    from stepgraph.data.pools import POOL_SIZE, evaluation_pools, paper_pools
    from stepgraph.errors import StepgraphError
    from stepgraph.evaluation.predictions import read_predictions, task_lines
    from stepgraph.evaluation.report import answer_jobs, can_plan, jobs_of, plan_tables, pool_tables
    from stepgraph.evaluation.tables import Report

    path = find_split(setup.data, setup.split)
    procedures = read_procedures(path)
    pools = paper_pools(procedures) if pooling is Pooling.paper else evaluation_pools(procedures)
    if not pools:
        raise StepgraphError(f"The paper's pools need {POOL_SIZE} procedures, and {path} has fewer: drop --pools.")
    jobs = jobs_of(procedures, pools)
    if tasks_only:
        return task_lines(jobs)
    if predictions:
        answers = read_predictions(predictions, jobs)
        tables = plan_tables({predictions.name: answers}, _optional_encoder(setup) if "plan" in answers else None)
        return Report(about=_about([path, predictions], pools=pooling.value), tables=tables)
    (planners, models), encoder = _load(setup), _optional_encoder(setup)
    tables = pool_tables(planners, pools, encoder)
    able = {name: planner for name, planner in planners.items() if can_plan(planner, pools[0])}
    tables += plan_tables({name: answer_jobs(planner, jobs) for name, planner in able.items()}, encoder)
    return Report(about=_about([path], pools=pooling.value, models=models), tables=tables)


def _run_suite(setup: _Setup, parts: list[str] | None, plot: Path | None, force: bool) -> "Report":
    from stepgraph.data.datasets import find_split
    from stepgraph.errors import StepgraphError, require_extra
    from stepgraph.evaluation.cosine import MINILM, SentenceEncoder
    from stepgraph.evaluation.reliability import reliability_plot
    from stepgraph.evaluation.suite import PARTS, Suite, read_sets
    from stepgraph.evaluation.tables import Report
    from stepgraph.files import write_file
    from stepgraph.runtime.processes import join

    if plot:
        require_extra("torch", "A reliability plot")
        if plot.suffix.lower() not in (".png", ".svg", ".pdf"):
            raise StepgraphError(f"Cannot draw {plot}: end its name in .png, .svg or .pdf.")
    if setup.encoder == "none":
        raise StepgraphError("The suite needs an encoder to find the nearest goals: drop `--encoder none`.")
    sets = read_sets(setup.data, setup.split)
    planners, models = _load(setup)
    suite = Suite(sets, planners, SentenceEncoder(setup.encoder or MINILM))
    tables = suite.tables(parts or PARTS)
    if plot:
        picture = reliability_plot({name: suite.forecasts(name) for name in planners}, plot.suffix[1:].lower())
        if join(setup.device):
            write_file(plot, picture, overwrite=force)
    files = [find_split(setup.data / name, setup.split) for name in sets]
    return Report(about=_about(files, models=models, encoder=setup.encoder or MINILM), tables=tables)


def _load(setup: _Setup) -> "tuple[dict[str, Planner], dict[str, Any]]":
    """Each planner, and what identifies it."""
    from stepgraph.evaluation.models import model_folders
    from stepgraph.planner import Planner
    from stepgraph.runtime.folder import read_config

    folders, shown = model_folders(setup.models), {"network", "decoding", "checksum"}
    return (
        {name: Planner.load(folder, device=setup.device) for name, folder in folders.items()},
        {name: read_config(folder).model_dump(mode="json", include=shown) for name, folder in folders.items()},
    )


def _optional_encoder(setup: _Setup) -> "TextEncoder | None":
    from stepgraph.errors import StepgraphError
    from stepgraph.evaluation.cosine import MINILM, SentenceEncoder
    from stepgraph.progress import log

    try:
        return None if setup.encoder == "none" else SentenceEncoder(setup.encoder or MINILM)
    except StepgraphError as error:
        if setup.encoder:
            raise
        log.warning("%s The cosine baseline is left out.", error)
        return None


def _about(files: list[Path], **more: Any) -> dict[str, Any]:
    from stepgraph.evaluation.provenance import describe_file, versions

    return {"data": [describe_file(path) for path in files], **more, "versions": versions()}
