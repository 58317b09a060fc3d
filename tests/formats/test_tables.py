import io
from datetime import time, timedelta

import openpyxl
import pytest
from PIL import Image

from stepgraph import StepgraphError, read_steps
from stepgraph.formats import parse_guides, parse_steps

CLEAN = 'ID,Step,Minutes,Owner\nA1,"Boil water, 2 l",1.5,Ann\nA2,Pour it,20,Bo\n'
EXPECTED = [("A1", "Boil water, 2 l", 1.5, {"owner": "Ann"}), ("A2", "Pour it", 20, {"owner": "Bo"})]


def read(content, name="a.csv"):
    return [(s.id, s.text, s.minutes, s.model_extra) for s in parse_steps(content, name).steps]


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    return book


def saved(book):
    out = io.BytesIO()
    book.save(out)
    return out.getvalue()


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        "id;STEP;minutes ;owner\nA1;Boil water, 2 l;1,5;Ann\n;;;\n\nA2;Pour it;20;Bo\n",
        "ID\tStep\tMinutes\tOwner\nA1\tBoil water, 2 l\t1.5\tAnn\nA2\tPour it\t20\tBo".encode("utf-16"),
        f"Make tea,,,\n,,,\n{CLEAN}",
        f"Instructions\nName,Ann\nExported,2024-01-31\n\n{CLEAN}",
        CLEAN.replace("A2", "ID,Step,Minutes,Owner\nA2"),
        f"sep=,\n{CLEAN}",
        f"```csv\n{CLEAN}```\n",
        f"{CLEAN}Total,,21.5,\n",
        f"{CLEAN},Total,21.5,\n",
        CLEAN.replace("\n", ",\n"),
        'Owner, Time (s), Description, ID\nAnn, 90, "Boil water, 2 l", A1\nBo, 1.2e3, Pour it, A2',
        'ID,Task,Duration,Owner\n,,(h),\nA1,"Boil water, 2 l",0.025,Ann\nA2,Pour it,20 min,Bo',
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(content):
    assert read(content) == EXPECTED


@pytest.mark.parametrize("name", ["", "a.txt", "a.tsv"])
def test_tab_separated_text_is_a_table_under_any_name(name):
    assert read("ID\tStep\nA1\tBoil water", name) == [("A1", "Boil water", None, {})]


@pytest.mark.parametrize("header", ["", "Step\n", "Tea\n\nTEXT\n"])
@pytest.mark.parametrize("lines", [["Boil water, then wait", "Pour it"], ["Boil water, then wait", "Pour it, slowly"]])
def test_one_column_needs_no_quotes(header, lines):
    assert [row[1] for row in read(header + "\n".join(lines))] == lines


@pytest.mark.parametrize("header", ["", "Lfd;Tätigkeit\n", "Step;Instruction\n", "No.;Step\n"])
def test_numbers_and_words_need_no_known_header(header):
    assert [row[1] for row in read(header + "1;Boil water\n2;Pour it")] == ["Boil water", "Pour it"]


@pytest.mark.parametrize(
    ("content", "ordered"),
    [
        ("Step,Text\n10,Boil\n20,Pour", True),
        ("Step,Text\n1.9,Boil\n1.10,Pour", True),
        ("Step,Text\n20,Pour\n10,Boil", False),
        ("ID,Text\n1,Boil\n2,Pour", False),
        ("Step\n1. Boil\n2. Pour", True),
    ],
)
def test_only_rising_step_numbers_make_a_table_ordered(content, ordered):
    assert parse_steps(content, "a.csv").ordered is ordered


@pytest.mark.parametrize(
    ("header", "cell", "minutes"),
    [
        ("Minutes", "１．５", 1.5),
        ("Minutes", "1 200,5", 1200.5),
        ("Minutes", "1.200,5", 1200.5),
        ("Minutes", "1,200.5", 1200.5),
        ("Minutes", "20-25", 25),
        ("Minutes", "n/a", None),
        ("Hours", "1/2", 30),
        ("Hours", "1.25", 75),
        ("duration_s", "30", 0.5),
        ("Time (h:mm)", "1:30", 90),
        ("Time (mm:ss)", "1:30", 1.5),
        ("Duration", "0:01:30", 1.5),
        ("Duration", "PT1H5M", 65),
        ("Estimated time", "1h 30m", 90),
        ("Time zone", "5", None),
    ],
)
def test_durations(header, cell, minutes):
    assert read(f"Step;{header}\nBoil;{cell}")[0][2] == minutes


