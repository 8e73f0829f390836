"""The command line. Commands import what they need when they run, so that --help is quick."""

import sys
from collections.abc import Sequence

from khata.core.errors import KhataError, UsageError


def main(argv: Sequence[str] | None = None) -> None:
    """Exits with 1 if the work failed or is incomplete, and with 2 if the command was wrong."""
    from khata.cli.app import app

    try:
        app(argv, prog_name="khata")
    except KhataError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, UsageError) else 1)
