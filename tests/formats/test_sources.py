"""Folders, pictures, limits, and input that is no guide at all."""

import io
import json
import subprocess
import sys
import zipfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from stepgraph import Guide, StepgraphError, limits, read_steps
from stepgraph.formats import document, find_sources, parse_guides, parse_steps, read_guides, read_pool


def make(folder, files):
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.new("RGB", (4, 4)).save(path) if content is None else path.write_text(content, encoding="utf-8")
    return folder


def pairs(guide):
    return [(step.text, step.image and step.image.name) for step in guide.steps]


@pytest.mark.parametrize(
    "captions",
    [
        {"2.txt": "Boil\n", "10.txt": "Pour"},
        {"captions.txt": "Boil\nPour\n"},
        {"captions.txt": "10.JPG: Pour\n2.png: Boil\n"},
        {"captions.txt": "10.JPG\tPour\n2.png\tBoil\n"},
        {"Captions.csv": "File name;Caption\n10.JPG;Pour\n2.png;Boil"},
        {"captions.csv": "10.JPG,Pour\n2.png,Boil"},
        {"metadata.jsonl": '{"file_name": "2.png", "text": "Boil"}\n{"file_name": "10.JPG", "text": "Pour"}'},
    ],
)
def test_a_folder_of_pictures(tmp_path, captions):
    guide = read_steps(make(tmp_path / "make-tea", {"10.JPG": None, "2.png": None, "._2.png": "", **captions}))
    assert (guide.goal, guide.ordered, pairs(guide)) == ("make tea", True, [("Boil", "2.png"), ("Pour", "10.JPG")])


def test_pictures_need_no_captions_and_camera_names_give_no_order(tmp_path):
    guide = read_steps(make(tmp_path, {"IMG_0001.jpg": None, "IMG_0002.jpg": None}))
    assert (guide.ordered, pairs(guide)) == (False, [(None, "IMG_0001.jpg"), (None, "IMG_0002.jpg")])


@pytest.mark.parametrize("caption", ["", "\ufeff", "\n"])
def test_an_empty_caption_is_none(tmp_path, caption):
    assert pairs(read_steps(make(tmp_path, {"1.png": None, "1.txt": caption}))) == [(None, "1.png")]


def test_a_folder_of_guides(tmp_path):
    files = {"a.md": "- Boil", "b.json": "{", "images/1.png": None, "more/c.txt": "Pour", "shelf/1.png": None}
    make(tmp_path, {**files, ".git/d.txt": "No", "~$e.docx": "", "f.exe": ""})
    assert [path.name for path in find_sources(tmp_path)] == ["a.md", "b.json", "c.txt", "shelf"]
    assert [type(found) for found in read_guides(tmp_path)] == [Guide, StepgraphError, Guide, Guide]
    (tmp_path / "b.json").unlink()
    assert [step.source for step in read_pool(tmp_path)] == list(map(str, find_sources(tmp_path)))
    with pytest.raises(StepgraphError, match="holds several guides"):
        read_steps(tmp_path)


NAMING = {
    "a.md": "1. Boil\n\n![kettle]({})\n\n2. Pour",
    "b.md": '- Boil <img src="{}">\n- Pour',
    "c.md": "## Step 1\n![]({})\n\nBoil\n## Step 2\nPour",
    "a.csv": "Step,Photo\nBoil,{}\nPour,",
    "a.json": '[{{"text": "Boil", "image": "{}"}}, "Pour"]',
    "b.json": '{{"@type": "HowTo", "step": [{{"text": "Boil", "image": {{"url": "{}"}}}}, "Pour"]}}',
}


@pytest.mark.parametrize("name", NAMING)
def test_pictures_are_found_beside_the_guide(tmp_path, name, caplog):
    make(tmp_path, {"img/a é.png": None, name: NAMING[name].format("img/a%20é.png")})
    assert pairs(read_steps(tmp_path / name)) == [("Boil", "a é.png"), ("Pour", None)]
    (tmp_path / "img/a é.png").unlink()
    assert pairs(read_steps(tmp_path / name)) == [("Boil", None), ("Pour", None)]
    assert "is missing" in caplog.text


@pytest.mark.parametrize("name", NAMING)
def test_parsing_never_follows_a_path(tmp_path, name, monkeypatch):
    monkeypatch.chdir(make(tmp_path, {"private.png": None}))
    for path in ("private.png", (tmp_path / "private.png").as_posix()):
        assert parse_steps(NAMING[name].format(path), name).steps[0].image is None
    upload = {"private.png": tmp_path / "upload.png"}
    assert parse_steps(NAMING[name].format("../private.png"), name, pictures=upload).steps[0].image.name == "upload.png"


def test_a_step_cannot_be_only_a_missing_picture():
    with pytest.raises(StepgraphError, match=r"line 2: the picture 'a\.png' is not at hand"):
        parse_steps("Boil\na.png", "a.txt")


