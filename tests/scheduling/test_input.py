import openpyxl
import pytest
from typer.testing import CliRunner

from stepgraph import Plan
from stepgraph.cli import app

GUIDES = {
    "guide.pdf": b"%PDF-1.4\n" + bytes(range(256)),
    "western.csv": "Step\nSauté\n".encode("cp1252"),
    "cyrillic.txt": "Налить воду".encode("cp1251"),
    "guide.json": b'{"steps": ["Boil"]}',
}


@pytest.mark.parametrize("name", ["guide.xlsx", "pictures", *GUIDES])
def test_a_guide_must_be_arranged_first(tmp_path, caplog, name):
    path = tmp_path / name
    if name in GUIDES:
        path.write_bytes(GUIDES[name])
    elif path.suffix:
        openpyxl.Workbook().save(path)
    else:
        path.mkdir()
    message = str(CliRunner().invoke(app, ["schedule", str(path)]).exception)
    assert name in message
    assert "arrange it first" in message
    assert "UTF-8" not in message + caplog.text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"])
@pytest.mark.parametrize("around", ["\r\n {}", "```json\n{}\n```"])
def test_a_plan_opens_however_it_was_saved(word_planner, encoding, around):
    plan = word_planner.arrange("Sauté", ["Heat the pan"])
    assert Plan.parse(around.format(plan.render("json")).encode(encoding)).to_dict() == plan.to_dict()
