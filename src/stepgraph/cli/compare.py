"""`stepgraph compare`: the paper's figure 3 for any procedure and models."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer


class JobName(StrEnum):
    shuffled = "shuffled"
    arrange = "arrange"
    plan = "plan"


def register(app: typer.Typer) -> None:
    app.command()(compare)


def compare(
    data: Annotated[Path, typer.Argument(metavar="DATA", help="A data file, or a folder of splits.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="The SVG file to write.")],
    name: Annotated[str | None, typer.Option("--id", help="The procedure.  [default: the first with edges]")] = None,
    model: Annotated[
        list[str] | None, typer.Option(help="A model, or NAME=MODEL to name its panel. May be repeated.")
    ] = None,
    job: Annotated[
        JobName, typer.Option(help="Give the steps without their order, as the record lists them, or in their pool.")
    ] = JobName.shuffled,
    split: Annotated[str, typer.Option(help="The split to read from a folder.")] = "dev",
    force: Annotated[bool, typer.Option("--force", help="Overwrite an existing file.")] = False,
) -> None:
    """Draw models' graphs beside the true one, with right and wrong edges and what each attended to."""
    from dataclasses import replace

    from stepgraph.data.datasets import find_split, read_procedures
    from stepgraph.errors import StepgraphError
    from stepgraph.evaluation.models import model_folders
    from stepgraph.evaluation.tasks import guide_tasks, pool_tasks
    from stepgraph.evaluation.truth import true_plan
    from stepgraph.files import refuse_existing, write_file
    from stepgraph.planner import Planner
    from stepgraph.render.comparison import comparison_svg

    if output.suffix.lower() != ".svg":
        raise StepgraphError(f"Cannot draw {output}: end its name in .svg.")
    if not force:
        refuse_existing(output)
    path = find_split(data, split)
    procedures = read_procedures(path)
    wanted = next((p for p in procedures if p.edges is not None and name in (None, p.id)), None)
    if wanted is None:
        called = f" called {name!r}" if name else ""
        raise StepgraphError(f"{path} has no procedure{called} with `edges`: check the id and the split.")
    tasks = pool_tasks(procedures) if job is JobName.plan else guide_tasks([wanted])
    task = next(task for task in tasks if task.id == wanted.id)
    if job is JobName.shuffled:
        task = replace(task, ordered=False)  # The planner then ignores the order, and the steps keep their numbers.
    plans = {}
    for label, folder in model_folders(model).items():
        planner = Planner.load(folder)
        plans[label] = (
            planner.plan(task.goal, task.steps)
            if task.select
            else planner.arrange(task.goal, task.steps, ordered=task.ordered)
        )
    write_file(output, comparison_svg(true_plan(task), plans), overwrite=force)
