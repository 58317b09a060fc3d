"""A thread feeds the model. Requests that arrive while it is busy go through it together."""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import Future
from dataclasses import dataclass, field

from stepgraph.data.records import Step
from stepgraph.plan import Plan
from stepgraph.planner import BATCH, Planner, Request
from stepgraph.runtime.scoring import Collection
from stepgraph.web.refusals import Refusal
from stepgraph.web.settings import Capacity


@dataclass
class _Waiting:
    request: Request
    future: Future[Plan] = field(default_factory=Future)
    since: float = field(default_factory=time.monotonic)


class Batcher:
    """No request waits for company: a lone one runs at once."""

    def __init__(self, planner: Callable[[], Planner], capacity: Capacity) -> None:
        self._planner, self._capacity = planner, capacity
        self._waiting: deque[_Waiting] = deque()
        self._changed = threading.Condition()
        self._closed = False
        self._thread = threading.Thread(target=self._work, name="planner", daemon=True)
        self._thread.start()

    def submit(self, request: Request) -> Future[Plan]:
        with self._changed:
            waited = time.monotonic() - self._waiting[0].since if self._waiting else 0
            full = len(self._waiting) >= self._capacity.waiting_plans or waited > self._capacity.waiting_seconds
            if full or self._closed:
                raise Refusal(503, "The model is busy with other plans: try again in a moment.")
            self._waiting.append(waiting := _Waiting(request))
            self._changed.notify()
        return waiting.future

    def close(self) -> None:
        """Finish what was accepted, and take no more."""
        with self._changed:
            self._closed = True
            self._changed.notify()
        self._thread.join()

    def _work(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._waiting or self._closed)
                if not self._waiting:
                    return
                batch = [self._waiting.popleft() for _ in range(min(BATCH, len(self._waiting)))]
            self._run([waiting for waiting in batch if waiting.future.set_running_or_notify_cancel()])

    def _run(self, batch: list[_Waiting]) -> None:
        try:
            results: list[Plan | Exception] = list(self._planner().many(waiting.request for waiting in batch))
        except Exception as error:  # A fault that one request provokes must not cost the others, or the thread.
            if len(batch) > 1:
                for waiting in batch:
                    self._run([waiting])
                return
            results = [error]
        for waiting, result in zip(batch, results, strict=True):
            if isinstance(result, Exception):
                waiting.future.set_exception(result)
            else:
                waiting.future.set_result(result)


class Lanes:
    """Pictures are slow, and the first loads an encoder, so plans from text never queue behind them.

    Which steps a library will offer is not known beforehand, so each library has a lane of its own.
    """

    def __init__(self, planner: Callable[[], Planner], capacity: Capacity, libraries: Iterable[Collection]) -> None:
        lanes: list[str | int] = ["text", "pictures", *map(id, libraries)]
        self._lanes = {lane: Batcher(planner, capacity) for lane in lanes}

    def submit(self, request: Request) -> Future[Plan]:
        if isinstance(request.steps, Collection):
            return self._lanes[id(request.steps)].submit(request)
        pictured = any(isinstance(step, Step) and step.image for step in request.steps)
        return self._lanes["pictures" if pictured else "text"].submit(request)

    def close(self) -> None:
        for batcher in self._lanes.values():
            batcher.close()
