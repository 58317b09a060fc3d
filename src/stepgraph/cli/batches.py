"""Running one request or a stream of them, and writing the plans as they come."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain, islice, tee
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import typer

from stepgraph.cli.output import STDIN, Output, read_stdin
from stepgraph.errors import StepgraphError
from stepgraph.progress import log, track
from stepgraph.render import FORMATS

if TYPE_CHECKING:
    from stepgraph.data.records import Guide
    from stepgraph.plan import Plan
    from stepgraph.planner import Planner, Request

NO_GOAL = "Complete these steps"

_STREAMS = ("text", "json", "markdown")
"""The formats in which plans can follow one another."""


class Job(NamedTuple):
    source: str
    name: str
    """Its file's name in an output folder, without the suffix. Every shard would give it the same one."""
    request: "Request | StepgraphError"


class Part(NamedTuple):
    number: int = 1
    of: int = 1
    asked: bool = False

    @classmethod
    def parse(cls, shard: str | None) -> "Part":
        if shard is None:
            return cls()
        match = re.fullmatch(r"([0-9]{1,9})/([0-9]{1,9})", shard)
        if not match or not 1 <= int(match[1]) <= int(match[2]):
            raise StepgraphError(f"{shard!r} is not a shard: write K/N with K from 1 to N, such as 2/8.")
        return cls(int(match[1]), int(match[2]), True)

    def holds(self, position: int) -> bool:
        return position % self.of == self.number - 1


@dataclass(frozen=True)
class Guides:
    sources: list[Path]
    guides: "Iterable[tuple[str, Guide | StepgraphError]]" = ()
    only: "Guide | None" = None
    """Set if this is no batch: one argument, which is one guide."""


def slug(text: str) -> str:
    return "-".join(re.findall(r"\w+", text.lower()))[:50].rstrip("-")


def find_guides(arguments: Sequence[str], part: Part) -> Guides:
    from stepgraph.formats import find_sources

    sources = [source for argument in arguments for source in find_sources(argument) or [Path(argument)]]
    guides = _read(sources, part)
    if part.asked or len(arguments) > 1 or sources != [Path(arguments[0])]:
        return Guides(sources, guides)
    first = list(islice(guides, 2))
    if len(first) > 1:
        return Guides(sources, chain(first, guides))
    if isinstance(only := first[0][1], StepgraphError):
        raise only
    return Guides(sources, only=only)


def _read(sources: Sequence[Path], part: Part) -> "Iterator[tuple[str, Guide | StepgraphError]]":
    """Shards share out the files, and within a data set the records."""
    from stepgraph.formats import parse_guides, read_guides

    stems = [
        "input" if str(source) == "-" else Path(source.name.removesuffix(".gz")).stem or "plan" for source in sources
    ]
    uses = Counter(stem.casefold() for stem in stems)
    for position, (source, stem) in enumerate(zip(sources, stems, strict=True)):
        divided = len(sources) == 1 or source.name.lower().endswith((".jsonl", ".jsonl.gz", ".ndjson"))
        if not (divided or part.holds(position)):
            continue
        name = stem if uses[stem.casefold()] == 1 else f"{stem}~{position + 1}"
        found = parse_guides(read_stdin(), STDIN) if str(source) == "-" else read_guides(source)
        for number, guide in enumerate(found):
            alone = isinstance(guide, StepgraphError) or guide.source in (str(source), STDIN)
            if not divided or part.holds(position + number):
                yield name if alone else f"{name}+{number + 1}", guide


def run_one(planner: "Planner", request: "Request", output: Output, remarks: Iterable[str] = ()) -> None:
    """`remarks` are made only once there is a plan, so that an error stands alone."""
    (plan,) = planner.many([request])
    if isinstance(plan, StepgraphError):
        raise plan
    _write_one(plan, output, remarks)


def run_together(planner: "Planner", jobs: Iterable[Job], goal: str | None, output: Output) -> None:
    """One plan for all the jobs. If one fails so does the whole, which would otherwise look complete."""
    from stepgraph.plan import Plan

    plans = []
    for job in jobs:
        (plan,) = [job.request] if isinstance(job.request, StepgraphError) else planner.many([job.request])
        if isinstance(plan, StepgraphError):
            raise StepgraphError(f"{job.source}: {plan}" if job.source else str(plan))
        plans.append(plan.model_copy(update={"goal": job.name}) if plan.goal == NO_GOAL else plan)
    _write_one(Plan.together(plans, goal), output)


def _write_one(plan: "Plan", output: Output, remarks: Iterable[str] = ()) -> None:
    from stepgraph.render.wording import inline

    text = output.render(plan)
    with output.writing() as write:
        for remark in remarks:
            log.info("%s", remark)
        if output.path or output.format not in ("text", "markdown"):
            for note in plan.notes:
                log.warning("%s", inline(note))
        write(text)


def run_batch(planner: "Planner", jobs: Iterable[Job], output: Output, *, inputs: Sequence[Path]) -> None:
    """A job that fails is reported and costs only itself, and the exit status is then 2."""
    from stepgraph.render.wording import count, inline

    total = failed = 0
    mine, theirs = tee(jobs)
    plans = planner.many(job.request for job in theirs if not isinstance(job.request, StepgraphError))
    with _sink(output, inputs) as write:
        for job in track(mine, "Planning") if output.path else mine:
            total += 1
            plan = job.request if isinstance(job.request, StepgraphError) else next(plans)
            error = plan if isinstance(plan, StepgraphError) else write(job, plan)
            if error:
                failed += 1
                log.error("%s", inline(f"{job.source}: {error}" if job.source else str(error)))
        if failed and failed == total:
            raise StepgraphError("No plan could be made: mend what is named above.")
    if failed:
        log.error("%s of %s failed.", f"{failed:,}", count(total, "plan"))
        raise typer.Exit(2)


@contextmanager
def _sink(output: Output, inputs: Sequence[Path]) -> "Iterator[Callable[[Job, Plan], StepgraphError | None]]":
    """A folder takes a file for each plan. A file or standard output takes them in a row, JSON as JSON Lines."""
    from stepgraph.render.data import json_line
    from stepgraph.render.wording import inline

    folder = output.path
    if folder and (folder.is_dir() or not (folder.suffix or folder.exists())):
        format, protected = output.asked or "json", {path.resolve() for path in inputs}

        def to_file(job: Job, plan: "Plan") -> StepgraphError | None:
            own = Output(folder / f"{job.name}{FORMATS[format].suffix}", format, output.force)
            try:
                if own.path and own.path.resolve() in protected:
                    raise StepgraphError(f"{own.path} is one of the inputs: write to another folder.")
                own.write(own.render(plan))
            except StepgraphError as error:
                return error
            return None

        yield to_file
        return
    if output.format not in _STREAMS:
        raise StepgraphError(
            f"Several plans cannot share one {output.format} file: name a folder with -o, "
            "or make them one plan with `arrange --together`."
        )
    with output.writing() as write:

        def to_stream(job: Job, plan: "Plan") -> None:
            if output.format == "json":
                write(json_line({**plan.to_dict(), "source": inline(job.source)}) + "\n")
            else:
                title = f"==> {inline(job.source)} <==\n" if output.format == "text" else ""
                write(f"{title}{output.render(plan)}\n")

        yield to_stream
