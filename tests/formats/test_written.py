"""Plain text, Markdown and web pages without schema.org data."""

import textwrap
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from stepgraph.formats import parse_steps

TEA = ["Boil water", "Warm the pot", "Pour the water"]
DOTTED = [f"{text}." for text in TEA]


def read(content, name="guide.txt"):
    guide = parse_steps(content, name)
    return guide.goal, guide.ordered, [step.text for step in guide.steps]


@pytest.mark.parametrize("name", ["a.txt", "a.md", ""])
@pytest.mark.parametrize(
    ("marker", "ordered"),
    [
        *[(bullet, False) for bullet in ("", "- ", "* ", "• ", "•", "– ", "- [ ] ", "- [x] ", "☐ ", "  - ")],
        *[
            (n, True)
            for n in ("{}. ", "{}) ", "({}) ", "{}: ", "{} - ", "{}.", "{} ", "{}\t", "1.{} ", "1. ", "- {}. ")
        ],
        *[(n, True) for n in ("Step {}: ", "STEP {} - ", "Step {}\n", "Schritt {}. ", "## Step {}: ", "## Step {}\n")],
    ],
)
@pytest.mark.parametrize("gap", ["\n", "\n\n"])
def test_bullets_and_numbers_are_removed(marker, ordered, gap, name):
    assert read(gap.join(marker.format(n) + text for n, text in enumerate(TEA, 1)), name) == (None, ordered, TEA)


@pytest.mark.parametrize("name", ["a.txt", "a.md"])
@pytest.mark.parametrize(
    "lines",
    [
        ["1.5 litres of water go in", "2 eggs go in", "10 - 12 minutes is enough", "-5 °C is too cold"],
        ["Step back from the ladder", "Step on the pedal", "Note the time", "Tools go in the box"],
        ["Stir it", "Mix the following:", "Serve it"],
        ["Boil water. Use a kettle.", "Warm the pot. Swirl it.", "Pour. Wait."],
        ["Take the spare wheel and the jack out of the boot", "loosen the nuts", "raise the car", "Fit the wheel."],
        ["Type <script>alert(1)</script>", "=1+1", "end", 'Say "hi" [loudly] to <your name> 🙂'],
        ["Boil water"],
    ],
)
def test_lines_that_only_look_marked_stay_whole(lines, name):
    assert read("\n".join(lines), name) == (None, False, lines)


def test_one_marked_line_does_not_swallow_a_pool():
    assert read("- Boil water\n- Step 15: Warm the pot\n- Pour the water")[2] == TEA
    assert read("Boil water\n- Warm the pot\nPour the water")[2] == TEA
    assert read("- Boil water\nWarm the pot\n- Pour the water")[2] == TEA
    assert read("- Boil water\n- Warm the pot\n\nPour the water\n\n- Serve")[2] == [*TEA, "Serve"]
    assert read("1. Boil water\n2. Warm the pot\n\nPour the water\nServe\nWash up\nRest")[2][2:] == [
        *("Pour the water", "Serve", "Wash up", "Rest")
    ]


@pytest.mark.parametrize("name", ["a.txt", "a.md"])
@pytest.mark.parametrize(
    "title", ["Make tea\n\n", "Make tea:\n", "Goal: Make tea\n", "# Make tea\n", "Make tea\n====\n"]
)
@pytest.mark.parametrize("marker", ["", "1. ", "- "])
def test_a_title_is_the_goal(title, marker, name):
    goal, _, steps = read(title + "\n".join(marker + text for text in TEA), name)
    assert (goal, steps) == ("Make tea", TEA)


PROSE = [
    "Boil 1.5 litres of water, e.g. in a kettle.",
    "Add 2 tbsp. Assam tea and wait approx. 4 min.",
    'Say "Ready!"',
    "Heat the oven to 200 C.",
    "Pour it into cups that you have warmed. (Mugs will do.)",
]


