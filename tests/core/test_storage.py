import errno
import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stepgraph import Planner, Procedure, Step, StepgraphError
from stepgraph.data.datasets import find_split, read_procedures, write_procedures
from stepgraph.files import atomic, write_file
from stepgraph.runtime.folder import ModelConfig, read_config, read_weights, writing_model

TEA = {"id": "tea", "goal": "Make tea", "steps": [{"text": "Boil"}, {"text": "Pour"}]}


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('{"id": "tea", "goal"', "invalid JSON"),
        (json.dumps(TEA | {"edges": [[0, 1], [1, 0]]}), "cycle 0 -> 1 -> 0|cycle 1 -> 0 -> 1"),
        (json.dumps(TEA | {"edges": [[0, 2]]}), "out of range"),
        (json.dumps(TEA | {"edges": [[-1, 0]]}), "out of range"),
        (json.dumps(TEA | {"steps": [{"text": "Boil", "spans": [[2, 9]]}]}), "span"),
        (json.dumps(TEA | {"steps": [{}]}), "needs a text"),
    ],
)
def test_a_bad_record_is_named_by_file_and_line(tmp_path, line, message):
    (tmp_path / "set.jsonl").write_text(f"\ufeff{json.dumps(TEA)}\r\n\n{line}\n", encoding="utf-8")
    with pytest.raises(StepgraphError, match=f"set.jsonl, line 3: .*({message})"):
        read_procedures(tmp_path / "set.jsonl")


@given(st.lists(st.text(min_size=1).filter(str.strip), min_size=2, max_size=4), st.sampled_from([None, [], [(1, 0)]]))
def test_a_data_set_comes_back_as_it_was_written(tmp_path_factory, texts, edges):
    folder = tmp_path_factory.mktemp("set")
    steps = [*texts, Step(image=folder / "pictures" / "a.png", torque="4 Nm")]
    procedure = Procedure(id="1", goal="Goal", steps=steps, edges=edges, licence="MIT")
    write_procedures(folder / "set.jsonl.gz", [procedure])
    assert read_procedures(folder / "set.jsonl.gz") == [procedure]


def test_a_full_disk_leaves_the_old_file_and_no_draft(tmp_path):
    write_file(tmp_path / "plan.json", "old")
    with pytest.raises(StepgraphError, match="no space left"), atomic(tmp_path / "plan.json", overwrite=True) as draft:
        draft.write_text("half")
        raise OSError(errno.ENOSPC, "No space left on device")
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("plan.json", "old")]


def test_nothing_is_overwritten_unasked(tmp_path):
    write_file(tmp_path / "notes.txt", "mine")
    with pytest.raises(StepgraphError, match="already exists"):
        write_file(tmp_path / "notes.txt", "new")
    with pytest.raises(StepgraphError, match="other than a model"):
        save_model(tmp_path, overwrite=True)
    assert (tmp_path / "notes.txt").read_text() == "mine"


def save_model(folder, overwrite=False):
    with writing_model(folder, ModelConfig(network="toy", settings={}), {"w": np.ones(9)}, overwrite=overwrite):
        pass


def test_replacing_a_model_keeps_the_users_own_files_safe(tmp_path):
    save_model(tmp_path / "model")
    save_model(tmp_path / "model", overwrite=True)
    (tmp_path / "model" / "train.jsonl").write_text("mine")
    with pytest.raises(StepgraphError, match=r"train\.jsonl"):
        save_model(tmp_path / "model", overwrite=True)


def test_damaged_newer_and_wrong_models_are_told_apart(tmp_path):
    save_model(folder := tmp_path / "model")
    (folder / "weights.safetensors").write_bytes((folder / "weights.safetensors").read_bytes()[:-1] + b"\0")
    with pytest.raises(StepgraphError, match="damaged"):
        read_weights(folder, read_config(folder))
    (folder / "config.json").write_text('{"format": "stepgraph.model/99"}')
    with pytest.raises(StepgraphError, match="upgrade stepgraph"):
        Planner.load(folder)
    with pytest.raises(StepgraphError, match="not a stepgraph model"):
        Planner.load(tmp_path)


def test_a_failed_download_says_so(monkeypatch):
    def refuse(*args, **kwargs):
        raise ConnectionError

    monkeypatch.setattr("huggingface_hub.snapshot_download", refuse)
    with pytest.raises(StepgraphError, match="could not be fetched"):
        Planner.load("someone/some-model")


def test_a_split_that_hides_another_is_named(tmp_path, caplog):
    (tmp_path / "dev.jsonl").touch()
    assert (find_split(tmp_path, "dev").name, caplog.text) == ("dev.jsonl", "")
    (tmp_path / "dev.jsonl.gz").touch()
    assert find_split(tmp_path, "dev").name == "dev.jsonl.gz"
    assert "dev.jsonl beside it is not" in caplog.text
