import signal
import socket

import pytest
from typer.testing import CliRunner
from web.support import GOAL, STEPS, in_process

from stepgraph import StepgraphError
from stepgraph.cli import app
from stepgraph.web import server
from stepgraph.web.settings import Capacity, Settings, name_paths

TOKEN = "a-token-for-the-tests"
JOB = {"goal": GOAL, "steps": STEPS}


@pytest.mark.parametrize(
    ("host", "status"),
    [("localhost:1", 200), ("[::1]:8000", 200), ("other.test", 400), ("localhost.other.test", 400), ("[", 400)],
)
def test_only_the_servers_own_names_are_answered(client, host, status):
    assert client.get("/api/saved", headers={"Host": host}).status_code == status
    assert client.get("/", headers={"Host": host}).status_code == status


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Origin": "http://127.0.0.1:8000", "Sec-Fetch-Site": "same-origin"}, 201),
        ({"Origin": "http://127.0.0.1:8001"}, 403),
        ({"Origin": "http://other.test"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "cross-site"}, 403),
    ],
)
def test_other_sites_are_refused(client, headers, status):
    assert client.post("/api/saved/arrange", json=JOB, headers=headers).status_code == status
    assert len(client.get("/api/saved").json()) == (status == 201)


def test_with_a_token_every_route_but_health_needs_it(start):
    client = start(token=TOKEN, other_names=["plans.test"])
    paths = client.get("/openapi.json").json()["paths"]
    answers = {(method, path): client.request(method, path).status_code for path in paths for method in paths[path]}
    assert answers.pop(("get", "/api/health")) == 200
    assert set(answers.values()) == {401}
    assert client.get("/api/saved", headers={"Authorization": f"Bearer {TOKEN}x"}).status_code == 401
    assert client.get("/api/saved", headers={"Authorization": f"Bearer {TOKEN}", "Host": "plans.test"}).is_success
    cookie = client.post("/api/session", headers={"Authorization": f"Bearer {TOKEN}"}).headers["set-cookie"]
    assert "HttpOnly" in cookie and "SameSite=strict" in cookie
    assert client.get("/api/saved").status_code == 200


@pytest.mark.parametrize("exposure", [{"host": "0.0.0.0"}, {"host": "::"}, {"host": ""}, {"other_names": ["a.test"]}])
def test_settings_for_another_address_need_a_token(workspace, exposure):
    with pytest.raises(StepgraphError, match="needs a token"):
        Settings(workspace=workspace, **exposure)
    with pytest.raises(StepgraphError, match="16 or more"):
        Settings(workspace=workspace, token="", **exposure)


def test_the_command_makes_up_a_token_for_another_address(monkeypatch):
    asked = []
    monkeypatch.setattr(server, "serve", lambda settings, port, show_token: asked.append((settings, show_token)))
    monkeypatch.delenv("STEPGRAPH_TOKEN", raising=False)
    for options in ([], ["--host", "0.0.0.0"], ["--host", "0.0.0.0", "--token", TOKEN]):
        assert CliRunner().invoke(app, ["serve", *options]).exit_code == 0
    (default, _), (exposed, shown), (chosen, repeated) = asked
    assert (default.host, default.token) == ("127.0.0.1", None)
    assert len(exposed.token) >= 32 and shown
    assert chosen.token == TOKEN and not repeated


def test_large_bodies_are_refused_with_or_without_a_length(start):
    client = start(capacity=Capacity(request_bytes=1000, upload_bytes=5000))
    assert client.post("/api/arrange", json=JOB).status_code == 200
    assert client.post("/api/arrange", json=JOB | {"goal": "g" * 1000}).status_code == 413
    chunked = client.post("/api/arrange", content=iter([b" " * 600] * 2), headers={"Content-Type": "application/json"})
    assert chunked.status_code == 413
    assert client.post("/api/read", files={"files": ("a.txt", b"Stir it\n" * 200)}).status_code == 200
    assert client.post("/api/read", files={"files": ("a.txt", b"Stir it\n" * 700)}).status_code == 413


def test_every_answer_carries_the_content_security_policy(client):
    for path in ("/", "/static/js/main.js", "/api/saved/none"):
        policy = client.get(path).headers["content-security-policy"]
        assert policy.startswith("default-src 'none'") and "unsafe" not in policy


def test_a_port_in_use_gets_a_cure(workspace):
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(StepgraphError, match=r"in use.*--port"):
        server.serve(Settings(workspace=workspace), taken.getsockname()[1])


def test_ctrl_c_ends_the_server_quietly(workspace):
    with in_process(workspace) as (process, client):
        assert client.get("/api/health").json()["status"] == "ok"
        process.send_signal(signal.SIGINT)
        assert "Traceback" not in process.communicate(timeout=30)[1]


def test_libraries_and_data_sets_get_names():
    named = name_paths(["data/chores.jsonl.gz", "shop=a/b"])
    assert {name: path.as_posix() for name, path in named.items()} == {"chores": "data/chores.jsonl.gz", "shop": "a/b"}
    with pytest.raises(StepgraphError, match="NAME="):
        name_paths(["a/train.jsonl", "b/train.jsonl"])
