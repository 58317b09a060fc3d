"""What becomes of a deleted plan's pictures."""

import os
import time

import pytest
from web.support import GOAL, new_plan, picture, save


def upload(client, colour):
    return client.post("/api/pictures", files={"file": ("a.png", picture(colour))}).json()["id"]


def plan_with(client, *images):
    return new_plan(client, steps=[{"text": f"Step {number}", "image": one} for number, one in enumerate(images)])


def delete(client, plan):
    return client.delete(f"/api/saved/{plan['id']}", params={"revision": plan["revision"]}).status_code


def let_hours_pass(workspace):
    for file in (workspace / "pictures").rglob("*.jpg"):
        os.utime(file, (time.time() - 7200,) * 2)


@pytest.fixture
def swept(client, workspace):
    def remaining():
        client.app.state.services.sweep()
        return {file.name for file in (workspace / "pictures").glob("*.jpg")}

    return remaining


def test_only_the_pictures_that_nothing_else_has_are_removed(client, workspace, swept):
    own, shared, guessed, loose = (upload(client, colour) for colour in ("red", "green", "blue", "white"))
    doomed, other = plan_with(client, own, shared, guessed), plan_with(client, shared, guessed)
    other["sheet"]["steps"][1]["image"] = None
    other = save(client, other).json()
    assert delete(client, doomed) == 204
    assert swept() == {own, shared, guessed, loose}
    let_hours_pass(workspace)
    assert swept() == {shared, guessed, loose}
    assert delete(client, other) == 204
    let_hours_pass(workspace)
    assert swept() == {loose}
    assert not list((workspace / "pictures" / "released").iterdir())


def test_a_refused_deletion_costs_no_picture(client, workspace, swept):
    image = upload(client, "red")
    assert delete(client, plan_with(client, image) | {"revision": 7}) == 409
    let_hours_pass(workspace)
    assert swept() == {image}


def test_a_tab_can_keep_its_copy_of_a_plan_that_another_deleted(client, workspace, swept):
    plan = plan_with(client, image := upload(client, "red"))
    delete(client, plan)
    swept()
    copy = {key: plan[key] for key in ("sheet", "guess", "guessed_by")}
    assert client.post("/api/saved", json=copy).status_code == 201
    let_hours_pass(workspace)
    assert swept() == {image}


def test_each_use_gives_a_picture_its_time_anew(client, workspace, swept):
    planned, again = upload(client, "red"), upload(client, "green")
    delete(client, plan_with(client, planned, again))
    let_hours_pass(workspace)
    assert client.post("/api/arrange", json={"goal": GOAL, "steps": [{"text": "a", "image": planned}]}).is_success
    upload(client, "green")
    assert swept() == {planned, again}


def test_a_data_set_keeps_its_picture_and_can_be_annotated_again(start, dataset, workspace):
    client = start(datasets={"chores": dataset})
    delete(client, client.post("/api/datasets/chores/sheets", json={"id": "pictured"}).json())
    let_hours_pass(workspace)
    start().app.state.services.close()  # A server sweeps as it starts.
    assert not list((workspace / "pictures").glob("*.jpg"))
    plan = client.post("/api/datasets/chores/sheets", json={"id": "pictured"}).json()
    assert client.get(f"/api/pictures/{plan['sheet']['steps'][0]['image']}").status_code == 200
