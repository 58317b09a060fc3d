"""The built-in model's whole training, on a tiny encoder and toy data."""

import gzip
import json
import shutil
import sys

import numpy as np
import pytest
from tiny import tiny_encoders, toy_procedures
from training.test_processes import TORCHRUN, launch

from stepgraph import Planner, Procedure, Step, StepgraphError
from stepgraph.data.datasets import write_procedures
from stepgraph.graph.orders import closure, to_matrix
from stepgraph.runtime.folder import read_config, read_weights
from stepgraph.runtime.scoring import Problem
from stepgraph.training.builtin import Tuning, fine_tune, train_builtin
from stepgraph.training.builtin.sources import GRAPH_SETS, OWN_DATA, Sources

PROCEDURES = toy_procedures(20)


def changes(folder):
    return {
        "design": {
            "encoder": tiny_encoders(folder, pictures=False)["text.name"],
            "english_only": False,
            "set_rounds": 1,
        },
        "matching": {"rate": 5e-3, "share": 0.9, "schedule": {"epochs": 3}},
        "grouping": {"schedule": {"epochs": 1}},
        "choosing": {"share": 1.0, "schedule": {"epochs": 4}},
        "linking": {"rate": 3e-3, "head_rate": 3e-3, "tokens": 200, "schedule": {"epochs": 4}},
        "practising": {"schedule": {"epochs": 1}},
        "polishing": {"rate": 1e-3, "tokens": 200, "schedule": {"epochs": 1}},
        "limit": 40,
    }


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("builtin")
    for name in GRAPH_SETS:
        write_procedures(folder / name / "train.jsonl", PROCEDURES)
    unlabelled = [p.model_copy(update={"edges": None, "id": f"{p.id}-{n}"}) for p in PROCEDURES for n in range(2)]
    write_procedures(folder / "wikihow" / "train.jsonl", unlabelled)
    train_builtin(folder, folder / "model", changes=changes(folder))
    return folder


def test_it_learns_the_graphs_and_its_export_agrees(trained):
    exported, original = Planner.load(trained / "model"), Planner.load(trained / "model", device="cpu")
    for procedure in PROCEDURES[1:8:3]:  # The diamonds, which their four steps tell from the other shapes.
        plans = [planner.arrange(procedure.goal, procedure.steps[::-1]) for planner in (exported, original)]
        found = closure(to_matrix([(3 - i, 3 - j) for i, j in plans[0].edges()], 4))
        assert found[0, 1:].all()
        assert found[:3, 3].all()
        assert plans[0].edges() == plans[1].edges()
    pool = [Step(text=f"{step.text} {letter}") for p in PROCEDURES for step in p.steps for letter in "ab"]
    plans = [planner.plan("make the kite", pool) for planner in (exported, original)]
    scores = [[s.relevance for s in sorted([*p.steps, *p.left_out], key=lambda s: s.index)] for p in plans]
    assert np.allclose(*scores, atol=2e-3)
    assert b"site-packages" not in (trained / "model" / "reader.onnx").read_bytes()


def test_a_second_run_reuses_the_stages_and_overwrites_nothing(trained):
    with pytest.raises(StepgraphError, match="already exists"):
        train_builtin(trained, trained / "model", changes=changes(trained))
    stamps = {file: file.stat().st_mtime_ns for file in (trained / "stepgraph-stages").rglob("*.*")}
    train_builtin(trained, trained / "again", changes=changes(trained))
    assert read_config(trained / "again") == read_config(trained / "model")
    assert stamps == {file: file.stat().st_mtime_ns for file in stamps}


@pytest.mark.skipif(sys.platform != "linux", reason="uses the loopback interface `lo`")
def test_two_processes_train_the_same_model(trained, tmp_path):
    (graphs,) = (trained / "stepgraph-stages").glob("graphs-*")
    shutil.copytree(graphs, tmp_path / "stepgraph-stages" / graphs.name)  # Exporting is slow, and one process does it.
    (tmp_path / "recipe.json").write_text(json.dumps(changes(trained)))
    launch(TORCHRUN, f"train {trained} -o two --recipe=builtin --config=recipe.json", tmp_path)
    pool = [Problem("make the kite", [step for procedure in PROCEDURES[:3] for step in procedure.steps])]
    one, two = (Planner.load(folder).scorer for folder in (trained / "model", tmp_path / "two"))
    assert np.allclose(one.relevance(pool)[0].scores, two.relevance(pool)[0].scores, atol=0.01)
    assert np.allclose(one.dependencies(pool)[0].before, two.dependencies(pool)[0].before, atol=0.01)


def test_our_labels_join_the_guides_of_their_id_and_length(trained, tmp_path):
    with gzip.open(OWN_DATA / "wikihow-edges.jsonl.gz") as lines:
        first, second = json.loads(next(lines)), json.loads(next(lines))
    for name in GRAPH_SETS:
        shutil.copytree(trained / name, tmp_path / name)
    lengths = {first["id"]: first["length"], second["id"]: second["length"] + 1, "other": 4}
    guides = [Procedure(id=name, goal="g", steps=["a"] * length) for name, length in lengths.items()]
    write_procedures(tmp_path / "wikihow" / "train.jsonl", guides)
    (labelled,) = Sources.read(tmp_path, limit=5).train["wikihow-edges"]
    assert (labelled.id, labelled.edges) == (first["id"], [tuple(edge) for edge in first["edges"]])


def test_fine_tuning_learns_a_correction_and_keeps_the_encoder(trained):
    corrected = [
        p.model_copy(update={"edges": [(2, 1), (1, 0)], "steps": p.steps[:3], "distractors": [Step(text="paint")]})
        for p in PROCEDURES
    ]
    fine_tune(trained / "model", corrected, trained / "taught", tuning=Tuning(epochs=30, rate=3e-3, head_rate=3e-3))
    before, after = Planner.load(trained / "model"), Planner.load(trained / "taught")
    assert after.arrange("make the kite", corrected[10].steps).edges() == [(2, 1), (1, 0)]
    assert after.scorer.fingerprint == before.scorer.fingerprint
    old, new = (read_weights(trained / name, read_config(trained / name)) for name in ("model", "taught"))
    assert not np.array_equal(old["chooser.score.1.weight"], new["chooser.score.1.weight"])
