import base64
import csv
import io
import json
import re
from itertools import combinations
from pathlib import Path
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from stepgraph import Plan, StepgraphError
from stepgraph.graph.plans import Attention, PlanStep
from stepgraph.render import FORMATS, no_pictures
from stepgraph.render.data import plan_schema
from stepgraph.render.layout import layout
from stepgraph.render.pictures import thumbnail

TEXT = """\
Make tea
3 steps in 2 stages, chosen from 5. Steps in one stage can run side by side.

Stage       Step                            Waits for  Relied on
1      [4]  Boil the water.                            water
       [0]  Put leaves in the pot
2      [1]  Pour the water over the leaves  4, 0

Unsure
  Must [1] wait for [0]? Taken as yes (60% likely).

Closest steps left out
  [2] Warm the cups (40%)

Notes
  A note.
"""


def test_text(tea):
    assert tea.render("text") == f"{tea}\n" == TEXT


def test_mermaid_has_the_edges_and_dots_those_in_doubt(tea):
    assert tea.render("mermaid").splitlines()[-2:] == ["    s4 --> s1", "    s0 -.-> s1"]


def test_csv_names_predecessors_by_id_or_index(tea):
    def rows(plan):
        return [(row["id"], row["predecessors"]) for row in csv.DictReader(io.StringIO(plan.render("csv")))]

    assert rows(tea) == [("4", ""), ("0", ""), ("1", "4;0")]
    named = Plan(goal="Tea", steps=[step.model_copy(update={"id": f"T{step.index}"}) for step in tea.steps])
    assert rows(named)[-1] == ("T1", "T4;T0")


@pytest.mark.parametrize("format", sorted(set(FORMATS) - {"json", "csv", "graphml"}))
def test_an_empty_plan_says_so(format):
    assert "the plan is empty" in Plan(goal="Fly", steps=[]).render(format)


@pytest.mark.parametrize("format", FORMATS)
def test_no_format_lets_text_steer_a_terminal(format):
    text = "a\x1b[2J\x1b]0;b\x07\x9b\x00\x08\u202e\r"
    step = PlanStep(index=0, text=text, id=text, source=text, fields={text: text})
    assert not set(Plan(goal=text, steps=[step], notes=[text]).render(format)) & set("\x1b\x07\x9b\x00\x08\u202e\r")


@given(st.text(min_size=1), st.lists(st.tuples(st.integers(-3, 50), st.integers(-3, 50), st.floats(0, 1)), max_size=4))
def test_any_text_and_attention_give_well_formed_files(text, words):
    plan = Plan(goal=text, steps=[PlanStep(index=0, text=text, attention=Attention(words=words))])
    written = {format: plan.render(format) for format in FORMATS}
    for format in ("svg", "graphml"):
        ElementTree.fromstring(written[format].encode())
    assert Plan.parse(written["json"]) == plan


def test_the_published_schema_is_current_and_fits(tea):
    """To renew it: json.dumps(plan_schema(), indent=2)."""
    published = json.loads((Path(__file__).parents[2] / "docs/plan.schema.json").read_text(encoding="utf-8"))
    assert published == plan_schema()
    validator = pytest.importorskip("jsonschema_rs").validator_for(published)
    assert validator.is_valid(json.loads(tea.render("json")))
    assert not validator.is_valid({**tea.to_dict(), "steps": [{"text": "No index"}]})


@pytest.mark.parametrize("format", FORMATS)
def test_the_suffix_chooses_the_format(tea, tmp_path, format):
    tea.save(path := tmp_path / f"plan{FORMATS[format].suffix.upper()}")
    assert path.read_text(encoding="utf-8") == tea.render(format)


def test_saving_overwrites_nothing_unasked(tea, hostile, tmp_path):
    path = tmp_path / "plan.json"
    tea.save(path)
    tea.save(path)
    with pytest.raises(StepgraphError, match="overwrite=True"):
        hostile.save(path)
    assert Plan.load(path) == tea
    hostile.save(path, overwrite=True)
    assert Plan.load(path) == hostile
    with pytest.raises(StepgraphError, match="does not say which format"):
        tea.save(tmp_path / "plan.png")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda text: text.replace("plan/1", "plan/2"), "newer format 'stepgraph.plan/2': upgrade"),
        (lambda text: text[:200], r"line \d+, column \d+: this is not valid JSON"),
        (lambda text: text.replace("[4, 0]", "[4, 1]"), r"damaged \(step 1 depends on 1"),
        (lambda text: "Boil water", "not a saved plan"),
        (lambda text: "", "not a saved plan"),
    ],
)
def test_a_plan_that_cannot_be_loaded_says_why(tea, change, message):
    with pytest.raises(StepgraphError, match=message):
        Plan.parse(change(tea.render("json")))


