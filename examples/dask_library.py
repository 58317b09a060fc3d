"""Index in shards on Dask, merge them, and plan a file of goals in parallel.

    python examples/dask_library.py WORK_FOLDER GOALS.txt SOURCE...

Each source, such as one part of a large data set, becomes a shard. Plans go to WORK_FOLDER/plans/*.jsonl.
This uses processes on one machine. With a `dask.distributed.Client` the same graph runs on a cluster, whose
workers must see the sources and WORK_FOLDER under the same paths.
"""

import json
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

import dask.bag

from stepgraph import Library, Plan, Planner, Request


def index_shard(source: Path, shard: Path) -> Path:
    """Run again after a failure, this encodes nothing for a shard that was finished."""
    for problem in Library.create(shard).add([source]).problems:
        raise problem
    return shard


def plan_goals(goals: Iterable[str], library: Library) -> list[str]:
    plans = Planner.load().many(Request(goal, library) for goal in goals)
    return [json.dumps(plan.to_dict() if isinstance(plan, Plan) else {"error": str(plan)}) for plan in plans]


def run(work: Path, goals: Path, sources: Sequence[Path]) -> None:
    jobs = [(source, work / f"shard-{number}") for number, source in enumerate(sources)]
    shards = dask.bag.from_sequence(jobs, partition_size=1).starmap(index_shard).compute()
    library = Library.create(work / "library")
    for problem in library.add(shards).problems:
        raise problem
    lines = dask.bag.read_text(goals, encoding="utf-8-sig", blocksize="64KiB").map(str.strip).filter(bool)
    lines.map_partitions(plan_goals, library).to_textfiles(str(work / "plans" / "*.jsonl"), last_endline=True)


if __name__ == "__main__":
    work, goals, *sources = map(Path, sys.argv[1:])
    run(work, goals, sources)
