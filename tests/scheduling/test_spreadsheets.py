import csv
import io

import openpyxl
import pytest
from openpyxl.utils.escape import unescape
from typer.testing import CliRunner

from stepgraph import Known, Plan, Step, StepgraphError
from stepgraph.cli import app


@pytest.fixture
def plan(word_planner):
    steps = [Step(id="010", text="Cut", minutes=4), Step(id="020", text="Sauté", minutes=1.5)]
    steps.append(Step(id="030", text="Bake for 10 minutes"))
    return word_planner.arrange("Pie", steps, ordered=True, known=Known(edges=[(0, 2), (1, 2)]), caution=0)


def rows_of(path):
    if path.suffix == ".csv":
        return list(csv.reader(io.StringIO(path.read_text("utf-8-sig")), quoting=csv.QUOTE_NONNUMERIC))
    return [["" if cell is None else cell for cell in row] for row in openpyxl.load_workbook(path).active.values]


def schedule(*arguments):
    return CliRunner().invoke(app, ["schedule", *map(str, arguments)])


@pytest.mark.parametrize("suffix", [".csv", ".xlsx"])
def test_a_row_a_step_from_python_and_from_the_command(plan, tmp_path, suffix):
    saved, written = tmp_path / f"a{suffix}", tmp_path / f"b{suffix}"
    plan.save(tmp_path / "plan.json")
    plan.schedule(workers=2).save(str(saved))
    assert schedule(tmp_path / "plan.json", "--workers", 2, "-o", written).exit_code == 0
    header, *rows = rows_of(saved)
    assert header[:6] == ["id", "text", "worker", "start (min)", "end (min)", "slack (min)"]
    assert rows == [
        ["010", "Cut", 1, 0, 4, 0, 4, 0, "given", "yes", ""],
        ["020", "Sauté", 2, 0, 1.5, 2.5, 1.5, 0, "given", "no", ""],
        ["030", "Bake for 10 minutes", "", 4, 14, 0, 10, 10, "text", "yes", "010;020"],
    ]
    assert rows_of(written) == [header, *rows]

    finished = plan.schedule(done=[0, 1, 2])
    with pytest.raises(StepgraphError, match="overwrite=True"):
        finished.save(saved)
    assert "--force" in str(schedule(tmp_path / "plan.json", "-o", saved).exception)
    assert rows_of(saved) == [header, *rows]
    finished.save(saved, overwrite=True)
    assert rows_of(saved) == [header]


@pytest.mark.parametrize("text", ["=1+1", "+A1", "-A1", "@SUM(A1)", "#N/A", "Part _x0041_", "Ring\x07"])
def test_text_stays_text(word_planner, tmp_path, text):
    found, shown = word_planner.arrange("Goal", [text]).schedule(), text.replace("\x07", "\ufffd")
    found.save(tmp_path / "a.csv")
    assert rows_of(tmp_path / "a.csv")[1][1] == "'" * (text[0] in "=+-@") + shown
    found.save(tmp_path / "a.xlsx")
    cell = openpyxl.load_workbook(tmp_path / "a.xlsx").active["B2"]
    assert (cell.data_type, unescape(cell.value)) == ("s", shown)


def test_joined_guides_are_named(plan, word_planner, tmp_path):
    Plan.together([plan, word_planner.arrange("Tea", ["Pour"])]).schedule().save(tmp_path / "a.csv")
    assert {row[1]: row[-1] for row in rows_of(tmp_path / "a.csv")}.items() >= {("Cut", "Pie"), ("Pour", "Tea")}


def test_what_cannot_be_written_is_refused(plan, tmp_path):
    plan.save(tmp_path / "plan.json")
    assert "-o schedule.xlsx" in str(schedule(tmp_path / "plan.json", "--format", "xlsx").exception)
    assert ".xlsx" in str(schedule(tmp_path / "plan.json", "-o", tmp_path / "a.xls").exception)
    with pytest.raises(StepgraphError, match="choose text"):
        plan.schedule().save(tmp_path / "a", "svg")
    assert [path.name for path in tmp_path.iterdir()] == ["plan.json"]
