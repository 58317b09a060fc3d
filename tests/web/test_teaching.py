"""The rules around teaching. Real fine-tuning is tested through the page, and by killing it."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from web.support import GOAL, STEPS, check_house_rules, house_rules

from stepgraph import Procedure, StepgraphError, errors
from stepgraph.runtime.folder import find_model
from stepgraph.training.teaching import chain_score, clearly_better, hold_back, score, teach
from stepgraph.training.teaching_report import Lesson, Score
from stepgraph.web.lessons import Round

RULES = [Procedure(**record) for record in house_rules(10)]


@given(st.lists(st.integers(0, 12), min_size=4, max_size=60).filter(lambda groups: len(set(groups)) > 1))
def test_whole_families_are_held_back_whatever_the_order(groups):
    procedures = [RULES[0].model_copy(update={"id": str(n), "group": str(group)}) for n, group in enumerate(groups)]
    taught, held = hold_back(procedures)
    assert len(taught) >= len(held) > 0 and len(taught) + len(held) == len(procedures)
    assert not {one.family for one in taught} & {one.family for one in held}
    assert hold_back(procedures[::-1])[1] == held[::-1]


@pytest.mark.parametrize(
    "procedures", [RULES[:3], [RULES[0]] * 9, [one.model_copy(update={"edges": None}) for one in RULES]]
)
def test_too_few_graphs_are_refused(procedures):
    with pytest.raises(StepgraphError, match="correct more plans"):
        hold_back(procedures)


def test_scores_count_edges_and_picked_steps(word_planner):
    truth = Procedure(id="a", goal=GOAL, steps=STEPS, ordered=True, edges=[(0, 2), (1, 2), (0, 3)])
    assert score(word_planner, [truth]) == Score(edge_f1=0.6667, edge_errors=2)
    assert chain_score([truth]) == Score(edge_f1=0.3333, edge_errors=4)
    pooled = Procedure(**dict(truth) | {"goal": "Water", "distractors": ["Wax the car"]})
    assert score(word_planner, [pooled]).step_f1 == 0.6667


def test_neither_the_old_model_nor_other_files_are_replaced(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    for out, overwrite, words in [
        (tmp_path / "old", True, "old model is kept"),
        (tmp_path, False, "already exists"),
        (tmp_path, True, "something other than a model, notes.txt"),
    ]:
        with pytest.raises(StepgraphError, match=words):
            teach(RULES, out, in_use=out if out.name == "old" else find_model(None), overwrite=overwrite)
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]


def test_the_server_says_what_teaching_lacks(client, monkeypatch):
    assert "at least 4 checked plans" in client.post("/api/teaching").json()["detail"]
    check_house_rules(client, 4)
    assert client.get("/api/teaching").json()["obstacle"] is None
    monkeypatch.setattr(errors, "has_extra", lambda extra: False)
    assert "needs the `torch` extra" in client.get("/api/teaching").json()["obstacle"]
    assert client.post("/api/teaching").status_code == 409


def record_round(client, state):
    same = Score(edge_f1=0.5, edge_errors=1)
    report = Lesson(taught=3, held_back=1, before=same, after=same, chain=same, better=state == "better", seconds=1)
    ended = Round(started="2000-01-01T00:00Z", corrections=4, state=state, report=report)
    with client.app.state.services.database.transaction() as connection:
        insert = "INSERT INTO lessons (base, content) VALUES ('built-in', ?)"
        return connection.execute(insert, (ended.model_dump_json(),)).lastrowid


def test_a_model_that_is_no_better_is_not_on_offer(client):
    assert client.put("/api/model", json={"lesson": record_round(client, "no better")}).status_code == 404


def test_a_damaged_taught_model_leaves_the_original_answering(start, caplog):
    client = start()
    lesson = record_round(client, "better")  # Its folder is missing.
    assert client.put("/api/model", json={"lesson": lesson}).status_code == 422
    with client.app.state.services.database.transaction() as connection:
        connection.execute("INSERT INTO choices VALUES ('built-in', ?)", (lesson,))
    restarted = start()
    assert "the original model (built-in) answers" in caplog.text
    assert restarted.post("/api/arrange", json={"goal": GOAL, "steps": STEPS}).status_code == 200


def test_a_small_gain_counts_only_on_many_procedures():
    old, new = Score(edge_f1=0.6, edge_errors=9), Score(edge_f1=0.68, edge_errors=7)
    assert [clearly_better(new, old, count) for count in (2, 6, 20)] == [False, False, True]
