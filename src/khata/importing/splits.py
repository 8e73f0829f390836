"""Sharing cases among train, dev and test."""

import hashlib
from collections.abc import Iterable

_PATTERN = ("train", "test", "dev", "train", "train")


def stable_hash(text: str) -> int:
    """63 bits that depend on `text` alone, for an order or an id that tells nothing."""
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=8).digest()) >> 1


def assign_splits(*strata: Iterable[str]) -> dict[str, str]:
    """A split for each key: three fifths of each stratum train, and a fifth each dev and test.

    Cases that must stay together, such as one firm's loans, share a key. A key in several strata
    counts in the first. The order of the rows changes nothing.
    """
    splits: dict[str, str] = {}
    for stratum in strata:
        keys = sorted(set(stratum) - splits.keys(), key=stable_hash)
        splits |= {key: _PATTERN[index % len(_PATTERN)] for index, key in enumerate(keys)}
    return splits
