"""Planning, scheduling and rendering. Nothing here is stored."""

import re
from enum import StrEnum
from typing import Annotated

from fastapi import Response
from pydantic import Field

from stepgraph import limits
from stepgraph.errors import StepgraphError
from stepgraph.graph.plans import PlanData
from stepgraph.graph.schedule import Schedule, schedule
from stepgraph.render import FORMATS, file_content, render
from stepgraph.web.inputs import ArrangeJob, Body, PlanJob
from stepgraph.web.pictures import Pictures
from stepgraph.web.routes import Server, answers_with, new_router

router = new_router("planning")
Format = StrEnum("Format", list(FORMATS))  # type: ignore[misc]
RENDERED = answers_with(*(format.media_type for format in FORMATS.values()))
Workers = Annotated[int, Field(ge=1, le=limits.GUIDE_STEPS)]


class ScheduleJob(Body):
    plan: PlanData
    workers: Workers | None = None
    """Null means as many as the plan can use."""
    done: tuple[int, ...] = ()


@router.post("/plan")
async def plan(job: PlanJob, server: Server) -> PlanData:
    """Pick the steps that belong to the goal, and find which must wait for which."""
    return (await server.run_job(job))[0]


@router.post("/arrange")
async def arrange(job: ArrangeJob, server: Server) -> PlanData:
    """Keep every step, and find which must wait for which."""
    return (await server.run_job(job))[0]


@router.post("/schedule")
def schedule_plan(job: ScheduleJob) -> Schedule:
    """Who does what when, in minutes."""
    return schedule(_within_limit(job.plan), workers=job.workers, done=job.done)


@router.post("/render", **RENDERED)
def render_plan(plan: PlanData, format: Format, server: Server) -> Response:
    """The plan as a file to download."""
    return as_download(_within_limit(plan), format, server.pictures)


def as_download(plan: PlanData, format: str, pictures: Pictures) -> Response:
    name = "-".join(re.findall(r"[a-z0-9]+", plan.goal.lower()))[:60] or "plan"
    return Response(
        file_content(render(plan, format, pictures=pictures.find), format),
        media_type=FORMATS[format].media_type,
        headers={"Content-Disposition": f'attachment; filename="{name}{FORMATS[format].suffix}"'},
    )


def _within_limit(plan: PlanData) -> PlanData:
    if len(plan.steps) > limits.GUIDE_STEPS:
        raise StepgraphError(f"The plan has more than {limits.GUIDE_STEPS} steps: split it into parts.")
    return plan
