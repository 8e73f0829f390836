"""A ledger in the making, on which stories write their transactions."""

import random
from collections.abc import Sequence
from typing import NamedTuple, TypeVar

import numpy as np

from khata.envs.investigation.case import PERSON
from khata.envs.investigation.generator.town import (
    AMOUNT,
    DAY,
    DAYS,
    FIELDS,
    MEMO_INDEX,
    PAYEE,
    PAYER,
    TICK,
    Table,
    Town,
)

T = TypeVar("T")

STORY_DAYS = 3
LEAD_DAYS = 3
"""How long before its alert's days a story may begin."""
SUBNETS = 96
MATERIAL = 5_000
"""Ordinary sums of this size are kept out of a story's days and the day on either side, where
they could pass for part of it and leave the case without one right answer."""


class Story(NamedTuple):
    """One pattern of activity, guilty or innocent, and the alert that it raises."""

    name: str
    cast: list[int]
    """The people in it. The first is the suspect, if it is a crime."""
    alerted: int
    rows: range
    tied: bool = False


class Draft:
    def __init__(self, town: Town, key: int) -> None:
        self.town = town
        self.random = random.Random(key).random
        self.cells: list[int] = []
        self.ties: dict[int, tuple[int, int]] = {}
        """For people who share devices: the slot of the device's owner, and the subnet."""
        self._days = np.full(len(town.types), -DAYS)
        self._next_person = town.slots[PERSON].start
        self._free_subnets = list(range(SUBNETS))

    def between(self, low: int, high: int) -> int:
        return low + int(self.random() * (high - low + 1))

    def pick(self, choices: Sequence[T]) -> T:
        return choices[int(self.random() * len(choices))]

    def shuffled(self, items: Sequence[T]) -> list[T]:
        return sorted(items, key=lambda _: self.random())

    def party(self, kind: str) -> int:
        return self.pick(self.town.slots[kind])

    def people(self, count: int, day: int) -> list[int]:
        """People who are in no other story, for one that starts on `day`."""
        first = self._next_person
        self._next_person += count
        self._days[first : first + count] = day
        return list(range(first, first + count))

    def subnet(self) -> int:
        return self._free_subnets.pop(self.between(0, len(self._free_subnets) - 1))

    @property
    def row_count(self) -> int:
        return len(self.cells) // FIELDS

    def pay(
        self,
        payer: int,
        payee: int,
        tick: int,
        amount: float,
        memo: str = "",
        refused: bool = False,
    ) -> None:
        self.cells += (payer, payee, tick, int(amount), MEMO_INDEX[memo], refused)

    def table(self, rng: np.random.Generator) -> Table:
        """The stories' transactions, in the order written, and then ordinary life."""
        life = self.town.ordinary_life(rng)
        # As unsigned numbers, days before the start are huge, so one comparison bounds both ends.
        since = (life[TICK] // DAY + 1 - self._days.take(life[: PAYEE + 1])).view(np.uint64)
        clear = (np.minimum(*since) > STORY_DAYS + 1) | (life[AMOUNT] < MATERIAL)
        kept = life.compress(clear & (life[PAYER] != life[PAYEE]), axis=1)
        told = np.array(self.cells, dtype=np.int64).reshape(-1, FIELDS).T
        table = np.concatenate((told, kept), axis=1)
        amounts = table[AMOUNT]
        amounts -= amounts % 10  # one precision for all
        return table
