"""What /api/read says beside the steps."""

import threading

import pytest
from formats.test_tables import saved, workbook
from web.support import picture
from web.test_api import read

from stepgraph.progress import log
from stepgraph.web.remarks import collect_remarks

HEADER = ["Op", "Instruction", "Predecessors"]


def test_warnings_reach_the_client_and_not_the_servers_log(client, caplog):
    found = read(client, a_csv=b"Step;Minutes;Photo\nCut;#REF!;cut.png\nFit;2;", b_png=picture()).json()
    for words in ("line 2: '#REF!' is not a duration", "'cut.png' is not among", "No step names the picture b.png"):
        assert any(words in warning for warning in found["warnings"])
    assert "#REF!" not in caplog.text
    assert read(client, a_csv=b"Step;Minutes\nCut;1").json()["warnings"] == []


def test_a_request_collects_only_its_own_warnings_and_not_too_many(caplog):
    with collect_remarks() as remarks:
        other = threading.Thread(target=log.warning, args=["Of another request"])
        other.start()
        other.join()
        for number in range(25):
            log.warning("Row %d", number)
    assert remarks == [*(f"Row {number}" for number in range(20)), "… and 5 more."]
    assert caplog.messages == ["Of another request"]


@pytest.mark.parametrize(
    ("cell", "before", "warned"),
    [
        *((cell, [0, 1], False) for cell in ("10,20", "10; 20", "10 20", "10 & 20", "0010/0020", "Op 10, OP20")),
        ("cut it, slowly", [0], False),
        ("10.0", [0], False),
        ("-", [], False),
        ("10, 99", [0], True),
        ("10.2", [], True),
        ("10-20", [], True),
        ("30", [], True),
    ],
)
def test_predecessors_become_edges_or_warnings(client, cell, before, warned):
    table = f"Op|Text|Predecessor\n10|Cut it, slowly|\n20|Bend it|\n30|Fit it|{cell}"
    found = read(client, a_csv=table.encode()).json()
    assert (found["edges"], bool(found["warnings"])) == ([[step, 2] for step in before], warned)


def test_a_predecessor_further_down_means_that_the_rows_are_not_in_order(client):
    found = read(client, a_csv=b"Op;Text;After\n10;Fit;20\n20;Cut;").json()
    assert (found["edges"], found["ordered"]) == ([[1, 0]], False)


def test_sheets_are_joined_or_one_is_chosen(client):
    book = workbook(A=[HEADER, [10, "Cut"], [50, "Bend", 10]], B=[HEADER, [10, "Fold"], [20, "Pack", "10, 50"]])
    files = {"files": ("a.xlsx", saved(book))}
    both = client.post("/api/read", files=files).json()
    assert (both["guides"], both["edges"]) == (["a.xlsx#A", "a.xlsx#B"], [[0, 1], [2, 3], [1, 3]])
    one = client.post("/api/read", files=files, params={"guide": "a.xlsx#B"}).json()
    assert (one["goal"], one["ordered"], one["edges"], one["guides"]) == ("B", True, [[0, 1]], both["guides"])
    assert "'20' waits for '50'" in one["warnings"][0]
    assert client.post("/api/read", files=files, params={"guide": "C"}).status_code == 422
