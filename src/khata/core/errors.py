"""Errors, kept apart by who can mend them."""

import importlib.util
import sys


class KhataError(Exception):
    """A fault whose message tells the user what to change."""


class UsageError(KhataError, ValueError):
    """An unknown task, agent or split, or an option with a bad value."""


class EpisodeStateError(KhataError, RuntimeError):
    """A step before the first reset or after the end."""


class GradingError(KhataError):
    """An outside grader failed. The episode has no score and counts as failed."""


class MissingExtraError(KhataError, ImportError):
    """An optional part of Khata is not installed."""

    def __init__(self, extra: str) -> None:
        super().__init__(extra)  # the only argument, so that it crosses to another process whole

    def __str__(self) -> str:
        # The command names this Python. There the name `khata` means the installed copy, whatever
        # its source; a bare `pip` may belong to another, and would search an index for the name.
        python = f'"{sys.executable}"' if " " in sys.executable else sys.executable
        has_pip = importlib.util.find_spec("pip")  # uv makes environments without it
        install = f"{python} -m pip install" if has_pip else f"uv pip install --python {python}"
        return f'This needs the "{self.args[0]}" extra: {install} "khata[{self.args[0]}]"'


class ActionError(Exception):
    """A model's mistake. `Env.step` turns it into `obs.error`, so callers never see it."""
