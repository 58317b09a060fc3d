import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from pictures.conftest import tiny_siglip  # noqa: F401
from tiny import tiny_recipe

from stepgraph import Planner, Step
from stepgraph.cli.model import info_command
from stepgraph.data.pools import Pool
from stepgraph.errors import StepgraphError
from stepgraph.graph.decode import Decoding
from stepgraph.graph.targets import allowed_edges
from stepgraph.models import devices
from stepgraph.models.export import export_model
from stepgraph.models.model import Model
from stepgraph.models.network import Network, Outputs, register_network
from stepgraph.models.networks.printed import allowed_among
from stepgraph.models.store import save_model
from stepgraph.runtime.folder import check_destination
from stepgraph.runtime.networks.exported import ExportedScorer
from stepgraph.runtime.scoring import Problem

TEXT_ONLY = {"vision": None}
RESNEXT = {"name": "resnext101_32x8d", "resnext": {"blocks": (1, 1, 1, 1), "stem": 4, "groups": 2, "group_width": 2}}
MODELS = {
    "sgan": ("sgan-small", {"width": 40, "text.goal": "first", "text.tune": True, "vision": RESNEXT | {"tune": True}}),
    "minilm": ("sgan-minilm", TEXT_ONLY),
    "printed": ("sgan-printed-small", TEXT_ONLY | {"options.layers": 2}),
    "gap": ("seq-gap-small", TEXT_ONLY | {"options.cosine": True}),
    "gpo": ("seq-gpo-small", {"vision.grid": 3}),
    "att": ("seq-att-small", TEXT_ONLY),
}
WITHOUT_TORCH = """
import socket, sys
sys.modules.update(dict.fromkeys(["torch", "transformers", "accelerate", "huggingface_hub", "onnx"]))
socket.socket.connect = None
from stepgraph.cli import main
main()
"""


def saved(workshop, folder, name, changes):
    """Every weight is shaken, so that no two encoders or projections could stand in for one another."""
    torch.manual_seed(0)
    model = Model(tiny_recipe(name, workshop, changes).model, torch.device("cpu"))
    for tensor in model.state_dict().values():
        if tensor.is_floating_point():
            tensor += 0.05 * torch.randn_like(tensor)
    save_model(model, folder, Decoding(relevance=0.3), {})
    return folder


@pytest.fixture(autouse=True)
def float32(monkeypatch):
    monkeypatch.setattr(devices, "fast_bfloat16", lambda kind: False)


@pytest.fixture(scope="module")
def exported(workshop, tiny_siglip, tmp_path_factory):  # noqa: F811
    root = tmp_path_factory.mktemp("exports")

    def export(kind):
        if not (root / kind).exists():
            name, changes = MODELS[kind]
            siglip = {"vision.name": tiny_siglip} if kind == "gpo" else {}
            export_model(saved(workshop, root / f"{kind}-source", name, changes | siglip), root / kind)
        return root / kind

    return export


def pools(toy, pictures):
    """The graphs are traced on three steps of seven tokens."""
    steps = Pool(toy[:4]).steps
    texts = [Step(text=step.text) for step in steps]
    odd = [Step(text=text) for text in ("cut, " * 80, "[SEP] Crème 茶", "\u200b.")]
    yield from (texts[:1], texts[:2], texts + odd)
    if pictures:
        yield from ([Step(image=steps[0].image)], [*steps[:9], Step(image=steps[9].image), *odd])


@pytest.mark.parametrize("kind", MODELS)
def test_the_engines_agree_on_scores_attention_and_plans(exported, toy, kind):
    ours, theirs = Planner.load(exported(kind)), Planner.load(exported(kind).with_name(f"{kind}-source"))
    assert isinstance(ours.scorer, ExportedScorer)
    assert ours.scorer.sees_pictures == theirs.scorer.sees_pictures == (kind in ("sgan", "gpo"))
    goals = ["make the apple and the boat " * 20, "pie"]
    for number, steps in enumerate(pools(toy, ours.scorer.sees_pictures)):
        problem = Problem(goals[number % 2], steps)
        scores, wanted = (one.scorer.relevance([problem])[0].scores for one in (ours, theirs))
        np.testing.assert_allclose(scores, wanted, atol=1e-5, rtol=1e-4)
        found, wanted = (one.scorer.dependencies([problem])[0] for one in (ours, theirs))
        np.testing.assert_allclose(found.before, wanted.before, atol=1e-5)
        assert found.cut == wanted.cut
        for mine, other in zip(found.attention, wanted.attention, strict=True):
            assert bool(other.words or other.cells) == (kind not in ("gap", "gpo"))
            np.testing.assert_allclose(mine.words, other.words, atol=3e-5)
            np.testing.assert_allclose(mine.cells or [], other.cells or [], atol=3e-5)
        for job in (Planner.plan, Planner.arrange):
            plan, other = (job(one, problem.goal, steps) for one in (ours, theirs))
            assert [(s.index, s.depends_on) for s in plan.steps] == [(s.index, s.depends_on) for s in other.steps]
            assert plan.notes == other.notes


