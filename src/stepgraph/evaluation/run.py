"""From a data set and some models to a report: what `stepgraph evaluate` does."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from stepgraph.data.datasets import find_split, read_procedures
from stepgraph.data.pools import Pools, reported_pools
from stepgraph.errors import StepgraphError, require_extra
from stepgraph.evaluation.cosine import MINILM, SentenceEncoder, TextEncoder
from stepgraph.evaluation.models import model_folders
from stepgraph.evaluation.predictions import Job, read_predictions, task_lines
from stepgraph.evaluation.provenance import describe_file, versions
from stepgraph.evaluation.reliability import reliability_plot
from stepgraph.evaluation.report import answer_jobs, can_plan, jobs_of, plan_tables, pool_tables
from stepgraph.evaluation.suite import PARTS, Suite, read_sets
from stepgraph.evaluation.tables import Report
from stepgraph.evaluation.tasks import Task
from stepgraph.planner import Planner
from stepgraph.progress import log
from stepgraph.runtime.folder import read_config


@dataclass(frozen=True, kw_only=True)
class Setup:
    data: str | Path
    split: str = "dev"
    models: Sequence[str | Path] | None = None
    """Each is MODEL or NAME=MODEL. None is the built-in model."""
    encoder: str | None = None
    """Of the cosine baseline. "none" leaves it out."""
    device: str | None = None
    papers_pools: bool = False

    @property
    def pooling(self) -> str:
        return "paper" if self.papers_pools else "corrected"


def list_tasks(setup: Setup) -> str:
    return task_lines(_read(setup)[2])


def score_predictions(setup: Setup, predictions: Path) -> Report:
    path, _, jobs = _read(setup)
    answers = read_predictions(predictions, jobs)
    tables = plan_tables({predictions.name: answers}, _encoder(setup) if "plan" in answers else None)
    return Report(about=_about([path, predictions], pools=setup.pooling), tables=tables)


def score_models(setup: Setup) -> Report:
    path, pools, jobs = _read(setup)
    (planners, models), encoder = _load(setup), _encoder(setup)
    tables = pool_tables(planners, pools, encoder)
    able = {name: planner for name, planner in planners.items() if can_plan(planner, pools[0])}
    tables += plan_tables({name: answer_jobs(planner, jobs) for name, planner in able.items()}, encoder)
    return Report(about=_about([path], pools=setup.pooling, models=models), tables=tables)


def score_suite(setup: Setup, parts: Sequence[str] | None, plot: Path | None) -> tuple[Report, bytes]:
    """The report, and the content for the file `plot` if one is named."""
    if plot:
        require_extra("torch", "A reliability plot")
        if plot.suffix.lower() not in (".png", ".svg", ".pdf"):
            raise StepgraphError(f"Cannot draw {plot}: end its name in .png, .svg or .pdf.")
    if setup.papers_pools:
        raise StepgraphError("The suite always uses the corrected pools: drop --pools.")
    if setup.encoder == "none":
        raise StepgraphError("The suite needs an encoder to find the nearest goals: drop `--encoder none`.")
    sets, encoder = read_sets(Path(setup.data), setup.split), setup.encoder or MINILM
    planners, models = _load(setup)
    suite = Suite(sets, planners, SentenceEncoder(encoder))
    files = [find_split(Path(setup.data, name), setup.split) for name in sets]
    report = Report(about=_about(files, models=models, encoder=encoder), tables=suite.tables(parts or PARTS))
    if plot is None:
        return report, b""
    return report, reliability_plot({name: suite.forecasts(name) for name in planners}, plot.suffix[1:].lower())


def _read(setup: Setup) -> tuple[Path, Pools, dict[Job, list[Task]]]:
    path = find_split(setup.data, setup.split)
    procedures = read_procedures(path)
    pools = reported_pools(procedures, str(path), papers=setup.papers_pools)
    return path, pools, jobs_of(procedures, pools)


def _load(setup: Setup) -> tuple[dict[str, Planner], dict[str, Any]]:
    """Each planner, and what identifies it."""
    folders, shown = model_folders(setup.models), {"network", "decoding", "checksum"}
    return (
        {name: Planner.load(folder, device=setup.device) for name, folder in folders.items()},
        {name: read_config(folder).model_dump(mode="json", include=shown) for name, folder in folders.items()},
    )


def _encoder(setup: Setup) -> TextEncoder | None:
    """The built-in model can be evaluated offline, so the default encoder may be missing. One that is named may not."""
    try:
        return None if setup.encoder == "none" else SentenceEncoder(setup.encoder or MINILM)
    except StepgraphError as error:
        if setup.encoder:
            raise
        log.warning("%s The cosine baseline is left out.", error)
        return None


def _about(files: list[Path], **more: Any) -> dict[str, Any]:
    return {"data": [describe_file(path) for path in files], **more, "versions": versions()}
