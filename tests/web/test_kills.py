"""The server is killed with SIGKILL, and started again on the same workspace."""

import itertools
import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from web.support import GOAL, STEPS, check_house_rules, in_process, new_plan, save


def edit_until_killed(client, plan, going):
    """Returns the last state that the server acknowledged. Each comment repeats the revision that it makes."""
    for number in range(5000):
        try:
            answer = save(client, plan, comment=f"{plan['revision'] + 1} " * 2000)
        except httpx.TransportError:
            return plan
        assert answer.status_code == 200
        plan = answer.json()
        if number == 2:
            going.set()
    pytest.fail("The server was never killed.")


def test_no_acknowledged_edit_is_lost(workspace):
    delays, acknowledged = random.Random(0), []
    for kills_left in (3, 2, 1, 0):
        with in_process(workspace) as (process, client), ThreadPoolExecutor(4) as pool:
            plans = [client.get(f"/api/saved/{plan['id']}").json() for plan in acknowledged]
            for found, last in zip(plans, acknowledged, strict=True):
                assert found == last or found["revision"] == last["revision"] + 1
                assert found["sheet"]["comment"] == f"{found['revision']} " * 2000
            if kills_left:
                going = [threading.Event() for _ in range(4)]
                plans = plans or [new_plan(client) for _ in going]
                editors = pool.map(edit_until_killed, itertools.repeat(client), plans, going)
                assert all(event.wait(60) for event in going)
                time.sleep(delays.uniform(0, 0.1))
                process.kill()
                acknowledged = list(editors)


@pytest.mark.real_model
def test_a_kill_during_teaching_keeps_the_edits_and_a_working_model(workspace):
    job = {"goal": GOAL, "steps": STEPS}
    with in_process(workspace, real_model=True) as (process, client):
        check_house_rules(client, 6)
        before = client.post("/api/arrange", json=job).json()
        assert client.post("/api/teaching").status_code == 202
        assert client.post("/api/teaching").status_code == 409
        for _ in range(6000):
            [lesson] = client.get("/api/teaching").json()["rounds"]
            if lesson["progress"] > 0.1 or lesson["state"] != "running":
                break
            time.sleep(0.05)
        edited = save(client, new_plan(client), comment="Made while it learned").json()
        process.kill()
        assert lesson["state"] == "running" and lesson["progress"] > 0.1
        # The teaching process shares this pipe, so its end of file shows that nothing outlived the server.
        process.communicate(timeout=60)
    assert not list(workspace.glob("lessons/*/model"))
    with in_process(workspace, real_model=True) as (_, client):
        state = client.get("/api/teaching").json()
        assert (state["model"], state["corrections"], state["rounds"][0]["state"]) == ("built-in", 6, "stopped")
        assert client.get(f"/api/saved/{edited['id']}").json() == edited
        assert client.post("/api/arrange", json=job).json() == before
        assert client.put("/api/model", json={"lesson": lesson["id"]}).status_code == 404
        assert client.post("/api/teaching").status_code == 202
        assert client.delete("/api/teaching").status_code == 204
        assert [one["state"] for one in client.get("/api/teaching").json()["rounds"]] == ["stopped"] * 2
        assert not list(workspace.glob("lessons/[0-9]*"))
