"""`khata replay`: verify or re-grade a stored run, with no model."""

from pathlib import Path
from typing import Annotated

import typer

from khata.cli.interrupts import resumable
from khata.cli.options import EnvOptions, JudgeBaseUrl, JudgeModel, env_options
from khata.core.errors import KhataError, UsageError

_MOST_SHOWN = 10


def replay(
    run: Annotated[Path, typer.Argument(metavar="RUN", help="A run's folder.")],
    regrade: Annotated[
        bool,
        typer.Option("--regrade", help="Score the actions by today's rules, into a new run."),
    ] = False,
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="The new run's folder. By default, RUN-regraded."),
    ] = None,
    option: EnvOptions = None,
    judge_model: JudgeModel = None,
    judge_base_url: JudgeBaseUrl = None,
) -> None:
    """Play a run's stored actions again and verify its scores."""
    from khata.cli import results
    from khata.evaluation import replay as replaying
    from khata.evaluation.store import Run

    stored, options = Run(run), env_options(option, judge_model, judge_base_url)
    if regrade:
        folder = out or Path(f"{run.resolve()}-regraded")
        with resumable(folder):
            summary = replaying.regrade(stored, folder, options)
            results.conclude(Run(folder).plan, summary, folder)
        return
    if options or out:
        raise UsageError("Options, a judge and --out need --regrade.")
    total = faults = 0
    for job, fault in replaying.verify(stored):
        total += 1
        faults += fault is not None
        if fault and faults <= _MOST_SHOWN:
            typer.echo(f"{job.task}, {job.agent}, seed {job.seed}: {fault}")
    if faults:
        raise KhataError(f"{faults:,} of {total:,} episodes differ from what is stored.")
    if not total:
        raise KhataError(f"{run} has no finished episode to verify.")
    typer.echo(f"All {total:,} episodes replay to their stored scores.")
