"""`stepgraph index`: make or change a library."""

from pathlib import Path
from typing import Annotated

import typer

from stepgraph.progress import log


def index_command(
    output: Annotated[Path, typer.Option("--output", "-o", help="The library's folder. It is made if need be.")],
    sources: Annotated[
        list[Path] | None, typer.Argument(help="Guides, folders of them, data sets, or libraries to merge in.")
    ] = None,
    remove: Annotated[list[str] | None, typer.Option(help="A source, or a folder of sources, to take out.")] = None,
    list_sources: Annotated[bool, typer.Option("--list", help="Print the library's sources.")] = False,
    model: Annotated[str | None, typer.Option(help="A model folder or Hugging Face id. [default: built in]")] = None,
    device: Annotated[str | None, typer.Option(help="Encode in PyTorch on this device, such as cuda.")] = None,
) -> None:
    """Encode guides into a library, for `stepgraph plan GOAL LIBRARY`. Sources that it has are updated."""
    from stepgraph import Library, Planner

    library = Library.create(output) if sources else Library.open(output)
    problems = []
    if sources or remove or model or not list_sources:
        planner = Planner.load(model, device=device) if sources or model else None
        report = library.change(add=(sources or []) if planner else None, remove=remove or (), planner=planner)
        problems = report.problems
        for problem in problems:
            log.error("%s", problem)
        log.info(
            "%s",
            f"{output} holds {len(library):,} steps: {report.added:,} added, {report.removed:,} removed, "
            f"{report.duplicates:,} duplicates merged.",
        )
    for name in library.sources() if list_sources else ():
        typer.echo(name if name.isprintable() else repr(name))
    if problems:
        raise typer.Exit(2)


def register(app: typer.Typer) -> None:
    app.command("index")(index_command)
