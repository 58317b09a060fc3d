"""Importing a checkpoint in the authors' layout. It is built here: we have never had the released file."""

import argparse
from fractions import Fraction

import numpy as np
import pytest
import torch
import torch.nn.functional as F
import transformers
from golden import GOLDEN
from PIL import Image

from stepgraph.cli.checkpoint import import_command
from stepgraph.data.pools import Pool
from stepgraph.errors import StepgraphError
from stepgraph.graph.targets import allowed_edges
from stepgraph.models.encoders.resnext import ResNeXt
from stepgraph.models.settings import ResNeXtShape
from stepgraph.models.store import load_scorer_from

W = GOLDEN["forward"]["weights"]


@pytest.fixture
def parts(workshop):
    torch.manual_seed(0)
    config = transformers.AutoConfig.from_pretrained(workshop / "tiny-bert")
    return torch.nn.ModuleDict(
        {
            "goal_enc": torch.nn.ModuleDict({"bert": transformers.BertModel(config), "linear": torch.nn.Linear(32, 8)}),
            "cap_enc": torch.nn.ModuleDict({"bert": transformers.BertModel(config), "linear": torch.nn.Linear(32, 8)}),
            "resnet": ResNeXt(ResNeXtShape(blocks=(1, 1, 2, 1), stem=4, groups=2, group_width=2)),
            "fc": torch.nn.Linear(128, 8),
        }
    ).eval()


def checkpoint(parts, **options):
    graph = {
        "Wg.weight": W["W_s"],
        "Wg.bias": W["b_s"],
        "end_node_feat.weight": W["W_e"],
        "end_node_feat.bias": W["b_e"],
    }
    for short, name in (("img", "image"), ("cap", "caption")):
        graph[f"{short}_att._{name}_features_projection_layer.weight"] = W[name]["W_v"]
        graph[f"{short}_att._multimodal_features_projection_layer.weight"] = W[name]["W_g"]
        graph[f"{short}_att._attention_layer.weight"] = [W[name]["w_a"]]
        for number, layer in enumerate(W["layers"] if short == "img" else W["layers"][::-1]):
            own = {"lin_l.weight": layer["W_l"], "lin_l.bias": layer["b_l"], "att": [[layer["gamma"]]]}
            own |= {"lin_r.weight": layer["W_r"], "lin_r.bias": layer["b_r"], "bias": layer["c"]}
            graph |= {f"{short}_conv_list.{number}.{key}": value for key, value in own.items()}
    weights = {f"graph_enc.{name}": torch.tensor(value) for name, value in graph.items()}
    places = {"resnet": "img_enc.backbone.resnet", "fc": "img_enc.image_encoder.fc"}
    for name, part in parts.items():
        weights |= part.state_dict(prefix=f"{places.get(name, name)}.")
    unused = [
        "cap_enc.bert.embeddings.position_ids",
        "img_enc.backbone.resnet.fc.bias",
        "img_enc.backbone.base.0.weight",
    ]
    weights |= dict.fromkeys(unused, torch.zeros(1))
    return {
        "model": {f"baseline.module.{name}": value for name, value in weights.items()},
        "opt": argparse.Namespace(**{"no_norm": True, "graph_head_num": 1, "backbone_source": "wsl"} | options),
        "optimizer": {"state": {}},
        "epoch": 25,
    }


def plain_sgan(goal, steps, modality):
    """The last layer's P for one goal, written out node by node."""
    t = torch.tensor
    start, end = t(W["W_s"]) @ goal + t(W["b_s"]), t(W["W_e"]) @ goal + t(W["b_e"])
    keys, query, score = (t(W[modality][name]) for name in ("W_v", "W_g", "w_a"))
    for layer in W["layers"]:
        x = torch.stack([start, *((torch.tanh(v @ keys.T + query @ start) @ score).softmax(0) @ v for v in steps), end])
        left, right = x @ t(layer["W_l"]).T + t(layer["b_l"]), x @ t(layer["W_r"]).T + t(layer["b_r"])
        edges = (F.leaky_relu(left[:, None] + right, 0.2) @ t(layer["gamma"])).sigmoid() * t(allowed_edges(len(steps)))
        states = F.elu(x + edges.T @ left / (edges.sum(0)[:, None] + 1e-16) + t(layer["c"]))
        start, end = states[0], states[-1]
    return edges


@torch.no_grad()
def test_an_imported_checkpoint_gives_the_scores_of_its_weights(parts, workshop, toy, tmp_path):
    torch.save(checkpoint(parts), tmp_path / "model_best.pth")
    import_command(tmp_path / "model_best.pth", tmp_path / "model", str(workshop / "tiny-bert"))
    pool, tokenizer = Pool(toy[:2]), transformers.AutoTokenizer.from_pretrained(workshop / "tiny-bert")
    scores = load_scorer_from(tmp_path / "model").score_pool(pool)

    def read(part, text):
        return part["linear"](part["bert"](**tokenizer(text, return_tensors="pt")).last_hidden_state[0])

    def see(path):
        pixels = np.array(Image.open(path).resize((256, 256), Image.Resampling.BILINEAR)) / 255
        pixels = torch.tensor((pixels - (0.485, 0.456, 0.406)) / (0.229, 0.224, 0.225)).float().permute(2, 0, 1)
        return parts["fc"](parts["resnet"](pixels[None])[0].flatten(1).T)

    goal = read(parts["goal_enc"], toy[1].goal)[0]
    captions = plain_sgan(goal, [read(parts["cap_enc"], step.text) for step in pool.steps], "caption")
    pictures = plain_sgan(goal, [see(step.image) for step in pool.steps], "image")
    np.testing.assert_allclose(scores["text"].edges[1, -1], captions, atol=2e-5)
    np.testing.assert_allclose(scores["image"].edges[1, -1], pictures, atol=2e-5)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda saved: vars(saved["opt"]).update(graph_head_num=4), "graph_head_num = 4"),
        (lambda saved: saved["model"].update({"graph_enc.img_conv_list.0.gamma": torch.ones(1)}), "cosine-scored"),
        (lambda saved: saved["model"].pop("baseline.module.cap_enc.linear.bias"), "does not fit"),
        (lambda saved: saved.pop("model"), "not in the layout"),
        (lambda saved: saved.update(extra=Fraction(1, 2)), "holds more than weights"),
    ],
)
def test_other_files_are_refused(parts, workshop, tmp_path, spoil, message):
    saved = checkpoint(parts)
    spoil(saved)
    torch.save(saved, tmp_path / "model_best.pth")
    with pytest.raises(StepgraphError, match=message):
        import_command(tmp_path / "model_best.pth", tmp_path / "model", str(workshop / "tiny-bert"))
    assert not (tmp_path / "model").exists()
