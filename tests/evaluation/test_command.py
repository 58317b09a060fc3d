from xml.etree import ElementTree

import pytest
from tiny import tiny_recipe, toy_procedures, write_word_encoder
from typer.testing import CliRunner

from stepgraph.cli import app
from stepgraph.data.datasets import find_split, read_procedures, write_procedures
from stepgraph.data.records import Procedure
from stepgraph.errors import StepgraphError
from stepgraph.evaluation.cosine import SentenceEncoder
from stepgraph.evaluation.run import Setup, score_models
from stepgraph.evaluation.suite import MAIN, SETS
from stepgraph.evaluation.tables import Report
from stepgraph.evaluation.tasks import guide_tasks
from stepgraph.evaluation.truth import true_plan
from stepgraph.graph.plans import PlanData
from stepgraph.render.comparison import RIGHT, WRONG, comparison_svg
from stepgraph.training.run import train

SVG = "{http://www.w3.org/2000/svg}"


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("evaluate")
    procedures = toy_procedures(9, folder)
    write_procedures(folder / "dev.jsonl", procedures)
    for name in SETS:
        write_procedures(folder / name / "dev.jsonl", toy_procedures(9))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("STEPGRAPH_CACHE", str(folder / "cache"))
        for name in ("sgan", "skip-plan"):
            train(tiny_recipe(f"{name}-small", folder), procedures, folder / name, dev=procedures)
        write_word_encoder(folder / "words", folder / "tiny-bert" / "tokenizer.json")
        yield folder


def test_research_networks_are_reported_in_full_and_a_ranker_says_what_it_lacks(folder):
    models = [f"--model={name}={folder / name}" for name in ("sgan", "skip-plan")]
    printed = run("evaluate", folder, *models, "--encoder", folder / "words", "--format=json")
    retrieval, dependencies, attention, plans, *_ = Report.model_validate_json(printed).tables
    assert retrieval.cell("MRR", "cosine").value == 1
    for modality in ("image", "text"):
        assert 0 < dependencies.cell("S_all", "sgan", modality).value < 1
        assert 0 < attention.cell("SIM", "sgan", modality).value < 1
        assert dependencies.cell("AUC", "skip-plan", modality).missing == "It only ranks steps."
    assert [row.labels[0] for row in plans.rows] == ["sgan", "random", "constant", "chain", "cosine"]


def test_the_suite_prints_every_line_and_draws_its_plot(folder, tmp_path):
    options = ["--model", folder / "sgan", "--encoder", folder / "words", "--plot", tmp_path / "reliability.png"]
    printed = run("evaluate", folder, "--suite", "planning", *options)
    assert all(line.measure in printed for line in MAIN.values()) and "ECE" in printed
    assert "1.000 (1.000-1.000)" in printed.splitlines()[4]
    assert (tmp_path / "reliability.png").read_bytes().startswith(b"\x89PNG")


def test_padding_does_not_change_a_vector(folder):
    together = SentenceEncoder(str(folder / "words")).embed(["boat", "paint the boat"])
    assert together[0] == pytest.approx(SentenceEncoder(str(folder / "words")).embed(["boat"])[0])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--model=a", "--predictions=b"], "each go alone"),
        (["--plot=a.png"], "add --suite planning"),
        (["--suite=planning", "--plot=a.gif"], "end its name in"),
        (["--split=test"], "holds no test.jsonl"),
    ],
)
def test_mistakes_are_named(folder, options, message):
    with pytest.raises(StepgraphError, match=message):
        run("evaluate", folder, *options)


@pytest.mark.parametrize("job", ["shuffled", "arrange", "plan"])
def test_compare_draws_a_panel_for_each_model_with_heat_maps(folder, tmp_path, job):
    run("compare", folder, "--id=boat", f"--job={job}", f"--model=Ours={folder / 'sgan'}", "-o", tmp_path / "f.svg")
    truth, ours = ElementTree.parse(tmp_path / "f.svg").findall(f"{SVG}g")
    assert [panel.find(f"{SVG}text").text for panel in (truth, ours)] == ["True graph", "Ours"]
    labelled, attended = ({image.get("href") for image in panel.iter(f"{SVG}image")} for panel in (truth, ours))
    assert len(labelled) == 4 and not labelled & attended
    assert {word.text for word in truth.iter(f"{SVG}tspan")} == {"buy", "wash", "cut", "paint", "boat"}
    with pytest.raises(StepgraphError, match="no procedure called 'ship'"):
        run("compare", folder, "--id=ship", "-o", tmp_path / "g.svg")


def test_right_and_wrong_edges_are_told_apart_and_text_stays_text():
    procedure = Procedure(id="p", goal="<b>&", steps=["<a>", "b", "c"], edges=[(0, 1), (0, 2)])
    chain = [{"index": i, "text": text, "depends_on": [i - 1][:i]} for i, text in enumerate(["<a>", "b", "c"])]
    drawn = comparison_svg(true_plan(guide_tasks([procedure])[0]), {"<i>": PlanData(goal="g", steps=chain)})
    root = ElementTree.fromstring(drawn)
    lines = [(p.get("stroke"), bool(p.get("stroke-dasharray"))) for p in root.iter(f"{SVG}path") if p.get("stroke")]
    assert lines[2:] == [(RIGHT, False), (WRONG, True)]
    assert {"<b>&", "<a>", "<i>", "Edges: 1 right, 1 wrong, 1 missed"} <= set(root.itertext())


@pytest.mark.real_model
def test_the_real_encoder_knows_what_belongs_together():
    tea, kettle, tyre = SentenceEncoder().embed(["Make tea", "Boil water in a kettle", "Jack up the car"])
    assert tea @ kettle > tea @ tyre + 0.2


def test_a_model_is_not_dropped_for_sharing_a_name(folder):
    with pytest.raises(StepgraphError, match="Two models are called mine"):
        run("evaluate", folder, f"--model=mine={folder / 'sgan'}", f"--model=mine={folder / 'skip-plan'}")


def test_python_callers_may_give_paths_as_strings(folder, tmp_path):
    write_procedures(str(tmp_path / "dev.jsonl.gz"), toy_procedures(2))
    assert read_procedures(str(find_split(str(tmp_path), "dev"))) == toy_procedures(2)
    report = score_models(Setup(data=str(tmp_path), models=[folder / "sgan"], encoder="none"))
    assert report.tables[0].rows[0].labels[0] == str(folder / "sgan")
