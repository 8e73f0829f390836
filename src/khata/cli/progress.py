"""Showing a run as it goes, on standard error."""

import contextlib
import itertools
import sys
import time
from collections.abc import Iterator
from typing import TextIO

from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn, TimeRemainingColumn

from khata.cli import terminal
from khata.evaluation.openenv_log import log_lines
from khata.evaluation.records import Episode, Failure
from khata.evaluation.runner import Watcher
from khata.evaluation.store import Run

_SECONDS_BETWEEN_LINES = 15.0  # where a bar cannot be drawn, as in a log file
_MOST_FAILURES_SHOWN = 5


class _Display(Watcher):
    def __init__(self, bar: Progress, log: TextIO | None) -> None:
        self._bar, self._log = bar, log
        self._row = bar.add_task("Starting", total=None)
        self._turns = itertools.count(1)
        self._played = self._finished = self._failed = self._planned = 0
        self._shown_at = time.monotonic()

    def started(self, run: Run, finished: int) -> None:
        self._finished, self._planned = finished, run.plan.size
        if finished:
            self._say(f"Resuming: {finished:,} of {self._planned:,} episodes are already stored.")
        for episode in run.episodes() if self._log else ():
            self._write_log(episode)
        self._bar.reset(self._row, total=self._planned, completed=finished)
        self._show()

    def turn(self) -> None:
        self._played = next(self._turns)
        if time.monotonic() - self._shown_at > self._pause:
            self._show()

    def recorded(self, record: Episode | Failure) -> None:
        if isinstance(record, Failure):
            self._failed += 1
            if self._failed <= _MOST_FAILURES_SHOWN and not record.fatal:
                self._say(f"{record.task}, seed {record.seed} failed: {record.error}")
        else:
            self._finished += 1
        self._write_log(record)
        self._show()

    def baselines_started(self) -> None:
        self._bar.update(self._row, description="Playing the probes and the reference")

    @property
    def _pause(self) -> float:
        return 0.2 if self._bar.live.is_started else _SECONDS_BETWEEN_LINES

    def _show(self) -> None:
        text = f"{self._finished:,} of {self._planned:,} episodes"
        text += f", {self._failed:,} failed" if self._failed else ""
        text += f", {self._played:,} turns" if self._played else ""
        self._bar.update(self._row, description=text, completed=self._finished + self._failed)
        if (now := time.monotonic()) - self._shown_at > self._pause:
            self._shown_at = now
            if not self._bar.live.is_started:
                self._say(text)

    def _say(self, text: str) -> None:
        self._bar.console.print(text, soft_wrap=True)

    def _write_log(self, record: Episode | Failure) -> None:
        if self._log:
            print(*log_lines(record), sep="\n", file=self._log, flush=True)


@contextlib.contextmanager
def watch(log: TextIO | None) -> Iterator[Watcher]:
    """With `log`, OpenEnv's lines go there, and whatever else is printed goes to standard error."""
    console = terminal.console(stderr=True)
    columns = TextColumn("{task.description}"), BarColumn(), TimeElapsedColumn()
    bar = Progress(*columns, TimeRemainingColumn(), console=console, transient=True)
    with contextlib.ExitStack() as stack:
        if log:
            stack.enter_context(contextlib.redirect_stdout(sys.stderr))
        if console.is_terminal:
            stack.enter_context(bar)
        yield _Display(bar, log)
