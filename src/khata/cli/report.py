"""`khata report`: a run as one HTML page."""

from pathlib import Path
from typing import Annotated

import typer


def report(
    run: Annotated[Path, typer.Argument(metavar="RUN", help="A run's folder.")],
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="By default, report.html in the run.")
    ] = None,
    transcripts: Annotated[
        int | None,
        typer.Option(
            min=0, metavar="N", help="For each agent and task. By default, about 100 in all."
        ),
    ] = None,
) -> None:
    """Write a run's report, as one HTML page that needs nothing else."""
    from khata.core.errors import UsageError

    if out and out.suffix.lower() not in (".html", ".htm"):
        raise UsageError("--out must name an .html file.")
    write_and_announce(run, out, transcripts)


def write_and_announce(
    folder: Path, out: Path | None = None, transcripts: int | None = None, stderr: bool = False
) -> None:
    from khata.evaluation.pages.report import write_report
    from khata.evaluation.store import Run

    typer.echo(f"The report is {write_report(Run(folder), out, transcripts)}", err=stderr)
