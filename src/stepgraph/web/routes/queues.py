"""Annotating a data set."""

from typing import Annotated

from fastapi import Query
from starlette.concurrency import run_in_threadpool

from stepgraph.data.records import Procedure
from stepgraph.graph.plans import PlanData
from stepgraph.web.guesses import start_sheet
from stepgraph.web.inputs import Body
from stepgraph.web.queues import Offers, Queue, request_for
from stepgraph.web.refusals import Refusal
from stepgraph.web.routes import Server, new_router
from stepgraph.web.services import Services
from stepgraph.web.sheets import SHEET_FIELDS, SHEET_STEPS, Content, Origin, SavedPlan, SheetStep

router = new_router("annotating")


class Pick(Body):
    id: str
    """The procedure's id in the data set."""


@router.get("/datasets")
async def list_datasets(server: Server) -> list[str]:
    return list(server.queues)


@router.get("/datasets/{name}/queue")
def get_queue(name: str, server: Server, count: Annotated[int, Query(ge=1, le=500)] = 25) -> Offers:
    """The unchecked procedures that the model is least sure of."""
    checked = {one.record for one in server.saved.summaries() if one.dataset == name and one.record and one.labelled_by}
    return _queue(name, server).offers(server.serving.current.name, checked, count)


@router.post("/datasets/{name}/sheets")
async def open_procedure(name: str, pick: Pick, server: Server) -> SavedPlan:
    """The procedure's saved plan. A new one holds the model's guess. The data set's file is never changed."""
    procedure = _queue(name, server).procedures.get(pick.id)
    if procedure is None:
        raise Refusal(404, "The data set has no procedure with that id.")
    for one in await run_in_threadpool(server.saved.summaries):
        if (one.dataset, one.record) == (name, pick.id):
            return await run_in_threadpool(server.saved.get, one.id)
    return await run_in_threadpool(_save, name, procedure, await server.run(request_for(procedure)), server)


def _queue(name: str, server: Services) -> Queue:
    if name not in server.queues:
        raise Refusal(404, "There is no such data set: /api/datasets lists those that the server was given.")
    return server.queues[name]


def _save(name: str, procedure: Procedure, plan: PlanData, server: Services) -> SavedPlan:
    sheet, guess = start_sheet(plan, procedure.steps, server.pictures)
    distractors = (procedure.distractors or [])[: SHEET_STEPS - len(sheet.steps)]
    sheet.steps += [SheetStep.of(step, server.pictures, kept=False) for step in distractors]
    origin = Origin(dataset=name, record=procedure.model_dump(mode="json", exclude=SHEET_FIELDS, exclude_none=True))
    return server.saved.add(Content(sheet=sheet, guess=guess, guessed_by=server.serving.current.name, origin=origin))
