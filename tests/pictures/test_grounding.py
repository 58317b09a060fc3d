import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw
from typer.testing import CliRunner

from stepgraph import Procedure, Step, StepgraphError
from stepgraph.cli import app
from stepgraph.data.datasets import read_procedures
from stepgraph.data.phrases import key_phrases
from stepgraph.models.grounding import Detector, choose_boxes, ground, ground_step


class EachPhrase:
    name = "a stand-in"

    def find(self, picture, phrases):
        return [((0, 0, len(phrase) / 20, 1), number) for number, phrase in enumerate(phrases)]


@pytest.mark.parametrize(
    ("text", "phrases"),
    [
        ("Water the plants.", ["Water", "plants"]),
        ("Gently place the red wire in the cut, then solder it.", ["place", "red wire", "cut", "solder"]),
        ("Pull out the M2.5 bolts", ["Pull out", "M2.5 bolts"]),
        ("!!! 🙂", []),
    ],
)
def test_key_phrases_are_actions_and_things(text, phrases):
    assert [text[phrase.start : phrase.end] for phrase in key_phrases(text)] == phrases


@given(st.lists(st.sampled_from(["İ", "ß", "cut", "up", "the", "back", "box", " ", "\n", "'"]) | st.text(max_size=3)))
def test_phrases_lie_in_the_text_and_never_overlap(parts):
    text = " ".join(parts)
    edges = [edge for phrase in key_phrases(text) for edge in (phrase.start, phrase.end)]
    assert [0, *edges, len(text)] == sorted([0, *edges, len(text)])


def test_weak_nested_and_all_covering_boxes_are_dropped():
    boxes = np.array([[0, 0, 0.5, 0.5], [0.1, 0.1, 0.4, 0.4], [0.5, 0.5, 1, 1], [0, 0.5, 0.5, 1], [0, 0, 1, 1]])
    scores = np.array([0.8, 0.7, 0.6, 0.1, 0.5])
    assert choose_boxes(boxes, scores) == [(0, 0, 0.5, 0.5), (0.5, 0.5, 1, 1)]
    assert choose_boxes(boxes, scores / 100) == []


def test_boxes_are_linked_to_things_and_records_are_marked():
    (record,) = ground(
        [Procedure(id="a", goal="a", steps=[Step(text="Glue the lid to the frame", image="a.png")])], EachPhrase()
    )
    step = record.steps[0]
    assert (step.spans, step.links) == ([(0, 4), (9, 12), (20, 25)], [(1, 0), (2, 1)])
    assert step.boxes == [(0, 0, 0.15, 1), (0, 0, 0.25, 1)]
    assert record.model_extra["attention_labels"].startswith("model-labelled")
    assert list(ground([record], EachPhrase())) == [record]


def test_existing_labels_stay_unless_replaced():
    step = Step(text="Glue the lid", image="a.png", spans=[(0, 12)], boxes=[(0, 0, 1, 1)])
    (record,) = ground([Procedure(id="a", goal="a", steps=[step])], EachPhrase())
    assert (record.steps, record.model_extra) == ([step], {})
    assert ground_step(step, EachPhrase(), replace=True).boxes == [(0, 0, 0.15, 1)]


@pytest.mark.parametrize("size", [None, 48])
def test_the_detector_scores_a_box_for_each_patch(tiny_owl, tmp_path, size):
    Image.new("RGB", (20, 30), "red").save(tmp_path / "a.png")
    boxes, scores = Detector(tiny_owl, side=size).detect(tmp_path / "a.png", ["lid", "long " * 40])
    assert (boxes.shape, scores.shape) == (((size or 32) ** 2 // 64, 4), (2, len(boxes)))
    assert ((boxes >= 0) & (boxes <= 1)).all()


def test_the_command_writes_each_split_and_overwrites_nothing(tmp_path, tiny_siglip):
    Image.new("RGB", (8, 8)).save(tmp_path / "a.png")
    for split, step in (("train", {"text": "Glue the lid", "image": "a.png"}), ("dev", "Glue the lid")):
        (tmp_path / f"{split}.jsonl").write_text(json.dumps({"id": "a", "goal": "a", "steps": [step]}))
    arguments = ["data", "ground", str(tmp_path), "-o", str(tmp_path / "out")]
    assert "not an OWL" in str(CliRunner().invoke(app, [*arguments, "--model", tiny_siglip]).exception)
    assert CliRunner().invoke(app, [*arguments, "--source", "heuristic"]).exit_code == 0
    train, dev = (read_procedures(tmp_path / f"out/{split}.jsonl")[0].steps[0] for split in ("train", "dev"))
    assert (train.boxes, train.image.exists()) == ([(0.25, 0.25, 0.75, 0.75)], True)
    assert (dev.spans, dev.boxes) == ([(0, 4), (9, 12)], None)
    assert isinstance(CliRunner().invoke(app, arguments).exception, StepgraphError)


@pytest.mark.real_model
def test_the_real_detector_finds_a_shape(tmp_path):
    picture = Image.new("RGB", (400, 200), "white")
    ImageDraw.Draw(picture).ellipse((280, 20, 380, 120), "red")
    picture.save(tmp_path / "a.png")
    step = ground_step(Step(text="Cut out the red circle", image=tmp_path / "a.png"), Detector(side=384))
    assert step.boxes[0] == pytest.approx((0.7, 0.1, 0.95, 0.6), abs=0.12)
