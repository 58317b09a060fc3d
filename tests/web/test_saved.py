import io
import sqlite3
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest
from web.support import EDGES, ROBOT, STEPS, new_plan, picture, save

from stepgraph import StepgraphError
from stepgraph.data.datasets import read_procedures


def exported(client, folder):
    zipfile.ZipFile(io.BytesIO(client.get("/api/corrections").content)).extractall(folder)
    return read_procedures(folder / "train.jsonl")


def whole_queue(client):
    for _ in range(600):
        queue = client.get("/api/datasets/chores/queue").json()
        if queue["scored"] == queue["total"]:
            return queue
        time.sleep(0.05)
    pytest.fail("The queue was never scored.")


def test_an_untouched_plan_renders_as_the_planner_made_it(client, word_planner):
    pool = ["Wax the car", "Grind coffee beans", "Weigh coffee beans", "grind the coffee beans"]
    plan = client.post("/api/saved/plan", json={"goal": "Make coffee", "steps": pool}).json()
    rendered = client.get(f"/api/saved/{plan['id']}/render?format=json").json()
    assert rendered == word_planner.plan("Make coffee", pool).to_dict()


def test_exports_and_the_timeline_follow_the_corrections(client):
    plan = new_plan(client)
    assert plan["sheet"]["edges"] == EDGES
    plan["sheet"]["steps"][1]["done"] = True
    assert save(client, plan, edges=[[1, 0], [0, 2], [1, 2]]).json()["revision"] == 2
    rendered = client.get(f"/api/saved/{plan['id']}/render?format=json").json()
    assert [(step["index"], step["depends_on"]) for step in rendered["steps"]] == [(1, []), (0, [1]), (2, [0]), (3, [])]
    assert client.get(f"/api/saved/{plan['id']}/schedule").json()["ready"] == [0, 3]


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"edges": [*EDGES, [3, 0]]}, "the edges form the cycle"),
        ({"edges": [[0, 9]]}, "not kept"),
        ({"goal": " \x1c"}, "the goal is empty"),
        ({"edges": [], "steps": [{"text": "ab", "spans": [[0, 3]]}]}, "outside the step's text"),
        ({"edges": [], "steps": [{"image": "0" * 32 + ".jpg"}]}, "upload it first"),
        ({"edges": [], "steps": [], "labelled_by": ROBOT}, "at least one step"),
    ],
)
def test_a_bad_edit_changes_nothing(client, changes, words):
    plan = new_plan(client)
    refused = save(client, plan, **changes)
    assert refused.status_code == 422 and words in refused.json()["detail"]
    assert client.get(f"/api/saved/{plan['id']}").json() == plan


def test_of_many_edits_to_one_revision_exactly_one_wins(start):
    clients = [start(), start()]  # Two servers on one workspace.
    plan = new_plan(clients[0])
    with ThreadPoolExecutor(8) as pool:
        answers = list(pool.map(lambda n: save(clients[n % 2], plan, comment=f"tab {n}"), range(8)))
    assert sorted(answer.status_code for answer in answers) == [200] + [409] * 7
    winner = next(answer.json() for answer in answers if answer.is_success)
    assert clients[1].get(f"/api/saved/{plan['id']}").json() == winner
    assert save(clients[0], plan, comment=winner["sheet"]["comment"]).json() == winner
    assert clients[0].delete(f"/api/saved/{plan['id']}?revision=1").status_code == 409
    assert clients[0].delete(f"/api/saved/{plan['id']}?revision=2").status_code == 204
    assert clients[1].get("/api/saved").json() == []


def test_corrections_export_as_a_data_set(client, tmp_path):
    new_plan(client, "Never checked")
    assert client.get("/api/corrections").status_code == 404
    plan = new_plan(client)
    image = client.post("/api/pictures", files={"file": ("a.png", picture())}).json()["id"]
    labels = {"spans": [(5, 10)], "boxes": [(0.1, 0.2, 0.5, 0.9)], "links": [(0, 0)]}
    plan["sheet"]["steps"][0] |= labels | {"image": image, "picture_type": "photo"}
    plan["sheet"]["steps"][1]["kept"] = False
    save(client, plan, edges=[[0, 2], [2, 3], [0, 3]], labelled_by=ROBOT, comment="Fine")
    [record] = exported(client, tmp_path / "out")
    assert [step.text for step in record.steps] == [STEPS[0], *STEPS[2:]]
    assert (record.edges, record.ordered) == ([(0, 1), (1, 2)], True)
    assert [step.text for step in record.distractors] == [STEPS[1]]
    assert record.steps[0].model_dump(include={*labels, "picture_type"}) == labels | {"picture_type": "photo"}
    assert record.steps[0].image == tmp_path / "out" / "pictures" / image and record.steps[0].image.is_file()
    assert (record.labelled_by, record.guessed_by, record.comment) == (ROBOT, "built-in", "Fine")


