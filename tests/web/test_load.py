import threading
from concurrent.futures import ThreadPoolExecutor, as_completed
from itertools import islice

import pytest
from doubles import WordScorer
from web.support import GOAL, STEPS, picture

from stepgraph import Planner, Request, loading
from stepgraph.web.batching import Batcher
from stepgraph.web.refusals import Refusal
from stepgraph.web.settings import Capacity


class GatedScorer(WordScorer):
    """Stays busy until it is released, and breaks on the goal "break"."""

    def __init__(self):
        super().__init__()
        self.busy, self.release, self.batches = threading.Event(), threading.Event(), []

    def dependencies(self, problems):
        self.busy.set()
        assert self.release.wait(60)
        self.batches.append(len(problems))
        if any(problem.goal == "break" for problem in problems):
            raise RuntimeError("broken")
        return super().dependencies(problems)


@pytest.fixture
def gated():
    scorer = GatedScorer()
    yield scorer
    scorer.release.set()


def busy_batcher(gated, **capacity):
    batcher = Batcher(lambda: Planner(gated), Capacity(**capacity))
    batcher.submit(Request("first", STEPS, select=False))
    assert gated.busy.wait(60)
    return batcher


def test_waiting_requests_share_a_batch_and_get_their_own_plans(gated, word_planner):
    batcher = busy_batcher(gated)
    futures = [batcher.submit(Request(GOAL, STEPS[:size], select=False)) for size in (2, 3, 4)]
    gated.release.set()
    assert [future.result(60) for future in futures] == [word_planner.arrange(GOAL, STEPS[:n]) for n in (2, 3, 4)]
    assert gated.batches == [1, 3]
    batcher.close()


def test_a_fault_costs_only_the_request_that_provoked_it(gated):
    batcher = busy_batcher(gated)
    good, broken, empty = (batcher.submit(Request(goal, STEPS, select=False)) for goal in (GOAL, "break", ""))
    gated.release.set()
    assert good.result(60).goal == GOAL
    assert str(broken.exception(60)) == "broken"
    assert "goal is empty" in str(empty.exception(60))
    batcher.close()


def test_a_long_wait_stops_new_requests(gated):
    batcher = busy_batcher(gated, waiting_seconds=0)
    batcher.submit(Request(GOAL, STEPS))
    with pytest.raises(Refusal, match="busy"):
        batcher.submit(Request(GOAL, STEPS))
    gated.release.set()
    batcher.close()


@pytest.mark.parametrize("capacity", [Capacity(waiting_plans=2), Capacity(open_requests=3)])
def test_overload_is_refused_while_the_model_is_still_busy(start, gated, capacity):
    client = start(Planner(gated), capacity=capacity)
    with ThreadPoolExecutor(8) as pool:

        def ask():
            return pool.submit(client.post, "/api/arrange", json={"goal": GOAL, "steps": STEPS})

        asked = [ask()]
        assert gated.busy.wait(60)
        asked += [ask() for _ in range(6)]
        refused = [future.result() for future in islice(as_completed(asked, 60), 4)]
        assert {(answer.status_code, answer.headers["retry-after"]) for answer in refused} == {(503, "1")}
        assert client.get("/api/health").status_code == 200
        gated.release.set()
        assert [future.result().status_code for future in asked].count(200) == 3


def test_too_many_uploads_are_refused(start):
    client = start(capacity=Capacity(open_uploads=0))
    assert client.post("/api/pictures", files={"file": ("a.png", picture())}).status_code == 429
    assert client.get("/api/saved").status_code == 200


def test_plans_from_text_do_not_wait_while_the_vision_encoder_loads(start, monkeypatch):
    loading_now, loaded = threading.Event(), threading.Event()

    def slowly(scorer):
        loading_now.set()
        assert loaded.wait(60)
        return scorer

    monkeypatch.setattr(loading, "_with_pictures", slowly)
    (scorer := WordScorer()).sees_pictures = False
    client = start(Planner(scorer))
    image = client.post("/api/pictures", files={"file": ("a.png", picture())}).json()["id"]
    with ThreadPoolExecutor(2) as pool:
        try:
            steps = [{"text": "Boil water", "image": image}]
            pictured = pool.submit(client.post, "/api/arrange", json={"goal": GOAL, "steps": steps})
            assert loading_now.wait(60)
            worded = pool.submit(client.post, "/api/arrange", json={"goal": GOAL, "steps": STEPS})
            assert worded.result(30).status_code == 200 and not pictured.done()
        finally:
            loaded.set()
        assert pictured.result(60).status_code == 200
