import csv
import json
import math
from dataclasses import replace

import numpy as np
import pytest
from tiny import tiny_encoders, toy_procedures
from typer.testing import CliRunner

from stepgraph.cli import app
from stepgraph.data.datasets import write_procedures
from stepgraph.data.pools import Pool
from stepgraph.errors import StepgraphError
from stepgraph.evaluation import decoded
from stepgraph.evaluation.pooled import Evaluation, Outcome, cases
from stepgraph.evaluation.tables import Report
from stepgraph.experiments import study as studies
from stepgraph.experiments import variants
from stepgraph.experiments.findings import difference, verdict
from stepgraph.experiments.paper import LAYOUTS, pearson
from stepgraph.experiments.publish import publish, table_names
from stepgraph.experiments.study import Splits, Study
from stepgraph.graph.decode import Decoding
from stepgraph.graph.targets import pool_targets
from stepgraph.metrics.scores import Scores


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    procedures = toy_procedures(20, folder)
    for split, part in (("train", procedures[:8]), ("val", procedures[8:11]), ("test", procedures[11:])):
        write_procedures(folder / f"{split}.jsonl", part)
    changes = tiny_encoders(folder) | {"width": 16, "schedule.epochs": 2, "schedule.mixed_precision": False}
    for recipe in ("cosine", "generate"):
        changes |= {f"{recipe}:text.name": changes["text.name"], f"{recipe}:vision": None}
    changes["generate:options.generator"] = None
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("STEPGRAPH_CACHE", str(folder / "cache"))
        yield Study(splits=Splits.find(folder), folder=folder / "out", seeds=[0], changes=changes)


def afresh(study, **changes):
    return Study(**{"splits": study.splits, "folder": study.folder, "seeds": [0], "changes": study.changes} | changes)


@pytest.mark.parametrize("name", LAYOUTS)
def test_every_table_is_made_and_records_what_it_rests_on(study, name):
    table = publish(study, name).tables[0]
    assert {row.labels[0] for row in table.rows} == {variant.label for variant in LAYOUTS[name].variants}
    for row in table.rows:
        if row.labels[0] not in ("cosine", "generate-then-retrieve") and name != "V":
            assert all(math.isfinite(cell.value) for cell in row.cells.values())
        assert all(cell.value is not None or cell.missing for cell in row.cells.values())
    files = {suffix: (study.folder / f"table-{name}.{suffix}").read_text() for suffix in ("md", "csv", "tex", "json")}
    assert len(list(csv.DictReader(files["csv"].splitlines()))) == len(table.rows) * len(table.columns)
    assert files["tex"].count(r"\\") == len(table.rows) + 1
    assert table.title in files["md"]
    for about in Report.model_validate_json(files["json"]).about["runs"].values():
        assert about["dev"]["file"].endswith("val.jsonl") and about["report"]["file"].endswith("test.jsonl")
        assert about["config"]["schedule"]["seed"] == 0 and about["versions"]["torch"]


def test_tables_share_their_runs(study):
    same = [variants.SGAN, variants.with_layers(3), variants.with_labels_on(100), variants.with_agreement("jsd")]
    study.used.clear()
    for variant in (*same, variants.at_layer(1), variants.OWN_LABELS):
        study.evaluations(variant)
    assert len(study.used) == 1
    assert study.evaluations(variants.with_labels_on(0)) == study.evaluations(variants.BASE)
    assert study.evaluations(variants.OTHER_LABELS) != study.evaluations(variants.SGAN)


def test_finished_work_is_reused_and_a_changed_config_is_not(study, monkeypatch):
    first = publish(study, "XII")

    def refuse(*arguments, **options):
        raise KeyboardInterrupt

    monkeypatch.setattr(studies, "train", refuse)
    assert publish(afresh(study), "XII") == first
    with pytest.raises(KeyboardInterrupt):
        publish(afresh(study, changes={**study.changes, "width": 8}), "XII")


def test_a_table_edited_by_hand_is_kept(study):
    publish(study, "V")
    edited = study.folder / "table-V.tex"
    edited.write_text("mine")
    with pytest.raises(StepgraphError, match=r"table-V\.tex already exists"):
        publish(study, "V")
    assert edited.read_text() == "mine"
    publish(study, "V", overwrite=True)
    assert "tabular" in edited.read_text()


def test_a_damaged_result_is_worked_out_again(study):
    study.used.clear()
    expected = study.evaluations(variants.SGAN)
    (study.folder / next(iter(study.used))).write_text("{")
    assert afresh(study).evaluations(variants.SGAN) == expected


