import json
import pickle
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from doubles import WordScorer
from hypothesis import given, settings
from hypothesis import strategies as st

from stepgraph import Guide, Known, Library, Planner, Procedure, Step, StepgraphError
from stepgraph.library import search, store

TEA = ["Boil water", "Warm the teapot with water", "Steep green leaves in the teapot", "Serve"]
TEA_BAG = ["Microwave a mug", "Dunk a green bag", "Discard it"]
BIKE = ["Remove the bicycle wheel", "Patch the bicycle tube", "Pump"]


def guide(goal, texts, name=None, ordered=True):
    return Procedure(id=name or goal, goal=goal, steps=texts, ordered=ordered)


def texts(plan):
    return [step.text for step in plan.steps]


class Counting(WordScorer):
    def __init__(self, fingerprint="words"):
        super().__init__(fingerprint)
        self.seen = []

    def embed(self, texts):
        self.seen += texts
        return super().embed(texts)


@pytest.fixture(params=["exact", "graph"])
def library(request, tmp_path, word_planner, monkeypatch):
    if request.param == "graph":
        monkeypatch.setattr(search, "EXACT_UNITS", 0)
    library = Library.create(tmp_path / "library")
    library.add([guide("Brew green leaves", TEA, "tea"), guide("Repair bicycle", BIKE, "bike")], word_planner)
    assert any(library.path.glob("*.usearch")) == (request.param == "graph")
    return library


def test_a_plan_is_one_whole_guide_in_its_authors_order(library, word_planner):
    library.add([guide("Brew green leaves quickly", TEA_BAG, "bag")], word_planner)
    plan = word_planner.plan("Brew green leaves", Library.open(library.path))
    assert texts(plan) in (TEA, TEA_BAG)
    assert plan.ordered
    assert len({step.source for step in plan.steps}) == 1
    assert plan.steps[0].source in plan.notes[0]


def test_a_goal_that_nothing_fits_gets_an_empty_plan(library, word_planner):
    plan = word_planner.plan("File taxes", library)
    assert plan.steps == []
    assert "empty" in plan.notes[0]


def test_an_update_encodes_only_what_changed_and_keeps_ids(library):
    planner = Planner(Counting())
    before = planner.plan("Repair bicycle", library)
    planner.scorer.seen.clear()
    changed = [guide("Brew green leaves", TEA, "tea"), guide("Repair bicycle", ["Flip the bicycle", *BIKE], "bike")]
    report = library.add(changed, planner)
    assert (report.added, report.removed, report.encoded, len(library)) == (4, 3, 4, 8)
    assert not set(TEA) & set(planner.scorer.seen)
    after = planner.plan("Repair bicycle", library)
    assert texts(after) == ["Flip the bicycle", *BIKE]
    assert [step.id for step in after.steps[1:]] == [step.id for step in before.steps]


def test_duplicates_are_held_once_and_outlive_one_of_their_sources(library, word_planner):
    report = library.add([guide("repair bicycle!", [text.upper() + "." for text in BIKE], "copy")], word_planner)
    assert (report.added, report.duplicates, len(library)) == (0, 3, 7)
    library.remove(["bike"])
    assert {step.source for step in word_planner.plan("Repair bicycle", library).steps} == {"copy"}
    assert library.remove(["copy"]).removed == 3
    assert word_planner.plan("Repair bicycle", library).steps == []
    with pytest.raises(StepgraphError, match="no source 'copy'"):
        library.remove(["tea", "copy"])
    assert library.sources() == ["tea"]
    library.remove(["tea"])
    assert "The library is empty." in word_planner.plan("Repair bicycle", library).notes


def test_another_model_encodes_again_once_and_says_so(library, caplog):
    planner = Planner(Counting("other"))
    plan = planner.plan("Repair bicycle", library)
    assert texts(plan) == BIKE
    assert "another model" in caplog.text
    assert any("another model" in note for note in plan.notes)
    assert set(TEA) <= set(planner.scorer.seen)
    planner.scorer.seen.clear()
    planner.plan("Repair bicycle", library)
    assert planner.scorer.seen == ["Repair bicycle"]


def test_untitled_guides_and_loose_steps_are_found(library, word_planner):
    candle = ["Melt candle wax", "Pour the candle", "Wait"]
    loose = ["Fold the kite paper", "Tie the kite string", "Feed the goldfish", "fold the kite paper."]
    library.add(
        [Guide([Step(text=t) for t in candle], ordered=True), Guide([Step(text=t) for t in loose])], word_planner
    )
    assert len(library) == 7 + 3 + 3
    assert texts(word_planner.plan("candle", library)) == candle
    plan = word_planner.plan("kite", library)
    assert sorted(texts(plan)) == loose[:2]
    assert not plan.ordered


def test_known_facts_reach_steps_of_any_guide(library, word_planner):
    boil = word_planner.plan("Brew green leaves", library).steps[0]
    for name in (boil.index, boil.id, "boil water."):
        plan = word_planner.plan("Repair bicycle", library, known=Known(include=[name], exclude=["Pump"]))
        assert sorted(texts(plan)) == sorted(["Boil water", *BIKE[:2]])
    for name in (99, -1, "Boil"):
        with pytest.raises(StepgraphError, match="No step is called"):
            word_planner.plan("Repair bicycle", library, known=Known(include=[name]))


