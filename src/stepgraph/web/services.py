"""Everything that lives as long as the server does."""

import asyncio
import threading
from collections.abc import Sequence

from starlette.concurrency import run_in_threadpool

from stepgraph.data.records import Procedure, Step
from stepgraph.errors import StepgraphError
from stepgraph.graph.plans import PlanData
from stepgraph.planner import Planner, Request
from stepgraph.progress import log
from stepgraph.web.batching import Lanes
from stepgraph.web.database import Database
from stepgraph.web.guesses import without_paths
from stepgraph.web.inputs import ArrangeJob, PlanJob
from stepgraph.web.pictures import Pictures, ids_in
from stepgraph.web.queues import Queue
from stepgraph.web.refusals import Refusal
from stepgraph.web.saved import SavedPlans
from stepgraph.web.serving import Serving
from stepgraph.web.settings import Settings

SWEEP_SECONDS = 60


class Services:
    def __init__(self, settings: Settings, planner: Planner | None = None) -> None:
        self.settings, workspace = settings, settings.workspace.resolve()
        self.libraries = {}
        if settings.libraries:
            from stepgraph.library import Library

            self.libraries = {name: Library.open(path) for name, path in settings.libraries.items()}
        try:
            workspace.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise StepgraphError(f"Cannot make {workspace} ({error.strerror}): choose another --workspace.") from None
        self.database = Database(workspace / "workspace.sqlite")
        self.saved = SavedPlans(self.database)
        self.pictures = Pictures(workspace / "pictures")
        self.serving = Serving(self.database, settings, planner)
        self._lanes = Lanes(lambda: self.serving.current.planner, settings.capacity, self.libraries.values())
        self.queues = {name: Queue(path, self._lanes) for name, path in settings.datasets.items()}
        self._closed = threading.Event()
        self._sweeper = threading.Thread(target=self._keep_sweeping, name="sweeper", daemon=True)
        self._sweeper.start()

    async def run_job(self, job: PlanJob | ArrangeJob) -> tuple[PlanData, Sequence[Step] | None]:
        """The plan, and the steps that were given; None stands for a library."""
        steps = [step.to_step(self.pictures) for step in job.steps]
        known = job.known.to_known()
        if isinstance(job, ArrangeJob):
            return await self.run(Request(job.goal, steps, False, job.ordered, known, job.caution)), steps
        if job.library is None:
            return await self.run(Request(job.goal, steps, known=known, caution=job.caution)), steps
        if job.library not in self.libraries:
            raise Refusal(404, "There is no such library: /api/libraries lists those that the server was given.")
        return await self.run(Request(job.goal, self.libraries[job.library], known=known, caution=job.caution)), None

    async def run(self, request: Request) -> PlanData:
        plan = await asyncio.wrap_future(self._lanes.submit(request))
        from_library = not isinstance(request.steps, list)
        if from_library or any(step.image for step in (*plan.steps, *plan.left_out)):
            return await run_in_threadpool(without_paths, plan, self.pictures, from_library=from_library)
        return plan

    def corrections(self) -> list[Procedure]:
        """Of several checked copies of one data set's record, the latest stands."""
        latest = {
            (plan.origin.dataset, plan.origin.record["id"]) if plan.origin else plan.id: plan
            for plan in self.saved.checked()
        }
        procedures: dict[str, Procedure] = {}
        for plan in latest.values():
            procedure = plan.to_procedure(self.pictures)
            if procedure.id in procedures:  # Two data sets may use the same id.
                procedure = procedure.model_copy(update={"id": f"{procedure.id}-{plan.id}"})
            procedures[procedure.id] = procedure
        return list(procedures.values())

    def delete(self, identifier: str, revision: int) -> None:
        """The pictures are released first, so that a kill in between leaves none behind for good."""
        self.pictures.release(ids_in(self.saved.get(identifier).model_dump_json()))
        self.saved.delete(identifier, revision)

    def sweep(self) -> None:
        self.pictures.sweep(self.saved.pictures, self.settings.capacity.picture_seconds)

    def _keep_sweeping(self) -> None:
        while True:
            try:
                self.sweep()
            except (OSError, Refusal) as error:
                log.warning("The pictures of deleted plans cannot be removed now: %s", error)
            if self._closed.wait(SWEEP_SECONDS):
                return

    def close(self) -> None:
        self._closed.set()
        self._sweeper.join()
        for queue in self.queues.values():
            queue.close()
        self.serving.lessons.stop()
        self._lanes.close()
        self.database.close()
