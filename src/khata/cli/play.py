"""`khata play`: a person plays in the terminal, or a script through a pipe."""

import secrets
import sys
from typing import Annotated, Any

import typer

from khata.cli.options import Cases, EnvOptions, JudgeBaseUrl, JudgeModel, env_options
from khata.core import agent, registry
from khata.core.observation import Observation


class _Person:
    def reset(self, instructions: str, tools: list[dict[str, Any]]) -> None:
        typer.echo(f"{instructions}\n\nType one action a line. Ctrl+D ends the episode early.")

    def act(self, obs: Observation) -> str:
        try:
            while not (line := input("> ").strip()):
                pass
        except EOFError:
            typer.echo("(end of input)")
            raise agent.GiveUp from None
        if not sys.stdin.isatty():
            typer.echo(line)
        return line


def play(
    task: Annotated[str, typer.Argument(metavar="TASK", help="A task or an environment.")],
    seed: Annotated[int | None, typer.Option(help="By default, a fresh one.")] = None,
    split: Annotated[str, typer.Option(help="Where the case comes from.")] = "train",
    cases: Cases = None,
    option: EnvOptions = None,
    judge_model: JudgeModel = None,
    judge_base_url: JudgeBaseUrl = None,
) -> None:
    """Play one episode yourself, one action a line."""
    from khata.cli import terminal
    from khata.core.seeds import case_id

    options = env_options(option, judge_model, judge_base_url, cases)
    task = registry.default_task(task, options.get("cases")).id
    env = registry.make(task, **options)
    seed = case_id(env.task, split, secrets.randbelow(10**6) if seed is None else seed).seed
    typer.echo(f"{task}, seed {seed}, split {split}\n")
    for _, obs in agent.play(env, _Person(), seed, split):
        typer.echo(f"\n{obs.text}\n")
    metrics = terminal.table("Metric", figures=("Value",))
    for name, value in env.metrics().items():
        metrics.add_row(name, terminal.figure(value))
    terminal.console().print(metrics, f"\nScore: {terminal.figure(obs.score)}")
