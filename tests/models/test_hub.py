"""Models from a mock Hugging Face cache. The hub client reads it, and a stand-in plays the download."""

import shutil
from pathlib import Path

import huggingface_hub
import pytest

from stepgraph.errors import StepgraphError
from stepgraph.runtime.folder import BUILT_IN, find_model
from stepgraph.runtime.hub import missing_files

STORED = Path(__file__).parents[1] / "stored"


@pytest.fixture(params=["model-1-joint.zip", "model-1-sgan-exported.zip"])
def snapshot(request, tmp_path):
    repository, commit = tmp_path / "models--someone--model", "0" * 40
    shutil.unpack_archive(STORED / request.param, folder := repository / "snapshots" / commit)
    (repository / "refs").mkdir()
    (repository / "refs" / "main").write_text(commit)
    return folder


@pytest.fixture
def absent(tmp_path, monkeypatch):
    """Paths with their content, which the next download writes."""
    real, files = huggingface_hub.snapshot_download, {}

    def download(name, *, local_files_only, **options):
        while files and not local_files_only:
            file, content = files.popitem()
            file.write_bytes(content)
        return real(name, cache_dir=tmp_path, local_files_only=True, **options)

    monkeypatch.setattr(huggingface_hub, "snapshot_download", download)
    return files


def test_a_download_that_was_cut_short_is_finished(snapshot, absent):
    for file in sorted(snapshot.iterdir()):
        if file.name != "README.md" and "int8" not in file.name:  # A model works without these.
            absent[file] = file.read_bytes()
            file.unlink()
            assert find_model("someone/model") == snapshot and file.exists(), file.name


def test_a_whole_copy_needs_no_network(snapshot, absent):
    absent[snapshot / "downloaded"] = b""
    assert find_model("someone/model") == snapshot and absent


def test_a_part_is_refused_when_the_rest_cannot_be_had(snapshot, absent):
    (snapshot / "tokenizer.json").unlink()
    with pytest.raises(StepgraphError, match=r"could not be fetched .*tokenizer\.json is missing"):
        find_model("someone/model")


def test_the_built_in_model_and_one_without_an_export_are_whole():
    assert missing_files(BUILT_IN) == missing_files(STORED / "model-1-sgan") == []
