"""Schemathesis sends valid and invalid requests, made from the OpenAPI document, to every route."""

import json
import os
import subprocess
import sys

import httpx
from web.support import ROBOT, in_thread, new_plan, save

from stepgraph.web.app import create_app
from stepgraph.web.settings import Settings

CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
QUICK, THOROUGH = ["--phases", "examples,fuzzing", "--max-examples", "8"], ["--max-examples", "40"]
SEARCH = THOROUGH if os.environ.get("STEPGRAPH_THOROUGH") else QUICK


def test_no_server_error_and_no_answer_outside_the_schema(workspace, word_planner, dataset, tmp_path):
    app = create_app(Settings(workspace=workspace, datasets={"chores": dataset}), word_planner)
    with in_thread(app) as address, httpx.Client(base_url=address, trust_env=False) as client:
        plan = save(client, new_plan(client), labelled_by=ROBOT).json()
        # Real names, so that requests get past "not found".
        names = {"path.id": plan["id"], "path.name": "chores"}
        config = "[parameters]\n" + "".join(f"{json.dumps(key)} = {json.dumps(name)}\n" for key, name in names.items())
        (tmp_path / "schemathesis.toml").write_text(config)
        options = ["--checks", CHECKS, *SEARCH, "--seed", "0"]
        run = subprocess.run(
            [sys.executable, "-m", "schemathesis.cli", "run", f"{address}/openapi.json", *options, "--no-color"],
            cwd=tmp_path,
            capture_output=True,
            text=True,
            env=os.environ | {"NO_PROXY": "127.0.0.1"},
        )
        operations = sum(map(len, client.get("/openapi.json").json()["paths"].values()))
    sys.stdout.write(run.stdout)
    assert run.returncode == 0, run.stderr
    assert f"Tested: {operations}" in run.stdout
