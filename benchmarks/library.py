"""A library of wikiHow: the cost of building it, the speed of its plans, and their quality.

    python benchmarks/library.py build data/wikihow LIBRARY [--guides N]
    python benchmarks/library.py speed data/wikihow LIBRARY
    python benchmarks/library.py quality data/wikihow LIBRARY --graphs data/wikihow-graphs

The library holds the training split. Quality is measured on dev guides, which are added to it and removed again.
"""

import argparse
import json
import resource
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import islice, pairwise
from pathlib import Path

import numpy as np

from stepgraph import Guide, Library, Plan, Planner, Procedure
from stepgraph.data.datasets import find_split, read_procedures, stream_procedures
from stepgraph.graph.orders import closure, to_matrix
from stepgraph.library.choosing import SHORTLIST
from stepgraph.library.search import ExactSearch, open_search, shortlist
from stepgraph.library.store import reading

GOALS = json.loads(Path(__file__).with_name("library_goals.json").read_text(encoding="utf-8"))


def peak_megabytes() -> str:
    return f"{resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:,.0f} MB"


def print_table(rows: dict[str, str]) -> None:
    print("| Measure | Value |\n|---|---|\n" + "\n".join(f"| {name} | {value} |" for name, value in rows.items()))


def build(options: argparse.Namespace, planner: Planner) -> None:
    train, library, start = find_split(options.data, "train"), Library.create(options.library), time.process_time()
    report = library.add(islice(stream_procedures(train), options.guides) if options.guides else [train], planner)
    seconds = time.process_time() - start
    print_table(
        {
            "Steps": f"{len(library):,}, after merging {report.duplicates:,} duplicates",
            "Indexing": f"{seconds:,.0f} s of CPU, {report.encoded / seconds:,.0f} steps a second",
            "Peak memory while indexing": peak_megabytes(),
            "On disk": f"{sum(file.stat().st_size for file in library.path.iterdir()) / 1e6:,.0f} MB",
        }
    )


def milliseconds(jobs: Sequence[Callable[[], object]]) -> tuple[float, float]:
    """The median wall and CPU times."""
    times = []
    for job in jobs:
        wall, cpu = time.perf_counter(), time.process_time()
        job()
        times.append((time.perf_counter() - wall, time.process_time() - cpu))
    return tuple(1000 * np.median(times, axis=0))


def speed(options: argparse.Namespace, planner: Planner) -> None:
    """Each goal is a stored guide's, and its pool holds that guide's steps, so both plans have the same size."""
    library, guides = (
        Library.open(options.library),
        list(islice(stream_procedures(find_split(options.data, "train")), 4000)),
    )
    pools = [
        (guides[start].goal, [step for guide in guides[start : start + 20] for step in guide.steps][:50])
        for start in range(0, len(guides), 20)
    ]
    first = milliseconds([lambda: planner.plan("Make tea", library)])
    from_pool = milliseconds([lambda pair=pair: planner.plan(*pair) for pair in pools])
    from_library = milliseconds([lambda goal=goal: planner.plan(goal, library) for goal, _ in pools])
    rows = {
        "Steps": f"{len(library):,}",
        "First plan": "{:.0f} ms, {:.0f} ms of CPU".format(*first),
        "Warm plan from a pool of 50, median": "{:.1f} ms, {:.1f} ms of CPU".format(*from_pool),
        "Warm plan from the library, median": "{:.1f} ms, {:.1f} ms of CPU".format(*from_library),
        "Peak memory while planning": peak_megabytes(),
    }
    goals = sorted({each.goal for each in read_procedures(find_split(options.data, "dev"))})[::3]
    with reading(library.path) as store:
        searches = open_search(store), ExactSearch(store)
        found = [
            [[unit for unit, _ in shortlist(store, search, query, SHORTLIST)] for search in searches]
            for query in planner.scorer.embed(goals)
        ]
    recall = np.mean([len(set(ours) & set(exact)) / len(exact) for ours, exact in found])
    rows[f"Share of exact search's {SHORTLIST} in the shortlist, {len(goals)} unseen goals"] = f"{recall:.1%}"
    rows["Share of exact search's first"] = f"{np.mean([ours[0] == exact[0] for ours, exact in found]):.1%}"
    print_table(rows)


def facts(texts: Sequence[str], edges: Sequence[tuple[int, int]]) -> set[tuple[str, str]]:
    """Each step, and each pair of which one must wait for the other, directly or not."""
    pairs = np.argwhere(closure(to_matrix(edges, len(texts))) | np.eye(len(texts), dtype=bool))
    return {(texts[before], texts[after]) for before, after in pairs}