def test_plain_text_loads_no_other_reader(tmp_path):
    script = "import sys, stepgraph; stepgraph.read_steps(sys.argv[1]); print(*sys.modules)"
    command = [sys.executable, "-c", script, make(tmp_path, {"a.txt": "Boil\nPour"}) / "a.txt"]
    loaded = set(subprocess.run(command, capture_output=True, text=True, check=True).stdout.split())
    assert "stepgraph.formats.plain" in loaded
    assert not loaded & {
        "numpy",
        "PIL",
        "openpyxl",
        "markdown_it",
        "mammoth",
        "pypdf",
        "networkx",
        "rich",
        "torch",
    }


def zipped(content):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("word/document.xml", content)
    return out.getvalue()


REFUSALS = [
    ("a.txt", "Boil\n" + "x" * 20_001, "line 2: the step is longer than 20,000 characters"),
    ("a.csv", "Step\n" + "x" * 200_000, "line 2: a cell is too long"),
    ("a.txt", "x" * 400_001, "is larger than"),
    ("a.txt", "x\n" * 1001, "more than 1,000 lines"),
    ("a.html", "<i>" * 2100, "more than 1,000 elements"),
    ("a.html", "<table><tr>" + "<td colspan=999>x" * 11, "more than 1,000 rows of ten cells"),
    ("a.json", "[" * 101 + "]" * 101, "nested more than 100 levels"),
    ("a.json", "[" * 100_000, "nested more than 100 levels"),
    ("a.html", "<ul><li>x" * 101, "nested more than 100 levels"),
    ("a.html", '<script type="application/ld+json">' + '{"a":' * 5000 + "</script>", "nested more than 100 levels"),
    ("a.md", "- " * 150 + "x", "nested more than 100 levels"),
    ("a.docx", zipped(" " * 500_001), "unpacks to more than"),
    ("a.docx", zipped("<a/>" * 1001), "more than 1,000 elements"),
    ("a.docx", zipped('<!DOCTYPE a [<!ENTITY b "c">]><a>&b;</a>'), "declares XML entities"),
    ("a.txt", "Вскипятите воду\nЗалейте чай".encode("cp1251"), "save it as UTF-8"),
    ("a.txt", "Boil water".encode("utf-16-le"), "save it as UTF-8"),
    ("a.txt", "Boil water\nAdd chuť now".encode("cp1250"), "save it as UTF-8"),
    ("a.bin", bytes(range(256)), "save it as UTF-8"),
    ("a.doc", "x", "save it as .docx"),
    ("a.txt", " \n\n", "holds no steps"),
]


@pytest.mark.parametrize(("name", "content", "message"), REFUSALS, ids=[case[2] for case in REFUSALS])
def test_refusals(name, content, message, monkeypatch):
    monkeypatch.setattr(limits, "FILE_BYTES", 400_000)
    monkeypatch.setattr(limits, "UNPACKED_BYTES", 500_000)
    monkeypatch.setattr(document, "MOST_LINES", 1000)
    with pytest.raises(StepgraphError, match=message):
        parse_steps(content, name)


def check(content, name):
    """Guides with steps, or errors that name the file, and nothing else."""
    found = list(parse_guides(content, name))
    assert found
    for guide in found:
        assert guide.steps if isinstance(guide, Guide) else str(guide).startswith(name)


PIECES = [
    *'\n\n\n ,;\t"|:#-*<>[]{}()&.1',
    "1. ",
    "Step",
    "Step 1",
    "Ingredients",
    "Method",
    "Minutes",
    "Boil it",
    "Goal",
]
PIECES += ["<ol>", "<li>", "<h1>", "<p>", "<b>", "<table><tr><td>", "<![", "![](a.png)", "a.png", "---", "é", "\0", "²"]


@settings(max_examples=400)
@given(st.lists(st.sampled_from(PIECES), max_size=30), st.sampled_from(["a.txt", "a.md", "a.csv", "a.html", "a"]))
def test_any_text(pieces, name):
    check("".join(pieces), name)


@given(st.binary(max_size=100), st.sampled_from(["a.txt", "a.csv", "a.json", "a.xlsx", "a.docx", "a.pdf", "a"]))
def test_any_bytes(content, name):
    check(content, name)


KEYS = ["steps", "text", "image", "id", "minutes", "edges", "ordered", "goal", "spans", "format", "Step", "name"]
KEYS += ["@type", "@id", "@graph", "recipeInstructions", "itemListElement", "position"]
LEAVES = st.sampled_from([None, True, 0, -1, 1e400, "", "Boil. Pour.", "Recipe", "HowToStep", "stepgraph.plan/1"])


@settings(max_examples=300)
@given(
    st.recursive(LEAVES, lambda v: st.lists(v, max_size=3) | st.dictionaries(st.sampled_from(KEYS), v), max_leaves=9)
)
def test_any_json(value):
    check(json.dumps(value), "a.json")
