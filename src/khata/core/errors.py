"""Errors, kept apart by who can mend them."""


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
        super().__init__(f'This needs the "{extra}" extra: pip install "khata[{extra}]"')


class ActionError(Exception):
    """A model's mistake. `Env.step` turns it into `obs.error`, so callers never see it."""