def test_users_fields_and_pictures_are_kept(library, word_planner, tmp_path):
    steps = [Step(text="Sand the shelf", id="A-1", minutes=5, owner="Kim"), Step(image=tmp_path / "shelf.png")]
    library.add([Guide(steps, "Build shelf", ordered=True)], word_planner)
    first, second = word_planner.plan("Build shelf", library).steps
    assert (first.id, first.minutes, first.fields) == ("A-1", 5, {"owner": "Kim"})
    assert second.image == str(tmp_path / "shelf.png")
    assert "add captions" in str(library.add([Guide(steps[1:])], word_planner).problems[0])


def test_threads_and_other_processes_can_share_it(library, word_planner):
    copy = pickle.loads(pickle.dumps(library))
    with ThreadPoolExecutor(4) as threads:
        plans = threads.map(lambda _: texts(word_planner.plan("Repair bicycle", copy)), range(24))
        library.add([guide("Knit scarf", ["Knit rows"])], word_planner)
        assert list(plans) == [BIKE] * 24
    assert texts(word_planner.plan("Knit scarf", copy)) == ["Knit rows"]


def test_files_and_folders_are_sources_and_a_bad_one_costs_only_itself(tmp_path, word_planner, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("guides").mkdir()
    Path("guides/bike.md").write_text("# Repair bicycle\n\n" + "".join(f"{n}. {t}\n" for n, t in enumerate(BIKE, 1)))
    record = json.dumps({"id": "tea", "goal": "Brew green leaves", "steps": TEA, "ordered": True})
    Path("guides/set.jsonl").write_text(record + "\n")
    library = Library.create("library")
    assert library.add(["guides"], word_planner).problems == []
    assert {step.source for step in word_planner.plan("Repair bicycle", library).steps} == {str(Path("guides/bike.md"))}

    Path("guides/set.jsonl").write_text(record.replace("Serve", "Drink") + "\n{broken\n")
    report = library.add([tmp_path / "guides", "missing.md"], word_planner)
    assert ["set.jsonl" in str(report.problems[0]), "missing.md" in str(report.problems[1])] == [True, True]
    assert (report.added, len(library.sources())) == (0, 2)
    assert texts(word_planner.plan("Brew green leaves", library)) == TEA
    library.remove(["guides"])
    assert len(library) == 0


def test_nothing_is_made_from_nothing_and_other_folders_are_left_alone(tmp_path, word_planner):
    with pytest.raises(StepgraphError, match=r"missing\.md"):
        Library.create(tmp_path / "library").add([tmp_path / "missing.md"], word_planner)
    assert list(tmp_path.iterdir()) == []
    (tmp_path / "mine.txt").write_text("mine")
    with pytest.raises(StepgraphError, match="other than a library"):
        Library.create(tmp_path)
    with pytest.raises(StepgraphError, match="not a library"):
        Library.open(tmp_path)


WORDS = st.sampled_from(["apple", "bread", "chair", "drum", "fence", "glove"])
PHRASES = st.lists(WORDS, min_size=1, max_size=2).map(" ".join)


@settings(max_examples=6)
@given(st.lists(st.tuples(PHRASES, st.lists(PHRASES, min_size=1, max_size=3), st.booleans()), min_size=2, max_size=8))
@pytest.mark.parametrize("exact_units", [0, 100])
def test_merged_shards_give_the_plans_of_a_whole_index(tmp_path_factory, exact_units, records):
    folder, planner = tmp_path_factory.mktemp("shards"), Planner(Counting())
    guides = [guide(goal, steps, str(n), ordered) for n, (goal, steps, ordered) in enumerate(records)]
    whole, first, second, merged = (Library.create(folder / name) for name in "wabm")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(search, "EXACT_UNITS", exact_units)
        for library, part in (
            (whole, guides),
            (first, guides[: len(guides) // 2]),
            (second, guides[len(guides) // 2 :]),
        ):
            library.add(part, planner)
        assert merged.add([first.path, second.path], planner).encoded == 0
    for each in guides:
        assert planner.plan(each.goal, merged) == planner.plan(each.goal, whole)


def test_a_shard_of_another_model_is_encoded_again(library, tmp_path):
    planner, merged = Planner(WordScorer("other")), Library.create(tmp_path / "merged")
    assert merged.add([library.path], planner).encoded == 7
    assert texts(planner.plan("Repair bicycle", merged)) == BIKE


def test_an_unordered_guide_keeps_each_vector_with_its_step_when_only_its_case_changes(library, word_planner):
    for steps in (["Zip the tent", "air the mattress"], ["Air the mattress", "zip the tent"]):
        library.add([guide("Camp", steps, ordered=False)], word_planner)
    with store.reading(library.path) as stored:
        entry = stored.entry(7)
        assert stored.vectors(7, entry) == pytest.approx(word_planner.scorer.embed(entry.texts()), abs=1e-3)
