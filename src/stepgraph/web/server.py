"""Running the application on a socket."""

import socket

import uvicorn

from stepgraph.errors import StepgraphError
from stepgraph.progress import log
from stepgraph.web.app import create_app
from stepgraph.web.settings import Settings, as_address


def serve(settings: Settings, port: int, *, show_token: bool = False) -> None:
    """Returns on Ctrl-C. Port 0 takes any free one."""
    with _listen(settings.host, port) as listener:
        app = create_app(settings)
        link = page_address(settings.host, listener.getsockname()[1])
        if show_token:
            link += f"#token={settings.token}"  # A browser never sends the part after the #, so no log holds it.
        log.info("stepgraph is at %s\nPlans are saved in %s. Ctrl-C stops the server.", link, settings.workspace)
        config = uvicorn.Config(app, log_level="warning", server_header=False, ws="none", timeout_graceful_shutdown=5)
        uvicorn.Server(config).run([listener])


def page_address(host: str, port: int) -> str:
    address = as_address(host)
    if address and address.is_unspecified:
        host = socket.gethostname()
    return f"http://[{host}]:{port}/" if ":" in host else f"http://{host}:{port}/"


def _listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        cause = (error.strerror or str(error)).partition(" (")[0].lower()
        raise StepgraphError(f"Cannot listen on {host}, port {port} ({cause}): try another --port or --host.") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # Or each answer's body waits for an ACK.
    return listener
