"""The accounts of a generated ledger and the ordinary life between them.

An account is a slot here, and gets its public id only in the ledger. Time is counted in ticks,
the minutes of the waking day, so that no story falls at an hour when ordinary life does not.
"""

import functools
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from khata.envs.investigation.case import BUSINESS, CASH, LENDER, LISTED, PERSON, UNLISTED

DAYS = 28
DAY = 14 * 60
OPENING_HOUR = 8

Table = NDArray[np.int64]
"""Transactions, one a column."""
PAYER, PAYEE, TICK, AMOUNT, MEMO, REFUSED = range(6)
FIELDS = 6

_DAILY = ("Kirana", "Fuel", "Pharmacy", "Foods")
BIG_TICKET = ("Jewellers", "Caterers", "Textiles", "Electronics", "Hardware", "Furniture")
_TRADES = {
    CASH: ("Branch",) * 4,
    LENDER: ("Finance",) * 2,
    BUSINESS: ("Mills", "Works", "Agro", "Traders", "Logistics", "Exports"),
    LISTED: (*_DAILY, *BIG_TICKET, "Hospital", "College", "Travels"),
    UNLISTED: (*BIG_TICKET, "Snacks", "Crafts"),
}

PERSONAL_MEMOS = ("family", "as agreed", "urgent", "dues", "my share", "for you", "balance")
MEMOS = (
    *PERSONAL_MEMOS,
    *("", "salary", "wages", "bonus", "staff advance", "rent", "EMI", "deposit matured"),
    *("invoice", "takings", "stock", "instalment", "booking", "surgery", "refund"),
    *("wedding loan", "home repair loan", "education loan", "group loan", "credit line"),
)
MEMO_INDEX = {memo: index for index, memo in enumerate(MEMOS)}

_SELF = "self"
_SHOP = "daily shop"
_ANY_MEMO = None


class _Habit(NamedTuple):
    payer: str
    payee: str
    chance: float
    least: int
    most: int
    memo: str | None = ""
    within_days: int = DAYS


_HABITS = {
    PERSON: (
        _Habit(BUSINESS, _SELF, 0.85, 18_000, 95_000, "salary", 7),
        _Habit(LENDER, _SELF, 0.30, 40_000, 250_000, "deposit matured"),
        _Habit(CASH, _SELF, 0.35, 2_000, 45_000),
        _Habit(_SELF, CASH, 0.65, 500, 30_000),
        _Habit(_SELF, PERSON, 0.45, 6_000, 22_000, "rent", 10),
        _Habit(_SELF, PERSON, 0.80, 300, 30_000, _ANY_MEMO),
        _Habit(_SELF, PERSON, 0.25, 8_900, 9_990, _ANY_MEMO),
        _Habit(_SELF, LENDER, 0.35, 3_000, 25_000, "EMI", 10),
        _Habit(_SELF, _SHOP, 0.85, 80, 4_500),
        _Habit(_SELF, _SHOP, 0.85, 80, 4_500),
        _Habit(_SELF, LISTED, 0.45, 2_000, 70_000),
        _Habit(_SELF, UNLISTED, 0.70, 60, 2_500),
        _Habit(_SELF, UNLISTED, 0.25, 4_000, 60_000),
    ),
    LISTED: (
        _Habit(_SELF, BUSINESS, 0.90, 15_000, 200_000, "stock"),
        _Habit(CASH, _SELF, 0.90, 4_000, 40_000, "takings"),
    ),
    UNLISTED: (
        _Habit(_SELF, BUSINESS, 0.70, 5_000, 90_000, "stock"),
        _Habit(CASH, _SELF, 0.70, 2_000, 20_000, "takings"),
    ),
    BUSINESS: (_Habit(_SELF, BUSINESS, 0.90, 50_000, 600_000, "invoice"),),
}
_DECLINE_ODDS = 0.03


class Town:
    """The same for every case of one size, so it is laid out once."""

    def __init__(self, people: int, scale: int) -> None:
        self.types: list[str] = []
        self.trades: list[str] = []
        self.slots: dict[str, range] = {}
        for kind, trades in {**_TRADES, PERSON: ("",) * people}.items():
            self.slots[kind] = range(len(self.types), len(self.types) + len(trades) * scale)
            self.types += [kind] * len(trades) * scale
            self.trades += [trade for trade in trades for _ in range(scale)]
        self.slots[_SHOP] = self.slots[LISTED][: len(_DAILY) * scale]
        for kind in (LISTED, UNLISTED):
            for place, trade in enumerate(_TRADES[kind]):
                self.slots[f"{kind} {trade}"] = self.slots[kind][place * scale :][:scale]

        habits = [(h, slot) for kind in _HABITS for h in _HABITS[kind] for slot in self.slots[kind]]
        ranges = np.array([self._ranges(habit, slot) for habit, slot in habits])
        self._chances = np.array([habit.chance for habit, _ in habits])
        self._lows, self._spans = np.ascontiguousarray(ranges.T)

    def _ranges(self, habit: _Habit, slot: int) -> list[tuple[float, float]]:
        """Where each field of the habit's transaction starts, and how far it reaches."""
        parties = (self.slots.get(kind, range(slot, slot + 1)) for kind in habit[:2])
        purchase = habit.payee in (_SHOP, LISTED, UNLISTED)
        return [
            *((slots.start, len(slots)) for slots in parties),
            (0, habit.within_days * DAY),
            (habit.least, habit.most - habit.least),
            (0, len(PERSONAL_MEMOS)) if habit.memo is None else (MEMO_INDEX[habit.memo], 0),
            (_DECLINE_ODDS * purchase, 1),
        ]

    def ordinary_life(self, rng: np.random.Generator) -> Table:
        kept = (rng.random(len(self._chances)) < self._chances).nonzero()[0]
        draws = rng.random((FIELDS, len(kept)))
        draws[AMOUNT] *= draws[AMOUNT]  # small sums are the common ones
        draws *= self._spans.take(kept, axis=1)
        # Parties and memos start at whole numbers, and a decline is the odds carried past 1.
        draws += self._lows.take(kept, axis=1)
        return draws.astype(np.int64)


town = functools.lru_cache(maxsize=8)(Town)
