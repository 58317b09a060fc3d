"""The planning suite: the jobs that users ask for, on public data sets, through `Planner`."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from stepgraph.data.datasets import find_split, read_procedures
from stepgraph.data.records import Procedure
from stepgraph.errors import StepgraphError
from stepgraph.evaluation import measures, tasks
from stepgraph.evaluation.answers import Answer, before_scores, planner_answers, trivial_answers
from stepgraph.evaluation.cosine import TextEncoder
from stepgraph.evaluation.measures import Answers
from stepgraph.evaluation.tables import Cell, Row, Table
from stepgraph.metrics import figures
from stepgraph.metrics.figures import Figure, Forecasts
from stepgraph.planner import Planner

WIKIHOW, PROSCRIPT, RECIPES = SETS = ("wikihow-graphs", "proscript", "recipes")
TRIVIAL = "trivial"
JOBS = {
    "pool": "plan, pools of 8",
    "foreign": "plan, seven other procedures",
    "near": "plan, with the two nearest goals' steps",
    "ordered": "arrange, ordered",
    "shuffled": "arrange, shuffled",
    "mixed": "arrange, two guides shuffled together",
}
LENGTHS = ((1, 5), (6, 7), (8, 10), (11, None))
GUIDES = ((WIKIHOW, "ordered"), (RECIPES, "ordered"), (WIKIHOW, "shuffled"), (PROSCRIPT, "shuffled"))
"""The jobs that are also reported by length and for calibration."""


@dataclass(frozen=True)
class Line:
    data: str
    job: str
    measure: str
    figure: Callable[[Answers], Figure]


_ENDS = "edge F1 with start and goal edges"
MAIN = {
    "mrr": Line(WIKIHOW, "pool", "MRR", measures.mrr),
    "plan-f1": Line(WIKIHOW, "pool", "F1 of steps and pairs together", measures.plan_score),
    "empty": Line(WIKIHOW, "foreign", "share of empty plans", measures.empty_share),
    "near": Line(WIKIHOW, "near", "F1 of the chosen steps", measures.step_score),
    "proscript": Line(PROSCRIPT, "shuffled", _ENDS, measures.end_edge_score),
    "ordered": Line(WIKIHOW, "ordered", "edge F1", measures.edge_score),
    "recipes": Line(RECIPES, "ordered", "macro-F1 of pairs", measures.pair_macro_f1),
    "kept": Line(WIKIHOW, "ordered", "share of true pairs kept", measures.pairs_kept),
    "kept-recipes": Line(RECIPES, "ordered", "share of true pairs kept", measures.pairs_kept),
    "shuffled": Line(WIKIHOW, "shuffled", "edge F1", measures.edge_score),
    "mixed": Line(WIKIHOW, "mixed", "edge F1", measures.edge_score),
    "mixed-proscript": Line(PROSCRIPT, "mixed", _ENDS, measures.end_edge_score),
}
PARTS = (*MAIN, "lengths", "calibration")


@dataclass
class Suite:
    """Runs each job once for each planner, however many figures rest on it."""

    sets: Mapping[str, Sequence[Procedure]]
    planners: Mapping[str, Planner]
    encoder: TextEncoder
    _tasks: dict[tuple[str, str], list[tasks.Task]] = field(default_factory=dict)
    _answers: dict[tuple[str, str, str], list[Answer]] = field(default_factory=dict)
    _pairs: dict[tuple[str, str, str], Forecasts] = field(default_factory=dict)

    def tasks(self, data: str, job: str) -> list[tasks.Task]:
        makers: dict[str, Callable[[Sequence[Procedure]], list[tasks.Task]]] = {
            "pool": tasks.pool_tasks,
            "foreign": tasks.foreign_tasks,
            "near": partial(tasks.near_tasks, encoder=self.encoder),
            "ordered": lambda procedures: tasks.guide_tasks(p for p in procedures if p.ordered),
            "shuffled": tasks.shuffled_tasks,
            "mixed": tasks.mixed_tasks,
        }
        if (data, job) not in self._tasks:
            self._tasks[data, job] = makers[job](self.sets[data]) if data in self.sets else []
        return self._tasks[data, job]

    def answers(self, data: str, job: str, name: str) -> list[Answer]:
        if (data, job, name) not in self._answers:
            asked = self.tasks(data, job)
            self._answers[data, job, name] = (
                planner_answers(self.planners[name], asked)
                if name in self.planners
                else trivial_answers("cosine", asked, self.encoder)
            )
        return self._answers[data, job, name]

    def forecasts(self, name: str, guides: Sequence[tuple[str, str]] = GUIDES) -> dict[str, Forecasts]:
        """A planner's stated chances beside the truth, for all pairs and for the edges that its plans show."""
        for data, job in guides:
            if (data, job, name) not in self._pairs:
                asked = self.tasks(data, job)
                scores = before_scores(self.planners[name].scorer, asked)
                self._pairs[data, job, name] = measures.pair_forecasts(asked, scores)
        return {
            "all pairs": [forecast for guide in guides for forecast in self._pairs[*guide, name]],
            "edges shown": measures.shown_forecasts([a for guide in guides for a in self.answers(*guide, name)]),
        }

    def tables(self, parts: Sequence[str] = PARTS) -> list[Table]:
        if unknown := set(parts) - set(PARTS):
            raise StepgraphError(f"The suite has no part {min(unknown)!r}: choose from {', '.join(PARTS)}.")
        lines = [line for name, line in MAIN.items() if name in parts]
        return [
            *([self._table("Planning", lines, _MAIN_NOTES)] if lines else []),
            *([self._table("Edge F1 by the guide's length", self._by_length())] if "lengths" in parts else []),
            *([self._calibration()] if "calibration" in parts else []),
        ]

    def _table(self, title: str, lines: Sequence[Line], notes: Sequence[str] = ()) -> Table:
        names = [TRIVIAL, *self.planners]
        rows = [
            Row(
                labels=[JOBS[line.job], line.data, line.measure],
                cells={
                    name: Cell.of(line.figure(self.answers(line.data, line.job, name)), _lacks(line.data))
                    for name in names
                },
            )
            for line in lines
        ]
        return Table(title=title, headings=["Job", "Data", "Measure"], columns=names, rows=rows, notes=list(notes))

    def _by_length(self) -> list[Line]:
        def score(answers: Answers, sizes: range) -> Figure:
            return measures.edge_score([answer for answer in answers if len(answer.task.steps) in sizes])

        lines = []
        for data, job in GUIDES:
            lengths = [len(task.steps) for task in self.tasks(data, job)]
            for least, most in LENGTHS:
                sizes = range(least, (most or max(lengths, default=0)) + 1)
                if found := [length for length in lengths if length in sizes]:
                    label = f"{min(found)} to {max(found)} steps, n = {len(found)}"
                    lines.append(Line(data, job, label, partial(score, sizes=sizes)))
        return lines

    def _calibration(self) -> Table:
        scores = {"ECE": figures.calibration_error, "Brier": figures.brier, "Base-rate Brier": figures.base_rate_brier}
        scopes = {"all four": GUIDES} | {f"{job} {data}": [(data, job)] for data, job in GUIDES}
        rows = [
            Row(
                labels=[name, scope, kind],
                cells={column: Cell.of(score(found), "Nothing was forecast.") for column, score in scores.items()},
            )
            for name in self.planners
            for scope, guides in scopes.items()
            for kind, found in self.forecasts(name, guides).items()
        ]
        notes = ["ECE is the expected calibration error over ten bins. The base rate always states the true share."]
        headings = ["Model", "Guides", "Of"]
        return Table(title="Confidence", headings=headings, columns=list(scores), rows=rows, notes=notes)


_MAIN_NOTES = (
    "The trivial predictor ranks by the encoder's cosine, keeps every candidate and makes a chain.",
    "In brackets: 95% bootstrap intervals over tasks.",
)


def _lacks(data: str) -> str:
    return f"The folder holds no {data} with what this job needs."


def read_sets(folder: Path, split: str) -> dict[str, list[Procedure]]:
    sets = {name: read_procedures(find_split(folder / name, split)) for name in SETS if (folder / name).is_dir()}
    if not sets:
        raise StepgraphError(f"{folder} holds none of the folders {', '.join(SETS)}: name the folder above them.")
    return sets
