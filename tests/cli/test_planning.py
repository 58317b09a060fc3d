"""`plan`, `arrange` and `schedule`, singly and in batches."""

import io
import json
import os
import signal
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import pytest
from doubles import WordScorer

from stepgraph import Library, Plan, planner, read_steps
from stepgraph.cli import main
from stepgraph.formats.predecessors import stated_edges

EXAMPLES = Path(__file__).parents[2] / "examples"
TEA = "Boil water\nDig a hole\nPour the water in the teapot\nWarm the teapot\n"


class Result(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def plan(self):
        assert self.status == 0, self.err
        return Plan.parse(self.out)


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Run a command in a folder that holds tea.txt, with a scorer that needs no weights unless a model is named."""
    load = planner.load_scorer
    monkeypatch.setattr(planner, "load_scorer", lambda model, device: load(model, device) if model else WordScorer())
    monkeypatch.chdir(tmp_path)
    Path("tea.txt").write_text(TEA)

    def run(*arguments, stdin=""):
        monkeypatch.setattr(sys, "argv", ["stepgraph", *map(str, arguments)])
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin.encode())))
        with pytest.raises(SystemExit) as stop:
            main()
        return Result(stop.value.code, *capsys.readouterr())

    return run


def indices(plan):
    return {step.index for step in plan.steps}


def test_plan_from_a_file_standard_input_or_a_library(run, word_planner):
    expected = word_planner.plan("Fill a teapot", TEA.splitlines())
    assert run("plan", "Fill a teapot", "tea.txt") == (0, expected.render("text"), "")
    assert run("plan", "Fill a teapot", "-", "--format", "json", stdin=TEA).plan == expected
    Library.create("library").add(["tea.txt"], word_planner)
    assert "Warm the teapot" in run("plan", "Fill a teapot", "library").out


def test_an_empty_plan_is_no_error_and_says_so_in_any_format(run):
    assert "the plan is empty" in run("plan", "Fly", "tea.txt").out
    status, _, err = run("plan", "Fly", "tea.txt", "--format", "csv")
    assert (status, err) == (0, "No step fits this goal, so the plan is empty.\n")


def test_arrange_says_what_it_assumed(run):
    bare = run("arrange", "tea.txt", "--format", "json")
    assert (bare.plan.ordered, len(bare.plan.steps)) == (False, 4)
    assert "Taken as unordered" in bare.err
    assert "--goal" in bare.err
    recipe = run("arrange", EXAMPLES / "pizza.md", "--format", "json")
    assert (recipe.plan.goal, recipe.plan.ordered, len(recipe.plan.steps)) == ("Make a pizza", True, 9)
    assert "Taken as ordered" in recipe.err
    told = run("arrange", EXAMPLES / "pizza.md", "--unordered", "--goal", "Eat", "--format", "json")
    assert (told.plan.goal, told.plan.ordered, told.err) == ("Eat", False, "")


def test_known_facts_and_caution(run):
    facts = ["--include", "dig a hole", "--exclude", "3", "--edge", "2 -> 0"]
    plan = run("plan", "Fill a teapot", "tea.txt", "--format", "json", *facts).plan
    assert (indices(plan), plan.edges()) == ({0, 1, 2}, [(2, 0)])
    arrange = ["arrange", "tea.txt", "--ordered", "--format", "json"]
    assert run(*arrange, "--no-edge", "0->2").plan.edges() == [(2, 3)]
    assert [len(run(*arrange, "--caution", caution).plan.stages()) for caution in (0, 0.5, 1)] == [1, 3, 4]


def test_numbers_mean_the_ids_where_those_are_shown(run):
    Path("a.csv").write_text("Step,Text,After\n1,Cut,\n2,Sand,\n3,Glue,1; 2\n")
    arrange = ["arrange", "a.csv", "--format", "json"]
    assert indices(run(*arrange, "--exclude", "1").plan) == {1, 2}
    assert run(*arrange, "--exclude", "0").status == 2
    assert "--edges-from 'after'" in run(*arrange).err
    joined = run(*arrange, "--edges-from", "After")
    assert joined.plan.edges() == [(0, 2), (1, 2)]
    assert json.loads(run("schedule", "-", "--format", "json", "--done", "1", stdin=joined.out).out)["done"] == [0]
    assert run("schedule", "-", "--done", "0", stdin=joined.out).status == 2


@pytest.mark.parametrize("column", ["Predecessor", "Predecessor(s)", "Depends_on", "Immediate predecessors"])
def test_a_column_of_predecessors_is_read_as_on_the_web(run, column):
    rows = ["10,Cut wood,none", "20,Sand wood,–", "30,Glue wood,Op 010 & 20", "40,Paint wood,cut wood"]
    Path("a.csv").write_text("\n".join([f"Op,Text,{column}", *rows]), encoding="utf-8")
    arrange = ["arrange", "a.csv", "--format", "json"]
    assert f"--edges-from {column.lower()!r}" in run(*arrange).err
    held = run(*arrange, "--edges-from", column, "--caution", 0)
    assert sorted(held.plan.edges()) == sorted(stated_edges([read_steps("a.csv")])) == [(0, 2), (0, 3), (1, 2)]
    assert "--edges-from" not in held.err


@pytest.mark.parametrize(
    ("table", "edges"),
    [
        ("Text,After\nCut,\nSand,\nGlue,1\n", [(1, 2)]),
        ("ID,Text,After\na,Cut,\nA,Sand,\nb,Glue,A\n", [(1, 2)]),
        ("ID,Text,After\n10,Cut,\n20,Sand,0\n", None),
        ("ID,Text,After\n10,Cut,\n20,Sand,20\n", None),
    ],
)
def test_a_predecessor_may_be_an_index_or_an_exact_id_but_no_slip(run, table, edges):
    Path("a.csv").write_text(table)
    result = run("arrange", "a.csv", "--edges-from", "after", "--caution", 0, "--format", "json")
    assert (None if result.status == 2 else result.plan.edges()) == edges


def test_output_is_overwritten_only_by_force(run):
    Path("plan.svg").write_text("mine")
    assert run("arrange", "tea.txt", "-o", "plan.svg").status == 2
    assert Path("plan.svg").read_text() == "mine"
    assert run("arrange", "tea.txt", "-o", "plan.svg", "--force")[:2] == (0, "")
    assert Path("plan.svg").read_text().startswith("<svg")
    assert run("arrange", "tea.txt", "-o", "plan.jsonl").status == 0
    assert Path("plan.jsonl").read_text().count("\n") == 1


@pytest.mark.parametrize("done", [["--done", "0", "1"], ["--done", "0,1"], ["--done", "boil water", "--done", "1"]])
def test_schedule(run, done):
    run("arrange", "tea.txt", "--ordered", "-o", "plan.json")
    found = json.loads(run("schedule", "plan.json", "--workers", 2, *done, "--format", "json").out)
    assert (found["done"], found["ready"], found["critical_path"]) == ([0, 1], [2], [2, 3])
    assert "About 6 min to go with 2 workers" in run("schedule", "plan.json", "--workers", 2, *done).out
    assert "section Worker 1" in run("schedule", "plan.json", "--workers", 1, "--format", "gantt").out


FILES = {
    "empty.txt": "\n",
    "broken.jsonl": '{"text": "Boil"}\n{"text": \n',
    "cycle.jsonl": '{"id": "a", "goal": "Tea", "steps": ["a", "b"], "edges": [[0, 1], [1, 0]]}',
    "range.jsonl": '{"id": "a", "goal": "Tea", "steps": ["a", "b"], "edges": [[0, 2]]}',
}


@pytest.mark.parametrize("command", [["plan", "Tea"], ["arrange"]])
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["empty.txt"], "empty.txt holds no steps"),
        (["-"], "standard input holds no steps"),
        (["missing.txt"], "missing.txt does not exist"),
        (["broken.jsonl"], "broken.jsonl, line 2"),
        (["cycle.jsonl"], "cycle.jsonl: the edges form the cycle 1 -> 0 -> 1"),
        (["range.jsonl"], "range.jsonl: the edge [0, 2] is out of range"),
        (["tea.txt", "--model", "."], "is not a stepgraph model folder"),
        (["tea.txt", "--exclude", "9"], "No step is called 9"),
        (["tea.txt", "--edge", "0->1->0"], '"Boil water" -> "Dig a hole"'),
        (["tea.txt", "--edge", "0-"], "is not an edge"),
        (["tea.txt", "--caution", "2"], "between 0 and 1"),
        (["tea.txt", "-o", "plan.png"], "does not say which format"),
        (["tea.txt", "-o", "tea.txt/plan.json"], "Cannot write"),
        (["tea.txt", "--shard", "3/2"], "shard"),
    ],
)
def test_a_mistake_gets_one_sentence_and_status_2(run, command, arguments, message):
    for name, content in FILES.items():
        Path(name).write_text(content)
    status, out, err = run(*command, *arguments)
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert message in err


@pytest.mark.parametrize("arguments", [["tea.txt"], ["missing.json"], ["plan.json", "--done", "9"], ["plan.json", "0"]])
def test_mistakes_in_schedule(run, arguments):
    run("arrange", "tea.txt", "-o", "plan.json")
    status, out, err = run("schedule", *arguments)
    assert (status, out, err.count("\n")) == (2, "", 1)


@pytest.fixture
def guides(run):
    Path("guides").mkdir()
    for name in ("a.txt", "a.md", "c.txt"):
        Path("guides", name).write_text(TEA)
    records = (json.dumps({"id": n, "goal": f"Goal {n}", "steps": ["Boil", "Pour"]}) for n in range(1, 21))
    Path("guides/set.jsonl").write_text("\n".join(records))


def test_a_bad_guide_costs_only_itself(run, guides):
    Path("guides/b.json").write_text("{")
    Path("guides/d.txt").write_text("Step on\n" * 501)
    status, out, err = run("arrange", "guides", "--format", "json")
    sources = [Path(json.loads(line)["source"]).name for line in out.splitlines()]
    assert (status, sources) == (2, ["a.md", "a.txt", "c.txt", *(f"set.jsonl#{n}" for n in range(1, 21))])
    assert "b.json, line 1" in err
    assert "d.txt: There are more than 500 steps" in err
    assert run("arrange", "guides", "-o", "plans.jsonl").status == 2
    assert Path("plans.jsonl").read_text() == out


def test_shards_write_together_what_one_run_writes(run, guides):
    assert run("arrange", "guides", "-o", "whole", "--format", "mermaid").status == 0
    assert [
        run("arrange", "guides", "-o", "parts", "--format", "mermaid", "--shard", f"{k}/3").status for k in (1, 2, 3)
    ] == [0] * 3
    whole, parts = ({path.name: path.read_text() for path in Path(name).iterdir()} for name in ("whole", "parts"))
    assert (len(whole), parts) == (23, whole)


def test_a_batch_never_overwrites_its_guides(run, guides):
    assert run("arrange", "guides", "-o", "guides", "--format", "text", "--force").status == 2
    assert Path("guides/c.txt").read_text() == TEA


def test_many_goals(run):
    status, out, _ = run("plan", "--goals", "-", "tea.txt", "--format", "json", stdin="Fill a teapot\n\nMake a hole\n")
    assert (status, [indices(Plan.parse(line)) for line in out.splitlines()]) == (0, [{2, 3}, {1}])
    assert "name a folder" in run("plan", "--goals", "tea.txt", "tea.txt", "--format", "svg").err


@pytest.mark.parametrize("command", ["", "plan", "arrange", "schedule"])
def test_help_imports_nothing_heavy(command):
    arguments = [sys.executable, "-X", "importtime", "-m", "stepgraph", *command.split(), "--help"]
    done = subprocess.run(arguments, capture_output=True, text=True, check=True)
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "typer" in loaded
    assert not loaded & {"torch", "numpy"}


@pytest.mark.skipif(os.name != "posix", reason="sends signals")
@pytest.mark.parametrize("interrupt", [True, False])
def test_ctrl_c_and_a_closed_pipe_end_quietly(tmp_path, interrupt):
    (tmp_path / "set.jsonl").write_text('{"goal": "Tea", "steps": ["Boil", "Pour"]}\n' * 5000)
    script = (
        "import doubles, signal, stepgraph.cli, stepgraph.planner as p;"
        "p.load_scorer = lambda *_: doubles.WordScorer();"
        "signal.signal(signal.SIGINT, signal.default_int_handler); stepgraph.cli.main()"
    )
    arguments = [sys.executable, "-c", script, "arrange", tmp_path / "set.jsonl", "--ordered", "--format", "json"]
    with subprocess.Popen(
        arguments, cwd=Path(__file__).parents[1], stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as run:
        assert json.loads(run.stdout.readline())["goal"] == "Tea"
        if interrupt:
            run.send_signal(signal.SIGINT)
            run.stdout.read()
        run.stdout.close()
        assert run.stderr.read() == b""
        assert run.wait() in ([130] if interrupt else [1, 141])


def test_a_name_in_a_notice_cannot_steer_the_terminal(run):
    Path("a\x1b[2J.csv").write_text("Step,Minutes\nBoil water,soon")
    assert run("arrange", "a\x1b[2J.csv").err.startswith("a\ufffd[2J.csv, line 2: 'soon' is not a duration")


@pytest.fixture
def meal(run):
    Path("soup.txt").write_text("Soup\n1. Chop onions for 10 minutes\n2. Simmer the onions for 30 minutes")
    Path("salad.txt").write_text("1. Wash lettuce for 5 minutes\n2. Toss the lettuce with onions for 2 minutes")
    return "soup.txt", "salad.txt"


def test_guides_together_share_their_workers(run, meal):
    joined = run("arrange", *meal, "--together", "--goal", "Dinner", "--format", "json")
    plan = joined.plan
    assert (plan.goal, plan.edges()) == ("Dinner", [(0, 1), (2, 3)])
    assert [step.fields["guide"] for step in plan.steps] == ["Soup", "Soup", "salad", "salad"]
    assert (plan.schedule(1).minutes, plan.schedule(1).serial_minutes) == (40, 47)
    assert "salad  [2]" in run("schedule", "-", "--workers", 1, stdin=joined.out).out
    assert "salad  [2]" in plan.render("text")
    assert "salad: Wash" in plan.render("markdown")
    assert plan.render("svg").count("(salad)") == 2
    assert Plan.together([plan, plan]).edges() == [(0, 1), (2, 3), (4, 5), (6, 7)]


def test_a_meal_is_never_written_with_a_dish_missing(run, meal):
    result = run("arrange", *meal, "pie.txt", "--together", "-o", "dinner.html")
    assert result.status == 2
    assert "pie.txt" in result.err
    assert not Path("dinner.html").exists()
    assert run("arrange", *meal, "--together", "--exclude", "0").status == 2


def test_other_tries_at_a_meal_name_the_option(run, meal):
    assert "--together" in run("arrange", *meal, "-o", "dinner.html").err
    assert run("arrange", *meal, "-o", "dinner.json").status == 0
    assert "--together" in run("schedule", "dinner.json").err
    assert "--together" in run("schedule", "soup.json", "salad.json").err
