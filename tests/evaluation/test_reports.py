import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from doubles import WordScorer
from tiny import evaluate_pools
from typer.testing import CliRunner

from stepgraph import Planner
from stepgraph.cli import app
from stepgraph.data.datasets import write_procedures
from stepgraph.data.pools import Pool, evaluation_pools
from stepgraph.data.records import Procedure
from stepgraph.errors import StepgraphError
from stepgraph.evaluation import measures, tasks
from stepgraph.evaluation.adapters import ScorerPools, TrivialPools
from stepgraph.evaluation.answers import trivial_answers
from stepgraph.evaluation.reliability import reliability_plot
from stepgraph.evaluation.report import answer_jobs, jobs_of, plan_tables, pool_tables
from stepgraph.evaluation.suite import MAIN, SETS, Suite
from stepgraph.evaluation.tables import Cell, Report, Row, Table
from stepgraph.graph.decode import Decoding
from stepgraph.graph.orders import closure
from stepgraph.graph.plans import Attention
from stepgraph.graph.targets import step_graph
from stepgraph.runtime.scoring import Dependencies, Relevance

THINGS = ["kettle", "garden", "bicycle", "letter", "window", "carpet", "engine", "pillow", "ladder", "basket"]
DATA = [
    Procedure(
        id=thing,
        goal=f"Fix the {thing}",
        ordered=True,
        steps=[{"text": f"{verb} {thing}", "spans": [(0, len(verb))]} for verb in ("Get", "Rub", "Dry", "Add")],
        edges=[(0, 1), (0, 2), (1, 3), (2, 3), (0, 3)],
    )
    for thing in THINGS
]


class Oracle:
    """Knows DATA by the steps' text, wherever they stand."""

    decoding, sees_pictures = Decoding(), False

    def relevance(self, problems):
        return [Relevance(np.array([float(s.text.split()[1] in p.goal) for s in p.steps])) for p in problems]

    def dependencies(self, problems):
        pairs = {
            (p.steps[i].text, p.steps[j].text) for p in DATA for i, j in np.argwhere(closure(step_graph(p))).tolist()
        }
        return [
            Dependencies(
                np.array([[float((a.text, b.text) in pairs) for b in p.steps] for a in p.steps]),
                [Attention(words=[(0, 3, 1.0), (4, len(step.text), 0.0)]) for step in p.steps],
            )
            for p in problems
        ]


def run(*arguments):
    return CliRunner().invoke(app, ["evaluate", *map(str, arguments)], catch_exceptions=False).stdout


@pytest.fixture
def data(tmp_path):
    write_procedures(tmp_path / "dev.jsonl", DATA)
    return tmp_path


def test_an_oracle_scores_one_on_every_line_of_the_suite_and_the_trivial_predictor_what_is_expected():
    suite = Suite(dict.fromkeys(SETS, DATA), {"oracle": Planner(Oracle())}, WordScorer())
    main, lengths, confidence = suite.tables()
    assert [row.cells["oracle"].value for row in (*main.rows, *lengths.rows)] == [1] * (len(MAIN) + 4)
    assert {(row.cells["ECE"].value, row.cells["Brier"].value) for row in confidence.rows} == {(0, 0)}
    trivial = {name: row.cells["trivial"].value for name, row in zip(MAIN, main.rows, strict=True)}
    assert trivial["empty"] == 0
    assert trivial["near"] == 0.5  # Four of twelve steps.
    assert trivial["ordered"] == pytest.approx(4 / 7)  # Two of the chain's three edges are among the four true.
    assert trivial["recipes"] == pytest.approx(10 / 11 / 2)  # Five of six pairs, and never a "no".
    assert reliability_plot({"$oracle": suite.forecasts("oracle")}).startswith(b"\x89PNG")


def test_a_set_that_is_absent_leaves_its_lines_empty_with_the_reason():
    suite = Suite({"recipes": DATA}, {"oracle": Planner(Oracle())}, WordScorer())
    (table,) = suite.tables(["mrr", "recipes"])
    assert "holds no wikihow-graphs" in table.cell("oracle", "MRR").missing
    assert table.cell("oracle", "recipes").value == 1
    with pytest.raises(StepgraphError, match="no part 'mmr'"):
        suite.tables(["mmr"])


def test_near_distractors_are_the_nearest_goals_of_other_families():
    goals = ["paint wooden fence", "paint wooden fence", "paint wooden chair", "paint house", "bake bread"]
    procedures = [Procedure(id=str(i), goal=goal, steps=[f"step {i}"]) for i, goal in enumerate(goals)]
    task = tasks.near_tasks(procedures, WordScorer())[0]
    assert {step.text for step in task.steps} == {"step 0", "step 2", "step 3"}


def test_position_tells_nothing_in_pools_and_shuffled_guides():
    assert len({tuple(task.own) for task in tasks.pool_tasks(DATA)}) == len(DATA)
    assert measures.edge_score(trivial_answers("chain", tasks.shuffled_tasks(DATA))).value < 0.45
    # This scorer always puts earlier steps first, which must not earn it the author's order.
    assert evaluate_pools(ScorerPools(WordScorer()), evaluation_pools(DATA)).summary()["text"]["AUC"] < 0.8


