import itertools
import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
from doubles import WordScorer

from stepgraph import Library, Planner, Procedure, StepgraphError
from stepgraph.library import is_library, search, store

OLD = [Procedure(id=name, goal=f"{name} care", steps=[f"Wash the {name}"]) for name in ("horse", "piano", "tractor")]
NEW = [Procedure(id=name, goal=f"{name} care", steps=[f"Oil the {name}", "Rest"]) for name in ("piano", "kayak")]

# Kills a forked `add` with SIGKILL after its first 1, 1 + stride, ... Python and C calls, until one gets through.
KILLER = """
import itertools, os, shutil, signal, sys
import usearch.index
from doubles import WordScorer
from stepgraph import Library, Planner
from stepgraph.library import search
sys.path.insert(0, sys.argv[2])
from test_library_faults import NEW
search.EXACT_UNITS = 0
folder = sys.argv[1]
for moment in itertools.count(1, 13):
    target = f"{folder}/killed-{moment:05}"
    if os.path.exists(f"{folder}/start"):
        shutil.copytree(f"{folder}/start", target)
    if not os.fork():
        calls = itertools.count()
        def count(frame, event, argument):
            if event == "c_return" and "stepgraph" in frame.f_code.co_filename and next(calls) == moment:
                os.kill(os.getpid(), signal.SIGKILL)
        sys.setprofile(count)
        Library.create(target).add(NEW, Planner(WordScorer()))
        os._exit(0)
    print(target, flush=True)
    if not os.WIFSIGNALED(os.wait()[1]):
        break
"""


def content(path):
    if not is_library(path):
        assert not path.exists()
        return None
    library, planner = Library.open(path), Planner(WordScorer())
    plans = [planner.plan(each.goal, library).to_dict() for each in (*OLD, *NEW)]
    return len(library), library.sources(), plans


@pytest.fixture
def folder(tmp_path, word_planner, monkeypatch):
    monkeypatch.setattr(search, "EXACT_UNITS", 0)
    Library.create(tmp_path / "start").add(OLD, word_planner)
    return tmp_path / "start"


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.parametrize("existing", [True, False])
def test_a_kill_leaves_the_library_as_it_was_or_complete(folder, word_planner, existing):
    if not existing:
        shutil.rmtree(folder)
    here = Path(__file__).parent
    command = [sys.executable, "-c", KILLER, str(folder.parent), str(here)]
    done = subprocess.run(command, capture_output=True, text=True, check=True, cwd=here.parent)
    *killed, finished = map(Path, done.stdout.splitlines())
    before, after = content(folder), content(finished)
    assert before != after
    assert len(killed) >= 10
    for path in killed:
        assert content(path) in (before, after)
        Library.create(path).add(NEW, word_planner)
        assert content(path) == after


@pytest.mark.parametrize("failure", [KeyboardInterrupt, OSError(28, "No space left on device")])
def test_a_failure_while_saving_changes_nothing(folder, word_planner, monkeypatch, failure):
    def fail(*_):
        raise failure

    before = content(folder)
    monkeypatch.setattr("usearch.index.Index.save", fail)
    with pytest.raises((KeyboardInterrupt, StepgraphError)):
        Library.open(folder).add(NEW, word_planner)
    assert content(folder) == before


def test_a_full_disk_is_named_and_loses_nothing(folder, word_planner, monkeypatch):
    def connect(*arguments, real=sqlite3.connect, **options):
        database = real(*arguments, **options)
        database.execute("PRAGMA max_page_count = 1")  # SQLite reads this as "no more than now".
        return database

    before = content(folder)
    monkeypatch.setattr(sqlite3, "connect", connect)
    many = (Procedure(id=str(n), goal=f"goal {n}", steps=["step " * 200]) for n in range(200))
    with pytest.raises(StepgraphError, match=r"disk is full.*unchanged"):
        Library.open(folder).add(many, word_planner)
    assert content(folder) == before


def test_a_second_writer_is_told_to_wait(folder, word_planner, monkeypatch):
    monkeypatch.setattr(store, "WAIT_SECONDS", 0)
    before = content(folder)
    with store.writing(folder) as first:
        first.db.execute("DELETE FROM entries")
        assert content(folder) == before
        with pytest.raises(StepgraphError, match="Another process"):
            Library.open(folder).add(NEW, word_planner)


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("PRAGMA user_version = 2", "newer format"),
        ("UPDATE state SET json = '{'", "damaged"),
        ("UPDATE entries SET json = '{}'", "damaged"),
        ("UPDATE vectors SET matrix = x'00'", "damaged"),
        ("DELETE FROM keys", "damaged"),
        ("DROP TABLE entries", "damaged"),
    ],
)
def test_a_damaged_or_newer_database_is_named(folder, statement, message):
    with closing(sqlite3.connect(folder / store.DATABASE)) as database, database:
        database.execute(statement)
    with pytest.raises(StepgraphError, match=f"start.*{message}"):
        content(folder)


@pytest.mark.parametrize(("name", "keep"), list(itertools.product(["*.sqlite", "*.usearch"], [0, 0.5])))
def test_a_cut_file_is_named_and_the_search_index_can_be_rebuilt(folder, name, keep):
    before, file = content(folder), next(folder.glob(name))
    os.truncate(file, int(file.stat().st_size * keep))
    with pytest.raises(StepgraphError, match="damaged"):
        content(folder)
    if name == "*.usearch":
        Library.open(folder).change()
        assert content(folder) == before
