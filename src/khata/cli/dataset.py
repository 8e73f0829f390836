"""`khata dataset`: write training rows."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from khata.cli.options import Cases, EnvOptions, env_options


def dataset(
    tasks: Annotated[list[str], typer.Argument(metavar="TASK...", help="Tasks or environments.")],
    out: Annotated[Path, Option(metavar="FILE", help="The JSON Lines file to write.")],
    rows: Annotated[
        int, Option(metavar="N", min=1, max=10**6, help="Shared evenly among the tasks.")
    ] = 2000,
    sft: Annotated[
        bool, Option("--sft", help="Write the reference agent's conversations, not prompts.")
    ] = False,
    natural: Annotated[
        bool, Option("--natural", help="Take states as play meets them, with no set mix.")
    ] = False,
    split: Annotated[str, Option(metavar="NAME", help="train, dev or test.")] = "train",
    seed: Annotated[int, Option(metavar="N", min=0, max=2**62, help="The first seed.")] = 0,
    cases: Cases = None,
    option: EnvOptions = None,
) -> None:
    """Write prompts with their truth, or conversations, from states that real play reaches."""
    from khata.evaluation.environments import make_envs
    from khata.training.dataset import conversation_rows, prompt_rows, write_rows

    envs = make_envs(tasks, env_options(option, cases=cases))
    if sft:
        write_rows(conversation_rows(envs, rows, split, seed), out)
    else:
        write_rows(prompt_rows(envs, rows, split, seed, natural), out)
    typer.echo(f"Wrote {rows:,} {'conversations' if sft else 'prompts'} to {out}.")
