"""How much do 10, 30 and 100 corrected plans teach, and what does the model lose elsewhere?

    python benchmarks/teaching_curve.py data/illustrated data/wikihow-graphs

Each run draws that many procedures from the first set's train split and hands them to `teach`, as the Teach button
does, so some of them are held back. The new model is then scored on the dev split of both sets.
"""

import argparse
import random
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from stepgraph import Planner
from stepgraph.data.datasets import find_split, read_procedures
from stepgraph.evaluation.answers import Answer, planner_answers, trivial_answers
from stepgraph.evaluation.measures import edge_score, pair_macro_f1, pairs_kept
from stepgraph.evaluation.tasks import guide_tasks
from stepgraph.training.teaching import as_text, teach

COLUMNS = {
    "Edge F1": ".3f",
    "Edge errors": ".0f",
    "Pair F1": ".3f",
    "Pairs kept": ".2f",
    "Edge F1 elsewhere": ".3f",
    "Pair F1 elsewhere": ".3f",
}


def figures(own: Sequence[Answer], other: Sequence[Answer]) -> list[float]:
    """One for each of COLUMNS."""
    errors = sum(int((answer.graph != answer.task.graph).sum()) for answer in own)
    return [
        edge_score(own).value,
        errors,
        pair_macro_f1(own).value,
        pairs_kept(own).value,
        edge_score(other).value,
        pair_macro_f1(other).value,
    ]


def row(name: str, runs: Sequence[Sequence[float]], offered: str = "", seconds: str = "") -> str:
    """Means over the runs, with the range of the first figure."""
    cells = [f"{mean:{form}}" for mean, form in zip(np.mean(runs, 0), COLUMNS.values(), strict=True)]
    if len(runs) > 1:
        cells[0] += f" ({np.min(runs, 0)[0]:.3f} to {np.max(runs, 0)[0]:.3f})"
    return f"| {' | '.join([name, *cells, offered, seconds])} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("domain", type=Path, help="the data set to teach from")
    parser.add_argument("elsewhere", type=Path, help="the data set on which to look for a loss")
    parser.add_argument("--sizes", type=int, nargs="+", default=[10, 30, 100])
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--model", help="the model to start from (default: the built-in one)")
    options = parser.parse_args()
    train = read_procedures(find_split(options.domain, "train"))
    tasks = [
        guide_tasks(map(as_text, read_procedures(find_split(data, "dev"))))
        for data in (options.domain, options.elsewhere)
    ]

    def measure(model: str | Path | None) -> list[float]:
        planner = Planner.load(model)
        return figures(*(planner_answers(planner, some) for some in tasks))

    print(f"| Corrections | {' | '.join(COLUMNS)} | Offered | CPU time |\n{'|---' * (len(COLUMNS) + 3)}|")
    print(row("a plain chain", [figures(*(trivial_answers("chain", some) for some in tasks))]))
    print(row("0 (untaught)", [measure(options.model)]))
    for size in options.sizes:
        runs, offered, seconds = [], 0, []
        for seed in range(options.seeds):
            corrections = random.Random(seed).sample(train, min(size, len(train)))
            with tempfile.TemporaryDirectory() as folder:
                started = time.process_time()
                lesson = teach(corrections, Path(folder, "model"), base=options.model, tuning={"seed": seed})
                seconds.append(time.process_time() - started)
                offered += lesson.better
                runs.append(measure(Path(folder, "model")))
            print(f"{size}, seed {seed}: {np.round(runs[-1], 3).tolist()}, offered: {lesson.better}", file=sys.stderr)
        print(row(str(size), runs, f"{offered} of {options.seeds}", f"{np.median(seconds):.0f} s"), flush=True)


if __name__ == "__main__":
    main()
