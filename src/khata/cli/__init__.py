"""The command line. Commands import what they need when they run, so that --help is quick."""

import errno
import io
import sys
from collections.abc import Sequence

from khata.core.errors import KhataError, UsageError


def main(argv: Sequence[str] | None = None) -> None:
    """Exits with 1 if the work failed or is incomplete, with 2 if the command was wrong, and
    with 130 after Ctrl-C."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # Windows gives a pipe an encoding with no ₹
    try:
        from khata.cli.app import app

        app(argv, prog_name="khata")
    except KeyboardInterrupt:
        _end("Interrupted.", 130)
    except KhataError as error:
        _end(f"Error: {error}", 2 if isinstance(error, UsageError) else 1)
    except OSError as error:
        if error.errno != errno.ENOSPC:
            raise
        # A library's cache, or standard output. Khata's own files are named by their writers.
        _end(f"Error: {error}. Make room, then repeat the command.", 1)


def _end(message: str, code: int) -> None:
    print(message, file=sys.stderr)
    sys.exit(code)
