"""`khata compare`: two agents, paired by seed."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from khata.evaluation.compare import Comparison

_DECIMALS = {"cost": 5, "tokens": 0}


def compare(
    a: Annotated[Path, typer.Argument(metavar="A", help="A run's folder.")],
    b: Annotated[
        Path | None, typer.Argument(metavar="[B]", help="Another. With none, A holds both agents.")
    ] = None,
    agent_a: Annotated[str | None, typer.Option(metavar="NAME", help="If A has several.")] = None,
    agent_b: Annotated[str | None, typer.Option(metavar="NAME", help="If B has several.")] = None,
    repeats: Annotated[
        int | None,
        typer.Option(min=1, metavar="K", help="Give pass^K. By default, for all the repeats."),
    ] = None,
    metrics: Annotated[
        bool, typer.Option("--metrics", help="Print every metric, not only score and cost.")
    ] = False,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="For the drawings. By default, the last run.")
    ] = None,
) -> None:
    """Say which of two agents is better, and by how much."""
    from khata.evaluation import compare as comparing
    from khata.evaluation.pages.comparison import draw_comparison
    from khata.evaluation.store import Run

    comparison = comparing.compare(Run(a), Run(b or a), agent_a, agent_b, repeats)
    _print(comparison, metrics)
    page, picture = draw_comparison(comparison, out or b or a)
    typer.echo(f"Every metric is drawn in {page} and {picture}")


def _print(comparison: Comparison, every_metric: bool) -> None:
    from khata.cli import terminal
    from khata.cli.terminal import figure, interval
    from khata.evaluation.compare import HEADLINE

    out = terminal.console()
    for name, side in ("A", comparison.a), ("B", comparison.b):
        out.print(f"{name}: {side.agent} in {side.run.folder}", soft_wrap=True)
    table = terminal.table("Task and metric", figures=("Seeds", "A", "B", "B - A", "95% interval"))
    for task in comparison.tasks:
        table.add_row(task.task, style="bold")
        for name, (a, b, gap) in task.metrics.items():
            if every_metric or name in HEADLINE or name.startswith("pass^"):
                places = _DECIMALS.get(name, 3)
                table.add_row(
                    f"  {name} an episode" if name in _DECIMALS else f"  {name}",
                    f"{gap.n:,}",
                    *(figure(side.mean, "", places) for side in (a, b)),
                    figure(gap.mean, "+", places),
                    interval(gap.low, gap.high, "+", places),
                )
    out.print("", table, "", sep="\n")

    lines = list(comparison.caveats())
    if len(comparison.tasks) > 1:
        lines += [f"{task.task}: {comparison.words(task.verdict)}." for task in comparison.tasks]
    gap = comparison.overall
    size = f"B - A is {figure(gap.mean, '+')}"
    size += f" over {len(comparison.tasks)} tasks" if len(comparison.tasks) > 1 else ""
    size += "" if gap.low is None else f", 95% interval {interval(gap.low, gap.high, '+')}"
    lines.append(f"Verdict: {comparison.words(comparison.verdict)} ({size}).")
    out.print("\n".join(lines), soft_wrap=True)
