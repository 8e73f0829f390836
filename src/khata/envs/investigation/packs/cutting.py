"""Cutting cases of a solvable size out of a ledger.

A cast is a connected group of accounts, and a case has one bad cast and four innocent ones. All
five have the same size and as many innocent neighbours, so the cut itself does not tell guilt.
"""

import random
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from khata.envs.investigation.packs.source import CASTS, LARGEST_SCHEME

CAST_SIZES = (3, 6)
_NEIGHBOURS = 4  # for each account of a cast
_TRIES = 40

Indices = NDArray[np.int64]


class Cut(NamedTuple):
    casts: list[list[int]]
    """The bad one first."""
    neighbours: list[int]


class _Links:
    """Each account's counterparties of one kind."""

    def __init__(self, ends: tuple[Indices, Indices], kind: NDArray[np.bool_]) -> None:
        near, far = np.concatenate(ends), np.concatenate(ends[::-1])
        kept = kind[far]
        entries = np.ones(kept.sum(), bool), (near[kept], far[kept])
        matrix = csr_array(entries, shape=(len(kind), len(kind)))
        matrix.sum_duplicates()
        self.starts, self.accounts = matrix.indptr.tolist(), matrix.indices.tolist()

    def of(self, account: int, luck: random.Random, most: int | None = None) -> list[int]:
        """Some of them, at a cost that does not grow with a hub's size."""
        places = range(self.starts[account], self.starts[account + 1])
        count = min(len(places), most or len(places))
        return [self.accounts[place] for place in luck.sample(places, count)]


class Cutter:
    def __init__(
        self, ends: tuple[Indices, Indices], bad: NDArray[np.bool_], innocent: NDArray[np.bool_]
    ) -> None:
        self._luck = random.Random(0)
        self._bad, self._innocent = _Links(ends, bad), _Links(ends, innocent)
        # Each account stands here once for each link, so that a false alert is seldom idle.
        self._starts = self._innocent.accounts

    def groups(self, accounts: Iterable[int]) -> Iterator[list[int]]:
        """Part bad accounts that no label groups into connected casts."""
        order = list(accounts)
        self._luck.shuffle(order)
        free = set(order)
        for start in order:
            if start not in free:
                continue
            cast, size = [start], self._luck.randint(*CAST_SIZES)
            free.remove(start)
            for account in cast:
                if len(cast) < size:
                    found = [a for a in self._bad.of(account, self._luck) if a in free]
                    cast += found[: size - len(cast)]
                    free.difference_update(cast)
            # One whose partners all went to other casts would show no trace of its guilt.
            if len(cast) > 1 or not self._bad.of(start, self._luck, 1):
                yield cast

    def cut(self, members: list[int]) -> Cut | None:
        """None if a member would have no transaction, or the ledger has too few innocents."""
        luck = self._luck
        for account in members:
            if not self._innocent.of(account, luck, 1) and set(members).isdisjoint(
                self._bad.of(account, luck)
            ):
                return None
        casts, taken = [members], set(members)
        for _ in range(_TRIES if self._starts else 0):
            cast = self._grow(luck.choice(self._starts), len(members), taken)
            if len(cast) == len(members) and self._innocent.of(cast[0], luck, 1):
                casts.append(cast)
                taken.update(cast)
            if len(casts) == CASTS:
                neighbours = (a for cast in casts for a in self._neighbours(cast))
                return Cut(casts, sorted(set(neighbours) - taken))
        return None

    def _grow(self, start: int, size: int, taken: set[int]) -> list[int]:
        cast = [] if start in taken else [start]
        for account in cast:
            found = self._innocent.of(account, self._luck, 2 * LARGEST_SCHEME)
            cast += [a for a in found if a not in taken and a not in cast][: size - len(cast)]
        return cast

    def _neighbours(self, cast: list[int]) -> Iterator[int]:
        for account in cast:
            found = self._innocent.of(account, self._luck, _NEIGHBOURS + len(cast))
            yield from [other for other in found if other not in cast][:_NEIGHBOURS]
