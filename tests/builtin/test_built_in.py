"""The shipped model, as users run it."""

import random
from pathlib import Path

import networkx as nx
import numpy as np
import pytest

from stepgraph import Planner, Request, Step, StepgraphError
from stepgraph.data.datasets import read_procedures
from stepgraph.graph.orders import closure, to_matrix
from stepgraph.runtime.folder import BUILT_IN
from stepgraph.runtime.scoring import Problem

pytestmark = pytest.mark.real_model
POOL = (Path(__file__).parents[2] / "examples" / "steps.txt").read_text().splitlines()
TYRE = {step for step in POOL if any(word in step for word in ("the car ", "wheel"))}
CAKE = [
    "Preheat the oven to 180 C.",
    "Mix the flour, sugar, eggs and butter.",
    "Pour the batter into a tin.",
    "Bake the cake for 30 minutes.",
    "Let the cake cool.",
    "Spread the icing over the cake.",
]


def waits(plan, first, second):
    return nx.has_path(plan.to_networkx(), first, second)


def padding(count):
    words = [verb + " the " + noun for verb in ("Polish", "Sketch", "Weigh") for noun in ("flute", "coin", "vase")]
    return [f"{words[i % 9]} on shelf {i}" for i in range(count)]


def test_it_is_small_enough_to_ship():
    assert sum(file.stat().st_size for file in BUILT_IN.iterdir()) <= 40_000_000


@pytest.mark.parametrize("extra", [0, 2000])
def test_it_finds_the_steps_of_the_example(built_in, extra):
    assert {step.text for step in built_in.plan("Change a flat tyre", POOL + padding(extra)).steps} == TYRE


def test_a_pool_with_nothing_for_the_goal_gives_an_empty_plan(built_in):
    assert built_in.plan("File a tax return", POOL).steps == []


@pytest.mark.parametrize("ordered", [False, True])
def test_nobody_ices_the_cake_while_it_bakes(built_in, ordered):
    plan = built_in.arrange("Bake a cake", CAKE, ordered=ordered)
    assert all(waits(plan, *pair) for pair in [(0, 3), (1, 2), (2, 3), (3, 5)])


def test_the_order_of_the_input_changes_nothing(built_in):
    def content(pool):
        plan = built_in.plan("Change a flat tyre", pool)
        return [(s.text, s.relevance, s.confidence, [pool[i] for i in s.depends_on], s.attention) for s in plan.steps]

    assert content(POOL) == content(random.Random(0).sample(POOL, len(POOL)))


def test_without_ordered_the_network_cannot_see_the_order(in_float32):
    steps = [Step(text=text) for text in CAKE]
    forward, backward = in_float32.scorer.dependencies([Problem("Bake a cake", s) for s in (steps, steps[::-1])])
    assert np.allclose(forward.before, backward.before[::-1, ::-1], atol=1e-4)


def test_batch_mates_change_nothing(built_in):
    requests = [
        Request("Change a flat tyre", POOL),
        Request("Bake a cake", CAKE, False),
        Request("Make tea", POOL[:19]),
    ]
    for request, together in zip(requests, built_in.many(requests), strict=True):
        assert together.edges() == next(built_in.many([request])).edges()


def test_the_exported_model_and_pytorch_agree(in_float32):
    exported, original = in_float32.scorer, Planner.load(device="cpu").scorer
    pools = [Problem("Change a flat tyre", [Step(text=text) for text in POOL + padding(n)]) for n in (0, 300)]
    for ours, theirs in zip(exported.relevance(pools), original.relevance(pools), strict=True):
        assert np.allclose(ours.scores, theirs.scores, atol=1e-3)
    guides = [Problem("Bake a cake", [Step(text=text) for text in CAKE[:n]], n == 6) for n in (1, 5, 6)]
    for ours, theirs in zip(exported.dependencies(guides), original.dependencies(guides), strict=True):
        assert np.allclose(ours.before, theirs.before, atol=1e-3)
        assert np.allclose(ours.direct, theirs.direct, atol=1e-3)


def test_eight_bits_stay_close_to_pytorch(built_in):
    ours, theirs = built_in.scorer, Planner.load(device="cpu").scorer
    assert (ours.embed(POOL) * theirs.embed(POOL)).sum(1).min() > 0.99
    guide = [Problem("Bake a cake", [Step(text=text) for text in CAKE], True)]
    assert np.allclose(ours.dependencies(guide)[0].before, theirs.dependencies(guide)[0].before, atol=0.05)


def test_attention_falls_on_whole_words_of_the_text(built_in):
    text = "2. Caramelise the  [SEP] onions."
    words = built_in.arrange("Make soup", [text]).steps[0].attention.words
    assert [text[start:end] for start, end, _ in words] == ["Caramelise", "the", "SEP", "onions"]
    assert sum(weight for _, _, weight in words) == pytest.approx(1, abs=0.01)


def test_long_guides_work_and_cut_text_is_reported(built_in):
    plan = built_in.arrange("Bake cakes", [*CAKE * 17, "Stir the batter. " * 200], ordered=True)
    assert len(plan.steps) == 103
    assert all(waits(plan, start + 3, start + 5) for start in range(0, 102, 6))
    assert [note for note in plan.notes if "Only the start of" in note and "Stir the batter" in note]


def test_a_long_ordered_guide_keeps_nine_tenths_of_its_true_pairs(built_in):
    parts = read_procedures(Path(__file__).parents[2] / "benchmarks" / "everyday.jsonl")[::3]
    steps = [step for part in parts for step in part.steps]
    starts = np.cumsum([0, *(len(part.steps) for part in parts)])
    edges = [(start + a, start + b) for start, part in zip(starts, parts, strict=False) for a, b in part.edges]
    plan = built_in.arrange("Jobs for today", steps, ordered=True)
    found, true = (closure(to_matrix(each, len(steps))) for each in (plan.edges(), edges))
    assert found[true].mean() >= 0.9
    assert len(plan.stages()) < len(steps) * 0.75


@pytest.mark.parametrize(
    ("goal", "steps"),
    [
        ("Tee kochen", ["Wasser kochen", "Teebeutel einlegen", "Wasser aufgießen"]),
        ("Faire du thé", ["Faire bouillir de l'eau", "Mettre les feuilles dans la théière"]),
        ("Hacer té", ["Hervir el agua", "Poner las hojas en la tetera", "Servir"]),
        ("Fare il caffè", ["Riempire la caldaia di acqua", "Mettere la moka sul fuoco"]),
        ("泡茶", ["烧水", "放茶叶"]),
        ("Заварить чай", ["Вскипятить воду", "Залить листья"]),
    ],
)
def test_another_language_is_refused_with_the_cure(built_in, goal, steps):
    with pytest.raises(StepgraphError, match=r"only English.*builtin-multilingual"):
        built_in.arrange(goal, steps)


@pytest.mark.parametrize(
    "steps",
    [
        ["Sauté the jalapeños", "Purée the tomatillos", "Garnish with crème fraîche and pico de gallo"],
        ["Deburr flange", "Anodize bracket", "Torque M8 fasteners", "Loctite threads"],
        ["Use electrodialysis", "Add decanoic acid", "Use nanofiltration", "Desalinate brine", "Use osmosis"],
        ["kubectl apply -f deploy.yaml", "Run terraform plan", "Rebase onto main"],
    ],
)
def test_english_with_strange_words_is_planned(built_in, steps):
    assert len(built_in.arrange("Finish job", steps).steps) == len(steps)
