"""Whatever happens to the processes, a run ends on the same weights."""

import os
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import load_file
from tiny import tiny_recipe
from typer.testing import CliRunner

from stepgraph.cli import app
from stepgraph.data.datasets import write_procedures
from stepgraph.runtime.folder import read_config
from stepgraph.training.run import train

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses fork and the loopback interface `lo`")

TORCHRUN = "torch.distributed.run --nproc-per-node=2 --master-addr=127.0.0.1 --master-port={port}"
# `--multi_gpu` is how Accelerate is told to start several processes. With no GPU in sight they use the CPU.
ACCELERATE = (
    "accelerate.commands.launch --multi_gpu --num_processes=2 --main_process_ip=127.0.0.1 --main_process_port={port}"
)


@pytest.fixture
def job(workshop, toy, tmp_path):
    """The paper's recipe, so that dropout, augmentation and fine-tuning all draw on the random state."""
    recipe = tiny_recipe("sgan", workshop, {"pool_size": 4, "schedule": {"epochs": 4, "checkpoint_seconds": 0}})
    write_procedures(tmp_path / "data.jsonl", toy)
    (tmp_path / "recipe.json").write_text(recipe.model_dump_json())
    return recipe


def launch(launcher, command, folder):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    result = subprocess.run(
        [
            sys.executable,
            "-m",
            *launcher.format(port=port).split(),
            "-m",
            "stepgraph",
            *command.split(),
        ],
        cwd=folder,
        env=os.environ | {"GLOO_SOCKET_IFNAME": "lo", "CUDA_VISIBLE_DEVICES": ""},
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert result.returncode == 0, result.stderr
    return result


def test_two_processes_equal_one(job, tmp_path):
    data = tmp_path / "data.jsonl"
    result = launch(TORCHRUN, "train data.jsonl --dev data.jsonl -o two --recipe=sgan --config=recipe.json", tmp_path)
    assert result.stdout.count("Saved") == 1
    one, two = train(job, data, tmp_path / "one", dev=data, device="cpu"), tmp_path / "two"
    alone, shared = (load_file(folder / "weights.safetensors") for folder in (one, two))
    for name, value in alone.items():
        np.testing.assert_allclose(shared[name], value, atol=1e-6, err_msg=name)
    figures = [read_config(folder).training["dev_figures"] | {"seconds": 0} for folder in (one, two)]
    assert figures[0] == pytest.approx(figures[1], abs=1e-6)


def test_two_processes_evaluate_as_one_does(job, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    train(job.changed({"schedule.epochs": 1}), "data.jsonl", "model", device="cpu")
    command = "evaluate data.jsonl --model model --encoder none"
    alone = CliRunner().invoke(app, [*command.split(), "--device=cpu"], catch_exceptions=False).stdout
    assert "MRR" in alone
    assert launch(ACCELERATE, command, tmp_path).stdout == alone


def test_ten_kills_change_nothing(job, tmp_path):
    script = Path(__file__).with_name("kill_training.py")
    result = subprocess.run([sys.executable, script], cwd=tmp_path, capture_output=True, text=True, timeout=600)
    assert result.returncode == 0, result.stderr
    assert result.stderr.count("was killed") == 10
    assert result.stderr.count("resumes at") >= 3
    whole, broken = read_config(tmp_path / "whole"), read_config(tmp_path / "broken")
    assert (broken.checksum, broken.decoding) == (whole.checksum, whole.decoding)
