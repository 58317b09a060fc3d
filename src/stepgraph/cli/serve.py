"""`stepgraph serve`."""

import secrets
import socket
from pathlib import Path
from typing import Annotated

import typer


def register(app: typer.Typer) -> None:
    app.command()(serve)


def serve(
    host: Annotated[str, typer.Option(help="Address to listen on. Any but loopback needs a token.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="Port to listen on; 0 takes a free one.")] = 8000,
    model: Annotated[str | None, typer.Option(help="A model folder or Hugging Face id. [default: built in]")] = None,
    library: Annotated[
        list[str] | None, typer.Option(metavar="[NAME=]PATH", help="A library to plan from. May be repeated.")
    ] = None,
    data: Annotated[
        list[str] | None, typer.Option(metavar="[NAME=]PATH", help="A data set to annotate. May be repeated.")
    ] = None,
    workspace: Annotated[
        Path, typer.Option(envvar="STEPGRAPH_WORKSPACE", help="The folder for saved plans and taught models.")
    ] = Path("stepgraph-workspace"),
    token: Annotated[
        str | None,
        typer.Option(envvar="STEPGRAPH_TOKEN", help="What clients must send. Made up for you if one is needed."),
    ] = None,
    allow_host: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Another name for this server, such as a proxy's.")
    ] = None,
    device: Annotated[str | None, typer.Option(help="Run the model in PyTorch on this device, such as cuda.")] = None,
) -> None:
    """Serve a page and an HTTP API to plan, correct plans and teach the model."""
    from stepgraph.errors import require_extra

    require_extra("web", "The web app")
    from stepgraph.web import server
    from stepgraph.web.settings import Settings, name_paths, needs_token

    names = allow_host or []
    exposed = needs_token(host, names)
    made_up = secrets.token_urlsafe(24) if exposed and token is None else None
    settings = Settings(
        workspace=workspace,
        model=model,
        device=device,
        libraries=name_paths(library or ()),
        datasets=name_paths(data or ()),
        host=host,
        other_names=[*names, socket.gethostname()] if exposed else [],
        token=made_up or token,
    )
    server.serve(settings, port, show_token=made_up is not None)
