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

from stepgraph import Planner, Procedure
from stepgraph.data.datasets import find_split, read_procedures
from stepgraph.training.teaching import chain_score, score, teach
from stepgraph.training.teaching_report import Score


def spread(values: Sequence[float], form: str) -> str:
    low, high = min(values), max(values)
    return f"{np.mean(values):{form}}" + (f" ({low:{form}} to {high:{form}})" if high > low else "")


def row(name: str, results: Sequence[tuple[Score, Score]], start: tuple[Score, Score], more: str = "| |") -> str:
    own, other = zip(*results, strict=True)
    cells = [
        name,
        spread([one.edge_f1 for one in own], ".3f"),
        f"{np.mean([one.edge_f1 for one in own]) - start[0].edge_f1:+.3f}",
        spread([one.edge_errors for one in own], ".0f"),
        f"{np.mean([one.edge_f1 for one in other]):.3f}",
        f"{np.mean([one.edge_f1 for one in other]) - start[1].edge_f1:+.3f}",
    ]
    return f"| {' | '.join(cells)} | {more}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("domain", type=Path, help="the data set to teach from")
    parser.add_argument("elsewhere", type=Path, help="the data set on which to look for a loss")
    parser.add_argument("--sizes", type=int, nargs="+", default=[10, 30, 100])
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--model", help="the model to start from (default: the built-in one)")
    options = parser.parse_args()
    train = read_procedures(find_split(options.domain, "train"))
    own, other = (read_procedures(find_split(data, "dev")) for data in (options.domain, options.elsewhere))

    def scores(model: str | Path | None) -> tuple[Score, Score]:
        planner = Planner.load(model)
        return score(planner, own), score(planner, other)

    start = scores(options.model)
    elsewhere = f"Edge F1 on {options.elsewhere.name}"
    print(f"| Corrections | Edge F1 | Gain | Wrong or missing edges | {elsewhere} | Change | Offered | CPU time |")
    print("|---" * 8 + "|")
    print(row("a plain chain", [(chain_score(own), chain_score(other))], start))
    print(row("0 (untaught)", [start], start), flush=True)
    for size in options.sizes:
        results, offered, seconds = [], 0, []
        for seed in range(options.seeds):
            corrections: list[Procedure] = random.Random(seed).sample(train, min(size, len(train)))
            with tempfile.TemporaryDirectory() as folder:
                started = time.process_time()
                lesson = teach(corrections, Path(folder, "model"), base=options.model, tuning={"seed": seed})
                seconds.append(time.process_time() - started)
                offered += lesson.better
                results.append(scores(Path(folder, "model")))
            print(f"{size}, seed {seed}: {results[-1]}, offered: {lesson.better}", file=sys.stderr)
        print(
            row(str(size), results, start, f"{offered} of {options.seeds} | {np.median(seconds):.0f} s |"), flush=True
        )


if __name__ == "__main__":
    main()
