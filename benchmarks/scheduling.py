"""How close the N-worker schedule comes to the optimum on small random plans: python benchmarks/scheduling.py"""

import random
from statistics import mean

from stepgraph import Plan
from stepgraph.graph.plans import PlanStep

Task = tuple[int, int, list[int]]
"""Minutes of work, minutes of waiting, and prerequisites."""


def random_tasks(rng: random.Random, size: int) -> list[Task]:
    kinds = [rng.choice([(1, 0), (1, 0), (1, 0), (0, 1), (1, 1)]) for _ in range(size)]
    return [
        (work * rng.randint(1, 15), wait * rng.randint(1, 30), [j for j in range(i) if rng.random() < 0.2])
        for i, (work, wait) in enumerate(kinds)
    ]


def as_plan(tasks: list[Task]) -> Plan:
    steps = [
        PlanStep(index=i, text=f"Knead for {work} minutes. Rest for {wait} minutes.", depends_on=before)
        for i, (work, wait, before) in enumerate(tasks)
    ]
    return Plan(goal="Random", steps=steps)


def optimum(tasks: list[Task], workers: int, *, first_only: bool = False) -> float:
    """Try every order in which the steps could be started. `first_only` stops at the order of the plan itself."""
    best = float("inf")

    def extend(ends: dict[int, int], free: list[int]) -> None:
        nonlocal best
        if len(ends) == len(tasks):
            best = max(ends.values())
        for i, (work, wait, before) in enumerate(tasks):
            if i not in ends and all(j in ends for j in before) and not (first_only and best < float("inf")):
                start = max([free[0] if work else 0, *(ends[j] for j in before)])
                if max([start + work + wait, *ends.values()]) < best:
                    extend({**ends, i: start + work + wait}, sorted([start + work, *free[1:]]) if work else free)

    extend({}, [0] * workers)
    return best


def main() -> None:
    print("| Workers | Optimal | Mean excess | Worst excess | In the plan's order: optimal | Mean excess |")
    print("|---|---|---|---|---|---|")
    for workers in (1, 2, 3):
        rng, ours, plain = random.Random(workers), [], []
        for _ in range(200):
            tasks = random_tasks(rng, rng.randint(5, 8))
            best = optimum(tasks, workers)
            ours.append(as_plan(tasks).schedule(workers).minutes / best - 1)
            plain.append(optimum(tasks, workers, first_only=True) / best - 1)
        print(
            f"| {workers} | {mean(e == 0 for e in ours):.1%} | {mean(ours):.2%} | {max(ours):.1%} "
            f"| {mean(e == 0 for e in plain):.1%} | {mean(plain):.1%} |"
        )


if __name__ == "__main__":
    main()
