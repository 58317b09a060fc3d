"""The page, in Chromium. Any script error or breach of the Content-Security-Policy fails the test."""

import json
import shutil
import zipfile
from contextlib import ExitStack

import pytest
from formats import test_tables as tables
from playwright.sync_api import expect, sync_playwright
from web.support import EDGES, GOAL, STEPS, check_house_rules, house_rules, in_process, in_thread, picture

from stepgraph.data.datasets import read_procedures
from stepgraph.graph.decode import Decoding
from stepgraph.render import FORMATS
from stepgraph.web.app import create_app
from stepgraph.web.settings import Settings

pytestmark = pytest.mark.browser
expect.set_options(timeout=30_000)
QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


@pytest.fixture(scope="module")
def browser():
    program = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if program is None:
        pytest.skip("Chromium is not on PATH.")
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=program, args=QUIET) as launched:
        yield launched


@pytest.fixture
def context(browser):
    faults = []
    with browser.new_context(viewport={"width": 1280, "height": 1000}) as context:
        context.on("weberror", lambda fault: faults.append(fault.error))
        context.on("console", lambda line: "Content Security" in line.text and faults.append(line.text))
        yield context
    assert not faults


@pytest.fixture
def visit(context, workspace, word_planner):
    with ExitStack() as stack:

        def opened(path="/", **settings):
            address = stack.enter_context(
                in_thread(create_app(Settings(workspace=workspace, **settings), word_planner))
            )
            page = context.new_page()
            page.goto(address + path)
            return page

        yield opened


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def make_plan(page, goal=GOAL, steps=STEPS):
    page.get_by_label("Goal", exact=True).fill(goal)
    page.get_by_role("textbox", name="Steps").fill("\n".join(steps))
    button(page, "Make the plan").click()
    expect(page.get_by_role("heading", level=1)).to_have_text(goal)
    return page


def saved(page):
    expect(page.locator(".save-state")).to_have_text("Saved")


def edges(page):
    names = page.locator("[data-edge]").evaluate_all("all => all.map(one => one.dataset.edge)")
    return sorted(json.loads(f"[{name}]") for name in names)


def select(page, step):
    page.locator(f"[data-step='{step}'] .open").click()


def centre(locator):
    box = locator.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def drag(page, start, end):
    page.mouse.move(*start)
    page.mouse.down()
    page.mouse.move(*end, steps=2)
    page.mouse.up()


def downloaded(page, control):
    with page.expect_download() as download:
        control.click()
    return download.value.path()


def test_the_example_runs_with_one_click_and_can_be_worked_through(visit):
    page = visit()
    button(page, "Make the plan").click()
    expect(page.locator(".graph .step")).to_have_count(9)
    expect(page.locator("[data-step='1']")).to_contain_class("waiting")
    page.get_by_label("Step 1 is done").check()
    expect(page.locator("[data-step='1']")).to_contain_class("ready")
    button(page, "Timeline").click()
    expect(page.locator(".bar")).to_have_count(8)
    total = page.locator(".timeline [role=status]")
    with_two = total.inner_text()
    page.get_by_label("Workers").fill("1")
    expect(total).not_to_have_text(with_two, use_inner_text=True)


def test_plan_correct_reload_export(visit):
    page = make_plan(visit())
    assert edges(page) == EDGES
    drag(page, centre(page.locator("[data-step='3'] .handle")), centre(page.locator("[data-step='0']")))
    expect(page.locator(".notice")).to_contain_text("cycle, 1 → 3 → 4 → 1")
    expect(page.locator(".step.in-cycle")).to_have_count(3)
    assert edges(page) == EDGES

    button(page, "Yes, 2 waits for 1").click()
    assert edges(page) == [[0, 1], *EDGES]
    page.mouse.click(*centre(page.locator("[data-edge='2,3'] .reach")))
    button(page, "Reverse").click()
    assert edges(page) == [[0, 1], [0, 2], [1, 2], [3, 2]]
    button(page, "Remove").click()
    drag(page, centre(page.locator("[data-step='1'] .handle")), centre(page.locator("[data-step='3']")))
    corrected = [[0, 1], [0, 2], [1, 2], [1, 3]]
    assert edges(page) == corrected

    select(page, 1)
    button(page, "Drop this step").click()
    assert edges(page) == [[0, 2], [0, 3]]
    expect(page.get_by_role("region", name="Left out")).to_contain_text(STEPS[1])
    page.keyboard.press("Control+z")
    saved(page)
    page.reload()
    expect(page.locator(".graph .step")).to_have_count(4)
    assert edges(page) == corrected

    button(page, "Export").click()
    offered = page.locator("[data-format]").evaluate_all("all => all.map(one => one.dataset.format)")
    assert set(offered) == set(FORMATS)
    plan = json.loads(downloaded(page, button(page, "JSON")).read_text())
    assert [step["depends_on"] for step in plan["steps"]] == [[], [0], [1], [1]]


