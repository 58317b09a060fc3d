import json

import pytest
from doubles import WordScorer

from stepgraph import Guide, Library, Planner, Step, StepgraphError
from stepgraph.runtime.joint.language import check_english

TEA = {"goal": "Make tea", "steps": ["Boil the water", "Pour it into the pot"], "ordered": True}
TEE = {"goal": "Tee kochen", "steps": ["Das Wasser kochen", "Den Tee mit dem Wasser aufgießen"], "ordered": True}


class English(WordScorer):
    def check_text(self, goal, steps):
        return check_english(
            goal, [step.text for step in steps], {"make", "boil", "water", "pour", "into"}.__contains__
        )


@pytest.fixture
def planner():
    return Planner(English("english"))


@pytest.fixture
def library(tmp_path):
    return Library.create(tmp_path / "library")


def write(path, *records):
    path.write_text("".join(json.dumps({"id": f"r{n}", **record}) + "\n" for n, record in enumerate(records)))
    return path


@pytest.mark.parametrize("records", [[TEE], [TEA, TEE], [TEE, TEE, TEA]])
def test_a_foreign_source_is_a_problem_and_costs_only_itself(library, planner, tmp_path, records):
    good, bad = write(tmp_path / "good.jsonl", TEA), write(tmp_path / "bad.jsonl", *records)
    with pytest.raises(StepgraphError, match="only English"):
        library.add([bad], planner)
    assert not library.path.exists()
    (problem,) = library.add([bad, good], planner).problems
    assert "bad.jsonl" in str(problem)
    assert (library.sources(), len(library)) == ([str(good)], 2)


def test_a_stray_record_is_left_out_with_a_warning(library, planner, tmp_path, caplog):
    report = library.add([write(tmp_path / "set.jsonl", TEE, TEA, TEA)], planner)
    assert (report.problems, len(library)) == ([], 2)
    assert "1 of 3 guides" in caplog.text
    assert "set.jsonl#r0" in caplog.text


def test_a_loose_pool_is_judged_as_a_whole(library, planner):
    english = Guide([Step(text=text) for text in [*TEA["steps"], "Sauté jalapeño"]], source="english")
    german = Guide([Step(text=text) for text in [*TEE["steps"], "Warten"]], source="german")
    assert len(library.add([english, german], planner).problems) == 1
    assert (library.sources(), len(library)) == (["english"], 3)


def test_another_model_takes_it_but_its_shard_is_checked(library, planner, word_planner, tmp_path):
    shard = Library.create(tmp_path / "shard")
    assert shard.add([write(tmp_path / "tee.jsonl", TEE)], word_planner).added == 2
    with pytest.raises(StepgraphError, match="only English"):
        library.add([shard.path], planner)


@pytest.mark.real_model
def test_the_built_in_model_refuses_what_it_would_not_arrange(library, tmp_path):
    report = library.add([write(tmp_path / "tea.jsonl", TEA), write(tmp_path / "tee.jsonl", TEE)])
    assert (report.added, len(report.problems)) == (2, 1)
    with pytest.raises(StepgraphError, match="only English"):
        Planner.load().arrange(TEE["goal"], TEE["steps"])
