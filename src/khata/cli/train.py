"""`khata train`: run a recipe."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from khata.cli.interrupts import resumable
from khata.cli.options import Cases, key_values


def train(
    recipe: Annotated[
        str,
        typer.Argument(metavar="RECIPE", help="cpu-small, gpu-7b, ppo, ppo-blind or a TOML file."),
    ],
    out: Annotated[
        Path | None, Option(metavar="DIR", help="The run's folder. By default, runs/RECIPE.")
    ] = None,
    changes: Annotated[
        list[str] | None,
        Option(
            "--set",
            metavar="KEY=VALUE",
            help="Change a setting: seed=1, STAGE.steps=50, stages.batch=8. Repeatable.",
        ),
    ] = None,
    env_url: Annotated[
        str | None, Option(metavar="URL", help="Play online stages through this Khata server.")
    ] = None,
    cases: Cases = None,
) -> None:
    """Train a model by a recipe. Repeat a command to resume its run."""
    from khata.agents.endpoints import checked_url
    from khata.training.recipe import load_recipe, on_pack

    chosen = load_recipe(recipe, (on_pack(cases) if cases else {}) | key_values(changes, "--set"))
    folder = out or Path("runs", Path(recipe).stem)

    from khata.training import run
    from khata.training.results import eval_command

    with resumable(folder):
        model = run.train(chosen, folder, env_url and checked_url(env_url), typer.echo)
    typer.echo(f"The model, its card and its curves are in {model}.")
    if not chosen.is_ppo:
        typer.echo(f"To score it: {eval_command(chosen, str(model))}")
