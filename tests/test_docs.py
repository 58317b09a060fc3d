"""Runs the examples of the README and the docs word for word: each page's blocks in order, in a folder of its own.

Data sets and pretrained models are tiny stand-ins under the real names, so nothing is fetched. `stepgraph serve` runs
in the background on a free port, which takes the place of port 8000. Comments just above a block say more:

- `<!-- test: append OPTIONS -->` shrinks each command, and `append OPTIONS to WORDS` those that hold the words.
- `<!-- test: output -->` marks a block as part of what the one before it must print.
- `<!-- test: covered by .ci/FILE -->` is for an install command, which that script runs.
"""

import os
import re
import shutil
import socket
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple

import pytest
import stand_ins
import torch
from models.test_authors import checkpoint, parts  # noqa: F401
from tiny import own_cache, workshop  # noqa: F401

from stepgraph import Procedure
from stepgraph.training.recipes import get_recipe, read_changes

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"((?:<!-- test: [^\n]*? -->\n)*)```(\w*)\n(.*?)```", re.DOTALL)
SERVER = "127.0.0.1:8000"


class Block(NamedTuple):
    notes: list[str]
    kind: str
    code: str

    @property
    def script(self):
        return next((note.removeprefix("covered by ") for note in self.notes if note.startswith("covered by ")), None)


def blocks(page):
    found = BLOCK.findall(page.read_text(encoding="utf-8"))
    return [Block(re.findall("test: (.*) -->", notes), kind, code) for notes, kind, code in found]


def runnable(page):
    return [b for b in blocks(page) if (b.kind in ("python", "sh") and not b.script) or "output" in b.notes]


def with_options(code, notes):
    lines = [re.sub(r"\s+#.*", "", line) for line in code.replace("\\\n", " ").splitlines()]
    for note in notes:
        options, _, words = note.removeprefix("append").partition(" to ")
        meant = [bool(re.search(r"\b(stepgraph|python) ", line)) and words in line for line in lines]
        assert note.startswith("append ") and any(meant), note
        lines = [line + options * wanted for line, wanted in zip(lines, meant, strict=True)]
    return "\n".join(lines)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@pytest.fixture(scope="module")
def hub(tmp_path_factory, workshop):  # noqa: F811
    stand_ins.write_hub(folder := tmp_path_factory.mktemp("hub"), workshop)
    return folder


@pytest.fixture
def shell(page, hub, tmp_path, request):
    """The arguments that start a process in a folder with everything that the page's examples name."""
    folder, home = tmp_path / "work", tmp_path / "home"
    for name in ("examples", "benchmarks", "tests/stored"):
        shutil.copytree(ROOT / name, folder / name)
    shutil.copytree(ROOT / "examples", folder, dirs_exist_ok=True)  # Some pages work inside that folder.
    code = "\n".join(block.code for block in runnable(page))
    for name in stand_ins.SETS:
        if f"-o data/{name}" not in code:
            stand_ins.write_set(folder / "data" / name)
    for name, write in stand_ins.INPUTS.items():
        if name in code:
            write(folder / name)
    if "model_best.pth" in code:
        torch.save(checkpoint(request.getfixturevalue("parts")), folder / "model_best.pth")
    (home / "accelerate").mkdir(parents=True)
    (home / "accelerate" / "default_config.yaml").write_text(
        f"{{distributed_type: MULTI_GPU, main_process_ip: 127.0.0.1, main_process_port: {free_port()}}}"
    )
    (home / ".curlrc").write_text('fail\nnoproxy = "*"\n')
    settings = {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        **dict.fromkeys(("HF_HOME", "CURL_HOME"), str(home)),
        "HF_HUB_CACHE": str(hub),
        "HF_HUB_OFFLINE": "1",
        # The launchers' processes meet on loopback, and use the CPU.
        "PET_MASTER_ADDR": "127.0.0.1",
        "PET_MASTER_PORT": str(free_port()),
        "GLOO_SOCKET_IFNAME": "lo" if sys.platform == "linux" else "lo0",
        "CUDA_VISIBLE_DEVICES": "",
    }
    return {"cwd": folder, "env": os.environ | settings, "text": True}


@contextmanager
def serving(command, shell):
    """Yields the server's address."""
    with subprocess.Popen(["bash", "-c", f"exec {command}"], stderr=subprocess.PIPE, **shell) as server:
        try:
            greeting = server.stderr.readline()
            address = re.search(r"127\.0\.0\.1:\d+", greeting)
            assert address, greeting
            yield address[0]
            assert server.poll() is None
        finally:
            server.terminate()


@pytest.mark.real_model
@pytest.mark.parametrize("page", [page for page in PAGES if runnable(page)], ids=lambda page: page.name)
def test_examples_run(page, shell):
    printed, program, address = "", "", None
    with ExitStack() as servers:
        for notes, kind, code in runnable(page):
            if "output" in notes:
                assert code.strip() in printed
                continue
            if code.startswith("stepgraph serve"):
                address = servers.enter_context(serving(with_options(code, [*notes, "append --port 0"]), shell))
                continue
            if SERVER in code:
                address = address or servers.enter_context(serving("stepgraph serve --port 0", shell))
                code = code.replace(SERVER, address)
            if kind == "python":
                program += code  # It may use the names of the blocks before it, so it runs after them once more.
                command = [sys.executable, "-c", program]
            else:
                command = ["bash", "-eo", "pipefail", "-c", with_options(code, notes) if notes else code]
            done = subprocess.run(command, capture_output=True, check=False, **shell)
            assert done.returncode == 0, f"{code}\n{done.stdout[-1000:]}\n{done.stderr[-3000:]}"
            printed = done.stdout


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_only_installs_are_left_to_ci_which_runs_them_word_for_word(page):
    for block in blocks(page):
        assert block.kind in ("python", "sh", "text", "json", "toml", "mermaid"), block.code
        if block.script:
            assert block.script.startswith(".ci/") and "pip install" in block.code, block.code
            assert block.code.strip() in (ROOT / block.script).read_text()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files_and_headings(page):
    prose = re.sub(r"`[^`\n]*`", "", BLOCK.sub("", page.read_text(encoding="utf-8")))
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / name if name else page
        assert target.exists(), name
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text(encoding="utf-8").lower())
            assert anchor in [re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings]


def test_the_example_record_is_valid():
    (record,) = [block.code for block in blocks(ROOT / "docs/data.md") if block.kind == "json"]
    assert Procedure.model_validate_json(record).edges == [(0, 2), (1, 2)]


def test_the_example_settings_change_a_recipe(tmp_path):
    settings = next(block.code for block in blocks(ROOT / "docs/training.md") if block.kind == "toml")
    (tmp_path / "changes.toml").write_text(settings)
    recipe = get_recipe("sgan", read_changes(tmp_path / "changes.toml"))
    assert (recipe.width, recipe.vision, recipe.options["layers"]) == (256, None, 2)
