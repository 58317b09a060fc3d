"""JSON, JSON Lines and schema.org data."""

import gzip
import json
import os
from pathlib import Path

import pytest

from stepgraph import StepgraphError, read_steps
from stepgraph.formats import parse_guides, parse_steps, read_guides

TEA = ["Boil water & wait.", "Warm the pot.", "Pour."]
A, B, C = TEA


def texts(value, name="a.json"):
    return [step.text for step in parse_steps(value if isinstance(value, str) else json.dumps(value), name).steps]


def step(text, **more):
    return {"@type": "HowToStep", "text": text, **more}


def section(*items, name="For the pot"):
    return {"@type": "HowToSection", "name": name, "itemListElement": list(items)}


def recipe(instructions):
    return {"@context": "https://schema.org", "@type": "Recipe", "name": "Tea", "recipeInstructions": instructions}


def page(script):
    return f'<!DOCTYPE html><script type="application/ld+json">{script}</script><ol><li>Home<li>Shop</ol>'


@pytest.mark.parametrize(
    "instructions",
    [
        TEA,
        [TEA],
        " ".join(TEA),
        "".join(TEA),
        "\r\n\r\n".join(TEA),
        "<br/>".join(TEA),
        [" ".join(TEA)],
        f"1. {A} 2. {B} 3. {C}",
        f"Step 1\n{A}\nStep 2\n{B}\nStep 3\n{C}",
        f"<h3>The pot</h3><ol><li>{A}</li><li>Warm\nthe pot.</li><li>{C}</li></ol>",
        f"&lt;p&gt;{A}&lt;/p&gt;&lt;p&gt;{B}&lt;/p&gt;&lt;p&gt;{C}&lt;/p&gt;",
        step(f"1. {A}\n2. {B}\n3. {C}"),
        ["Step 1", A, "For the pot:", "", None, f"2. {B}", "3.", f"Step 3: {C}"],
        [step("<p>Boil&nbsp;<b>water</b> &amp;amp;\r\nwait.</p>", name="Step 1"), step(B, name="Warm"), step(C)],
        [section(), section(step(A), section(step(B))), {"@type": "HowToSection", "name": "Serve"}, step(C)],
        [{"@type": "HowToSection", "itemListElement": step(A)}, {"name": B}, step("", name="Step 3"), step([C])],
        [step(C, position=3), step(A, position="1"), step(B, position=2)],
        {"@type": "ItemList", "itemListElement": [{"@type": "ListItem", "item": step(text)} for text in TEA]},
        [
            step(None, itemListElement=[{"text": "Boil water"}, {"@type": "HowToTip", "text": "No"}, "& wait."]),
            step("Step 2", description=B),
            step({"@value": C, "@language": "en"}),
        ],
    ],
)
def test_shapes_of_instructions(instructions):
    assert texts(recipe(instructions)) == texts(page(json.dumps(recipe(instructions))), "a.html") == TEA


@pytest.mark.parametrize(
    "data",
    [
        [{"@type": "WebSite"}, recipe(TEA)],
        {"@type": "WebPage", "mainEntity": recipe(TEA)},
        {"@graph": [{"@type": "HowTo", "step": ["Print this page."]}, recipe([]), recipe(TEA)]},
        {"@type": ["Thing", "https://schema.org/HowTo"], "schema:step": [step(text) for text in TEA]},
        {"@graph": [recipe([{"@id": text} for text in TEA]), *(step(text, **{"@id": text}) for text in TEA)]},
    ],
)
def test_a_guide_is_found_wherever_it_stands(data):
    assert texts(data) == TEA


def test_one_step_object_stays_one_step():
    assert texts(recipe([step(f"{A} {B}")])) == [f"{A} {B}"]


def test_text_that_is_not_markup_stays():
    lines = ["Keep it <60 °C and >40 °C", "Type <script> or <your name>", "Check a <b and c> d"]
    assert texts(recipe(lines)) == lines


def test_goal_order_and_durations():
    guide = parse_steps(json.dumps(recipe([step(A, timeRequired="PT4M", image="https://x.test/a.jpg"), step(B)])))
    assert (guide.goal, guide.ordered, guide.steps[0].minutes, guide.steps[0].image) == ("Tea", True, 4, None)


def test_sloppy_json_in_a_page():
    sloppy = json.dumps(recipe(TEA)).replace('"]', '",]').replace("the pot", "the\npot")
    assert texts(page(f"//<![CDATA[\n{sloppy};\n//]]>"), "a.html") == TEA


