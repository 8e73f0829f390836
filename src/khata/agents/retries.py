"""When to ask a model's server again. The waits are bounded and visible."""

import logging
import random
import threading
import time
from collections.abc import Callable
from email.utils import parsedate_to_datetime
from typing import Literal

from khata.agents.model import Completion, ModelError, ModelUnavailableError, StoppedError

Kind = Literal["unreachable", "rate limit", "other"]

LONGEST_WAIT = 120.0
"""Seconds. If a server asks for a longer wait, the run stops and can be resumed later."""
_FIRST_WAIT = 0.5
_RATE_LIMIT_WAITS = (2.0, 6.0, 18.0, 60.0)  # together they outlast a limit for the minute
_CONNECTION_RETRIES = 2

log = logging.getLogger(__name__)


class PassingFault(Exception):
    """A fault that may be gone on the next try. `wait` is what the server asked for."""

    def __init__(self, cause: str, kind: Kind = "other", wait: float | None = None) -> None:
        super().__init__(cause)
        self.kind, self.wait = kind, wait


class Retrier:
    """Shared by all the calls to one server, from any thread."""

    def __init__(self, retries: int) -> None:
        self._allowed = retries
        self._jitter = random.Random()
        self._answered_at = self._quiet_until = 0.0
        self._closed = threading.Event()

    def complete(self, request: Callable[[], Completion]) -> Completion:
        retries = counted = 0
        refused_at = float("inf")
        while True:
            try:
                completion = request()
            except PassingFault as fault:
                # While other calls get through, this one is only queueing. To give up would throw
                # away an episode's paid calls, and the others must come to an end.
                queueing = fault.kind == "rate limit" and self._answered_at > refused_at
                counted = 0 if queueing else counted
                refused_at = time.monotonic()
                self._give_up_if_spent(fault, counted, retries)
                self._wait(fault, counted, least=_FIRST_WAIT if queueing else 0)
                retries, counted = retries + 1, counted + 1
            else:
                self._answered_at = time.monotonic()
                completion.retries = retries
                return completion

    def close(self) -> None:
        self._closed.set()

    def _give_up_if_spent(self, fault: PassingFault, counted: int, retries: int) -> None:
        if fault.kind == "unreachable" and counted >= min(self._allowed, _CONNECTION_RETRIES):
            raise ModelUnavailableError(f"{fault}. Is the server running?") from None
        if counted >= self._allowed:
            hint = ". Lower --concurrency or raise --retries." if fault.kind == "rate limit" else ""
            raise ModelError(f"{fault}, after {counted} retries{hint}", retries) from None
        if fault.wait and fault.wait > LONGEST_WAIT:
            raise ModelUnavailableError(f"{fault}. It asks for a wait of {fault.wait:.0f} s.")

    def _wait(self, fault: PassingFault, counted: int, least: float) -> None:
        if fault.kind == "rate limit":
            backoff = _RATE_LIMIT_WAITS[min(counted, len(_RATE_LIMIT_WAITS) - 1)]
        else:
            backoff = min(_FIRST_WAIT * 2 ** min(counted, 10), LONGEST_WAIT)
        backoff *= self._jitter.uniform(0.75, 1)
        wait = backoff if fault.wait is None else max(fault.wait, least)
        if (now := time.monotonic()) >= self._quiet_until:  # one line for calls that wait together
            self._quiet_until = now + wait
            log.warning(
                "%s; waiting %.1f s before retry %d of %d.", fault, wait, counted + 1, self._allowed
            )
        if self._closed.wait(wait):
            raise StoppedError


def seconds_to_wait(retry_after: str) -> float | None:
    """The Retry-After header, which is a number of seconds or a date."""
    try:
        if retry_after[:1].isdigit():
            return float(retry_after)
        return max(0.0, parsedate_to_datetime(retry_after).timestamp() - time.time())
    except ValueError:
        return None
