"""Times every feature through Python, the command line and HTTP, beside the peer, and prints Markdown.

    python benchmarks/speed data --onnx-peer PYTHON

The peer's ONNX back end needs Transformers 4, so PYTHON is that of another environment, which has
`sentence-transformers[onnx]<6`. Every timed call gets steps from the dev splits of
DATA/wikihow and DATA/wikihow-graphs that its process has not seen. Memory is measured on Linux and macOS.
"""

import argparse
import json
import os
import random
import re
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory, TemporaryFile

import httpx
from features import FEATURES, Feature, goal, planner, steps

from stepgraph import Library, Procedure
from stepgraph.data.datasets import find_split, read_procedures, write_procedures

HERE = Path(__file__).parent
STEPGRAPH = [sys.executable, "-m", "stepgraph"]
COLD_RUNS = 3
POLL_SECONDS = 0.2
# A child starts with its parent's peak memory on record, so a small process in between does the measuring.
METER = """
import resource, subprocess, sys, time
started = time.perf_counter()
status = subprocess.call(sys.argv[1:])
peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
print(f"\\n{time.perf_counter() - started} {peak}")
sys.exit(status)
"""


def run(command: list[object], **environment: str) -> tuple[float, float, str]:
    """Seconds, peak megabytes and the last line printed."""
    metered = [sys.executable, "-S", "-c", METER, *map(str, command)]
    done = subprocess.run(metered, capture_output=True, text=True, env=os.environ | environment, check=False)
    if done.returncode:
        sys.exit(f"{command} failed:\n{done.stderr[-2000:]}")
    *printed, figures = filter(None, done.stdout.splitlines())
    seconds, megabytes = map(float, figures.split())
    return seconds, megabytes, printed[-1] if printed else ""


def enough(procedures: list[Procedure], size: int, dice: random.Random) -> list[Procedure]:
    drawn, count = [], 0
    for procedure in dice.sample(procedures, len(procedures)):
        if count < size:
            drawn.append(procedure)
            count += len(procedure.steps)
    return drawn


def make_cases(folder: Path, name: str, size: int, count: int, sets: dict[str, list[Procedure]]) -> list[Path]:
    dice, cases, shelved = random.Random(f"{name} {size}"), [], []
    if name == "library plan":
        shelved = enough(sets["wikihow"], size, dice)
        Library.create(folder / "library").add(shelved, planner())
    for number in range(count):
        case, guides = folder / str(number), enough(sets["wikihow"], size, dice)
        texts = [" ".join(step.text.split()) for guide in guides for step in guide.steps][:size]
        write_procedures(case / "guides.jsonl", guides)
        write_procedures(case / "graphs.jsonl", enough(sets["wikihow-graphs"], size, dice))
        (case / "goal").write_text(shelved[number % len(shelved)].goal if shelved else guides[0].goal, "utf-8")
        (case / "steps.txt").write_text("\n".join(texts), "utf-8")
        (case / "guide.md").write_text(f"# {guides[0].goal}\n\n" + "".join(f"1. {text}\n" for text in texts), "utf-8")
        if name in ("write HTML", "schedule"):
            planner().arrange(goal(case), steps(case), ordered=True).save(case / "plan.json")
        cases.append(case)
    return cases


@contextmanager
def server(folder: Path) -> Iterator[tuple[httpx.Client, int]]:
    command = [*STEPGRAPH, "serve", "--port", "0", "--workspace", str(folder / "workspace")]
    if (folder / "library").exists():
        command += ["--library", f"{folder.name}={folder / 'library'}"]
    with (
        TemporaryFile() as quiet,
        subprocess.Popen(command, stdout=quiet, stderr=subprocess.PIPE, text=True) as process,
    ):
        try:
            address = re.search(r"http://127\.0\.0\.1:\d+", process.stderr.readline())[0]
            with httpx.Client(base_url=f"{address}/api/", timeout=120, trust_env=False) as client:
                yield client, process.pid
        finally:
            process.terminate()


def peak_with_children(pid: int) -> float:
    """Megabytes, or 0 where there is no /proc. A server teaches in a process of its own."""
    kilobytes = 0
    for file in Path("/proc").glob("[0-9]*/status"):
        with suppress(OSError):  # The process has ended.
            status = file.read_text(errors="replace")
            if re.search(rf"^P?Pid:\s+{pid}$", status, re.M):
                kilobytes += sum(map(int, re.findall(r"VmHWM:\s+(\d+)", status)))
    return kilobytes / 1e3