def test_no_to_a_doubt_leaves_later_steps_waiting(visit, word_planner):
    word_planner.scorer.decoding = Decoding(before_ordered=0.3)  # The plan becomes a chain, in doubt at its start.
    page = make_plan(visit())
    assert edges(page) == [[0, 1], [1, 2], [2, 3]]
    button(page, "No, 2 need not wait for 1").click()
    assert edges(page) == EDGES


def test_files_are_annotated_and_exported_as_a_data_set(visit, tmp_path):
    page = visit()
    guide = "# Mend a tyre\n\n1. 🚲 Find the small hole ![](hole.png)\n2. Patch the hole\n".encode()
    files = {"tyre.md": guide, "hole.png": picture(size=(400, 200))}
    page.locator("input[type=file]").set_input_files(
        [{"name": n, "mimeType": "", "buffer": b} for n, b in files.items()]
    )
    expect(page.get_by_label("Goal", exact=True)).to_have_value("Mend a tyre")
    button(page, "Make the plan").click()
    select(page, 0)
    button(page, "small").click()
    button(page, "hole").click()
    page.locator(".regions").scroll_into_view_if_needed()
    area = page.locator(".regions").bounding_box()
    drag(page, *[(area["x"] + area["width"] * share, area["y"] + area["height"] * share) for share in (0.25, 0.75)])
    page.get_by_label("Picture type").select_option("photo")
    page.get_by_label("Comment on this step").fill("Blurred")
    page.get_by_label("Text", exact=True).fill("🚲 Now find the small hole")
    page.keyboard.press("Escape")
    page.get_by_label("Checked by").fill("Playwright")
    page.get_by_label("Who is").select_option("program")
    button(page, "Mark as checked").click()
    page.get_by_role("link", name="Plans").click()
    zipfile.ZipFile(downloaded(page, button(page, "Export corrections"))).extractall(tmp_path / "out")
    [record] = read_procedures(tmp_path / "out" / "train.jsonl")
    step = record.steps[0]
    assert [step.text[start:end] for start, end in step.spans] == ["small hole"]
    assert step.boxes[0] == pytest.approx((0.25, 0.25, 0.75, 0.75), abs=0.01)
    assert (step.links, step.picture_type, step.comment) == ([(0, 0)], "photo", "Blurred")
    assert record.labelled_by == {"name": "Playwright", "kind": "program"}


def test_a_workbook_keeps_its_numbers_times_and_predecessors(visit):
    rows = [[10, STEPS[0], 4.5, None, "ST1"], [20, STEPS[1], "#REF!", 10], [30, STEPS[2], 2], [40, STEPS[3], 1, 20]]
    book = tables.workbook(
        Brew=[["Op", "Text", "Minutes", "Predecessors", "Station"], *rows], Wash=[["Text"], ["Rinse"]]
    )
    page = visit()
    page.locator("input[type=file]").set_input_files({"name": "a.xlsx", "mimeType": "", "buffer": tables.saved(book)})
    expect(page.locator(".warnings")).to_contain_text("row 3: '#REF!' is not a duration")
    for sheet in ("Wash", "Brew"):
        page.get_by_label("There are 2 guides").select_option(f"a.xlsx#{sheet}")
        expect(page.get_by_label("Goal", exact=True)).to_have_value(sheet)
    page.get_by_label("The files name 2 predecessors").select_option("only")
    button(page, "Make the plan").click()
    expect(page.locator("[data-step='3'] .number")).to_have_text("40")
    expect(page.locator("[data-edge]")).to_have_count(2)
    assert edges(page) == [[0, 1], [1, 3]]
    page.get_by_label("A missing step").fill("Dry the cups")
    button(page, "Add").click()
    expect(page.locator("[data-step='4'] .number")).to_have_text("new1")
    saved(page)
    button(page, "Export").click()
    assert '"40","Pour into cups","20"' in downloaded(page, button(page, "CSV spreadsheet")).read_text()
    select(page, 0)
    expect(page.locator(".fields")).to_have_text("station: ST1")
    button(page, "Timeline").click()
    expect(page.locator(".bars")).to_contain_text("4 min 30 s")