def f1_scores(plan: Plan, guide: Procedure) -> tuple[float, float]:
    """End to end, and of the steps alone. A guide with no labelled graph counts as a chain."""
    row = {step.index: number for number, step in enumerate(plan.steps)}
    ours = facts([step.text for step in plan.steps], [(row[a], row[b]) for a, b in plan.edges()])
    edges = list(pairwise(range(len(guide.steps)))) if guide.edges is None else guide.edges
    true = facts([step.text for step in guide.steps], edges)
    steps = [{pair for pair in each if pair[0] == pair[1]} for each in (ours, true)]
    return tuple(2 * len(a & b) / (len(a) + len(b)) for a, b in ((ours, true), steps))


def chain_f1(guide: Procedure) -> float:
    texts = [step.text for step in guide.steps]
    chain, true = facts(texts, list(pairwise(range(len(texts))))), facts(texts, guide.edges)
    return 2 * len(chain & true) / (len(chain) + len(true))


def quality(options: argparse.Namespace, planner: Planner) -> None:
    library, targets = Library.open(options.library), read_procedures(find_split(options.graphs, "dev"))
    labelled, groups = {each.id for each in targets}, {each.group for each in targets}
    dev = read_procedures(find_split(options.data, "dev"))
    siblings = [each for each in dev if each.group in groups and each.id not in labelled]
    titles = [(each.goal, each) for each in targets]
    contested = [pair for pair in titles if any(each.group == pair[1].group for each in siblings)]
    reworded = [(GOALS["reworded"][each.id], each) for each in targets if each.id in GOALS["reworded"]]

    def report(name: str, queries: Sequence[tuple[str, Procedure | None]], others: Sequence[Procedure] = ()) -> None:
        if not queries:
            return
        rows = []
        for goal, target in queries:
            plan = planner.plan(goal, library)
            ways = [target, *(each for each in others if each.group == target.group)] if target else []
            doubted = any("loose match" in note for note in plan.notes)
            rows.append((*max((f1_scores(plan, way) for way in ways), default=(0, 0)), not plan.steps, doubted))
        whole, steps, empty, doubted = np.mean(rows, axis=0)
        scores = f"{whole:.3f} | {steps:.3f}" if queries[0][1] else " | "
        print(f"| {name} | {len(queries)} | {scores} | {empty:.0%} | {doubted:.0%} |", flush=True)

    print("| Query | Goals | End-to-end F1 | Steps F1 | Empty | Marked as a loose match |\n" + "|---" * 6 + "|")
    print(
        f"| baseline: the right guide, as a chain | {len(targets)} | {np.mean([*map(chain_f1, targets)]):.3f} | 1 | | |"
    )
    report("far from every guide", [(goal, None) for goal in GOALS["foreign"]])
    report("a dev title whose guides are absent", [(goal, None) for goal, _ in titles])
    guides = [Guide(each.steps, each.goal, True, each.id) for each in targets]
    try:
        library.add([replace(guide, goal=None) for guide in guides], planner)
        report("the title, which the guide was stored without", titles)
        library.add(guides, planner)
        report("the stored title", titles)
        report("the goal in other words", reworded)
        report("the stored title, its other guides absent", contested)
        library.add(siblings, planner)
        report("the same goals, their other guides present", contested, siblings)
        report("the goal in other words, other guides present", reworded, siblings)
    finally:
        library.remove(set(library.sources()) & {each.id for each in dev})
    with tempfile.TemporaryDirectory() as folder:
        library = Library.create(Path(folder) / "small")
        library.add([replace(guide, goal=None) for guide in guides], planner)
        report("dev guides alone: the title, with no title stored", titles)
        library.add(guides, planner)
        report("dev guides alone: the goal in other words", reworded)
        report("dev guides alone: far from every guide", [(goal, None) for goal in GOALS["foreign"]])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["build", "speed", "quality"])
    parser.add_argument("data", type=Path)
    parser.add_argument("library", type=Path)
    parser.add_argument("--graphs", type=Path)
    parser.add_argument("--guides", type=int, help="Build from only the first guides.")
    parser.add_argument("--model")
    options = parser.parse_args()
    {"build": build, "speed": speed, "quality": quality}[options.part](options, Planner.load(options.model))


if __name__ == "__main__":
    main()
