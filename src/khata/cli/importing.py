"""`khata import`: a user's files into a case pack."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from khata.core.errors import MissingExtraError, UsageError

_REFUSALS_SHOWN = 10


def import_cases(
    environment: Annotated[str, typer.Argument(metavar="ENV", help="The cases' environment.")],
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="Your files.")],
    out: Annotated[Path, Option(metavar="PACK", help="The case pack to write.")] = Path(
        "cases.khata"
    ),
    map_path: Annotated[
        Path | None,
        Option("--map", metavar="FILE", help="Which column is which. Without one, it is drafted."),
    ] = None,
) -> None:
    """Turn your own files into a case pack, for --cases."""
    from khata.core.files import whole_file, write_whole

    try:
        from khata.importing.build import import_pack, importer_for
        from khata.importing.report import Report

        importer = importer_for(environment)
    except ModuleNotFoundError as error:
        raise MissingExtraError("import") from error

    if map_path is None:
        draft = out.with_name(f"{out.stem}.map.toml")
        if draft.exists():
            raise UsageError(f"{draft} exists. Pass it with --map, or delete it for a new draft.")
        write_whole(draft, importer.draft(files))
        typer.echo(f"Wrote a draft map to {draft}. Check it, then add: --map {draft}")
        return

    report = Report()
    try:
        import_pack(environment, files, map_path, out, report)
    except UsageError:
        for line in report.refusals()[:_REFUSALS_SHOWN]:  # often the cause of "too few cases"
            typer.echo(f"Refused {line}", err=True)
        raise
    for file in report.files:
        counts = f"{file.used:,} used, {len(file.refused):,} refused"
        typer.echo(f"{file.name}: {file.read:,} {file.unit}s read, {counts}")
    refusals = report.refusals()
    for line in refusals[:_REFUSALS_SHOWN]:
        typer.echo(f"  {line}")
    listing = out.with_name(f"{out.name}.refused.txt")
    if len(refusals) > _REFUSALS_SHOWN:
        with whole_file(listing, mode=0o600) as draft:  # it quotes the user's records
            draft.write_text("\n".join(refusals) + "\n", encoding="utf-8")
        typer.echo(f"  All {len(refusals):,} are listed in {listing}")
    else:
        listing.unlink(missing_ok=True)
    for note in report.notes:
        typer.echo(note)
    typer.echo(f"Wrote {out}. Try it: khata check --cases {out}")
