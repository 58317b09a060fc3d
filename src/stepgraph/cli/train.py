"""`stepgraph train`."""

from pathlib import Path
from typing import Annotated, Any

import typer

DEFAULT_RECIPE = "sgan-minilm"
BUILT_IN = "builtin"


def register(app: typer.Typer) -> None:
    app.command("train")(train_command)


def train_command(
    data: Annotated[Path, typer.Argument(help="A data set: a JSON Lines file, or a folder with train.jsonl.")],
    out: Annotated[Path, typer.Option("--output", "--out", "-o", help="The model folder to write.")],
    dev: Annotated[Path | None, typer.Option(help="Data for choosing the epoch and the thresholds.")] = None,
    recipe: Annotated[
        str | None, typer.Option(help=f"{DEFAULT_RECIPE} (the default), sgan, sgan-small, builtin and others.")
    ] = None,
    start: Annotated[str | None, typer.Option("--from", help="A model to go on from, or `builtin`.")] = None,
    config: Annotated[Path | None, typer.Option(help="Changes to the recipe, in TOML or JSON.")] = None,
    settings: Annotated[
        list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="One change, as in options.layers=2.")
    ] = None,
    epochs: Annotated[int | None, typer.Option(min=1, help="In place of the recipe's.")] = None,
    seed: Annotated[int | None, typer.Option(min=0, help="In place of the recipe's.")] = None,
    limit: Annotated[int | None, typer.Option(min=1, help="Read only this many procedures of each file.")] = None,
    device: Annotated[str | None, typer.Option(help="Such as cpu or cuda. The default is the fastest.")] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace a model, or another unfinished run.")] = False,
) -> None:
    """Train a model. If it is interrupted, the same command resumes it.

    Without --dev, some whole groups of DATA are held back.
    """
    from stepgraph.errors import StepgraphError, require_extra
    from stepgraph.runtime.folder import find_model, read_config

    require_extra("torch", "Training")
    from stepgraph.training.recipes import get_recipe, merged, parse_change, read_changes

    changes = merged({}, read_changes(config) if config else {})
    for setting in settings or ():
        changes = merged(changes, parse_change(setting))
    quick = {name: value for name, value in (("epochs", epochs), ("seed", seed)) if value is not None}
    folder = None if start is None else find_model(start)

    if folder and read_config(folder).network == "joint":
        if recipe:
            raise StepgraphError(f"{start} is taught in its own way: leave out --recipe, or leave out --from.")
        _teach(data, dev, out, folder, changes | quick, limit, device, force)
    elif recipe and recipe.partition("-")[0] == BUILT_IN:
        if folder or dev:
            raise StepgraphError(f"The recipe {recipe} finds its data sets under DATA: leave out --from and --dev.")
        from stepgraph.training.builtin import train_builtin

        changes |= quick | ({"limit": limit} if limit else {})
        train_builtin(data, out, recipe=recipe, changes=changes, device=device, overwrite=force)
    else:
        from accelerate import PartialState

        from stepgraph.training.run import continuing, train

        changes = merged(changes, {"schedule": quick})
        chosen = continuing(folder, recipe, changes) if folder else get_recipe(recipe or DEFAULT_RECIPE, changes)
        train(chosen, data, out, dev=dev, start=folder, limit=limit, device=device, overwrite=force)
        if PartialState().is_main_process:
            figures = read_config(out).training["dev_figures"]
            shown = [f"{name} {value:.3f}" for name, value in figures.items() if "/" in name]
            typer.echo(f"Saved {out}. On the held-back data: {', '.join(shown)}.")
        PartialState().destroy_process_group()


def _teach(
    data: Path,
    dev: Path | None,
    out: Path,
    base: Path,
    tuning: dict[str, Any],
    limit: int | None,
    device: str | None,
    force: bool,
) -> None:
    from stepgraph.data.datasets import find_split, read_procedures
    from stepgraph.training.teaching import teach

    taught = read_procedures(find_split(data, "train"))[:limit]
    held = read_procedures(find_split(dev, "dev"))[:limit] if dev else None
    typer.echo(teach(taught, out, base=base, dev=held, tuning=tuning, device=device, overwrite=force).summary())
