import pytest
import torch
import transformers
from tiny import evaluate_pools, tiny_recipe

from stepgraph.data.pools import evaluation_pools
from stepgraph.errors import StepgraphError
from stepgraph.models.model import Model
from stepgraph.models.store import load_scorer_from
from stepgraph.runtime.folder import read_config
from stepgraph.training.objective import PoolObjective
from stepgraph.training.recipes import RECIPES, get_recipe, parse_change, read_changes
from stepgraph.training.run import train
from stepgraph.training.stream import spool


@pytest.mark.parametrize(
    ("name", "epochs", "width", "rate"),
    [
        ("sgan-small", 100, 64, 0.005),
        ("sgan-printed-small", 150, 64, 0.004),
        ("sgan-minilm", 150, 32, 0.01),
        ("seq-gap-small", 40, 32, 0.01),
        ("seq-gpo-small", 40, 32, 0.01),
        ("seq-att-small", 40, 32, 0.01),
        ("skip-plan-small", 150, 64, 0.004),
    ],
)
def test_every_network_overfits_sixteen_procedures(workshop, toy, tmp_path, name, epochs, width, rate):
    changes = {"width": width, "schedule.epochs": epochs, "validate_every": epochs, "rates.network": rate}
    train(tiny_recipe(name, workshop, changes, pictures=name == "sgan-small"), toy, tmp_path / "model", dev=toy)
    summary = evaluate_pools(load_scorer_from(tmp_path / "model"), evaluation_pools(toy)).summary()
    assert len(summary) == (2 if name == "sgan-small" else 1)
    for figures in summary.values():
        assert figures["MRR"] > 0.95
        assert "AUC" not in figures if name == "skip-plan-small" else figures["AUC"] > 0.95


@pytest.mark.parametrize(
    ("name", "first", "second"),
    [
        ("sgan-base", {"edges"}, set()),
        ("sgan-intra", {"edges", "attention"}, set()),
        ("sgan-inter", {"edges"}, {"flow_in", "flow_out"}),
        ("sgan", {"edges", "attention"}, {"flow_in", "flow_out"}),
        ("seq-att", {"ranking", "start", "edges", "attention"}, set()),
    ],
)
def test_the_full_recipes_train_their_own_terms_and_their_encoders(workshop, toy, name, first, second):
    recipe = tiny_recipe(name, workshop, {"schedule.epochs": 25})
    model = Model(recipe.model, torch.device("cpu")).train()
    with spool(toy, "toy") as data:
        objective = PoolObjective(model, recipe, data, data)
        early, late = (objective.losses(objective.updates(epoch)[0][0], epoch) for epoch in (4, 5))
    for terms, expected in ((early, first), (late, first | second)):
        assert set(terms) == {f"{modality}/{term}" for modality in ("image", "text") for term in expected}
    sum(late.values()).backward()
    groups = objective.parameter_groups()
    assert [group["lr"] for group in groups] == list(recipe.rates.model_dump().values())
    assert all(parameter.grad is not None for group in groups for parameter in group["params"])


def test_shares_of_labels_are_exact_and_nested(workshop, toy):
    model = Model(tiny_recipe("sgan-small", workshop).model, torch.device("cpu"))
    with spool(toy, "toy") as data:
        recipes = [tiny_recipe("sgan-small", workshop, {"losses.label_share": share}) for share in (0.25, 0.5)]
        few, more = (PoolObjective(model, recipe, data, data).supervised for recipe in recipes)
    assert (few.sum(), more.sum(), (few & more).sum()) == (4, 8, 4)


@pytest.mark.parametrize("kind", ["t5", "gpt2"])
def test_generate_then_retrieve_ranks_by_what_any_generator_writes(workshop, toy, tmp_path, kind):
    tokenizer = transformers.AutoTokenizer.from_pretrained(workshop / "tiny-bert")
    shared = {"vocab_size": len(tokenizer), "pad_token_id": 0, "eos_token_id": 3, "bos_token_id": 2}
    torch.manual_seed(0)
    if kind == "t5":
        config = transformers.T5Config(d_model=8, d_ff=8, d_kv=4, num_layers=1, decoder_start_token_id=0, **shared)
        generator = transformers.T5ForConditionalGeneration(config)
    else:
        generator = transformers.GPT2LMHeadModel(
            transformers.GPT2Config(n_embd=8, n_head=1, n_layer=1, tie_word_embeddings=False, **shared)
        )
    for part in (tokenizer, generator):
        part.save_pretrained(tmp_path / "generator")
    options = {"generator": str(tmp_path / "generator"), "tokens": 4}
    recipes = {"generate-then-retrieve": {"options": options}, "cosine": {}}
    written, plain = (
        read_config(train(tiny_recipe(name, workshop, changes, pictures=False), toy, tmp_path / name, dev=toy))
        for name, changes in recipes.items()
    )
    assert written.training["dev_figures"]["text/MRR"] < plain.training["dev_figures"]["text/MRR"]


def test_small_variants_keep_the_network_and_the_losses():
    for name in [name for name in RECIPES if f"{name}-small" in RECIPES]:
        full, small = get_recipe(name), get_recipe(f"{name}-small")
        assert (small.name, small.network, small.losses) == (f"{name}-small", full.network, full.losses)
        assert not small.text.tune and not small.vision.tune


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.toml", '\ufeffvision = "none"\r\n[schedule]\r\nepochs = 3\r\n'),
        ("a.JSON", '{"vision": null, "schedule.epochs": 3}'),
    ],
)
def test_changes_come_from_toml_json_or_the_command_line(tmp_path, name, content):
    (tmp_path / name).write_text(content, encoding="utf-8")
    recipe = get_recipe("sgan", read_changes(tmp_path / name))
    assert recipe == get_recipe("sgan", parse_change("vision=none") | parse_change("schedule.epochs = 3"))
    assert (recipe.vision, recipe.schedule.epochs, recipe.schedule.ramp_loss) == (None, 3, True)


@pytest.mark.parametrize(
    ("name", "changes", "message"),
    [
        ("sgan-tiny", {}, "no recipe called"),
        ("sgan", {"schedule.epoch": 3}, r"schedule\.epoch: extra"),
        ("sgan", {"losses.label_share": 20}, "label_share"),
    ],
)
def test_a_wrong_setting_is_named(name, changes, message):
    with pytest.raises(StepgraphError, match=message):
        get_recipe(name, changes)
