"""`stepgraph model import`, which the `model` group mounts."""

from pathlib import Path
from typing import Annotated

import typer


def import_command(
    checkpoint: Annotated[Path, typer.Argument(help="A checkpoint of the SGAN authors, such as model_best.pth.")],
    out: Annotated[Path, typer.Option("--output", "--out", "-o", help="The model folder to write.")],
    text_encoder: Annotated[
        str | None, typer.Option(help="Where to find its tokenizer. The default is bert-base-uncased.")
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace a model.")] = False,
) -> None:
    """Convert the SGAN authors' checkpoint to a model folder. Only weights are read, and no code in it runs."""
    from stepgraph.errors import require_extra

    require_extra("torch", "Importing a checkpoint")
    from stepgraph.models.authors import import_checkpoint
    from stepgraph.models.settings import BERT

    import_checkpoint(checkpoint, out, text=text_encoder or BERT, overwrite=force)
    typer.echo(f"Saved {out}.")
