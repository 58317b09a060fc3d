import json
from contextlib import ExitStack

import pytest
from fastapi.testclient import TestClient
from web.support import picture

from stepgraph.web.app import create_app
from stepgraph.web.settings import Settings


@pytest.fixture
def workspace(tmp_path):
    return tmp_path / "workspace"


@pytest.fixture
def start(workspace, word_planner):
    """Makes a client of an application with the given settings. Requests reach it without any socket."""
    with ExitStack() as stack:

        def started(planner=word_planner, **settings):
            app = create_app(Settings(workspace=workspace, **settings), planner)
            return stack.enter_context(TestClient(app, base_url="http://127.0.0.1:8000"))

        yield started


@pytest.fixture
def client(start):
    return start()


@pytest.fixture
def dataset(tmp_path):
    """With the word scorer, "vague" has the most doubts for its size, and "clear" has none."""
    (tmp_path / "photo.png").write_bytes(picture("green"))
    records = [
        {"id": "clear", "goal": "Tidy", "steps": ["Fold shirts", "Stack shirts"]},
        {"id": "vague", "goal": "Wash", "steps": ["Sort socks", "Load drum", "Add soap", "Press start"]},
        {"id": "pictured", "goal": "Mend", "steps": [{"text": "Thread needle", "image": "photo.png"}, "Sew patch"]}
        | {"group": "sewing", "licence": "CC BY 4.0", "distractors": ["Boil an egg"]},
    ]
    path = tmp_path / "chores.jsonl"
    path.write_text("".join(json.dumps(record | {"ordered": True}) + "\n" for record in records))
    return path
