import gc
import json
import tracemalloc

import numpy as np
import pytest
import torch
from safetensors.numpy import load_file
from tiny import tiny_recipe, toy_procedures
from typer.testing import CliRunner

from stepgraph import Planner
from stepgraph.cli import app
from stepgraph.data.datasets import write_procedures
from stepgraph.data.pools import evaluation_pools
from stepgraph.data.records import Procedure, Step
from stepgraph.errors import StepgraphError
from stepgraph.graph.targets import pool_targets
from stepgraph.metrics.scores import Scores
from stepgraph.models.network import Network, Outputs, register_network
from stepgraph.runtime.folder import read_config
from stepgraph.training.objective import PoolObjective
from stepgraph.training.recipes import RECIPES
from stepgraph.training.run import train
from stepgraph.training.stream import spool
from stepgraph.training.thresholds import choose_decoding
from stepgraph.training.work import claim


def run_command(*arguments):
    result = CliRunner().invoke(app, ["train", *map(str, arguments)], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.output


def weights(folder):
    return load_file(folder / "weights.safetensors")


@pytest.fixture
def recipe(workshop):
    return tiny_recipe("sgan-small", workshop, {"validate_every": 1, "schedule.checkpoint_seconds": 0})


def test_the_command_trains_a_model_that_plans_and_can_be_continued(workshop, toy, tmp_path):
    data, first, second = tmp_path / "data", tmp_path / "first", tmp_path / "second"
    write_procedures(data / "train.jsonl.gz", toy)
    (tmp_path / "tiny.toml").write_text(f"width = 16\ntext.name = '{workshop / 'tiny-bert'}'")
    output = run_command(data, "-o", first, "--config", tmp_path / "tiny.toml", "--epochs", 2, "--set", "pool_size=4")
    config = read_config(first)
    assert "text/MRR" in output
    assert (config.training["data"]["procedures"], config.training["dev"]["procedures"]) == (12, 4)
    assert [json.loads(line)["epoch"] for line in (first / "curves.jsonl").read_text().splitlines()] == [1, 2]
    assert len(Planner.load(first).arrange("make the pie", ["buy the pie", "cut the pie"]).steps) == 2

    run_command(data, "-o", second, "--from", first, "--epochs", 1, "--set", "rates.network=1e-5")
    moved = max(np.abs(weights(second)[name] - value).max() for name, value in weights(first).items())
    assert 0 < moved < 1e-3
    assert read_config(second).training["recipe"]["pool_size"] == 4
    with pytest.raises(StepgraphError, match="change the shape"):
        run_command(data, "-o", tmp_path / "third", "--from", first, "--set", "width=32")
    assert {path.name for path in tmp_path.iterdir()} == {"cache", "data", "first", "second", "tiny.toml"}


def test_a_recipe_may_be_given_by_name(recipe, toy, tmp_path, monkeypatch):
    monkeypatch.setitem(RECIPES, "sgan-small", lambda: recipe.changed({"schedule.epochs": 1}))
    first = train("sgan-small", toy, tmp_path / "first")
    assert read_config(first).training["recipe"]["schedule"]["epochs"] == 1
    assert train(RECIPES["sgan-small"](), toy, first) == first  # Another run would be refused.

    monkeypatch.setitem(RECIPES, "wider", lambda: recipe.changed({"schedule.epochs": 1, "width": 32}))
    second = train("wider", toy, tmp_path / "second", start=first)
    assert {k: v.shape for k, v in weights(second).items()} == {k: v.shape for k, v in weights(first).items()}
    with pytest.raises(StepgraphError, match="no recipe called 'sgan-smal'"):
        train("sgan-smal", toy, tmp_path / "third")


def test_mixed_pools_with_missing_labels_train(recipe, toy, tmp_path):
    def thinned(procedure, number):
        steps = [
            Step(image=step.image) if i == number % 3 else Step(text=step.text)
            for i, step in enumerate(procedure.steps)
        ]
        changes = {"steps": steps, "distractors": [Step(text="paint the zed")]}
        return procedure.model_copy(update=changes | ({"edges": None} if number % 2 else {}))

    data = [thinned(procedure, number) for number, procedure in enumerate(toy)]
    figures = read_config(train(recipe, data, tmp_path / "model", dev=data)).training["dev_figures"]
    assert 0 < figures["image/MRR"] <= 1 and 0 < figures["text/AUC"] <= 1


def test_a_finished_run_is_reused_and_nothing_else_is_overwritten(recipe, toy, tmp_path, monkeypatch):
    out, other = train(recipe, toy, tmp_path / "model"), recipe.changed({"schedule.seed": 1})
    monkeypatch.setattr(PoolObjective, "losses", None)
    assert train(recipe, toy, out) == out
    with pytest.raises(StepgraphError, match="already exists"):
        train(other, toy, out)
    with pytest.raises(StepgraphError, match="something other than a model"):
        train(other, toy, tmp_path, overwrite=True)
    (tmp_path / "new.work").mkdir()
    with pytest.raises(StepgraphError, match="in the way"):
        train(other, toy, tmp_path / "new", overwrite=True)
    with claim(tmp_path / "busy.work", "run", overwrite=False), pytest.raises(StepgraphError, match="Another training"):
        train(other, toy, tmp_path / "busy")


def test_an_unfinished_run_is_not_taken_over_by_another(recipe, toy, tmp_path, monkeypatch):
    def interrupt(self, epoch):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(PoolObjective, "validate", interrupt)
        train(recipe, toy, tmp_path / "model")
    for other, data in ((recipe.changed({"rates.network": 0.1}), toy), (recipe, toy[1:])):
        with pytest.raises(StepgraphError, match="other settings or data"):
            train(other, data, tmp_path / "model")
    forced, clean = (
        train(recipe, toy[1:], tmp_path / "model", overwrite=True),
        train(recipe, toy[1:], tmp_path / "clean"),
    )
    assert read_config(forced).checksum == read_config(clean).checksum


def test_collapsed_scores_stop_the_run(recipe, toy, tmp_path):
    @register_network("constant")
    class Constant(Network):
        def __init__(self, width, options):
            super().__init__(width, options)
            self.logit = torch.nn.Parameter(torch.zeros(()))

        def forward(self, inputs, pairs):
            return Outputs(start=self.logit.expand(1, len(inputs.goal), len(inputs.vectors)))

    with pytest.raises(StepgraphError, match="collapsed to a constant in epoch 1"):
        train(recipe.changed({"network": "constant"}), toy, tmp_path / "model")
    assert not (tmp_path / "model").exists()


def test_whole_groups_are_held_back():
    procedures = [one.model_copy(update={"group": f"g{number // 2}"}) for number, one in enumerate(toy_procedures(20))]
    with spool(procedures, "toy") as data:
        taught, held = ({procedure.group for procedure in part} for part in data.hold_back())
        with pytest.raises(StepgraphError, match="one group"):
            data[:2].hold_back()
    assert (len(taught), len(held)) == (8, 2) and not taught & held


def test_data_stays_on_disk():
    big = (Procedure(id=str(number), goal=f"goal {number}", steps=["word " * 2000]) for number in range(1000))
    gc.collect()
    tracemalloc.start()
    with spool(big, "big") as data:
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert data[999].goal == "goal 999"
    assert peak < 1_000_000  # A tenth of the text.


def test_thresholds_suit_the_scale_of_the_scores():
    class Timid:
        def score_pool(self, pool):
            return {"text": Scores(0.1 + 0.1 * pool_targets(pool)[:, None])}

    decoding = choose_decoding(Timid(), evaluation_pools(toy_procedures(16)))
    assert all(0.1 < threshold <= 0.2 for _, threshold in decoding)