def test_a_warning_about_typed_text_is_shown_before_planning(visit):
    page = visit()
    page.get_by_role("textbox", name="Steps").fill("Step;Minutes\nBoil water;soon\nPour it;2")
    button(page, "Make the plan").click()
    expect(page.locator(".warnings")).to_contain_text("'soon' is not a duration")
    button(page, "Make the plan").click()
    expect(page.locator("[data-step]")).to_have_count(2)


def test_two_tabs_cannot_overwrite_each_other(visit, context):
    first, second = make_plan(visit()), context.new_page()
    second.goto(first.url)
    expect(second.get_by_label("Comment")).to_be_visible()
    first.get_by_label("Comment").fill("From the first")
    saved(first)
    second.get_by_label("Comment").fill("From the second")
    expect(second.locator(".save-state")).to_have_text("Not saved")
    button(second, "Keep mine as a copy").click()
    saved(second)
    assert second.url != first.url
    for page, comment in ((first, "From the first"), (second, "From the second")):
        page.reload()
        expect(page.get_by_label("Comment")).to_have_value(comment)


def test_saved_is_said_only_once_the_server_has_answered(visit):
    page = make_plan(visit())
    page.route("**/api/saved/*", lambda route: (route.fetch(), route.abort()))  # It arrives, but the answer is lost.
    page.get_by_label("Step 1 is done").check()
    expect(page.locator(".save-state")).to_have_text("Not saved")
    page.get_by_label("Step 2 is done").check()
    page.unroute_all(behavior="wait")
    saved(page)
    page.reload()
    expect(page.locator(".step.done")).to_have_count(2)


def test_a_phone_with_a_keyboard_a_token_and_markup_in_the_text(visit):
    token, markup = "a-token-for-the-tests", "Press <b>start</b> & wait"
    page = visit(token=token)
    page.set_viewport_size({"width": 360, "height": 740})
    page.get_by_label("Token").fill(token)
    page.keyboard.press("Enter")
    make_plan(page, "<i>Goal</i>", STEPS)
    page.get_by_label("A missing step").fill(markup)
    page.keyboard.press("Enter")
    for key in ("Tab", "Tab", "Tab", "Tab", "Tab", "Space", "Escape"):  # Close, text, minutes, drop, "waits for 1".
        page.keyboard.press(key)
    assert [0, 4] in edges(page)
    expect(page.locator("[data-step='4'] .open")).to_be_focused()
    expect(page.locator("[data-step='4'] .text")).to_have_text(markup)
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_a_link_with_the_token_opens_the_page_and_forgets_it(visit):
    page = visit("/#token=a-token-for-the-tests", token="a-token-for-the-tests")
    expect(button(page, "Make the plan")).to_be_visible()
    assert "token" not in page.url


def test_the_queue_leads_from_one_procedure_to_the_next(visit, dataset):
    page = visit("/#/annotate", datasets={"chores": dataset})
    expect(page.locator(".lines b")).to_have_text(["Wash", "Mend", "Tidy"])
    button(page, "Open the next one").click()
    page.get_by_label("Checked by").fill("Playwright")
    page.keyboard.press("Enter")
    button(page, "Next in chores").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("Mend")


@pytest.mark.real_model
def test_teaching_offers_a_better_model_that_outlasts_a_restart(context, workspace):
    unseen, page = house_rules(10)[-1], context.new_page()
    job = {name: unseen[name] for name in ("goal", "steps", "ordered")}

    def mistakes(client):
        steps = client.post("/api/arrange", json=job).json()["steps"]
        found = {(before, step["index"]) for step in steps for before in step["depends_on"]}
        return len(found ^ set(map(tuple, unseen["edges"])))

    with in_process(workspace, real_model=True) as (_, client):
        check_house_rules(client, 9)
        untaught = mistakes(client)
        page.goto(f"{client.base_url}/#/teach")
        button(page, "Teach").click()
        expect(page.get_by_role("table")).to_be_visible(timeout=600_000)
        assert mistakes(client) == untaught
        button(page, "Use this model").click()
        expect(page.locator(".facts")).to_contain_text("built-in, lesson 1")
        page.close()
    with in_process(workspace, real_model=True) as (_, client):
        assert mistakes(client) < untaught
        assert client.put("/api/model", json={"lesson": None}).json()["model"] == "built-in"
        assert mistakes(client) == untaught
