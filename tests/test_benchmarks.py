"""The speed benchmark still runs. Its times are not checked."""

import subprocess
import sys
from pathlib import Path

import pytest
from tiny import toy_procedures

from stepgraph.data.datasets import write_procedures


@pytest.mark.real_model
def test_the_speed_benchmark_fills_a_row(tmp_path):
    for name in ("wikihow", "wikihow-graphs"):
        write_procedures(tmp_path / name / "dev.jsonl", toy_procedures(20))
    command = [
        sys.executable,
        Path(__file__).parents[1] / "benchmarks" / "speed",
        tmp_path,
        "--small",
        "--only",
        "plan",
    ]
    row = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()[2]
    feature, size, *cells = (cell.strip() for cell in row.strip("|").split("|"))
    assert (feature, size) == ("plan", "50")
    assert all(cells[:7])