@pytest.mark.parametrize(
    "body",
    [
        '<ol itemprop="recipeInstructions"><li>{}<li>{}<li>{}</ol>',
        '<div itemprop="recipeInstructions"><p>{}<p>{}<p>{}</div>',
        '<p itemprop="recipeInstructions">{}</p>' * 3,
        '<p itemprop="step" itemscope itemtype="http://schema.org/HowToStep"><b>1</b><i itemprop="text">{}</i></p>' * 3,
    ],
)
def test_microdata(body):
    author = '<p itemprop="author" itemscope><b itemprop="name">Cook</b></p>'
    html = f'<div itemscope itemtype="http://schema.org/Recipe">{author}<h2 itemprop="name">Tea</h2>{body}</div>'
    guide = parse_steps(html.format(*TEA), "a.html")
    assert (guide.goal, [step.text for step in guide.steps]) == ("Tea", TEA)


@pytest.mark.skipif("STEPGRAPH_SAMPLES" not in os.environ, reason="needs the sample pages")
def test_sample_sites():
    lines = (Path(os.environ["STEPGRAPH_SAMPLES"]) / "recipe-pages.jsonl").read_text(encoding="utf-8").splitlines()
    right = 0
    for site in map(json.loads, lines):
        (guide,) = parse_guides(json.dumps(site["json_ld"]), "a.json")
        right += [s.text for s in getattr(guide, "steps", [])] == [text.strip() for text in site["steps"]]
    assert right >= 0.98 * len(lines)


@pytest.mark.parametrize("name", ["a.json", "a.jsonl", ""])
@pytest.mark.parametrize(
    "content",
    [
        json.dumps(TEA, indent=2),
        json.dumps({"Title": "Tea", "Steps": TEA}, indent=2),
        json.dumps([{"text": text} for text in TEA]),
        json.dumps([{"step": n, "Instruction": text} for n, text in enumerate(TEA)]),
        "\n".join(json.dumps({"text": text}) for text in TEA),
        json.dumps({"id": 1, "goal": "Tea", "steps": [A, {"text": B}, C], "edges": [[0, 2]]}),
    ],
)
def test_shapes_of_json(content, name):
    assert texts(content, name) == TEA


def test_fields_of_json_steps_are_kept():
    steps = [{"id": 7, "text": "Boil", "duration": "1 h", "tools": ["pot"], "hot": True, "litres": 2}]
    (found,) = parse_steps(json.dumps(steps)).steps
    assert (found.id, found.minutes, found.model_extra) == ("7", 60, {"tools": ["pot"], "hot": True, "litres": 2})


def test_a_record_keeps_its_order_and_its_spans():
    record = {"goal": "Tea", "ordered": True, "steps": [{"text": " Boil  water", "spans": [[7, 12]]}]}
    guide = parse_steps(json.dumps(record))
    assert (guide.goal, guide.ordered, guide.steps[0].text[7:12]) == ("Tea", True, "water")
    assert not parse_steps(json.dumps({"steps": TEA})).ordered


def test_a_saved_plan_is_a_guide(word_planner, tmp_path):
    steps = parse_steps("ID,Step,Minutes,Owner\nA,Boil water,3,Ann\nB,Pour water,,", "a.csv").steps
    plan = word_planner.arrange("Tea", steps, ordered=True)
    plan.save(tmp_path / "plan.json")
    guide = read_steps(tmp_path / "plan.json")
    assert (guide.goal, guide.ordered, guide.steps) == ("Tea", True, steps)


@pytest.mark.parametrize("name", ["set.jsonl", "set.jsonl.gz"])
def test_a_bad_record_costs_only_itself(tmp_path, name):
    good = json.dumps({"id": "tea", "goal": "Tea", "steps": TEA})
    content = f'{{"id": "cut\n{good}\n\n{{"steps": ["a"], "edges": [[0, 1]]}}\n{good}\n'.encode()
    (tmp_path / name).write_bytes(gzip.compress(content) if name.endswith("gz") else content)
    cut, first, out_of_range, last = read_guides(tmp_path / name)
    assert "line 1, column" in str(cut)
    assert "line 4: the edge [0, 1] is out of range" in str(out_of_range)
    assert first == last
    assert first.source.endswith(f"{name}#tea")


def test_loose_steps_with_a_broken_line_make_no_guide():
    (only,) = parse_guides('{"text": "Boil"}\n{"text": \n{"text": "Pour"}', "a.jsonl")
    assert isinstance(only, StepgraphError)
