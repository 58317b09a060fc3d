"""The command line: a thin layer over the Python API. Commands import what they need when they run."""

import logging
import os
import sys
from importlib import import_module
from typing import Annotated

import typer

from stepgraph import __version__
from stepgraph.errors import StepgraphError
from stepgraph.progress import log

app = typer.Typer(
    help="Give it a goal and some steps: it finds which steps belong and which must wait for which.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def _show_version(asked: bool) -> None:
    if asked:
        typer.echo(f"stepgraph {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    pass


for _module in (
    "planning",
    "schedule",
    "index",
    "serve",
    "train",
    "evaluate",
    "experiment",
    "compare",
    "data",
    "model",
):
    import_module(f"{__name__}.{_module}").register(app)


class _Printable(logging.Formatter):
    """Notices quote the names and the content of users' files, which must not steer a terminal."""

    def format(self, record: logging.LogRecord) -> str:
        from stepgraph.render.wording import printable

        return printable(super().format(record))


def main() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_Printable())
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    log.propagate = False
    try:
        try:
            app(prog_name="stepgraph")
        finally:
            sys.stdout.flush()
    except StepgraphError as error:
        from stepgraph.render.wording import inline

        log.error("%s", inline(str(error)))
        sys.exit(2)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Python flushes once more on exit.
        sys.exit(141)
    except OSError as error:
        log.error("%s%s.", f"{error.filename}: " if error.filename else "", error.strerror or error)
        sys.exit(2)
    except KeyboardInterrupt:
        sys.exit(130)
    finally:
        log.removeHandler(handler)
        log.propagate = True