def test_a_plan_that_powershell_redirected_loads(tea):
    assert Plan.parse(tea.render("json").encode("utf-16")) == tea


def test_a_plan_shows_itself_in_jupyter(tea):
    assert tea._repr_svg_() in tea._repr_html_()
    assert "Put leaves in the pot" in tea._repr_svg_()


@pytest.fixture
def pictured(tmp_path):
    Image.new("RGB", (64, 32), "grey").save(tmp_path / "a.png")
    step = PlanStep(index=0, image=str(tmp_path / "a.png"), attention=Attention(cells=[[1, 0], [0, 0]]))
    return Plan(goal="Look", steps=[step])


@pytest.mark.parametrize(("format", "embedded"), [("svg", 1), ("html", 3)])
def test_the_caller_decides_which_pictures_are_read(pictured, format, embedded, caplog):
    assert pictured.render(format).count("data:image/jpeg") == embedded
    assert "data:image" not in pictured.render(format, pictures=no_pictures)
    Path(pictured.steps[0].image).unlink()
    assert "a.png" in pictured.render(format)
    assert "cannot be read" in caplog.text


def test_the_heat_map_is_bright_where_the_model_looked(pictured):
    uri = thumbnail(Path(pictured.steps[0].image), [[0, 1], [0, 0]])
    picture = Image.open(io.BytesIO(base64.b64decode(uri.partition(",")[2]))).convert("L")
    assert picture.getpixel((60, 2)) > 50 + max(picture.getpixel(at) for at in ((2, 2), (2, 30), (60, 30)))


@given(st.lists(st.tuples(st.integers(20, 90), st.sets(st.integers(0, 24), max_size=3)), min_size=1, max_size=25))
def test_boxes_never_overlap_and_arrows_run_down_between_them(steps):
    edges = [(a, b) for b, (_, before) in enumerate(steps) for a in before if a < b]
    placed = layout({index: (100, height) for index, (height, _) in enumerate(steps)}, edges)
    boxes = placed.boxes
    for a, b in combinations(boxes.values(), 2):
        assert abs(a.x - b.x) >= 100 or a.y + a.height <= b.y or b.y + b.height <= a.y
    assert all(
        -0.1 <= box.x <= placed.width - 99.9 and box.y + box.height <= placed.height + 1e-6 for box in boxes.values()
    )
    assert [(route.before, route.after) for route in placed.routes] == edges
    for route in placed.routes:
        assert boxes[route.before].y + boxes[route.before].height < boxes[route.after].y
        for y, x in re.findall(r"V([\d.]+)C([-\d.]+)", route.path):
            others = (box for index, box in boxes.items() if index != route.before)
            assert not any(box.x < float(x) < box.x + 100 and box.y < float(y) <= box.y + box.height for box in others)


@pytest.mark.browser
def test_ticks_show_what_is_ready_and_outlast_a_reload(tea, tab, tmp_path):
    def ready():
        return tab.eval_on_selector_all(".stage .ready", "items => items.map(item => item.dataset.index)")

    tea.save(tmp_path / "tea.html")
    tab.goto((tmp_path / "tea.html").as_uri())
    assert (ready(), tab.locator("mark").all_inner_texts()) == (["4", "0"], ["water"])
    tab.check("#step-4 input")
    tab.click("#diagram [data-index='0']")
    tab.reload()
    assert (ready(), tab.inner_text("#progress")) == (["1"], "2 of 3 done.")


@pytest.mark.browser
def test_text_stays_inside_its_box(hostile, tab):
    texts = [
        "W" * 300,
        "mmm " * 200,
        "Щука ЖЮМ " * 30,
        "🍵" * 40,
        "Tighten the wheel nuts fully in a star pattern " * 9,
    ]
    steps = [PlanStep(index=100 + i, text=text) for i, text in enumerate(texts)]
    tab.set_content(Plan(goal="Long", steps=[*hostile.steps, *steps]).render("svg"))
    assert set(tab.eval_on_selector_all(".step", "steps => steps.map(step => step.getBBox().width)")) == {220}
