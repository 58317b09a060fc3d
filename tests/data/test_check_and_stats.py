import json

import pytest
from PIL import Image
from typer.testing import CliRunner

from stepgraph import Procedure, StepgraphError
from stepgraph.cli import app
from stepgraph.data.check import check
from stepgraph.data.stats import graph_kind


def record(name, **fields):
    return {"id": name, "goal": f"Make {name}", "steps": [f"Cut the {name}", f"Glue the {name}"], **fields}


def write(path, *records):
    path.write_text("".join(json.dumps(each) + "\n" for each in records))


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        (record("b", edges=[[0, 1], [1, 0]]), "cycle"),
        (record("b", edges=[[1, 0]], ordered=True), "against the steps' order"),
        (record("b", steps=[{"text": "Cut", "spans": [[0, 9]]}]), "span [0, 9]"),
        (record("b", steps=[{"image": "a.png", "boxes": [[10, 10, 50, 50]]}]), "fractions"),
        (record("b", steps=[{"text": "Cut", "boxes": [[0, 0, 1, 1]]}]), "no picture"),
        (record("b", steps=[{"image": "gone.png"}]), "gone.png does not exist"),
        (record("b", steps=[{"image": "train.jsonl"}]), "not a picture"),
        (record("b", distractors=["Cut the b"]), "also a distractor"),
        (record("b", id="a"), "id 'a' is also that of line 1"),
        (record("a", id="b"), "repeats line 1"),
    ],
)
def test_each_fault_is_named_with_its_line_and_checking_goes_on(tmp_path, bad, message):
    write(tmp_path / "train.jsonl", record("a"), bad, record("c"), {"id": "d"})
    first, last = check(tmp_path)
    assert first.fault
    assert "train.jsonl, line 2" in first.message
    assert message in first.message
    assert "line 4" in last.message


@pytest.mark.parametrize(
    ("leak", "message"),
    [
        (record("b", group="kit"), "the group 'kit'"),
        (record("a", steps=["Other"]), "the goal 'make a'"),
        (record("a", group="new"), "this record"),
        (record("b", steps=[{"image": "copy.png"}]), "copy.png"),
    ],
)
def test_leaks_between_splits(tmp_path, leak, message):
    for name in ("first.png", "copy.png"):
        Image.new("RGB", (4, 4)).save(tmp_path / name)
    write(tmp_path / "train.jsonl", record("a"), record("k", group="kit", steps=[{"image": "first.png"}]))
    write(tmp_path / "dev.jsonl", leak)
    result = CliRunner().invoke(app, ["data", "check", str(tmp_path)])
    assert result.exit_code == 2
    assert all(part in result.stdout for part in ("dev.jsonl, line 1", message, "leak", "Faults: 1."))


def test_warnings_alone_pass(tmp_path):
    write(tmp_path / "train.jsonl", record("a", steps=["Stir", "Stir"]))
    result = CliRunner().invoke(app, ["data", "check", str(tmp_path)])
    assert result.exit_code == 0
    assert "Faults: 0. Warnings: 1." in result.stdout


@pytest.mark.parametrize(
    ("edges", "kind"),
    [(None, "unknown"), ([], "no edge"), ([(2, 0), (0, 1), (2, 1)], "chain"), ([(0, 1), (0, 2)], "branching")],
)
def test_kinds_of_graph(edges, kind):
    assert graph_kind(Procedure(id="a", goal="a", steps=["a", "b", "c"], edges=edges)) == kind


def test_stats_count_and_plot(tmp_path):
    kite = record("kite", category=["$5 ^ $", "Paper"], steps=[{"text": "Cut the kite", "spans": [[8, 12]]}])
    write(tmp_path / "train.jsonl", kite, record("box", category=["$5 ^ $", "Wood"]))
    arguments = ["data", "stats", str(tmp_path), "-o"]
    for name in ("stats.json", "stats.png"):
        assert CliRunner().invoke(app, [*arguments, str(tmp_path / name)]).exit_code == 0
    stats = json.loads((tmp_path / "stats.json").read_text())
    assert stats["categories"] == {"$5 ^ $": {"procedures": 2, "subcategories": 2}}
    assert stats["words"]["steps"]["frequent"] == {"box": 2, "cut": 2, "glue": 1, "kite": 1}
    assert stats["words"]["steps"]["parts_of_speech"] == {"noun": 3, "verb": 3, "other": 3}
    assert stats["words"]["key phrases"]["frequent"] == {"kite": 1}
    with Image.open(tmp_path / "stats.png") as plots:
        assert plots.width > 1000
    assert isinstance(CliRunner().invoke(app, [*arguments, str(tmp_path / "stats.png")]).exception, StepgraphError)