@pytest.mark.parametrize("name", ["a.txt", "a.md"])
@pytest.mark.parametrize(
    "text", [" ".join(PROSE), textwrap.fill(" ".join(PROSE), 50), " ".join(PROSE[:2]) + "\n\n" + " ".join(PROSE[2:])]
)
def test_prose_is_split_into_sentences(text, name):
    assert read(text, name) == (None, True, PROSE)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.txt", "Tea\nServes 2\nIngredients\n2 cups water\n1 tsp tea\nMethod\n{0}\n{1}\n{2}\nNotes\nIt keeps."),
        ("a.txt", "Tea\n\nINGREDIENTS:\n- water\n- tea\n\n1. {0}\n2. {1}\n3. {2}\n\nEnjoy!"),
        ("a.txt", "Tea\n\nIngredients:\nFor the pot:\n- tea\n\nSteps:\nFor the pot:\n- {0}\n- {1}\nTo serve:\n- {2}"),
        ("a.md", "# Tea\nA drink.\n## 🛒 Ingredients (serves 2)\n1. water\n2. tea\n## Method\n{0} {1} {2}"),
        ("a.md", "# Tea\n## Ingredients\n### Pot\n- tea\n## Tools you'll need\n- pot\n## Brew\n- {0}\n- {1}\n- {2}"),
        ("a.md", "# Tea\n\n**Ingredients**\n\n- tea\n\n**Directions:**\n\n1. {0}\n2. {1}\n3. {2}\n\n**Tips**\n\n- Sip"),
        ("a.md", "---\ntitle: 'Tea'\ntags: [a]\n---\n- quick\n- cheap\n\n## Brew\n1. {0}\n2. {1}\n## Serve\n1. {2}"),
        ("a.md", "# Tea\n<!-- 1. no -->\n```\n1. no\n```\n1. **{0}**\n2. [{1}](http://x.test)\n3. <b>{2}</b>"),
        ("a.md", "# Tea\n1. Prepare:\n   1. {0}\n   2. {1}\n2. {2}"),
        ("a.md", "# Tea\n1. {0}\n2. {1}\n\n### Tip\n\nBe quick.\n\n3. {2}"),
        ("a.md", "# Tea\n| Step | Action |\n|--|--|\n| 1 | {0} |\n| 2 | {1} |\n| 3 | {2} |"),
        ("a.md", "# Tea\n| Name | Amount |\n|--|--|\n| Water | 1 l |\n\n{0} {1} {2}"),
        ("a.md", "# Tea\n## 1. {0}\nSoon.\n## 2. {1}\n- gently\n## 3. {2}\n## Notes\nNone."),
        ("a.md", "# Tea\n\n**Step 1**\n\n{0}\n\n**Step 2:** {1}\n\n**Step 3**\n\n{2}"),
        ("a.html", "<title>Site</title><nav><ol><li>Home</ol></nav><h1>Tea</h1><ol><li>{0}<li><p>{1}<li>{2}</ol>"),
        ("a.html", "<ul><li>Menu</ul><main><h1>Tea</h1><table><tr><td><ol><li>{0}<li>{1}<li>{2}</table></main>"),
        ("a.txt", "Tea\n\n2 lemons\n500ml water\nHoney\n1 tsp tea\n\n{0} {1} {2}\n\nTip: serve with cake."),
        ("a.txt", "Tea\n2 cups water\n½ lemon\nPinch of tea\n{0}\n{1}\n{2}"),
        ("a.md", "# Tea\n- 2 cups water\n- 1 lemon\n- 5 g tea\n\nMethod\n\n- {0}\n- {1}\n- {2}"),
        ("a.txt", "Tea\nIngredients\ntea\nMethod\nFor the pot\n{0}\n{1}\n\nTo serve\n{2}"),
        ("a.txt", "Tea\nIngredients\ntea\nMethod\nFor the pot:\n1. {0}\n2. {1}\n\nFor the cups:\n{2}"),
        ("a.txt", "Tea\nIngredients\ntea\nMethod\nFor the kettle\n{0}\n\nFor the pot\n1. {1}\n2. {2}"),
        ("a.txt", "Tea\nMethod\n1) {0}\nAdvertisement\n2) {1}\n3) {2}\nDid you make this recipe? Tag me!"),
        ("a.md", "# Tea\n## What you'll need\n* tea\n## How to make it\n{0}\n\n{1}\n\n{2}"),
    ],
)
def test_only_the_steps_of_a_guide_are_read(name, text):
    assert read(text.format(*DOTTED), name) == ("Tea", True, DOTTED)


def test_recipes_in_one_file_lose_no_step(caplog):
    text = "Tea\nIngredients\ntea\nMethod\n{}\nNotes\nIt keeps.\n\nMore tea\nIngredients\ntea\nMethod\n1. {}\n2. {}"
    assert read(text.format(*DOTTED)) == ("Tea", True, DOTTED)
    assert "2 recipes were read as one guide" in caplog.text
    assert read("".join(text.rsplit("Method\n", 1)).format(*DOTTED))[2] == DOTTED


