"""What the server is and what it offers."""

from typing import Literal

from fastapi import Request, Response
from pydantic import BaseModel

from stepgraph import __version__
from stepgraph.web.guard import COOKIE
from stepgraph.web.routes import Server, new_router

router = new_router("server")


class Health(BaseModel):
    status: Literal["ok"]
    version: str


class LibraryInfo(BaseModel):
    name: str
    steps: int


@router.get("/health", openapi_extra={"security": []})
async def health() -> Health:
    """Answers without a token, and under any load."""
    return Health(status="ok", version=__version__)


@router.get("/libraries")
def list_libraries(server: Server) -> list[LibraryInfo]:
    return [LibraryInfo(name=name, steps=len(library)) for name, library in server.libraries.items()]


@router.post("/session", status_code=204)
async def start_session(server: Server, request: Request, response: Response) -> None:
    """Turn the token into a cookie, which a browser also sends for pictures and downloads."""
    if token := server.settings.token:
        response.set_cookie(COOKIE, token, httponly=True, samesite="strict", secure=request.url.scheme == "https")