def test_a_plain_scorer_fills_all_but_the_flow_scores_and_the_report_says_why():
    pools, planners = evaluation_pools(DATA), {"oracle": Planner(Oracle())}
    retrieval, dependencies, attention = pool_tables(planners, pools, WordScorer())
    assert [row.labels[0] for row in retrieval.rows] == ["oracle", "random", "constant", "chain", "cosine"]
    assert retrieval.cell("RSUM", "oracle").value == 300
    assert retrieval.cell("MRR", "constant").value == pytest.approx(1 / 29)
    assert dependencies.cell("IoU@0.5", "oracle").value == 1
    assert dependencies.cell("IoU@0.5", "constant").value == 10 / 20
    assert dependencies.cell("IoU@0.5", "chain").value == pytest.approx(10 / 11)
    assert "only among the steps that belong" in dependencies.cell("S_all", "oracle").missing
    assert attention.cell("strict_CC", "oracle").value == pytest.approx(1)
    assert attention.cell("strict_CC", "constant").value == 0
    plans = plan_tables({"oracle": answer_jobs(planners["oracle"], jobs_of(DATA, pools))}, None)
    assert [table.cell("edge F1", "oracle").value for table in plans] == [1, 1, 1]
    assert "--encoder" in plans[0].cell("MRR", "cosine").missing


def test_a_step_without_the_modality_is_left_out_and_the_order_through_it_kept():
    steps = [{"text": "a", "image": "a.png"}, {"text": "b"}, {"text": "c", "image": "c.png"}]
    pool = Pool([Procedure(id="p", goal="g", steps=steps, edges=[(0, 1), (1, 2)])])
    outcomes = evaluate_pools(TrivialPools("chain"), [pool]).outcomes
    assert [len(outcomes[modality][0].values["MRR"]) for modality in ("image", "text")] == [2, 3]
    assert outcomes["image"][0].values["IoU@0.5"] == [1]


def test_a_scorer_is_evaluated_without_the_torch_extra():
    program = (
        "import sys; sys.modules.update(dict.fromkeys(['torch', 'scipy', 'sklearn', 'matplotlib']));"
        "from test_reports import *;"
        "print(pool_tables({'m': Planner(Oracle())}, evaluation_pools(DATA), None)[0].csv())"
    )
    here = Path(__file__).parent
    program = f"import sys; sys.path[:0] = {[str(here), str(here.parent)]}; {program}"
    assert "m,text,MRR,1.0" in subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stdout


def test_another_system_answers_the_tasks_and_is_scored(data):
    planner, lines = Planner(Oracle()), []
    for task in map(json.loads, run(data, "--tasks").splitlines()):
        assert all(set(step) == {"text"} for step in task["steps"])
        steps = [step["text"] for step in task["steps"]]
        plan = (planner.plan if task["job"] == "plan" else planner.arrange)(task["goal"], steps)
        lines.append(json.dumps(plan.to_dict() | {"id": task["id"], "job": task["job"]}))
    (data / "theirs.jsonl").write_text("\n".join(lines))
    run(data, "--predictions", data / "theirs.jsonl", "--encoder", "none", "-o", data / "report.json")
    report = Report.model_validate_json((data / "report.json").read_bytes())
    assert [table.cell("edge F1", "theirs.jsonl").value for table in report.tables] == [1, 1, 1]
    assert report.tables[0].cell("MRR", "theirs.jsonl").value == 1
    assert len(report.about["data"][0]["sha256"]) == 64
    with pytest.raises(StepgraphError, match="already exists"):
        run(data, "--tasks", "-o", data / "report.json")


def predict(folder, first):
    lines = filter(None, [first, *(json.dumps({"id": p.id, "edges": p.edges}) for p in DATA[1:])])
    (folder / "p.jsonl").write_text("\r\n".join(lines), encoding="utf-8-sig")
    return Report.model_validate_json(run(folder, "--predictions", folder / "p.jsonl", "--format", "json"))


def test_implied_edges_are_not_held_against_a_prediction_and_a_cycle_is_scored_as_it_is(data):
    (table,) = predict(data, '{"id": "kettle", "edges": [[0, 1], [1, 0]]}').tables
    assert table.cell("edge F1", "p.jsonl").value == pytest.approx((9 + 2 / 6) / 10)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("", "leaves 1 of the `arrange` tasks unanswered, first 'kettle'"),
        ("{", "line 1: invalid JSON"),
        ('{"id": "kettle"}', "line 1: edges: field required"),
        ('{"id": "teapot", "edges": []}', "line 1: the data has no procedure 'teapot'"),
        ('{"id": "garden", "edges": []}', "line 2: 'garden' was answered before"),
        ('{"id": "kettle", "edges": [[0, -1]]}', "line 1: step -1 is out of range"),
        ('{"id": "kettle", "job": "plan", "edges": []}', "needs `chosen`"),
        ('{"id": "kettle", "job": "plan", "edges": [], "chosen": [], "relevance": [1]}', "each of the task's 32"),
        ('{"id": "kettle", "format": "stepgraph.plan/1"}', "line 1: .*goal"),
    ],
)
def test_a_bad_prediction_is_named(data, line, message):
    with pytest.raises(StepgraphError, match=message):
        predict(data, line)


def test_a_label_stays_text_in_every_format():
    cells = {"F1": Cell.over([0.5, 0.7], ""), "CC": Cell(missing="No labels.")}
    row = Row(labels=["=a|b_50%\x1b"], cells=cells)
    table = Table(title="T", headings=["Model"], columns=list(cells), rows=[row])
    assert r"| =a\|b_50%  | 0.600 ± 0.141 | (a) |" in table.markdown()
    assert "- (a) No labels." in table.markdown()
    assert r"=a|b\_50\%  & 0.600 $\pm$ 0.141 & (a) \\" in table.latex()
    assert table.csv().splitlines()[1].startswith("'=a|b_50%")