def test_a_duration_that_cannot_be_read_is_named_and_kept(caplog):
    ((_, _, minutes, fields),) = read("Step,Minutes\nBoil,#REF!")
    assert (minutes, list(fields.values())) == (None, ["#REF!"])
    assert "a.csv, line 2: '#REF!' is not a duration" in caplog.text


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('Step,Minutes\nBoil,"1,200"', "line 2: the duration '1,200' can be read in two ways"),
        ("Step;Minutes\nBoil;1.200", "line 2: the duration '1.200' can be read in two ways"),
        ("Step,Duration\nBoil,1:30", "line 2: the duration '1:30' may be h:mm or mm:ss"),
        ("Step,Minutes\nBoil, then pour,5", "line 2: there are more cells than the header has"),
        ('Step,Minutes\nWait,1\n"Boil,5\nPour,3', "line 3: a quotation mark is never closed"),
        ("Foo,Bar\nBoil water,Ann\nPour it,Bo", "no header says which column holds the steps"),
        ("Step,Minutes\n1,5\n2,3", "no column holds the steps"),
        ("Step,Minutes\n", "holds no steps"),
    ],
)
def test_what_is_ambiguous_is_refused_with_its_cause(content, message):
    with pytest.raises(StepgraphError, match=message):
        read(content)


@pytest.mark.parametrize(
    ("above", "goal"),
    [("Tea,", "Tea"), ("# Exported: 1 May\nTea", "Tea"), ("Report\nGoal:,Tea", "Tea"), (",Values", None)],
)
def test_the_goal_stands_above_the_header(above, goal):
    assert parse_steps(f"{above}\nStep,Minutes\nBoil,5", "a.csv").goal == goal


@pytest.mark.parametrize("name", ["a.csv", "a.xlsx", "a.html"])
@pytest.mark.parametrize(
    ("above", "goal", "warned"),
    [
        (["Values"], None, False),
        (["Task details"], None, False),
        (["Step information"], None, False),
        (["Make tea", "Timing"], "Make tea", False),
        (["Make tea", ""], "Make tea", False),
        (["Make a pot of tea"], "Make a pot of tea", False),
        (["Goal: Values"], "Values", False),
        (["Pancakes"], "Pancakes", True),
    ],
)
def test_a_label_over_the_columns_is_not_the_goal(above, goal, warned, name, caplog):
    rows = [*([text, ""] for text in above), ["Step", "Minutes"], ["Boil", "5"]]
    content = {
        "a.csv": "\n".join(map(",".join, rows)),
        "a.xlsx": saved(workbook(A=rows)),
        "a.html": "<table>" + "".join("<tr><td>" + "<td>".join(row) for row in rows),
    }
    assert parse_steps(content[name], name).goal == goal
    assert ("is taken as the goal: if it only labels the columns" in caplog.text) is warned


def test_a_last_step_is_not_taken_for_a_row_of_totals():
    assert [row[1] for row in read("Step,Kind\nList the costs,Entry\nAdd them up,Sum")] == [
        "List the costs",
        "Add them up",
    ]


def test_columns_with_the_names_of_our_fields_are_kept():
    assert list(read("Step,Boxes,Note,Note\nPack,3,a,b")[0][3].values()) == ["3", "a", "b"]


def test_a_column_of_goals_splits_the_table():
    guides = parse_guides("Goal,Step\nTea,Boil\n,Pour\nToast,Slice", "a.csv")
    assert [(g.goal, g.source, len(g.steps)) for g in guides] == [("Tea", "a.csv#Tea", 2), ("Toast", "a.csv#Toast", 1)]


def test_workbook_with_a_title_an_offset_and_other_sheets():
    rows = [[None, "Make tea"], [], [None, "ID", "Step", "Minutes", "Owner"]]
    rows += [[None, "A1", "Boil water, 2 l", 1.5, "Ann"], [], [None, "A2", "Pour it", 20, "Bo"]]
    content = saved(workbook(Notes=[["Read me"]], Parts=[["Name", "Count"], ["Pot", 1]], Work=rows))
    assert read(content, "a.xlsx") == read(content, "") == EXPECTED
    assert parse_steps(content).goal == "Make tea"


def test_each_sheet_of_steps_is_a_guide():
    content = saved(workbook(Tea=[["Step"], ["Boil"]], Toast=[["Step"], ["Slice"]]))
    assert [guide.goal for guide in parse_guides(content)] == ["Tea", "Toast"]


def test_times_in_a_workbook():
    content = saved(workbook(A=[["Step", "Duration"], ["Boil", time(0, 1, 30)], ["Cure", timedelta(hours=30)]]))
    assert [row[2] for row in read(content, "a.xlsx")] == [1.5, 1800]


def test_a_picture_on_a_row_belongs_to_its_step(tmp_path):
    Image.new("RGB", (8, 6), "red").save(tmp_path / "p.png")
    book = workbook(A=[["Step", "Photo"], ["Boil"], ["Pour"]])
    for corner in ("C1", "B3"):
        book["A"].add_image(openpyxl.drawing.image.Image(tmp_path / "p.png"), corner)
    book.save(tmp_path / "a.xlsx")
    first, second = read_steps(tmp_path / "a.xlsx").steps
    assert first.image is None
    assert second.image.read_bytes() == (tmp_path / "p.png").read_bytes()
    assert parse_steps(saved(openpyxl.load_workbook(tmp_path / "a.xlsx"))).steps[1].image is None
