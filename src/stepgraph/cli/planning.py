"""`stepgraph plan` and `stepgraph arrange`."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from stepgraph.cli.output import STDIN, ForceOption, FormatOption, Output, OutputOption, read_stdin
from stepgraph.errors import StepgraphError
from stepgraph.progress import log

if TYPE_CHECKING:
    from stepgraph.cli.batches import Job
    from stepgraph.data.records import Guide, Step
    from stepgraph.runtime.scoring import Collection

Model = Annotated[
    str | None, typer.Option("--model", metavar="M", help="A model folder or a Hugging Face id. Default: built in.")
]
Device = Annotated[str | None, typer.Option("--device", metavar="DEVICE", help="Run in PyTorch there, such as cuda.")]
Caution = Annotated[
    float, typer.Option(metavar="0..1", help="0 gives the most parallel plan, and 1 one step after another.")
]
Include = Annotated[
    list[str] | None, typer.Option(metavar="STEP", help="Keep this step, named by index, id or whole text. Repeatable.")
]
Exclude = Annotated[
    list[str] | None, typer.Option(metavar="STEP", help="Drop this step, named by index, id or whole text. Repeatable.")
]
Edges = Annotated[list[str] | None, typer.Option("--edge", metavar="'A->B'", help="B must wait for A. Repeatable.")]
NoEdges = Annotated[
    list[str] | None, typer.Option("--no-edge", metavar="'A->B'", help="B must not wait for A. Repeatable.")
]
Shard = Annotated[str | None, typer.Option(metavar="K/N", help="Do only the K-th of N parts of a batch, from 1.")]


def register(app: typer.Typer) -> None:
    app.command()(plan)
    app.command()(arrange)


def plan(
    goal: Annotated[str, typer.Argument(metavar="GOAL", help="What the steps are for. Leave it out with --goals.")],
    pool: Annotated[
        str | None,
        typer.Argument(metavar="POOL", help="A file or folder of steps, a library, or - for standard input."),
    ] = None,
    goals: Annotated[str | None, typer.Option(metavar="FILE", help="Plan each line of this file, as a batch.")] = None,
    model: Model = None,
    format: FormatOption = None,
    output: OutputOption = None,
    force: ForceOption = False,
    caution: Caution = 0.5,
    include: Include = None,
    exclude: Exclude = None,
    edge: Edges = None,
    no_edge: NoEdges = None,
    shard: Shard = None,
    device: Device = None,
) -> None:
    """Pick the steps of POOL that belong to GOAL, and find which must wait for which."""
    from stepgraph.cli.batches import Job, Part, run_batch, run_one, slug
    from stepgraph.cli.facts import Stated
    from stepgraph.planner import Planner, Request

    if (goals is None) == (pool is None):
        raise StepgraphError('Give a goal in quotes and a pool ("Make tea" steps.txt), or --goals FILE and a pool.')
    if shard and goals is None:
        raise StepgraphError("--shard divides a batch: give the goals with --goals FILE.")
    pool = goal if pool is None else pool
    if goals == pool == "-":
        raise StepgraphError("Only one of the goals and the pool can come from standard input: name a file.")
    target, part = Output.of(output, format, force=force), Part.parse(shard)
    steps = _read_pool(pool)
    known = Stated(include, exclude, edge, no_edge).known(steps if isinstance(steps, list) else [])
    if goals is None:
        target.check()
        run_one(Planner.load(model, device=device), Request(goal, steps, known=known, caution=caution), target)
        return
    jobs = [
        Job(f"{goals}, line {line}", f"{line}-{slug(text)}", Request(text, steps, known=known, caution=caution))
        for number, (line, text) in enumerate(_read_goals(goals))
        if part.holds(number)
    ]
    run_batch(Planner.load(model, device=device), jobs, target, inputs=[Path(goals), Path(pool)])


def arrange(
    guides: Annotated[
        list[str],
        typer.Argument(metavar="GUIDE...", help="A file, a folder of pictures or -. Several guides make a batch."),
    ],
    goal: Annotated[str | None, typer.Option(metavar="G", help="Default: the guide's title.")] = None,
    ordered: Annotated[
        bool | None,
        typer.Option(
            "--ordered/--unordered",
            help="Whether the steps are in their author's order. Default: yes for a numbered list, a recipe or prose.",
            show_default=False,
        ),
    ] = None,
    together: Annotated[
        bool, typer.Option("--together", help="Make one plan of several guides, such as the dishes of a meal.")
    ] = False,
    model: Model = None,
    format: FormatOption = None,
    output: OutputOption = None,
    force: ForceOption = False,
    caution: Caution = 0.5,
    exclude: Exclude = None,
    edge: Edges = None,
    no_edge: NoEdges = None,
    edges_from: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="A column that names the steps that each one must wait for.")
    ] = None,
    shard: Shard = None,
    device: Device = None,
) -> None:
    """Keep every step of GUIDE, and find which must wait for which."""
    from stepgraph.cli.batches import NO_GOAL, Job, Part, find_guides, run_batch, run_one, run_together
    from stepgraph.cli.facts import Stated
    from stepgraph.planner import Planner, Request

    target, stated = Output.of(output, format, force=force), Stated(None, exclude, edge, no_edge, edges_from)
    if together and (shard or exclude or edge or no_edge):
        raise StepgraphError("--together takes each guide whole: leave out --shard, --exclude, --edge and --no-edge.")

    def request(guide: "Guide") -> Request:
        in_order = guide.ordered if ordered is None else ordered
        aim = guide.goal or NO_GOAL if goal is None or (together and found.only is None) else goal
        return Request(aim, guide.steps, False, in_order, stated.known(guide.steps), caution)

    found = find_guides(guides, Part.parse(shard))
    if found.only is not None:
        target.check()
        asked, planner = request(found.only), Planner.load(model, device=device)
        run_one(planner, asked, target, _assumptions(found.only, goal, ordered, edges_from))
        return

    def jobs() -> "Iterator[Job]":
        for name, guide in found.guides:
            if isinstance(guide, StepgraphError):
                yield Job("", name, guide)
                continue
            try:
                yield Job(guide.source or name, name, request(guide))
            except StepgraphError as error:
                yield Job(guide.source or name, name, error)

    if together:
        target.check()
        run_together(Planner.load(model, device=device), jobs(), goal, target)
    else:
        run_batch(Planner.load(model, device=device), jobs(), target, inputs=found.sources)
    if ordered is None:
        log.info("Numbered lists, recipes and prose were taken as ordered, and other guides as unordered.")


def _assumptions(guide: "Guide", goal: str | None, ordered: bool | None, column: str | None) -> Iterator[str]:
    if ordered is None and guide.ordered:
        yield "Taken as ordered: a step waits only for earlier ones. If the order means nothing, add --unordered."
    elif ordered is None:
        yield "Taken as unordered. If the steps are in their author's order, add --ordered."
    if goal is None and not guide.goal:
        yield "The guide has no title: say what it is for with --goal."
    if column is None and any(step.model_extra for step in guide.steps):
        from stepgraph.formats.predecessors import find_column

        if name := find_column(guide.steps):
            yield (
                f"To hold the plan to the column {name!r}, add --edges-from {name!r}. "
                "If the column is complete, add --caution 0 as well."
            )


def _read_pool(name: str) -> "list[Step] | Collection":
    from stepgraph.formats.sources import parse_guides, pool_of, read_pool

    if name == "-":
        return pool_of(parse_guides(read_stdin(), STDIN), STDIN)
    if Path(name).is_dir():
        from stepgraph.library import Library, is_library

        if is_library(Path(name)):
            return Library.open(Path(name))
    return read_pool(name)


def _read_goals(name: str) -> list[tuple[int, str]]:
    from stepgraph.formats.document import Document, one_line

    document = Document(STDIN, read_stdin()) if name == "-" else Document.open(Path(name))
    goals = [(line, goal) for line, text in enumerate(document.text.split("\n"), 1) if (goal := one_line(text))]
    if not goals:
        raise document.error("there is no goal: write one a line")
    return goals