def test_the_command_gives_means_and_spreads_over_seeds(study):
    settings = [f"--set={key}={json.dumps(value)}" for key, value in study.changes.items()]
    arguments = ["experiment", "7", str(study.splits.train.parent), "-o", str(study.folder), "--seeds=2", *settings]
    printed = CliRunner().invoke(app, arguments, catch_exceptions=False).stdout
    cell = Report.model_validate_json((study.folder / "table-VII.json").read_bytes()).tables[0].cell("KLD", "layer 3")
    assert cell.value == pytest.approx(sum(cell.runs) / 2)
    assert cell.spread == pytest.approx(abs(cell.runs[0] - cell.runs[1]) / math.sqrt(2)) and cell.spread > 0
    assert f"{cell.value:.3f} ± {cell.spread:.3f}" in printed


def test_text_without_labels_or_a_test_split_says_what_is_missing(study, tmp_path):
    plain = [
        p.model_copy(update={"steps": [s.model_copy(update={"spans": None}) for s in p.steps]})
        for p in toy_procedures()
    ]
    write_procedures(tmp_path / "train.jsonl", plain[:8])
    write_procedures(tmp_path / "dev.jsonl", plain[8:])
    table = publish(afresh(study, splits=Splits.find(tmp_path), folder=tmp_path / "out"), "VII").tables[0]
    assert {row.labels[1] for row in table.rows} == {"text"}
    assert table.cell("CC", "layer 3").missing == "The data has no `spans`."
    assert "no test split" in table.markdown() and "Intra is Base" in table.markdown()


def test_mistakes_are_named(study, tmp_path):
    assert table_names("i, 2,table-X,II") == ["I", "II", "X"]
    with pytest.raises(StepgraphError, match="no table 'XIII'"):
        table_names("XIII")
    with pytest.raises(StepgraphError, match=r"holds no dev\.jsonl"):
        Splits.find(tmp_path)
    with pytest.raises(StepgraphError, match="starts with 'sgna'"):
        publish(afresh(study, changes={"sgna:width": 8}), "I")


def test_decoded_graphs_are_scored_with_their_start_and_end_edges():
    pool = Pool(toy_procedures(2))
    chain, diamond = cases(pool, Scores(pool_targets(pool)[:, None].astype(float)), "text")
    assert decoded.by_our_decoder(diamond, decoding=Decoding())["F1"] == 1
    assert decoded.by_algorithm1(chain, relevance=0.45, dependency=0.8)["F1"] == 1
    assert decoded.by_algorithm1(diamond, relevance=0.45, dependency=9)["F1"] == 0
    assert decoded.by_keeping_all(chain) == pytest.approx(
        {"Precision": 4 / 14, "Recall": 4 / 6, "F1": 0.4, "Cyclic": 0}
    )
    assert decoded.by_keeping_all(replace(chain, before=None)) == {}


def test_a_finding_needs_a_difference_beyond_the_noise_of_seeds_and_groups():
    def side(*seeds):
        values = np.add.outer(seeds, np.linspace(0, 0.5, 12))
        return np.stack([values, np.ones_like(values)], axis=-1)

    steady = side(0.2, 0.2, 0.2)
    assert difference(side(0.3, 0.3, 0.3), steady).value == pytest.approx(0.1)
    assert verdict(difference(side(0.3, 0.3, 0.3), steady), alike=False) == "holds"
    assert verdict(difference(side(0.1, 0.1, 0.1), steady), alike=False) == "fails"
    assert verdict(difference(side(0.0, 0.3, 0.6), steady), alike=False) == "undecided"
    assert verdict(difference(side(0.05, 0.35, 0.65), side(0.0, 0.3, 0.6)), alike=False) == "holds"
    assert difference(side(0.2, 0.3, 0.4), side(0.1)).value == pytest.approx(0.2)
    assert verdict(difference(side(0.21, 0.21, 0.21), steady), alike=True) == "holds"
    assert verdict(difference(side(0.3, 0.3, 0.3), steady), alike=True) == "fails"
    assert verdict(difference(steady[:, :1], steady[:, :1]), alike=True) == "not measured"


def test_correlation_is_over_procedures():
    outcomes = [Outcome(str(i), True, {"CC": [i, i + 2], "MRR": [-i]}) for i in range(5)]
    assert pearson(Evaluation({"text": outcomes}), "text", "CC", "MRR") == pytest.approx((-1, 0), abs=1e-6)
