"""How the API says no: a status and one sentence, always in the same shape."""

from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel
from starlette.exceptions import HTTPException

from stepgraph.errors import StepgraphError, first_problem

_MEANINGS = {
    400: "The body is not JSON, or the Host is not this server's.",
    401: "The token is missing or wrong.",
    403: "The request comes from another site.",
    404: "There is no such thing.",
    409: "The request conflicts with the present state, such as a newer revision.",
    413: "The body is too large.",
    422: "The input is not valid.",
    429: "Too many uploads are in progress.",
    503: "The server is overloaded.",
    507: "The workspace cannot be read or written.",
}


class Problem(BaseModel):
    detail: str


RESPONSES: dict[int | str, dict[str, Any]] = {
    status: {"model": Problem, "description": meaning} for status, meaning in _MEANINGS.items()
}


class Refusal(HTTPException):
    def __init__(self, status: int, sentence: str) -> None:
        headers = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "1"}, 503: {"Retry-After": "1"}}
        super().__init__(status, sentence, headers.get(status))

    def __str__(self) -> str:
        return self.detail


def answer(error: Exception) -> JSONResponse:
    if isinstance(error, HTTPException):
        return JSONResponse({"detail": error.detail}, error.status_code, error.headers)
    if isinstance(error, RequestValidationError):
        problem = first_problem(error).removeprefix("body.").removeprefix("body: ")  # type: ignore[arg-type]
        return JSONResponse({"detail": f"The request is not valid: {problem}."}, 422)
    return JSONResponse({"detail": str(error)}, 422)


def handle_errors(app: FastAPI) -> None:
    async def handler(request: Request, error: Exception) -> JSONResponse:
        return answer(error)

    for kind in (HTTPException, RequestValidationError, StepgraphError):
        app.add_exception_handler(kind, handler)