def over_http(feature: Feature, cases: list[Path]) -> list[str]:
    if not feature.request:
        return ["", "", ""]
    seconds, peak = [], 0.0
    with server(cases[0].parent) as (client, pid):
        client.get("health")
        for case in cases:
            feature.prepare(client, case)
            route, arguments = feature.request(case)
            started = time.perf_counter()
            client.post(route, **arguments).raise_for_status()
            while feature.unfinished(client):
                peak = max(peak, peak_with_children(pid))
                time.sleep(POLL_SECONDS)
            seconds.append(time.perf_counter() - started)
        peak = max(peak, peak_with_children(pid))
    return [show(seconds[0]), show(median(seconds[1:])), f"{peak:.0f}" if peak else ""]


def show(seconds: float) -> str:
    return f"{seconds:.2f} s" if seconds >= 1 else f"{seconds * 1000:.{1 if seconds < 0.01 else 0}f} ms"


def time_peer(onnx_python: str, cases: list[Path], size: int, cold: float, warm: float) -> str:
    """The peer runs offline, so that no look at the hub is held against it."""
    jobs, cells, fastest = [part for case in cases for part in (goal(case), case / "steps.txt")], [], []
    for backend, python in (("torch", sys.executable), ("onnx", onnx_python)):
        command = [python, HERE / "peer.py", backend]
        if size == FEATURES["plan"].sizes[0]:
            run([*command, *jobs[:2]])  # Fetches the model.
        runs = [run([*command, *jobs[:2]], HF_HUB_OFFLINE="1") for _ in range(COLD_RUNS if size < 1000 else 1)]
        times = json.loads(run([*command, *jobs[: 16 if size <= 1000 else 4]], HF_HUB_OFFLINE="1")[2])
        fastest.append((median(seconds for seconds, _, _ in runs), median(times[1:])))
        cells += [*map(show, fastest[-1]), f"{runs[0][1]:.0f}"]
    ratios = [
        f"{min(theirs) / ours:.1f}×" for theirs, ours in zip(zip(*fastest, strict=True), (cold, warm), strict=True)
    ]
    return f"| {size:,} | {' | '.join(cells + ratios)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--onnx-peer", help="Without it the peer is left out.")
    parser.add_argument("--only", action="append", choices=FEATURES)
    parser.add_argument("--small", action="store_true", help="Only the smallest size of each feature.")
    options = parser.parse_args()
    sets = {name: read_procedures(find_split(options.data / name, "dev")) for name in ("wikihow", "wikihow-graphs")}
    print("| Feature | Steps | Python, first | warm | MB | Command, cold | MB | HTTP, first | warm | MB |")
    print("|---" + "|--:" * 9 + "|")
    beside = []
    for name in options.only or FEATURES:
        feature = FEATURES[name]
        for size in feature.sizes[: 1 if options.small else None]:
            with TemporaryDirectory(prefix="case") as folder:
                cases = make_cases(Path(folder), name, size, feature.repeats + 1, sets)
                _, megabytes, printed = run([sys.executable, HERE / "features.py", name, *cases])
                first, *later = json.loads(printed)
                cells, cold = [show(first), show(median(later)), f"{megabytes:.0f}", "", ""], 0.0
                if feature.command:
                    runs = [run([*STEPGRAPH, *feature.command(case)]) for case in cases[1 : 1 + COLD_RUNS]]
                    cold = median(seconds for seconds, _, _ in runs)
                    cells[3:] = [show(cold), f"{runs[0][1]:.0f}"]
                print(f"| {name} | {size:,} | {' | '.join(cells + over_http(feature, cases))} |", flush=True)
                if name == "plan" and options.onnx_peer:
                    beside.append(time_peer(options.onnx_peer, cases, size, cold, median(later)))
    if beside:
        print("\n| Pool | Peer on PyTorch, cold | warm | MB | Peer on ONNX, cold | warm | MB | Our lead, cold | warm |")
        print("|--:" * 9 + "|", *beside, sep="\n")


if __name__ == "__main__":
    main()