def test_what_only_resembles_the_parts_of_a_recipe_is_kept():
    workout = ["10 push-ups", "20 squats", "5 minutes of rest", "Stretch"]
    assert read("\n".join(workout))[2] == workout
    assert (
        read("1. Mix:\n   - 1 g salt\n   - 2 g tea\n   - 3 g mint\n2. Pour")[2][0] == "Mix: 1 g salt; 2 g tea; 3 g mint"
    )
    assert read("Method\nFor the glaze melt the jam\nPour it")[2] == ["For the glaze melt the jam", "Pour it"]
    assert "Note: the pot" in " ".join(read("Method\nBoil the water.\nNote: the pot\ngets hot.")[2])
    assert read("Method\n1. Boil.\nNote: it spits.\n2. Pour.")[2] == ["Boil. Note: it spits.", "Pour."]


def test_headings_are_steps_and_keep_what_stands_under_them():
    guide = parse_steps("# Tea\n## Boil water\nIt takes\n3 minutes.\n## Warm the pot\n## Pour the water", "a.md")
    assert [step.text for step in guide.steps] == TEA
    assert guide.steps[0].model_extra == {"details": "It takes 3 minutes."}
    assert not guide.ordered


@pytest.mark.parametrize("name", ["a.txt", "a.md"])
def test_what_belongs_to_an_item_stays_with_it(name):
    text = "1. Boil fresh\n   water\n2. Add\n   - tea\n   - mint\n3. Pour\n\n   Slowly.\n\nThat is all."
    assert read(text, name)[2] == ["Boil fresh water", "Add: tea; mint", "Pour Slowly."]


ACCENTED = ["Sauté the jalapeño at 200 °C", "Add ½ cup of crème fraîche – don’t boil it"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_encodings_and_line_ends(encoding, end):
    assert read(end.join(ACCENTED).encode(encoding))[2] == ACCENTED


@pytest.mark.parametrize("line", ["Add ½", "Go →", "Tick ✓", "Add the jalapeño", "Heat to 200 °C", "Sauté"])
def test_short_texts_are_not_misread(line):
    assert read(line.encode())[2] == [line]
    assert read(line.encode("cp1252", "replace"))[2] == [line.encode("cp1252", "replace").decode("cp1252")]


@pytest.mark.parametrize("name", ["a.txt", "a.md", "a.csv", "a.html"])
@pytest.mark.parametrize(
    ("word", "code_page", "shown"),
    [
        ("čaj", "cp1250", "èaj"),
        ("łyżka", "cp1250", "³y¿ka"),
        ("čaj", "iso-8859-2", "èaj"),
        ("şeker", "cp1254", "þeker"),
        ("чай", "cp1251", "÷àé"),
        ("crème", "cp1252", "crème"),
    ],
)
def test_a_code_page_is_never_assumed_in_silence(word, code_page, shown, name, caplog):
    text = f"Boil water\nAdd {word} now"
    assert word in read(text.encode(), name)[2][-1]
    assert word in read(text.encode("utf-16"), name)[2][-1]
    assert not caplog.messages
    read(text.encode(code_page), name)
    assert caplog.messages == [
        f"{name}, line 2: the file is not UTF-8, so it was read as windows-1252, which gives {shown!r}: "
        "if that is wrong, save it as UTF-8."
    ]


def test_invisible_differences_vanish():
    text = unicodedata.normalize("NFD", "\n".join(ACCENTED)).replace(" ", "\xa0").replace("cup", "\x1b[1mcup\u200b")
    assert read(text)[2] == ACCENTED


@given(st.lists(st.text(st.characters(categories=["Ll", "Lu", "Lo", "So"]), min_size=1, max_size=12), min_size=1))
def test_utf8_is_never_taken_for_another_encoding(words):
    lines = [unicodedata.normalize("NFC", f"Add {word} now") for word in words]
    assert read("\n".join(lines).encode())[2] == lines


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.md", "1. Boil ~~milk~~ water\n2. ~~Add salt~~\n3. Pour"),
        ("a.html", "<ol><li>Boil <del>milk</del> water<li><s>Add salt</s><li>Pour</ol>"),
    ],
)
def test_what_is_struck_out_is_not_read(name, text):
    assert read(text, name)[2] == ["Boil water", "Pour"]


@pytest.mark.parametrize(
    ("name", "form"),
    [("a.md", "1. %s"), ("a.html", "<ol><li>%s"), ("a.json", '{"recipeInstructions": ["%s", "Serve"]}')],
)
def test_a_raised_number_stays_apart(name, form):
    text = "Bake 10<sup>3</sup> buns for 1<sup>1</sup>/<sub>2</sub> hours"
    assert read(form % text, name)[2][0] == "Bake 10³ buns for 1 1/2 hours"
