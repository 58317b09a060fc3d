"""Saved plans, and the corrections among them."""

from fastapi import Response
from fastapi.responses import StreamingResponse
from starlette.concurrency import run_in_threadpool

from stepgraph.graph.schedule import Schedule, schedule
from stepgraph.web.archive import as_archive
from stepgraph.web.guesses import start_sheet
from stepgraph.web.inputs import ArrangeJob, Body, PlanJob
from stepgraph.web.refusals import Refusal
from stepgraph.web.routes import Server, answers_with, new_router
from stepgraph.web.routes.planning import RENDERED, Format, Workers, as_download
from stepgraph.web.saved import Summary
from stepgraph.web.services import Services
from stepgraph.web.sheets import Content, SavedPlan, Sheet

router = new_router("saved plans")


class Save(Body):
    revision: int
    """The revision that the changes were made to."""
    sheet: Sheet


@router.get("/saved")
def list_saved(server: Server) -> list[Summary]:
    return server.saved.summaries()


@router.post("/saved/plan", status_code=201)
async def plan_and_save(job: PlanJob, server: Server) -> SavedPlan:
    """As /api/plan, and keep the result for correcting."""
    return await _run_and_save(job, job.library, server)


@router.post("/saved/arrange", status_code=201)
async def arrange_and_save(job: ArrangeJob, server: Server) -> SavedPlan:
    """As /api/arrange, and keep the result for correcting."""
    return await _run_and_save(job, None, server)


@router.post("/saved", status_code=201)
def save_copy(content: Content, server: Server) -> SavedPlan:
    """Store a plan under a new id. This is how a change that met a conflict is kept."""
    _require_pictures(content.sheet, server)
    return server.saved.add(content)


@router.get("/saved/{id}")
def get_saved(id: str, server: Server) -> SavedPlan:
    return server.saved.get(id)


@router.put("/saved/{id}")
def save(id: str, change: Save, server: Server) -> SavedPlan:
    """Replace the sheet. The answer comes once the change is on the disk."""
    _require_pictures(change.sheet, server)
    return server.saved.save(id, change.revision, change.sheet)


@router.delete("/saved/{id}", status_code=204)
def delete_saved(id: str, revision: int, server: Server) -> None:
    """Its pictures follow an hour later, unless another plan has them."""
    server.delete(id, revision)


@router.get("/saved/{id}/schedule")
def schedule_saved(id: str, server: Server, workers: Workers | None = None) -> Schedule:
    """The timeline of the plan as corrected, without the steps that are ticked off."""
    saved = server.saved.get(id)
    done = [position for position in saved.sheet.kept if saved.sheet.steps[position].done]
    return schedule(saved.to_plan(), workers=workers, done=done)


@router.get("/saved/{id}/render", **RENDERED)
def render_saved(id: str, format: Format, server: Server) -> Response:
    """The plan as corrected, as a file to download."""
    return as_download(server.saved.get(id).to_plan(), format, server.pictures)


@router.get("/corrections", **answers_with("application/zip"))
def export_corrections(server: Server) -> Response:
    """The checked plans as a data set: a zip file of `train.jsonl` and its pictures."""
    procedures = server.corrections()
    if not procedures:
        raise Refusal(404, "There are no corrections yet: open a plan and mark it as checked.")
    headers = {"Content-Disposition": 'attachment; filename="corrections.zip"'}
    archive = as_archive(procedures, server.pictures.folder.parent)
    return StreamingResponse(archive, media_type="application/zip", headers=headers)


async def _run_and_save(job: PlanJob | ArrangeJob, library: str | None, server: Services) -> SavedPlan:
    plan, given = await server.run_job(job)
    sheet, guess = await run_in_threadpool(start_sheet, plan, given, server.pictures)
    content = Content(sheet=sheet, guess=guess, guessed_by=server.serving.current.name, library=library)
    return await run_in_threadpool(server.saved.add, content)


def _require_pictures(sheet: Sheet, server: Services) -> None:
    for step in sheet.steps:
        if step.image:
            server.pictures.require(step.image)