@pytest.mark.parametrize("kind", ["minilm", "sgan"])
def test_the_command_plans_with_the_folder_alone(exported, toy, tmp_path, kind):
    folder = Path(shutil.copytree(exported(kind), tmp_path / "moved"))
    config = json.loads((folder / "config.json").read_text())
    config["settings"]["text"]["name"] = "/nowhere"
    (folder / "config.json").write_text(json.dumps(config))
    steps = [Step(text=step.text, image=step.image if kind == "sgan" else None) for step in toy[1].steps]
    (tmp_path / "guide.json").write_text(
        json.dumps([step.model_dump(mode="json", exclude_none=True) for step in steps])
    )
    arguments = ["arrange", "guide.json", "--goal", "make it", "--ordered", "--model", "moved", "--format", "json"]
    done = subprocess.run([sys.executable, "-c", WITHOUT_TORCH, *arguments], capture_output=True, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    wanted = Planner.load(exported(kind), device="cpu").arrange("make it", steps, ordered=True)
    for step, other in zip(json.loads(done.stdout)["steps"], wanted.steps, strict=True):
        assert step["depends_on"] == list(other.depends_on)
        np.testing.assert_allclose(step["attention"]["words"], other.attention.words, atol=3e-5)


def test_the_folder_holds_each_weight_once_and_no_path(exported, workshop):
    folder = exported("minilm")
    source = folder.with_name("minilm-source")
    assert all((folder / file.name).read_bytes() == file.read_bytes() for file in source.iterdir())
    assert (folder / "encoders.safetensors").stat().st_size < (workshop / "tiny-bert/model.safetensors").stat().st_size
    assert not any(os.fsencode(sys.prefix) in graph.read_bytes() for graph in folder.glob("*.onnx"))


@pytest.mark.parametrize("file", ["encoders.safetensors", "export.json", "tokenizer.json", "pairs.onnx"])
def test_info_describes_the_folder_and_names_a_damaged_file(exported, tmp_path, capsys, file):
    folder = Path(shutil.copytree(exported("minilm"), tmp_path / "copy"))
    info_command(str(folder))
    assert "its encoders' among them, and runs on ONNX Runtime" in capsys.readouterr().out
    (folder / file).write_bytes((folder / file).read_bytes()[:-20])
    with pytest.raises(StepgraphError, match=f"damaged .{file}"):
        info_command(str(folder))


def test_an_export_is_replaced_only_on_request(exported, workshop, tmp_path):
    folder = Path(shutil.copytree(exported("minilm"), tmp_path / "copy"))
    with pytest.raises(StepgraphError, match="already exists"):
        export_model(exported("minilm"), folder)
    check_destination(folder, overwrite=True)


@register_network("reads-the-goal")
class ReadsTheGoal(Network):
    def forward(self, inputs, pairs):
        return Outputs(start=inputs.vectors[None, None, :, 0, 0] + len(inputs.goals[0]) / 10)


@pytest.mark.parametrize(
    ("name", "changes", "message"),
    [
        ("skip-plan-small", {}, "only ranks steps"),
        ("sgan-small", {"options.cosine": True}, "cosine term for pictures"),
        ("sgan-small", TEXT_ONLY | {"network": "reads-the-goal"}, "scores would be off by"),
    ],
)
def test_what_cannot_be_exported_is_refused_and_nothing_is_written(workshop, tmp_path, name, changes, message):
    with pytest.raises(StepgraphError, match=message):
        export_model(saved(workshop, tmp_path / "models" / "source", name, changes), tmp_path / "models" / "out")
    assert [path.name for path in (tmp_path / "models").iterdir()] == ["source"]


@pytest.mark.parametrize("candidates", [1, 2, 5])
def test_the_traceable_mask_is_the_papers(candidates):
    np.testing.assert_array_equal(allowed_among(torch.arange(candidates + 2)), allowed_edges(candidates))


def test_the_engines_cut_long_texts_alike(exported):
    problem = Problem("make the apple " * 200, [Step(text="buy the pie"), Step(text="cut, " * 300)])
    folders = (exported("minilm"), exported("minilm").with_name("minilm-source"))
    found, wanted = (Planner.load(folder).scorer.dependencies([problem])[0] for folder in folders)
    assert found.cut == wanted.cut == [1]
    np.testing.assert_allclose(found.before, wanted.before, atol=1e-4)
