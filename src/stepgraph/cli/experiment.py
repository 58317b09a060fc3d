"""`stepgraph experiment`: the paper's tables from one command."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from stepgraph.cli.evaluate import Pooling


class Size(StrEnum):
    small = "small"
    paper = "paper"


def register(app: typer.Typer) -> None:
    app.command()(experiment)


def experiment(
    name: Annotated[str, typer.Argument(metavar="NAME", help="A table from I to XII, several (I,II,X), or all.")],
    data: Annotated[Path, typer.Argument(metavar="DATA", help="A folder with train, dev or val, and perhaps test.")],
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="For runs and tables.  [default: experiments/DATA's name]")
    ] = None,
    seeds: Annotated[int, typer.Option(min=1, help="How many times each model is trained.")] = 3,
    size: Annotated[Size, typer.Option(help="`small` trains on a CPU; `paper` needs a GPU.")] = Size.small,
    changes: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="[RECIPE:]KEY=VALUE", help="Change the recipes, as in schedule.epochs=5."),
    ] = None,
    other_labels: Annotated[
        Path | None, typer.Option(help="Table IX: the training data with other attention labels.  [default: made]")
    ] = None,
    pools: Annotated[
        Pooling, typer.Option(help="`paper` pools ignore groups, as the authors' do.")
    ] = Pooling.corrected,
    device: Annotated[str | None, typer.Option(help="Such as cpu or cuda.  [default: the fastest]")] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace tables that were edited by hand.")] = False,
) -> None:
    """Make a table of the SGAN paper from your data. It trains what is missing, and resumes when run again."""
    from stepgraph.errors import require_extra

    require_extra("torch", "An experiment")
    from stepgraph.experiments.publish import publish, table_names
    from stepgraph.experiments.study import Splits, Study
    from stepgraph.progress import log
    from stepgraph.training.recipes import parse_change

    names = table_names(name)
    study = Study(
        splits=Splits.find(data),
        folder=output or Path("experiments", data.resolve().name),
        seeds=range(seeds),
        small=size is Size.small,
        changes={key: value for change in changes or () for key, value in parse_change(change).items()},
        other_labels=other_labels,
        papers_pools=pools is Pooling.paper,
        device=device,
    )
    for table in names:
        typer.echo(publish(study, table, overwrite=force).markdown())
    log.info("The tables are in %s, as Markdown, CSV, LaTeX and JSON.", study.folder)
