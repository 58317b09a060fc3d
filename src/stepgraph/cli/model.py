"""`stepgraph model import|export|info`."""

from pathlib import Path
from typing import Annotated

import typer

from stepgraph.cli.checkpoint import import_command


def export_command(
    model: Annotated[str, typer.Argument(help="A folder, a Hugging Face id, or `builtin`.")],
    out: Annotated[Path, typer.Option("-o", "--out", help="The model folder to write.")],
    force: Annotated[bool, typer.Option("--force", help="Replace a model.")] = False,
) -> None:
    """Write a copy of a model with ONNX graphs and its encoders, so that it plans offline and without PyTorch."""
    from stepgraph.errors import require_extra
    from stepgraph.runtime.folder import find_model

    require_extra("torch", "Exporting a model")
    from stepgraph.models.export import export_model

    export_model(find_model(model), out, overwrite=force)
    typer.echo(f"Saved {out}.")


def info_command(
    model: Annotated[str | None, typer.Argument(help="A folder or a Hugging Face id. The default is built in.")] = None,
) -> None:
    """Check a model's files, and say what it is and how it was made."""
    from stepgraph.render.wording import printable
    from stepgraph.runtime.folder import card, find_model, is_exported, read_config, read_weights

    folder = find_model(model)
    config = read_config(folder)
    if is_exported(folder) and config.network != "joint":
        from stepgraph.runtime.networks.exported import ExportedScorer

        scorer = ExportedScorer(folder, config)
        for graph in scorer.export.graphs:
            scorer.session(graph)
        weights = scorer.weights
    else:
        weights = read_weights(folder, config)
    size = f"{sum(array.nbytes for array in weights.values()) / 1e6:.1f} MB of weights"
    if is_exported(folder):
        runs = f"holds {size}, its encoders' among them, and runs on ONNX Runtime, without PyTorch or a network"
    else:
        runs = f"holds {size}, and runs on PyTorch"
    typer.echo(printable(f"{card(config)}\nIt lies in {folder}, {runs}."))


def register(app: typer.Typer) -> None:
    group = typer.Typer(help="Import, export and describe models.", no_args_is_help=True, rich_markup_mode=None)
    for name, command in (("import", import_command), ("export", export_command), ("info", info_command)):
        group.command(name)(command)
    app.add_typer(group, name="model")
