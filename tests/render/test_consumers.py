"""Hostile text stays text in the programs that people open our files with."""

import json
import os
import shutil
import subprocess
from xml.etree import ElementTree

import networkx as nx
import openpyxl
import pytest
from markdown_it import MarkdownIt

from stepgraph import Plan, read_steps
from stepgraph.formats.document import Document
from stepgraph.formats.markup import parse_html, text_of
from stepgraph.graph.plans import PlanStep


def needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"needs {program}")


def squeezed(texts):
    """Diagrams break lines where they like."""
    return ["".join(text.split()) for text in texts]


def labels(plan):
    return [step.label for step in plan.steps]


def test_networkx(hostile, tmp_path):
    hostile.save(tmp_path / "a.graphml")
    graph = nx.read_graphml(tmp_path / "a.graphml", node_type=int)
    assert [text for _, text in graph.nodes(data="text")] == [t.replace("\r", "") for t in labels(hostile)]
    assert (graph.graph["goal"], list(graph.edges)) == (hostile.goal, hostile.edges())


@needs("dot")
def test_graphviz(hostile):
    plan = Plan(goal=hostile.goal, steps=[*hostile.steps, PlanStep(index=99, text="é" * 20_000)])
    drawn = subprocess.run(["dot", "-Tsvg"], input=plan.render("dot").encode(), capture_output=True, check=True)
    groups = list(ElementTree.fromstring(drawn.stdout).iterfind(".//{*}g"))
    nodes = {int(g.findtext("{*}title")): g.findall("{*}text") for g in groups if g.get("class") == "node"}
    assert squeezed("".join(line.text for line in nodes[s.index]) for s in plan.steps) == squeezed(labels(plan))
    assert sum(group.get("class") == "edge" for group in groups) == len(plan.edges())


@needs("soffice")
def test_libreoffice_calc(hostile, tmp_path):
    hostile.save(tmp_path / "plan.csv")
    (tmp_path / "control.csv").write_text("=1+1\n")
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    command = ["soffice", profile, "--headless", "--infilter=CSV:44,34,76", "--convert-to", "xlsx"]
    subprocess.run([*command, "plan.csv", "control.csv"], cwd=tmp_path, check=True, capture_output=True, timeout=120)
    assert openpyxl.load_workbook(tmp_path / "control.xlsx").active["A1"].data_type == "f"
    sheet = openpyxl.load_workbook(tmp_path / "plan.xlsx").active
    assert not [cell for row in sheet for cell in row if cell.data_type == "f"]
    assert squeezed(cell.value.removeprefix("'") for cell in sheet["B"][1:]) == squeezed(labels(hostile))


def test_our_own_reader_undoes_the_guard_against_formulas(hostile, tmp_path):
    hostile.save(tmp_path / "plan.csv")
    assert [step.text for step in read_steps(tmp_path / "plan.csv").steps][4:8] == labels(hostile)[4:8]


def test_markdown(hostile):
    html = MarkdownIt("commonmark").enable("strikethrough").render(hostile.render("markdown"))
    root = parse_html(html, Document("a", ""))
    assert {element.tag for element in root.iter()} <= {
        "root",
        "#text",
        "wbr",
        "h1",
        "h2",
        "p",
        "ul",
        "li",
        "strong",
        "em",
    }
    for text, item in zip(squeezed(labels(hostile)), squeezed(map(text_of, root.iter("li"))), strict=True):
        assert text in item


@pytest.mark.browser
@pytest.mark.parametrize("suffix", ["html", "svg"])
def test_browser(hostile, tab, tmp_path, suffix):
    hostile.save(path := tmp_path / f"plan.{suffix}")
    requests = []
    tab.on("request", lambda request: requests.append(request.url))
    tab.goto(path.as_uri())
    drawn = tab.evaluate(
        "[...document.querySelectorAll('.step')].map(s => [...s.querySelectorAll('text')].map(t => t.textContent))"
    )
    assert squeezed(map("".join, drawn)) == squeezed(labels(hostile))
    if suffix == "html":
        assert squeezed(tab.locator(".stage .text").all_inner_texts()) == squeezed(labels(hostile))
    assert (tab.title(), tab.evaluate("window.hit"), requests) == (hostile.goal, None, [path.as_uri()])


@pytest.mark.browser
@pytest.mark.skipif("STEPGRAPH_MERMAID" not in os.environ, reason="needs the path of npm's mermaid.min.js")
def test_mermaid(hostile, tab):
    tab.add_script_tag(path=os.environ["STEPGRAPH_MERMAID"])
    tab.evaluate("mermaid.initialize({securityLevel: 'loose'})")

    def draw(plan, format):
        source = json.dumps(plan.render(format))
        tab.evaluate(f"mermaid.render('{format}', {source}).then(drawn => document.body.innerHTML = drawn.svg)")

    draw(hostile, "mermaid")
    assert squeezed(tab.locator("g.node").all_text_contents()) == squeezed(labels(hostile))
    assert tab.locator(".flowchart-link").count() == len(hostile.edges())
    draw(hostile, "gantt")
    bars = [f"({step.index}) {step.text} (guess)" for step in hostile.steps]
    assert set(squeezed([hostile.goal, *bars])) <= set(squeezed(tab.locator("text").all_text_contents()))
    assert tab.evaluate("window.hit") is None
    for format in ("mermaid", "gantt"):
        draw(Plan(goal="Fly", steps=[]), format)
        assert "theplanisempty" in squeezed([tab.locator("svg").text_content()])[0]
