import json
import os
from pathlib import Path

import numpy as np
import pytest
from PIL import ExifTags, Image
from typer.testing import CliRunner

from stepgraph import StepgraphError
from stepgraph.cli import app
from stepgraph.data.datasets import read_procedures
from stepgraph.data.importers import graphs, guides
from stepgraph.data.importers.common import collect
from stepgraph.data.importers.visualhow import visualhow
from stepgraph.data.pictures import open_picture


def box(left, top, width, height, label="region"):
    return {"left": left, "top": top, "width": width, "height": height, "label": label}


STEPS = {"step_list": ["Rinse the rice.", "Add salt & oil."], "image_url": ["web/7/7_0.jpg", "web/7/7_1.jpg"]}
LABELS = {
    "split": "val",
    "step_to_dependency_index_result": "[[], [0]]",
    "step_to_object_selected_result": [[["rice"], ["Rinse", "absent"]], [["salt &amp; oil"], []]],
    "step_to_object_bbox_result": [
        [[[box(10, 0, 20, 10, "rice")], None], [], [[box(30, 10, 99, 99), box(50, 50, 5, 5)]]],
        [[[box(0, 0, 40, 20, "salt &amp; oil")]], [], [None]],
    ],
}
MERGED = {"task_title": "How to Cook Rice", "method_title": "In a Pan", **STEPS, **LABELS}


def draw(folder, orientation=1):
    (folder / "images/7").mkdir(parents=True, exist_ok=True)
    picture, exif = Image.new("L", (40, 20)), Image.Exif()
    picture.paste(255, (10, 0, 30, 10))
    picture.paste(255, (30, 10, 40, 20))
    exif[ExifTags.Base.Orientation] = orientation
    for name in ("7_0.jpg", "7_1.jpg"):
        picture.save(folder / "images/7" / name, exif=exif, quality=100)


def write(path, content):
    path.write_text(json.dumps(content))
    return path


@pytest.mark.parametrize("layout", ["merged", "public"])
def test_both_visualhow_layouts_give_the_same_record(tmp_path, layout):
    draw(tmp_path)
    if layout == "merged":
        positions = [[[[10, 14]], [[0, 5], [-1, 5]]], [[[4, 14]], []]]
        write(
            tmp_path / "dataset.json", {"07_0": MERGED | {"step_to_object_selected_index_position_result": positions}}
        )
    else:
        titles = {"article_title": "How to Cook Rice", "problem_title": "In a Pan"}
        write(tmp_path / "wikiHow_data.json", {"07_0": titles | STEPS})
        write(tmp_path / "visualHow_annotations.txt", {"article_id": "07", "problem_index": 0, **LABELS})
    result = CliRunner().invoke(app, ["data", "import", "visualhow", str(tmp_path), "-o", str(tmp_path / "out")])
    assert result.exit_code == 0, result.exception
    (record,) = read_procedures(tmp_path / "out/dev.jsonl.gz")
    assert (record.goal, record.group, record.edges) == ("How to Cook Rice (In a Pan)", "07", [(0, 1)])
    first, second = record.steps
    assert (first.spans, first.boxes, first.links) == (
        [(10, 14), (0, 5)],
        [(0.25, 0, 0.75, 0.5), (0.75, 0.5, 1, 1)],
        [(0, 0)],
    )
    assert (second.spans, second.links) == ([(4, 14)], [(0, 0)])
    assert first.image.samefile(tmp_path / "images/7/7_0.jpg")


@pytest.mark.parametrize("orientation", range(1, 9))
def test_boxes_follow_a_picture_when_it_is_turned_upright(tmp_path, orientation):
    draw(tmp_path, orientation)
    step = collect(visualhow(write(tmp_path / "dataset.json", {"7_0": MERGED}))).splits["dev"][0].steps[0]
    picture = open_picture(step.image)
    for part in step.boxes:
        assert np.mean(picture.crop(np.multiply(part, picture.size * 2).round().tolist())) > 240


def test_bad_records_are_named_and_missing_pictures_leave_the_text(tmp_path, caplog):
    key = "step_to_dependency_index_result"
    problems = {
        "1_0": MERGED | {key: [[1], [0]]},
        "2_0": MERGED | {key: [[]]},
        "3_0": 5,
        "4_0": MERGED | {key: [[1], []]},
    }
    imported = collect(visualhow(write(tmp_path / "dataset.json", problems)))
    for message, cause in zip(imported.rejected, ["1_0: the edges form the cycle", "1 entries", "3_0"], strict=True):
        assert cause in message
    (record,) = imported.splits["dev"]
    assert (record.ordered, record.steps[0].image, record.steps[0].boxes) == (False, None, None)
    assert "pictures were not found" in caplog.text


