"""`khata check`: the contract, the leak search and the ladder."""

from typing import Annotated

import typer

from khata.cli.options import Cases, EnvOptions, Tasks, env_options


def check(
    tasks: Tasks = None,
    episodes: Annotated[
        int | None,
        typer.Option(min=1, help="Dev seeds a task. By default, as many as the bands assume."),
    ] = None,
    cases: Cases = None,
    option: EnvOptions = None,
) -> None:
    """Check that only skill raises the score, on the dev split."""
    from khata.cli import terminal
    from khata.core import checker, registry
    from khata.evaluation.environments import make_envs

    out, total, misses = terminal.console(), 0, []
    for env in make_envs(tasks or (), env_options(option, cases=cases)):
        seeds = episodes or registry.suites()[env.task.environment].check_seeds
        title = f"{env.task.id}, version {env.task.version}, {seeds} dev seeds"
        findings = terminal.table("", "Check", "Measured", "Band", "Detail", title=title)
        with terminal.console(stderr=True).status(f"Checking {env.task.id}"):
            for name, passed, detail, value, band in checker.check(env, seeds):
                measured = "" if value is None else terminal.figure(value)
                cells = "ok" if passed else "MISS", name, measured, str(band or ""), detail
                findings.add_row(*cells, style=None if passed else "bold red")
                total += 1
                misses += [] if passed else [f"{env.task.id}: {name}"]
        out.print(findings, "", sep="\n")
    if misses:
        out.print(f"{len(misses)} of {total} checks missed:", *misses, sep="\n  ")
        raise typer.Exit(1)
    out.print(f"All {total} checks passed.")
