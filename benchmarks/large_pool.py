"""Planning with an SGAN model from 500 candidates and from 5,000: time and peak memory.

python benchmarks/large_pool.py MODEL data/wikihow-graphs [--sizes 500 5000] [--repeats 3]
"""

import argparse
import random
import resource
import statistics
import time
from pathlib import Path

from stepgraph import Planner
from stepgraph.data.datasets import find_split, read_procedures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("data", type=Path)
    parser.add_argument("--sizes", type=int, nargs="+", default=[500, 5000])
    parser.add_argument("--repeats", type=int, default=3)
    asked = parser.parse_args()
    procedures = read_procedures(find_split(asked.data, "train"))
    others = sorted({step.text for procedure in procedures for step in procedure.steps if step.text})
    planner = Planner.load(asked.model, device="cpu")
    planner.plan(procedures[0].goal, procedures[0].steps)
    print("| Candidates | Wall s | CPU s | CPU time over the first | Chosen | Peak MB |\n|---|---|---|---|---|---|")
    first = None
    for size in sorted(asked.sizes):
        runs = []
        for number, procedure in enumerate(procedures[: asked.repeats]):
            pool = [*procedure.steps, *random.Random(number).sample(others, size - len(procedure.steps))]
            wall, cpu = time.perf_counter(), time.process_time()
            plan = planner.plan(procedure.goal, pool)
            runs.append((time.perf_counter() - wall, time.process_time() - cpu, len(plan.steps)))
        wall, cpu, chosen = (statistics.median(part) for part in zip(*runs, strict=True))
        first, peak = first or cpu, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000
        print(f"| {size:,} | {wall:.2f} | {cpu:.2f} | {cpu / first:.1f}x | {chosen:.0f} | {peak:.0f} |")


if __name__ == "__main__":
    main()