def test_a_table_maps_addresses_to_files(tmp_path):
    draw(tmp_path)
    (tmp_path / "table.csv").write_text("web/7/7_0.jpg,images/7/7_1.jpg\n")
    records = visualhow(write(tmp_path / "dataset.json", {"7_0": MERGED}), image_table=tmp_path / "table.csv")
    assert collect(records).splits["dev"][0].steps[0].image.name == "7_1.jpg"


def test_proscript_loses_its_start_and_goal(tmp_path):
    events = {"0": "pour", "1": "boil", "2": "feel cold", "3": "make tea"}
    record = {"scenario": "make tea", "events": events, "context": "feel cold", "events_minutes": {"0": 1, "1": 4}}
    path = write(tmp_path / "dev.jsonl", record | {"gold_edges_for_prediction": ["2->1", "1->0", "0->3"]})
    (script,) = collect(graphs.proscript(path)).splits["dev"]
    assert [(step.text, step.minutes) for step in script.steps] == [("pour", 1), ("boil", 4)]
    assert (script.edges, script.context, script.ordered) == ([(1, 0)], "feel cold", False)


def test_complextasks_keeps_direct_edges_and_tells_none_from_unknown(tmp_path):
    task = {"id": 1, "task": "move", "subtasks": [{"id": n + 5, "name": f"step {n}"} for n in range(3)]}
    edges = [{"parent": a, "child": b} for a, b in ((5, 6), (5, 7), (6, 7))]
    tasks = [task | {"subtask_dependencies": edges}, task | {"subtask_order_matters": "No"}, task]
    records = collect(graphs.complextasks(write(tmp_path / "tasks.json", tasks))).splits["train"]
    assert [record.edges for record in records] == [[(0, 1), (1, 2)], [], None]


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_wikihow_titles_lose_only_their_method_numbers(tmp_path, newline):
    titles = [
        "How to Use Word 2007",
        "How to Use Word 20101",
        "How to Use Word 20102",
        "How to Play MP3",
        "How to Run3",
    ]
    rows = "".join(f'"\nOpen it, slowly.;\n,\nSay ""hi"".",{title},text\n' for title in titles)
    (tmp_path / "all.csv").write_text(f"\ufeffHeadline,title,text\n{rows},How to Rest,\n", "utf-8", newline=newline)
    imported = collect(guides.wikihow(tmp_path / "all.csv"))
    records = imported.splits["train"]
    assert [record.goal[7:] for record in records] == ["Use Word 2007", *["Use Word 2010"] * 2, "Play MP3", "Run"]
    assert [step.text for step in records[0].steps] == ["Open it, slowly.", 'Say "hi".']
    assert "line 22: its headline lists no step" in imported.rejected[0]


def test_myfixit_loses_its_markup(tmp_path):
    steps = [
        {"Order": 1, "Text_raw": "'''Pry''' 2'' up; see [http://example.com|this]."},
        {"Order": 0, "Text_raw": "Unplug."},
    ]
    path = write(
        tmp_path / "m.json", {"Title": "Fix", "Guidid": 3, "Ancestors": ["Fan", "Appliance", "Root"], "Steps": steps}
    )
    (record,) = collect(guides.myfixit(path)).splits["train"]
    assert [step.text for step in record.steps] == ["Unplug.", "Pry 2'' up; see this."]
    assert record.category == ["Appliance", "Fan"]


@pytest.mark.parametrize("layout", ["visualhow", "proscript", "complextasks", "wikihow", "myfixit"])
@pytest.mark.parametrize("content", [None, b"", b"\xff\x00\x80", b"[1, null]", b'{"a": []}'])
def test_the_wrong_file_is_refused_and_nothing_is_written(tmp_path, layout, content):
    if content is not None:
        (tmp_path / "wrong.json").write_bytes(content)
    result = CliRunner().invoke(
        app, ["data", "import", layout, str(tmp_path / "wrong.json"), "-o", str(tmp_path / "out")]
    )
    assert isinstance(result.exception, StepgraphError)
    assert "wrong.json" in str(result.exception)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("read", "name", "kept", "rejected"),
    [
        (graphs.proscript, "proscript-official-fields.json", 40, 0),
        (graphs.complextasks, "mscomplextasks.json", 30, 0),
        (guides.wikihow, "wikihowAll.csv", 77, 3),
        (guides.myfixit, "myfixit.jsonl", 25, 0),
    ],
)
def test_real_samples(read, name, kept, rejected):
    path = Path(os.environ.get("STEPGRAPH_SAMPLES", "")) / name
    if not path.exists():
        pytest.skip("set STEPGRAPH_SAMPLES")
    imported = collect(read(path))
    assert (len(imported.splits["train"]), len(imported.rejected)) == (kept, rejected)
