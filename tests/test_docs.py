"""Runs the examples of the README and the docs: each page's blocks in order, in a folder of its own.

A comment just above a block changes that. `<!-- test: append OPTIONS -->` shrinks a long command, and
`<!-- test: covered by FILE -->` names the file that runs an example which needs a server or other people's data.
`<!-- test: output -->` marks a block as part of what the one before it must print.
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from tiny import toy_procedures

from stepgraph.data.datasets import write_procedures

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"(?:<!-- test: ([^\n]*?) -->\n)?```(\w*)\n(.*?)```", re.DOTALL)
SETS = ("wikihow", "wikihow-graphs", "proscript", "recipes", "complextasks", "illustrated")


def blocks(page):
    found = BLOCK.findall(page.read_text(encoding="utf-8"))
    return [(note, kind, code) for note, kind, code in found if kind in ("python", "sh") or note == "output"]


def runnable(page):
    return [block for block in blocks(page) if not block[0].startswith("covered by ")]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_named_tests_exist(page):
    for note, _, _ in blocks(page):
        assert not note.startswith("covered by ") or (ROOT / note.removeprefix("covered by ")).is_file()
    prose = BLOCK.sub("", page.read_text(encoding="utf-8"))
    for target in re.findall(r"\]\((?!https?:|#)([^)#]+)", re.sub(r"`[^`\n]*`", "", prose)):
        assert (page.parent / target).exists(), target


def test_ci_runs_the_readmes_test_command():
    (command,) = [code for note, _, code in blocks(PAGES[0]) if "pytest" in code]
    assert command in (ROOT / ".ci" / "run").read_text()


@pytest.mark.real_model
@pytest.mark.parametrize("page", [page for page in PAGES if runnable(page)], ids=lambda page: page.name)
def test_examples_run(page, tmp_path):
    for folder in ("examples", "benchmarks"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    shutil.copytree(ROOT / "examples", tmp_path, dirs_exist_ok=True)  # Some pages work inside that folder.
    for name in SETS:
        folder = tmp_path / "data" / name
        folder.mkdir(parents=True)
        procedures = toy_procedures(20, folder if name == "illustrated" else None)
        write_procedures(folder / "train.jsonl", procedures[:12])
        write_procedures(folder / "dev.jsonl", procedures[12:])
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"PATH": path, "STEPGRAPH_CACHE": str(tmp_path / "cache")}
    printed, program = "", ""
    for note, kind, code in runnable(page):
        if note == "output":
            assert code.strip() in printed
            continue
        if note.startswith("append "):
            options = note.removeprefix("append")
            lines = [re.sub(r"\s+#.*", "", line) for line in code.replace("\\\n", " ").splitlines()]
            code = "\n".join(line + options * bool(re.search(r"\b(stepgraph|python) ", line)) for line in lines)
        # A Python block may use the names of those before it, so it runs after them once more.
        program += code * (kind == "python")
        command = [sys.executable, "-c", program] if kind == "python" else ["bash", "-eo", "pipefail", "-c", code]
        done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, check=False)
        assert done.returncode == 0, f"{code}\n{done.stderr[-3000:]}"
        printed = done.stdout
