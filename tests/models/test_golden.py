"""The networks and losses against values from the authors' own programs."""

import pytest
import torch
from golden import GOLDEN, MODALITIES, assert_golden, golden_pool

from stepgraph.models.encoders.regions import mark_cells
from stepgraph.models.losses import LossSettings, agreement, flow_scores, ranking_loss, sgan_losses
from stepgraph.models.networks.gpo import Gpo
from stepgraph.models.networks.sgan import Sgan, SganOptions
from stepgraph.models.tensors import Inputs, Labels, Outputs

FORWARD, SCORING = GOLDEN["forward"], GOLDEN["scoring"]
AGREEMENTS = ["jsd", "sim", "cc"]


def by_our_names(weights):
    layers = {"left": "W_l", "left_bias": "b_l", "right": "W_r", "right_bias": "b_r", "gamma": "gamma", "bias": "c"}
    named = {ours: [layer[theirs] for layer in weights["layers"]] for ours, theirs in layers.items()}
    named |= {"start.weight": weights["W_s"], "start.bias": weights["b_s"]}
    named |= {"end.weight": weights["W_e"], "end.bias": weights["b_e"]}
    for theirs, ours in MODALITIES.items():
        for part, symbol in (("keys", "W_v"), ("query", "W_g"), ("score", "w_a")):
            named[f"attention.{ours}.{part}"] = weights[theirs][symbol]
    return {name: torch.tensor(value, dtype=torch.float32) for name, value in named.items()}


@pytest.fixture
def network():
    network = Sgan(8, SganOptions(layers=3)).eval()
    weights = by_our_names(FORWARD["weights"])
    network.load_state_dict({name: weights[name].view_as(own) for name, own in network.state_dict().items()})
    return network


def inputs_of(case, modality):
    marked = torch.tensor(case["target"][modality]).bool()
    return Inputs(
        goals=[],
        goal=torch.tensor(case.get("g", [])),
        goal_tokens=None,
        goal_valid=None,
        vectors=torch.tensor(case["v"][modality]) if "v" in case else None,
        valid=torch.tensor(case["caption_mask"]).bool() if modality == "caption" else torch.ones_like(marked),
        marked=marked,
        labelled=torch.ones(len(marked), dtype=torch.bool),
        modalities=[MODALITIES[modality]] * len(marked),
        cosine=None,
    )


def labels_of(case):
    return Labels.of(golden_pool(case["deps"]), torch.device("cpu"))


def given_outputs(modality, pairs):
    logits = torch.tensor(SCORING["P"][modality]).transpose(0, 1).logit(1e-7)
    return Outputs(
        start=logits[..., 0, 1:-1],
        pairs=logits[..., 1:-1, 1:-1] if pairs else None,
        end=logits[..., 1:-1, -1],
        loop=logits[..., -1, -1],
        attention=torch.tensor(SCORING["alpha"][modality]).transpose(0, 1),
    )


@pytest.mark.parametrize("modality", MODALITIES)
def test_forward(network, modality):
    with torch.no_grad():
        outputs = network(inputs_of(FORWARD, modality), True)
    assert_golden(outputs.probabilities().transpose(0, 1), FORWARD["P"][modality])
    assert_golden(outputs.attention.transpose(0, 1), FORWARD["alpha"][modality])


def test_gradients(network):
    settings, labels = LossSettings(), labels_of(FORWARD)
    total = sum(sum(network.losses(inputs_of(FORWARD, m), labels, settings, 5, True).values()) for m in MODALITIES)
    total.backward()
    assert_golden(total.item(), FORWARD["losses"]["total_stage2"]["jsd"])
    expected = by_our_names(FORWARD["grad_total_stage2_jsd"])
    for name, parameter in network.named_parameters():
        assert_golden(parameter.grad, expected[name].view_as(parameter).numpy())


@pytest.mark.parametrize("kind", AGREEMENTS)
@pytest.mark.parametrize("modality", MODALITIES)
@pytest.mark.parametrize("name", ["forward", "scoring"])
@torch.no_grad()
def test_losses_and_flow(network, name, modality, kind):
    case = GOLDEN[name]
    inputs, labels = inputs_of(case, modality), labels_of(case)
    outputs = [network(inputs, pairs) if name == "forward" else given_outputs(modality, pairs) for pairs in (0, 1)]
    first, second = (sgan_losses(inputs, own, labels, LossSettings(agreement=kind)) for own in outputs)
    expected = case["losses"][modality]
    assert list(first) == ["edges", "attention"]
    assert_golden(list(first.values()), [expected["edge_stage1"], expected["att"]])
    assert_golden(
        [second[term] for term in ("edges", "attention", "flow_out", "flow_in")],
        [expected["edge_stage2"], expected["att"], expected["flow_out"][kind], expected["flow_in"][kind]],
    )
    flow = case["flow"][modality][kind]
    agreed = agreement(outputs[1].own_attention(labels.owners), inputs, kind)
    assert_golden(agreed[-1], [flow["s"][goal][step] for step, goal in enumerate(labels.owners.tolist())])
    flow_out, flow_in = flow_scores(outputs[1].probabilities(), labels.graph, agreed)
    assert_golden(torch.stack([flow_out[-1], flow_in[-1]]), [flow["S_out"], flow["S_in"]])


@pytest.mark.parametrize("case", GOLDEN["box_targets"])
def test_box_targets(case):
    width, height = case["width"], case["height"]
    boxes = tuple((x / width, y / height, (x + w) / width, (y + h) / height) for x, y, w, h in case["boxes"])
    assert mark_cells(boxes, (width, height), 8).astype(int).tolist() == case["grid"]


@torch.no_grad()
def test_gpo():
    case, gpo = GOLDEN["gpo"], Gpo(code=4, hidden=3)
    names = {"weight_ih": "W_i", "weight_hh": "W_h", "bias_ih": "b_i", "bias_hh": "b_h"}
    gpo.load_state_dict(
        {
            f"gru.{ours}_l0{suffix}": torch.tensor(case["gru"][direction][theirs])
            for direction, suffix in (("forward", ""), ("backward", "_reverse"))
            for ours, theirs in names.items()
        }
        | {"score.weight": torch.tensor([case["u"]])}
    )
    vectors, lengths = torch.tensor(case["x"]), torch.tensor(case["lengths"])
    assert_golden(gpo.weights(lengths), case["theta"])
    assert_golden(gpo(vectors, torch.arange(4) < lengths[:, None]), case["pooled"])


def test_hinge():
    case = GOLDEN["hinge"]
    scores = torch.einsum("ad,bad->ab", torch.tensor(case["q"]), torch.tensor(case["z"]))
    assert_golden(ranking_loss(scores, hardest=False, margin=case["margin"]), case["all_negatives"])
    assert_golden(ranking_loss(scores, hardest=True, margin=case["margin"]), case["hardest_negative"])
