"""Tables as a workshop keeps them: operation numbers, several kinds of time, stations and sheets."""

import openpyxl
import pytest
from formats.test_tables import read, saved, workbook
from PIL import Image

from stepgraph.formats import parse_guides, parse_steps


@pytest.mark.parametrize(
    "name", ["Op", "Op No.", "Op #", "Op. Nr.", "Operation", "Operation number", "Seq No", "Task #"]
)
@pytest.mark.parametrize("prefix", ["", "OP", "Op "])
def test_operation_numbers_name_and_order_the_steps(name, prefix):
    guide = parse_steps(f"{name};Description\n{prefix}10;Cut it\n{prefix}20;Fit it", "a.csv")
    assert ([step.id for step in guide.steps], guide.ordered) == ([f"{prefix}10", f"{prefix}20"], True)


def test_numbers_in_the_names_of_operations_give_no_order():
    assert not parse_steps("Operation;Instruction\nDrill 5 mm;Drill it\nReam 6 mm;Ream it", "a.csv").ordered


@pytest.mark.parametrize(
    ("header", "minutes", "unused"),
    [
        ("Run time (min);Length (m)", 30, None),
        ("Labor hours;Qty", 1800, None),
        ("Std min;Qty", 30, None),
        ("Process time [s];Qty", 0.5, None),
        ("Run time (h);Minutes", 6, None),
        ("Setup (min);Run (min)", 6, "Setup (min)"),
        ("Takt time (s);Qty", None, "Takt time (s)"),
        ("Time (TMU);Run", None, "Time (TMU)"),
    ],
)
def test_a_column_of_times_counts_or_is_named(header, minutes, unused, caplog):
    assert read(f"Op;Work element;{header}\n10;Cut it;30;6")[0][2] == minutes
    assert [message.split("'")[1] for message in caplog.messages] == ([unused] if unused else [])


def test_headings_totals_and_signatures_are_not_steps():
    rows = ["Op;Description;Min", "Station 1;;", "10;Cut it;1", ";Subtotal;1", ";STATION 2 - Fitting;", "20;Fit it;2"]
    rows += ["30;Total the parts;3", ";Total station 2;5", ";Total;6", "Approved by: QA;;"]
    assert read("\n".join(rows)) == [("10", "Cut it", 1, {}), ("20", "Fit it", 2, {}), ("30", "Total the parts", 3, {})]


@pytest.mark.parametrize("text", ["and deburr it", "Total the parts", "Section the tube"])
def test_a_step_without_a_number_is_kept_and_named(text, caplog):
    assert [row[1] for row in read(f"Op;Description\n10;Cut it\n;{text}\n20;Fit it")] == ["Cut it", text, "Fit it"]
    assert f"line 3: {text!r} has no number" in caplog.text


def test_a_title_may_have_a_label():
    assert parse_steps("Work Instruction: Fit the pump;\nRev:;B\nOp;Text\n10;Cut", "a.csv").goal == "Fit the pump"


def test_no_sheet_is_dropped_without_a_word(caplog):
    book = workbook(
        Cover=[["Rev", "Description"], ["A", "First issue"]],
        Cutting=[["Op", "Instruction"], [10, "Cut"]],
        Fitting=[["Op", "Description"], [20, "Fit"]],
    )
    assert [guide.goal for guide in parse_guides(saved(book), "a.xlsx")] == ["Cutting", "Fitting"]
    assert [message.partition(":")[0] for message in caplog.messages] == ["a.xlsx, sheet Cover is not read"]


def test_struck_text_and_a_second_picture_are_named(tmp_path, caplog):
    book = workbook(A=[["Step"], ["Cut"], ["Fit"]])
    book["A"]["A3"].font = openpyxl.styles.Font(strike=True)
    for colour, corner in (("red", "B2"), ("blue", "C2")):
        Image.new("RGB", (8, 6), colour).save(tmp_path / f"{colour}.png")
        book["A"].add_image(openpyxl.drawing.image.Image(tmp_path / f"{colour}.png"), corner)
    parse_steps(saved(book), "a.xlsx", store=tmp_path)
    assert "row 2 has several pictures" in caplog.text
    assert "row 3: 'Fit' is struck out" in caplog.text


def test_an_uploaded_picture_is_found_in_any_case_or_named(tmp_path, caplog):
    content = "Text;Photo\nCut;photos\\op10.jpg\nFit;op20.jpg"
    guide = parse_steps(content, "a.csv", pictures={"OP10.JPG": tmp_path / "p"})
    assert [step.image for step in guide.steps] == [tmp_path / "p", None]
    assert "line 3: the picture 'op20.jpg' is not among the files" in caplog.text