def test_a_backward_edge_or_a_copy_teaches_nothing_false(client, tmp_path):
    save(client, new_plan(client), edges=[[3, 0]], labelled_by=ROBOT)
    pool = ["Wax the car", "Grind coffee", "grind the coffee"]
    save(client, client.post("/api/saved/plan", json={"goal": "Coffee", "steps": pool}).json(), labelled_by=ROBOT)
    backward, pooled = exported(client, tmp_path)
    assert not backward.ordered
    assert [step.text for step in pooled.distractors] == ["Wax the car"]


def test_the_queue_offers_the_least_sure_first_and_keeps_the_records_fields(start, dataset, tmp_path):
    client, before = start(datasets={"chores": dataset}), dataset.read_bytes()
    assert [offer["id"] for offer in whole_queue(client)["offers"]] == ["vague", "pictured", "clear"]
    assert client.post("/api/datasets/chores/sheets", json={"id": "clear"}).json()["sheet"]["edges"] == [[0, 1]]
    answer = client.post("/api/datasets/chores/sheets", json={"id": "pictured"})
    assert str(tmp_path) not in answer.text
    save(client, answer.json(), edges=[[0, 1]], labelled_by=ROBOT)
    assert client.post("/api/datasets/chores/sheets", json={"id": "pictured"}).json()["revision"] == 2
    queue = whole_queue(client)
    assert ([offer["id"] for offer in queue["offers"]], queue["checked"]) == (["vague", "clear"], 1)
    [record] = exported(client, tmp_path / "out")
    assert (record.id, record.group, record.licence, record.edges) == ("pictured", "sewing", "CC BY 4.0", [(0, 1)])
    assert record.distractors[0].text == "Boil an egg" and record.steps[0].image.is_file()
    assert dataset.read_bytes() == before


def test_a_full_disk_is_reported_and_loses_nothing(client):
    plan = new_plan(client)
    with client.app.state.services.database.transaction() as connection:
        connection.execute("PRAGMA max_page_count = 1")  # SQLite then fails as it does on a full disk.
    refused = save(client, plan, comment="x" * 20_000)
    assert refused.status_code == 507 and "disk is full" in refused.json()["detail"]
    assert client.get(f"/api/saved/{plan['id']}").json() == plan


@pytest.mark.parametrize(
    ("statement", "words"),
    [("PRAGMA user_version = 2", "newer format 2"), ("PRAGMA application_id = 1", "other program"), (None, "restore")],
)
def test_a_newer_foreign_or_damaged_workspace_is_left_alone(start, workspace, statement, words):
    new_plan(start())
    path = workspace / "workspace.sqlite"
    if statement:
        with closing(sqlite3.connect(path)) as connection:
            connection.execute(statement)
    else:
        path.write_bytes(path.read_bytes()[:6000])
    before = path.read_bytes()
    with pytest.raises(StepgraphError, match=words):
        start()
    assert path.read_bytes() == before


def test_a_workspace_of_format_1_still_opens(start, workspace, tmp_path):
    workspace.mkdir()
    with closing(sqlite3.connect(workspace / "workspace.sqlite")) as connection:
        connection.executescript((Path(__file__).parent.parent / "stored" / "workspace-1.sql").read_text())
    client = start()
    [record] = exported(client, tmp_path / "out")
    assert (record.edges, record.steps[0].spans, record.labelled_by) == ([(0, 2), (1, 2), (2, 3)], [(5, 10)], ROBOT)
    [summary] = client.get("/api/saved").json()
    assert save(client, client.get(f"/api/saved/{summary['id']}").json(), comment="Later").json()["revision"] == 3
    assert client.get("/api/teaching").json()["rounds"][0]["report"]["after"]["edge_f1"] == 0.5
