"""Servers and inputs for the web tests. Every server listens on loopback."""

import io
import re
import socket
import subprocess
import sys
import threading
from contextlib import contextmanager
from pathlib import Path

import httpx
import uvicorn
from PIL import Image

# With the word scorer, step 2 waits for 0 and 1, step 3 waits for 2, and the pair (0, 1) is in doubt.
GOAL = "Brew a drink"
STEPS = ["Boil water", "Measure leaves", "Pour water over leaves", "Pour into cups"]
EDGES = [[0, 2], [1, 2], [2, 3]]
ROBOT = {"name": "test suite", "kind": "program"}

WITH_WORD_SCORER = """
from doubles import WordScorer
from stepgraph import Planner
from stepgraph.cli import main
Planner.load = classmethod(lambda cls, *arguments, **options: cls(WordScorer()))
main()
"""


def picture(colour="red", size=(80, 60), **options):
    Image.new("RGB", size, colour).save(content := io.BytesIO(), **{"format": "PNG"} | options)
    return content.getvalue()


def new_plan(client, goal=GOAL, steps=STEPS):
    answer = client.post("/api/saved/arrange", json={"goal": goal, "steps": steps, "ordered": True})
    assert answer.status_code == 201, answer.text
    return answer.json()


def save(client, plan, **changes):
    return client.put(f"/api/saved/{plan['id']}", json={"revision": plan["revision"], "sheet": plan["sheet"] | changes})


def house_rules(count):
    """Guides of a workshop whose rule no model could know: every step waits for the first alone."""
    things = ["gearbox", "pump", "valve", "motor", "spindle", "clutch", "bracket", "winch", "nozzle", "damper"]
    steps = [
        "Sign the {} job card",
        "Open the {} cover",
        "Clean the {} cover",
        "Paint the {} cover",
        "Close the {} cover",
    ]
    return [
        {"id": thing, "goal": f"Service the {thing}", "ordered": True, "steps": [s.format(thing) for s in steps]}
        | {"edges": [[0, 1], [0, 2], [0, 3], [0, 4]]}
        for thing in things[:count]
    ]


def check_house_rules(client, count):
    for record in house_rules(count):
        plan = new_plan(client, record["goal"], record["steps"])
        assert save(client, plan, edges=record["edges"], labelled_by=ROBOT).status_code == 200


@contextmanager
def in_thread(app):
    """Yields the address of the running application."""
    server = uvicorn.Server(uvicorn.Config(app, log_level="warning", ws="none", timeout_graceful_shutdown=2))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            server.should_exit = True
            thread.join(30)


@contextmanager
def in_process(workspace, *options, real_model=False):
    """Yields `stepgraph serve` as a process, and a client for it. Its first line is in `process.greeting`."""
    program = ["-m", "stepgraph"] if real_model else ["-c", WITH_WORD_SCORER]
    command = [sys.executable, *program, "serve", "--port", "0", "--workspace", workspace, *options]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, cwd=Path(__file__).parent.parent) as process:
        try:
            process.greeting = process.stderr.readline()
            address = re.search(r"http://127\.0\.0\.1:\d+", process.greeting)
            assert address, process.greeting
            with httpx.Client(base_url=address[0], timeout=60, trust_env=False) as client:
                yield process, client
        finally:
            process.kill()
