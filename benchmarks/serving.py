"""Do 32 clients get the same plans as one, and at least as fast?

    python benchmarks/serving.py data/wikihow-graphs

Half of the requests arrange a dev guide, and half plan a goal from its evaluation pool. Every run gets a fresh server
on loopback, so no run profits from what another left in a cache. Exits with status 1 if the answer is no.
"""

import argparse
import http.client
import json
import re
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from queue import Empty, SimpleQueue

import numpy as np

from stepgraph.data.datasets import find_split, read_procedures
from stepgraph.evaluation.tasks import guide_tasks, pool_tasks

CLIENTS = (1, 32)
Call = tuple[str, str]


@dataclass
class Run:
    answers: list[tuple[int, bytes]]
    latencies: list[float]
    seconds: float


def workload(data: Path, count: int) -> list[Call]:
    procedures = read_procedures(find_split(data, "dev"))
    calls = []
    for guide, pool in zip(guide_tasks(procedures), pool_tasks(procedures), strict=False):
        calls.append(("/api/arrange", {"goal": guide.goal, "steps": guide.steps, "ordered": guide.ordered}))
        calls.append(("/api/plan", {"goal": pool.goal, "steps": pool.steps}))
    return [(path, json.dumps(job, default=lambda step: step.text)) for path, job in calls[:count]]


def ask_all(port: int, calls: list[Call], clients: int) -> Run:
    waiting: SimpleQueue[int] = SimpleQueue()
    for number in range(len(calls)):
        waiting.put(number)
    run = Run([(0, b"")] * len(calls), [0.0] * len(calls), 0.0)

    def client(_: int) -> None:
        connection = http.client.HTTPConnection("127.0.0.1", port, timeout=120)
        try:
            while True:
                number, asked = waiting.get_nowait(), time.perf_counter()
                connection.request("POST", *calls[number], {"Content-Type": "application/json"})
                answer = connection.getresponse()
                run.answers[number] = (answer.status, answer.read())
                run.latencies[number] = time.perf_counter() - asked
        except Empty:
            connection.close()

    started = time.perf_counter()
    with ThreadPoolExecutor(clients) as pool:
        list(pool.map(client, range(clients)))
    run.seconds = time.perf_counter() - started
    return run


def measure(calls: list[Call], warm_up: list[Call], clients: int) -> Run:
    with tempfile.TemporaryDirectory() as workspace:
        command = [sys.executable, "-m", "stepgraph", "serve", "--port", "0", "--workspace", workspace]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
            try:
                greeting = server.stderr.readline()
                if not (address := re.search(r"http://127\.0\.0\.1:(\d+)", greeting)):
                    sys.exit(greeting)
                ask_all(int(address[1]), warm_up, 1)
                return ask_all(int(address[1]), calls, clients)
            finally:
                server.terminate()


def difference(first: bytes, second: bytes) -> float:
    """The largest gap between two plans' scores, or infinity if their steps, order or edges differ.

    Padding in a batch changes the rounding of float32 sums, which can move a score's last digit.
    """

    def parts(answer: bytes) -> tuple[list[object], list[float]]:
        steps = json.loads(answer).get("steps", [])
        scores = [score for step in steps for score in (step["relevance"], *step["confidence"])]
        return [(step["index"], step["depends_on"]) for step in steps], scores

    (graph, scores), (other_graph, other_scores) = parts(first), parts(second)
    return float(np.abs(np.subtract(scores, other_scores)).max(initial=0)) if graph == other_graph else np.inf


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--requests", type=int, default=384)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    *calls, first, second = workload(options.data, options.requests + 2)
    runs: dict[int, list[Run]] = {clients: [] for clients in CLIENTS}
    for _ in range(options.repeats):
        for clients in CLIENTS:
            runs[clients].append(measure(calls, [first, second], clients))

    print("| Clients | Requests | Errors | Other plans | Score gap | Plans a second | Median wait | 95% within |")
    print("|---" * 8 + "|")
    reference, rates, faults = runs[1][0].answers, [], 0
    for clients, repeats in runs.items():
        errors = sum(status != 200 for run in repeats for status, _ in run.answers)
        gaps = [difference(a[1], b[1]) for run in repeats for a, b in zip(run.answers, reference, strict=True)]
        unlike, gap = gaps.count(np.inf), max(filter(np.isfinite, gaps), default=0)
        rates.append(len(calls) / np.median([run.seconds for run in repeats]))
        median, slow = 1000 * np.percentile([run.latencies for run in repeats], [50, 95])
        faults += errors + unlike
        counts = f"{clients} | {options.repeats} × {len(calls)} | {errors} | {unlike} | {gap:.4f}"
        print(f"| {counts} | {rates[-1]:.0f} | {median:.0f} ms | {slow:.0f} ms |")
    sys.exit(int(faults > 0 or rates[-1] < rates[0]))


if __name__ == "__main__":
    main()
