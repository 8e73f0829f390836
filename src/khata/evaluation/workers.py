"""Spreading episodes over worker processes, and playing again those whose worker died."""

import logging
import multiprocessing
import os
import signal
import threading
import time
from collections.abc import Sequence
from multiprocessing.managers import BaseManager
from typing import Any, Protocol

from khata.agents.model import StoppedError
from khata.evaluation.plan import Job, Plan
from khata.evaluation.player import Player
from khata.evaluation.records import Episode, Failure

MOST_LOSSES = 4
"""An episode that loses its worker this often fails: it may be what kills them."""

log = logging.getLogger(__name__)


class WorkerLost(Exception):
    """The worker died, or is starting again."""


class Worker(Protocol):
    """A `Player`, here or elsewhere. Many threads may call `play` at once."""

    def play(self, job: Job, advice: str) -> Episode | Failure: ...

    def close(self) -> None: ...


def play_on(workers: Sequence[Worker], first: int, job: Job, advice: str) -> Episode | Failure:
    """Play `job` on worker number `first`, or on the next one if that is lost."""
    for losses in range(MOST_LOSSES):
        try:
            return workers[(first + losses) % len(workers)].play(job, advice)
        except WorkerLost:
            log.warning("A worker was lost while it had seed %d of %s.", job.seed, job.task)
            time.sleep(losses**2)
    return Failure(**job._asdict(), error=f"Its worker died {MOST_LOSSES} times.")


class _Host(BaseManager):
    """A process that serves each calling thread on a thread of its own."""


_Host.register("Player", Player, exposed=["play"])


class ProcessWorker:
    """A player in a process of its own, which starts on first use and again if it dies."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._lock = threading.Lock()
        self._host: Any = None
        self._player: Any = None
        self._closed = False

    def play(self, job: Job, advice: str) -> Episode | Failure:
        with self._lock:
            if self._closed:
                raise StoppedError
            if self._player is None:
                self._host = _Host(ctx=multiprocessing.get_context("spawn"))
                self._host.start(_end_with_parent)
                self._player = self._host.Player(self._plan)
            player = self._player
        try:
            record: Episode | Failure = player.play(job, advice)
        except (EOFError, OSError):
            with self._lock:
                if self._closed:
                    raise StoppedError from None
                if self._player is player:
                    self._stop()
            raise WorkerLost from None
        return record

    def close(self) -> None:
        with self._lock:
            self._closed = True
            self._stop()

    def _stop(self) -> None:
        if self._player is not None:
            self._player = None
            self._host.shutdown()


def _end_with_parent() -> None:
    """If the run is killed, its workers must not go on calling a paid model."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches them too, but is the parent's

    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
