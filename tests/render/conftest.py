import shutil

import pytest

from stepgraph import Plan
from stepgraph.graph.plans import Attention, Doubt, LeftOut, PlanStep

HOSTILE = [
    "Say \"hi\" and 'bye'",
    "a[0] (b) {c} ]] --> x; y | z",
    "<script>window.hit = 1</script>",
    '<img src=x onerror="window.hit = 1"> </svg></title> ]]> <!--',
    "=1+1",
    "+1+1",
    "-1+1",
    "@SUM(1,1)",
    "end",
    "one\ntwo\r\nthree",
    "Brew 🍵 👩‍🔬 é 茶",
    "C:\\new\\N \\",
    "&amp; &#35; #quot; #35; 100%",
    "`code` **bold** _it_ $$x$$ ~~no~~",
    "%%{init: {'theme': 'dark'}}%% direction LR",
    "1. First",
    "# section title :a, 2001-01-01",
    "click s0 call alert() fa:fa-car",
    "[link](javascript:alert(1)) www.x.test",
    "{{ 7 * 7 }} style a fill:#f00;",
]


@pytest.fixture
def hostile():
    """A chain, so that every consumer lists the steps in this order."""
    steps = [
        PlanStep(index=i, text=text, depends_on=[i - 1] if i else [], fields={"=2+2": text})
        for i, text in enumerate(HOSTILE)
    ]
    return Plan(goal='"Go" <script>window.hit = 1</script> #1; end', steps=steps)


@pytest.fixture
def tea():
    words = Attention(words=[(0, 4, 0.1), (5, 8, 0.1), (9, 15, 0.8)])
    return Plan(
        goal="Make tea",
        steps=[
            PlanStep(index=4, text="Boil the water.", minutes=3, attention=words),
            PlanStep(index=0, text="Put leaves in the pot"),
            PlanStep(index=1, text="Pour the water over the leaves", depends_on=[4, 0], confidence=[0.9, 0.6]),
        ],
        left_out=[LeftOut(index=2, text="Warm the cups", relevance=0.4), LeftOut(index=3, text="Dig", relevance=0)],
        doubts=[Doubt(before=0, after=1, confidence=0.6, settled="waits")],
        notes=["A note."],
    )


@pytest.fixture(scope="module")
def chromium():
    playwright = pytest.importorskip("playwright.sync_api")
    if not (program := shutil.which("chromium")):
        pytest.skip("needs Chromium")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=program, args=["--disable-background-networking"])


@pytest.fixture
def tab(chromium):
    with chromium.new_context(offline=True) as context:
        yield context.new_page()
