import shutil
from pathlib import Path

from stepgraph import Library, Procedure


def test_a_library_of_format_1_opens_plans_and_grows(tmp_path, word_planner):
    """The archive was made with `WordScorer` and holds a search graph. Never make it again."""
    shutil.unpack_archive(Path(__file__).parents[1] / "stored/library-1.zip", tmp_path)
    library = Library.open(tmp_path)
    plan = word_planner.plan("Repair bicycle", library)
    assert [(step.text, step.minutes) for step in plan.steps] == [
        ("Remove the bicycle wheel", 3),
        ("Patch the wheel", None),
    ]
    assert (plan.steps[0].id, plan.edges()) == ("wheel", [(0, 1)])
    assert not any("another model" in note for note in plan.notes)
    library.add([Procedure(id="tea", goal="Make tea", steps=["Boil water"])], word_planner)
    assert [step.text for step in word_planner.plan("kite", library).steps] == ["Fold the kite"]
