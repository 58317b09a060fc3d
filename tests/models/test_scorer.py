import json

import numpy as np
import pytest
import torch
from tiny import tiny_recipe

from stepgraph import Planner
from stepgraph.data.pools import Pool
from stepgraph.data.records import Step
from stepgraph.errors import StepgraphError
from stepgraph.graph.decode import Decoding
from stepgraph.models import devices
from stepgraph.models.model import Model
from stepgraph.models.networks import sgan
from stepgraph.models.scorer import TorchScorer
from stepgraph.models.store import load_scorer_from, save_model
from stepgraph.runtime.networks import scorer as scoring
from stepgraph.runtime.scoring import Problem


def untrained(workshop, name="sgan-small", changes=None):
    torch.manual_seed(0)
    return TorchScorer(Model(tiny_recipe(name, workshop, changes).model, torch.device("cpu")).eval(), Decoding())


def mixed(steps):
    """A text, a picture, both, a text, ..."""
    kinds = [{"text"}, {"image"}, {"text", "image"}]
    return [Step(**step.model_dump(include=kinds[number % 3])) for number, step in enumerate(steps)]


@pytest.mark.parametrize("name", ["sgan-small", "seq-gap-small", "seq-gpo-small", "seq-att-small"])
def test_planning_in_chunks_gives_the_scores_of_the_whole_pool(workshop, toy, monkeypatch, name):
    monkeypatch.setattr(scoring, "CHUNK", 2500)
    monkeypatch.setattr(devices, "fast_bfloat16", lambda kind: False)
    pool = Pool([procedure.model_copy(update={"steps": mixed(procedure.steps)}) for procedure in toy[:4]])
    scorer = untrained(workshop, name)
    whole = np.mean([scores.edges[0, -1] for scores in scorer.score_pool(pool).values()], axis=0)
    [relevance] = scorer.relevance([Problem(toy[0].goal, pool.steps)])
    [found] = scorer.dependencies([Problem(toy[0].goal, pool.steps[:5])])
    np.testing.assert_allclose(relevance.scores, whole[0, 1:-1], atol=1e-5)
    np.testing.assert_allclose(found.before, whole[1:6, 1:6], atol=1e-5)


def test_goals_that_share_a_pool_score_as_they_do_alone(workshop, toy):
    scorer, steps = untrained(workshop), Pool(toy[:3]).steps
    problems = [Problem(toy[0].goal, steps), Problem(toy[1].goal, steps), Problem(toy[1].goal, steps[2:])]
    for problem, together in zip(problems, scorer.relevance(problems), strict=True):
        np.testing.assert_array_equal(together.scores, scorer.relevance([problem])[0].scores)


def test_choosing_steps_scores_no_pairs(workshop, toy, monkeypatch):
    monkeypatch.setattr(sgan, "pair_scores", None)
    assert untrained(workshop).relevance([Problem("make the pie", Pool(toy).steps)])[0].scores.shape == (53,)


@pytest.mark.parametrize("name", ["sgan-small", "sgan-printed-small"])
def test_a_mixed_guide_shows_attention_on_what_each_step_has(workshop, toy, name):
    steps = [*mixed(toy[0].steps), Step(text="cut, " * 160)]
    plan = Planner(untrained(workshop, name)).arrange("make the apple", steps, ordered=True)
    text, picture, both, _ = (step.attention for step in plan.steps)
    assert [(start, end) for start, end, _ in text.words] == [(0, 3), (4, 7), (8, 13)]
    assert text.cells is None and not picture.words and np.shape(picture.cells) == (2, 2)
    assert [sum(weight for *_, weight in both.words), np.sum(both.cells)] == pytest.approx([1, 1], abs=1e-3)
    assert len(plan.notes) == 1 and "Only the start" in plan.notes[0]


def test_a_model_that_only_ranks_refuses_to_plan(workshop):
    with pytest.raises(StepgraphError, match="only ranks steps"):
        Planner(untrained(workshop, "skip-plan-small")).plan("make the pie", ["buy the pie"])


@pytest.mark.parametrize("tune", [False, True])
def test_a_saved_model_scores_the_same_and_holds_only_what_can_be_trained(workshop, toy, tmp_path, tune):
    scorer = untrained(workshop, changes={"text.tune": tune, "vision.tune": tune})
    with torch.no_grad():
        for parameter in scorer.model.parameters():
            parameter += 0.1 * torch.randn_like(parameter)
    save_model(scorer.model, tmp_path / "model", Decoding(before=0.3), {})
    loaded, pool = load_scorer_from(tmp_path / "model"), Pool(toy[:2])
    for modality, scores in scorer.score_pool(pool).items():
        np.testing.assert_array_equal(loaded.score_pool(pool)[modality].edges, scores.edges)
    assert loaded.decoding.before == 0.3
    parts = {name.split(".")[0] for name in loaded.model.state_dict()}
    assert parts == {"network", "projections"} | ({"goal", "text", "vision"} if tune else set())


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda config: config.update(network="plugin:Network"), "no network called 'plugin:Network'"),
        (lambda config: config["settings"].update(width=32), "does not fit"),
        (lambda config: config["settings"].pop("text"), "damaged"),
    ],
)
def test_an_edited_folder_is_refused_and_its_code_is_never_run(workshop, tmp_path, monkeypatch, change, message):
    folder = tmp_path / "model"
    save_model(untrained(workshop).model, folder, Decoding(), {})
    (folder / "plugin.py").write_text("raise SystemExit('it ran')")
    monkeypatch.syspath_prepend(folder)
    config = json.loads((folder / "config.json").read_text())
    change(config)
    (folder / "config.json").write_text(json.dumps(config))
    with pytest.raises(StepgraphError, match=message):
        Planner.load(folder)
