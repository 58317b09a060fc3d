"""Teaching a model from corrections: hold some back, fine-tune on the rest, and see whether that helped."""

import hashlib
import time
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from stepgraph.data.pools import Pool
from stepgraph.data.records import Procedure, Step
from stepgraph.errors import StepgraphError, first_problem, require_extra
from stepgraph.evaluation.answers import Answer, planner_answers, trivial_answers
from stepgraph.evaluation.measures import edge_score, step_score
from stepgraph.evaluation.tasks import guide_tasks, tasks_of_pools
from stepgraph.files import atomic
from stepgraph.planner import Planner
from stepgraph.runtime.folder import check_destination, find_model, read_config
from stepgraph.training.teaching_report import FEWEST, REPORT, Lesson, Score

HELD_BACK = 0.2
CHANCE = 0.3
"""A gain in F1 that chance may well give on one procedure."""


def teach(
    procedures: Sequence[Procedure],
    out: Path,
    *,
    base: str | Path | None = None,
    dev: Sequence[Procedure] | None = None,
    in_use: Path | None = None,
    tuning: Mapping[str, Any] | None = None,
    device: str | None = None,
    overwrite: bool = False,
    on_progress: Callable[[float], None] = lambda share: None,
) -> Lesson:
    """Fine-tune `base` (None is the built-in model) into the new folder `out`, and report whether it is better.

    The model to beat is `in_use`, or else `base`. Neither is changed. Without `dev`, some of `procedures` are held
    back. `tuning` holds fields of `Tuning`, and `on_progress` hears the share that is done.
    """
    started, folder = time.monotonic(), find_model(base)
    check_teachable(folder)
    for kept in (folder.resolve(), (in_use or folder).resolve()):
        if kept.is_relative_to(out.resolve()) or out.resolve().is_relative_to(kept):
            raise StepgraphError(f"The old model is kept, so the new one cannot go in {out}: name another folder.")
    check_destination(out, overwrite=overwrite)
    taught, held_back = hold_back(procedures) if dev is None else (list(procedures), list(dev))
    if not taught or not any(map(_has_graph, held_back)):
        raise StepgraphError("Teaching needs procedures to learn from, and held-back ones with `edges` to score on.")
    with atomic(out, overwrite=overwrite) as draft:
        before = score(Planner.load(in_use or folder, device=device), held_back)
        on_progress(0.05)
        from stepgraph.training.builtin import Tuning, fine_tune

        try:
            settings = Tuning.model_validate({"epochs": epochs_for(len(taught)), **(tuning or {})})
        except ValidationError as error:
            raise StepgraphError(f"The tuning is not valid: {first_problem(error)}.") from None
        fine_tune(
            folder,
            taught,
            draft,
            held_back=list(filter(_has_graph, held_back)),
            tuning=settings,
            device=device,
            on_progress=lambda s: on_progress(0.1 + 0.8 * s),
        )
        after = score(Planner.load(draft, device=device), held_back)
        lesson = Lesson(
            taught=len(taught),
            held_back=len(held_back),
            before=before,
            after=after,
            chain=chain_score(held_back),
            better=clearly_better(after, before, len(held_back)),
            seconds=round(time.monotonic() - started, 1),
        )
        (draft / REPORT).write_text(lesson.model_dump_json(indent=2) + "\n", encoding="utf-8")
    return lesson


def clearly_better(new: Score, old: Score, held_back: int) -> bool:
    """Two equally good models differ by chance, and by more the fewer procedures they are scored on."""
    return bool(new.overall - old.overall > CHANCE / held_back**0.5)


def epochs_for(count: int) -> int:
    """A few procedures must be seen often before the weights move at all; many, seen often, are learned by heart."""
    return min(30, max(3, round(200 / count)))


def check_teachable(folder: Path) -> None:
    require_extra("torch", "Teaching")
    if read_config(folder).network != read_config(find_model(None)).network:
        raise StepgraphError("Only the built-in model and those taught from it can be taught: start from that one.")


def hold_back(procedures: Sequence[Procedure]) -> tuple[list[Procedure], list[Procedure]]:
    """Those to learn from, and about a fifth to score on, in whole families so that no near-copy is on both sides.

    Families are drawn in the order of their names' hashes, so much the same ones stay held back as corrections grow.
    """
    families: dict[str, int] = defaultdict(int)
    for procedure in filter(_has_graph, procedures):
        families[procedure.family] += 1
    total = sum(families.values())
    if total < FEWEST or len(families) < 2:
        raise StepgraphError(
            f"Teaching needs {FEWEST} or more procedures with `edges` and two steps or more, not all of one goal or "
            f"group, so that some can be held back; there are {total}: correct more plans."
        )
    held: dict[str, int] = {}
    for family in sorted(families, key=lambda name: hashlib.sha256(name.encode()).digest()):
        if sum(held.values()) < HELD_BACK * total and sum(held.values()) + families[family] <= max(2, total / 3):
            held[family] = families[family]
    names = held or {min(families, key=lambda name: (families[name], name))}
    return [p for p in procedures if p.family not in names], [p for p in procedures if p.family in names]


def score(planner: Planner, procedures: Sequence[Procedure]) -> Score:
    """As a user would get them: each procedure is arranged, and planned too if it has `distractors`."""
    procedures = [as_text(procedure) for procedure in procedures]
    guides = guide_tasks(filter(_has_graph, procedures))
    pools = tasks_of_pools(Pool([procedure]) for procedure in procedures if procedure.distractors)
    return _score(planner_answers(planner, guides), planner_answers(planner, pools))


def chain_score(procedures: Sequence[Procedure]) -> Score:
    return _score(trivial_answers("chain", guide_tasks(filter(_has_graph, procedures))), [])


def _score(arranged: Sequence[Answer], planned: Sequence[Answer]) -> Score:
    return Score(
        edge_f1=round(edge_score(arranged).value, 4),
        edge_errors=sum(int((answer.graph != answer.task.graph).sum()) for answer in arranged),
        step_f1=round(step_score(planned).value, 4) if planned else None,
    )


def _has_graph(procedure: Procedure) -> bool:
    return procedure.edges is not None and len(procedure.steps) > 1


def as_text(procedure: Procedure) -> Procedure:
    """Keeps a picture only where a step has nothing else. Words decide the edges, and are far quicker to read."""

    def plain(steps: Sequence[Step]) -> list[Step]:
        return [step.model_copy(update={"image": None}) if step.text else step for step in steps]

    return procedure.model_copy(
        update={"steps": plain(procedure.steps), "distractors": plain(procedure.distractors or ())}
    )
