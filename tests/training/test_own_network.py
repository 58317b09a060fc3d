"""What goes wrong while someone writes a network: wrong shapes, and code that changes after a run."""

import json
import sys
from importlib.metadata import EntryPoint
from importlib.util import module_from_spec, spec_from_file_location

import pytest
from tiny import tiny_recipe, toy_procedures

from stepgraph import Planner
from stepgraph.errors import StepgraphError
from stepgraph.models.network import find_network
from stepgraph.runtime.folder import read_config
from stepgraph.training.objective import PoolObjective
from stepgraph.training.run import train

SOURCE = """
from torch import nn
from stepgraph.models.network import Network, Outputs, register_network

@register_network("mine")
class Mine(Network):
    def __init__(self, width, options):
        super().__init__(width, options)
        self.step = nn.Linear(width, width)

    def forward(self, inputs, pairs):
        start = inputs.goal @ self.step(inputs.vectors.mean(1)).T
        order = start[:, :, None] - start[:, None]
        return Outputs(start=start[None], pairs=order[None])
"""
REVERSED = ("pairs=order", "pairs=-order")
DATA = toy_procedures(12)


@pytest.fixture
def define(tmp_path, monkeypatch):
    """Import the network from a file, with one piece of its source replaced."""
    monkeypatch.setattr("stepgraph.models.network._registered", {})

    def define(old="", new=""):
        file = tmp_path / f"mine_{len(list(tmp_path.glob('*.py')))}.py"
        file.write_text(SOURCE.replace(old, new))
        spec = spec_from_file_location("mine", file)
        monkeypatch.setitem(sys.modules, "mine", module := module_from_spec(spec))
        spec.loader.exec_module(module)

    return define


@pytest.fixture
def recipe(workshop):
    changes = {"network": "mine", "schedule": {"epochs": 1, "checkpoint_seconds": 0}}
    return tiny_recipe("sgan-small", workshop, changes, pictures=False)


def test_a_model_of_older_code_is_not_passed_off_as_the_new(define, recipe, tmp_path, caplog):
    define()
    first = read_config(out := train(recipe, DATA, tmp_path / "model")).checksum
    define("        order =", "        # Only a comment.\n\n        order =")
    caplog.clear()  # Training may have reported its progress.
    Planner.load(out)
    assert caplog.text == ""
    assert train(recipe, DATA, out) == out and "nothing is trained" in caplog.text

    define(*REVERSED)
    with pytest.raises(StepgraphError, match="trained with other code"):
        train(recipe, DATA, out)
    Planner.load(out)
    assert "has changed since" in caplog.text and read_config(out).checksum == first
    assert read_config(train(recipe, DATA, out, overwrite=True)).checksum != first

    define("self.step", "self.renamed")
    with pytest.raises(StepgraphError, match=r"has changed since .* no longer fit"):
        Planner.load(out)


def test_a_run_resumes_only_with_its_own_code(define, recipe, tmp_path, monkeypatch):
    def interrupt(self, epoch):
        raise KeyboardInterrupt

    define()
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(PoolObjective, "validate", interrupt)
        train(recipe, DATA, tmp_path / "model")
    define(*REVERSED)
    with pytest.raises(StepgraphError, match="unfinished run with other code"):
        train(recipe, DATA, tmp_path / "model")
    define()
    monkeypatch.setattr(PoolObjective, "losses", None)  # Every update was saved, so none may be made again.
    assert read_config(train(recipe, DATA, tmp_path / "model")).network == "mine"


def test_a_model_or_a_class_without_a_digest_is_reused_with_a_warning(define, recipe, tmp_path, caplog):
    define()
    out = train(recipe, DATA, tmp_path / "model")
    exec(SOURCE.replace(*REVERSED), {"__name__": "notebook"})  # A class whose source cannot be found.
    assert train(recipe, DATA, out) == out

    config = json.loads((out / "config.json").read_text())
    del config["training"]["code"]
    (out / "config.json").write_text(json.dumps(config))
    define(*REVERSED)
    assert train(recipe, DATA, out) == out
    assert caplog.text.count("nothing is trained") == 2


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("start=start[None]", "start=start", r"`start` of shape \[8, \d+\].*\[L, B, N\].*add the axis of layers"),
        ("start=start[None]", "start=start.T[None]", r"`start` of shape \[1, \d+, 8\].*correct its `forward`"),
        ("pairs=order[None]", "pairs=order", "`pairs` of shape"),
        ("pairs=order[None]", "end=start[None, :1]", "`end` of shape"),
        ("pairs=order[None]", "attention=inputs.valid[None].float()", "`attention` of shape"),
        ("Outputs(start=start[None], pairs=order[None])", "start, order", "returned a tuple"),
    ],
)
def test_wrong_outputs_are_named(define, recipe, tmp_path, old, new, message):
    define(old, new)
    with pytest.raises(StepgraphError, match=message):
        train(recipe, DATA, tmp_path / "model")


def test_forgotten_pairs_get_one_warning_and_no_invented_edges(define, recipe, tmp_path, caplog):
    define(", pairs=order[None]", "")
    out = train(recipe, DATA, tmp_path / "model")
    assert caplog.text.count("gives no `pairs`") == 1
    for ordered in (False, True):
        assert len(Planner.load(out).arrange(DATA[0].goal, DATA[0].steps, ordered=ordered).stages()) == 1


def test_dev_data_that_was_trained_on_gets_a_warning(define, recipe, tmp_path, caplog):
    define()
    train(recipe, DATA[:9], tmp_path / "model", dev=DATA[7:])
    assert "2 of the 5 dev procedures share a group" in caplog.text


def test_a_broken_entry_point_is_named(monkeypatch):
    offered = [EntryPoint("lost", "no_such_module:Lost", "stepgraph.networks")]
    monkeypatch.setattr("stepgraph.models.network.entry_points", lambda **_: offered)
    with pytest.raises(StepgraphError, match="cannot be loaded from no_such_module:Lost"):
        find_network("lost")
