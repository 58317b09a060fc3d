"""The API's routes, by topic, and what they share."""

from collections.abc import Callable, Coroutine
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Request, Response
from fastapi.routing import APIRoute
from pydantic_core import from_json

from stepgraph.web.refusals import RESPONSES, Refusal
from stepgraph.web.services import Services


async def _services(request: Request) -> Services:
    services: Services = request.app.state.services
    return services


Server = Annotated[Services, Depends(_services)]


class _StrictRequest(Request):
    async def json(self) -> Any:
        """Unlike the standard parser, this refuses NaN, half a surrogate pair and endless nesting."""
        try:
            return from_json(await self.body(), allow_inf_nan=False)
        except ValueError as error:
            raise Refusal(400, f"The request is not JSON ({error}).") from None


class _StrictRoute(APIRoute):
    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def handle_strictly(request: Request) -> Response:
            return await handle(_StrictRequest(request.scope, request.receive))

        return handle_strictly


def new_router(topic: str) -> APIRouter:
    return APIRouter(
        prefix="/api",
        tags=[topic],
        responses=RESPONSES,
        route_class=_StrictRoute,
        generate_unique_id_function=lambda route: route.name,
    )


def answers_with(*media_types: str) -> dict[str, Any]:
    """The arguments of a route that answers with a file."""
    return {"response_class": Response, "responses": {200: {"content": {kind: {} for kind in media_types}}}}
