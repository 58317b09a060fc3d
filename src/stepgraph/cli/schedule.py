"""`stepgraph schedule`."""

from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import typer

from stepgraph.cli.output import STDIN, ForceOption, Output, OutputOption, read_stdin
from stepgraph.errors import StepgraphError

if TYPE_CHECKING:
    from stepgraph.graph.plans import PlanData


class ScheduleFormat(StrEnum):
    text = "text"
    json = "json"
    gantt = "gantt"
    mermaid = "mermaid"
    csv = "csv"
    xlsx = "xlsx"


def register(app: typer.Typer) -> None:
    app.command(context_settings={"allow_extra_args": True})(schedule)


def schedule(
    context: typer.Context,
    plan: Annotated[str, typer.Argument(metavar="PLAN", help="A plan saved as JSON, or - for standard input.")],
    workers: Annotated[int | None, typer.Option(metavar="N", help="Default: as many as the plan can use.")] = None,
    done: Annotated[
        list[str] | None,
        typer.Option(metavar="STEP...", help="Finished steps, by index, id or whole text: --done 0 2, or --done 0,2."),
    ] = None,
    format: Annotated[
        ScheduleFormat | None, typer.Option("--format", help="Default: what the suffix of --output says, or else text.")
    ] = None,
    output: OutputOption = None,
    force: ForceOption = False,
) -> None:
    """Say how long a plan takes, what is ready, and who does what when."""
    from stepgraph.plan import Plan
    from stepgraph.render.schedules import render_schedule, schedule_format

    if context.args and not done:
        raise StepgraphError(
            f"{context.args[0]!r} is one argument too many: give one plan (`arrange --together` makes one of "
            "several guides), and steps after --done."
        )
    target = Output.of(output, format, force=force, by_name=schedule_format)
    target.check()
    if target.format == "xlsx" and target.path is None:
        raise StepgraphError("A workbook is not text: name a file for it, as in -o schedule.xlsx.")
    loaded = Plan.parse(read_stdin(), STDIN) if plan == "-" else Plan.load(plan)
    found = loaded.schedule(workers, _indices(loaded, [*(done or ()), *context.args]))
    target.write(render_schedule(loaded, found, target.format, target.width))


def _indices(plan: "PlanData", names: list[str]) -> list[int]:
    """A name is first taken as the tag that the outputs show, then as an id, an index or a whole text."""
    from stepgraph.graph.known import name_key as key
    from stepgraph.render.wording import tags

    meanings: list[dict[str, list[int]]] = [{}, {}, {}, {}]
    tag = tags(plan)
    counted = any(name.isdigit() and name != str(index) for index, name in tag.items())
    for step in plan.steps:
        index = "" if counted else str(step.index)  # Among ids that are numbers, a slip must not pass for an index.
        for meaning, name in zip(meanings, (tag[step.index], step.id, index, step.label), strict=True):
            meaning.setdefault(key(name or ""), []).append(step.index)

    def find(name: str) -> list[int]:
        matches = next((meaning[key(name)] for meaning in meanings if key(name) in meaning), [])
        if (
            not matches
            and len(parts := name.replace(",", " ").split()) > 1
            and all(key(p) in meanings[0] for p in parts)
        ):
            return [index for part in parts for index in find(part)]
        if len(matches) != 1:
            problem = f"{len(matches)} steps of the plan are" if matches else "No step of the plan is"
            raise StepgraphError(f"{problem} called {name!r}: name one by its index (from 0), id or whole text.")
        return matches

    return [index for name in names if name.strip() for index in find(name)]
