"""From a task, a split and a seed to the key that all of an episode's chance comes from."""

import hashlib
import numbers
import secrets
from typing import NamedTuple

from khata.core.errors import UsageError
from khata.core.task import Task


class CaseId(NamedTuple):
    seed: int
    split: str
    key: int
    """63 hashed bits. Neighbouring seeds, other splits and other tasks get unrelated keys."""


def case_id(task: Task, split: str, seed: int | None) -> CaseId:
    """Check a reset's arguments and hash them. With no seed, draw one that cannot be guessed."""
    if split not in task.splits:
        raise UsageError(f"{task.id} has no split {split!r}. It has: {', '.join(task.splits)}.")
    if seed is None:
        seed = secrets.randbits(63)
    if isinstance(seed, bool) or not isinstance(seed, numbers.Integral) or not 0 <= seed < 2**64:
        raise UsageError("A seed must be a whole number from 0 to 2**64 - 1.")
    digest = hashlib.blake2b(f"{task.id}|{split}|{seed}".encode(), digest_size=8).digest()
    return CaseId(int(seed), split, int.from_bytes(digest) >> 1)
