"""The application: the API under /api, its OpenAPI document, and the page."""

import mimetypes
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from fastapi import FastAPI
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles

from stepgraph import __version__
from stepgraph.planner import Planner
from stepgraph.web.guard import Guard
from stepgraph.web.refusals import handle_errors
from stepgraph.web.routes import planning, queues, saved, server, teaching, uploads
from stepgraph.web.services import Services
from stepgraph.web.settings import Settings

STATIC = Path(__file__).parent / "static"


def create_app(settings: Settings, planner: Planner | None = None) -> FastAPI:
    """Opens the workspace and loads the model, unless `planner` stands in for it."""
    services = Services(settings, planner)

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        yield
        services.close()

    # FastAPI's own documentation pages load scripts from a CDN, so only the document is served.
    app = FastAPI(
        title="stepgraph",
        version=__version__,
        summary="Which steps belong to a goal, and which must wait for which.",
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
        lifespan=lifespan,
    )
    app.state.services = services
    for topic in (planning, uploads, saved, queues, teaching, server):
        app.include_router(topic.router)
    handle_errors(app)
    app.add_middleware(Guard, settings=settings)

    @app.get("/", include_in_schema=False)
    async def page() -> FileResponse:
        return FileResponse(STATIC / "index.html")

    mimetypes.add_type("text/javascript", ".js")  # The Windows registry may say otherwise, and modules then fail.
    app.mount("/static", StaticFiles(directory=STATIC))
    if settings.token:
        document = app.openapi()
        document["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
        document["security"] = [{"token": []}]
    return app
