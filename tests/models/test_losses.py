"""What the reference values do not cover: missing labels and missing edges."""

import pytest
import torch
from tiny import tiny_recipe, toy_procedures

from stepgraph.data.pools import Pool
from stepgraph.data.records import Step
from stepgraph.models.losses import LossSettings, agreement, attention_loss, sgan_losses
from stepgraph.models.model import Model
from stepgraph.models.networks.generate import split_steps
from stepgraph.models.networks.skip_plan import slot_targets
from stepgraph.models.tensors import Labels

CPU = torch.device("cpu")


@pytest.fixture
def run(workshop):
    torch.manual_seed(0)
    model = Model(tiny_recipe("sgan-small", workshop, pictures=False).model, CPU).eval()

    def run(procedures, supervised=None):
        pool = Pool(procedures)
        inputs = model.encode([procedure.goal for procedure in procedures], pool.steps)["text"]
        return inputs, model.network(inputs, True), Labels.of(pool, CPU, supervised)

    return run


def changed(procedure, spans):
    return procedure.model_copy(update={"steps": [Step(text=step.text, spans=spans(step)) for step in procedure.steps]})


def test_a_record_without_edges_teaches_retrieval_only(run):
    first, second = toy_procedures(2)
    inputs, outputs, labels = run([first.model_copy(update={"edges": None}), second])
    total = sum(sgan_losses(inputs, outputs, labels, LossSettings()).values())
    start, pairs, end = torch.autograd.grad(total, [outputs.start, outputs.pairs, outputs.end], retain_graph=True)
    assert start[:, 0].any() and pairs[:, 1].any() and end[:, 1].any()
    assert not pairs[:, 0].any() and not end[:, 0].any()


def test_steps_without_labels_are_left_out_and_agree(run):
    first, second = toy_procedures(2)
    inputs, outputs, labels = run([changed(first, lambda step: None), second])
    alpha = outputs.own_attention(labels.owners)
    labelled = 1 - agreement(alpha, inputs, "sim")[:, len(first.steps) :]
    torch.testing.assert_close(attention_loss(alpha, inputs, labels, "sim"), labelled.mean(1).sum())

    bare = run([changed(procedure, lambda step: None) for procedure in (first, second)])
    flows = [sgan_losses(*bare, LossSettings(agreement=kind)) for kind in ("jsd", "cc")]
    assert flows[0]["attention"] == 0
    assert flows[0]["flow_in"] == flows[1]["flow_in"] < sgan_losses(*run([first, second]), LossSettings())["flow_in"]


def test_the_labels_of_an_unsupervised_procedure_change_nothing(run):
    first, second = toy_procedures(2)
    other = changed(first, lambda step: [(0, 1)])

    def terms(procedure, supervised):
        return sgan_losses(*run([procedure, second], [supervised, True]), LossSettings())

    assert terms(first, False) == terms(other, False)
    assert terms(first, True) != terms(other, True)


@pytest.mark.parametrize("kind", ["kl", "sim", "jsd", "cc"])
def test_every_attention_loss_is_least_on_the_labels(run, kind):
    inputs, outputs, labels = run(toy_procedures(2))
    perfect = (inputs.marked / inputs.marked.sum(1, keepdim=True))[None]
    assert attention_loss(perfect, inputs, labels, kind) == pytest.approx(0, abs=1e-5)
    assert attention_loss(outputs.own_attention(labels.owners), inputs, labels, kind) > 0.1


def test_without_mining_only_a_goals_own_pairs_are_trained(run):
    inputs, outputs, labels = run(toy_procedures(2))
    loss = sgan_losses(inputs, outputs, labels, LossSettings(flow=False), mining=False)["edges"]
    start, pairs = torch.autograd.grad(loss, [outputs.start, outputs.pairs])
    own = labels.belongs[:, :, None] & labels.belongs[:, None] & ~torch.eye(7, dtype=torch.bool)
    assert torch.equal(start[-1] < 0, labels.belongs)
    assert torch.equal(pairs[-1] != 0, own) and torch.equal(pairs[-1] < 0, labels.graph[:, 1:-1, 1:-1])


def test_skip_plan_slots_follow_the_graph_and_end_on_the_last_step():
    three, four = toy_procedures(2)
    backwards = three.model_copy(update={"edges": [(2, 1), (1, 0)]})
    labels = Labels.of(Pool([backwards, four]), CPU)
    assert slot_targets(labels, 5).tolist() == [[2, 1, 7, 7, 0], [3, 4, 5, 7, 6]]
    assert slot_targets(labels, 3).tolist() == [[2, 1, 0], [3, 4, 6]]


def test_generated_text_is_split_into_steps():
    assert split_steps("1. Boil 2 cups. Add tea!\nStep 3: Pour\n\n4.") == ["Boil 2 cups.", "Add tea!", "Pour"]
