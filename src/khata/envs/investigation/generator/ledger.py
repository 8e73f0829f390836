"""A generated ledger. All of it is drawn at the start, and rows become text only when asked for.

Ids, names, balances and dates come from draws that know nothing of the stories.
"""

import datetime
import functools
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from khata.envs.investigation import case
from khata.envs.investigation.case import Account, Filter, Transaction
from khata.envs.investigation.generator import names
from khata.envs.investigation.generator.draft import SUBNETS, Draft
from khata.envs.investigation.generator.town import (
    DAY,
    DAYS,
    MEMOS,
    OPENING_HOUR,
    PAYEE,
    PAYER,
)

_TIMES = [f"{OPENING_HOUR + tick // 60:02}:{tick % 60:02}" for tick in range(DAY)]
_NETWORKS = ("192.0.2", "198.51.100", "203.0.113")  # reserved for examples by RFC 5737
_STATUSES = (case.COMPLETED, case.DECLINED)
_MERCHANTS = (case.LISTED, case.UNLISTED)
_AWAY_SHARE = 0.12
_BORROWED_PHONE_SHARE = 0.15
_PROFILE_DRAWS = 9
_REGION, _FIRST_NAME, _LAST_NAME, _BALANCE, _AGE, _PHONE, _OWNER, _SUBNET, _HOST = range(9)


def _serials(rng: np.random.Generator, count: int, digits: int) -> NDArray[np.int64]:
    """Distinct numbers of one length, in random order."""
    low = 10 ** max(digits - 1, len(str(count // 4)))
    stride = 9 * low // count
    jitter = (rng.random(count) * stride).astype(np.int64)
    serials: NDArray[np.int64] = rng.permutation(count) * stride + jitter + low
    return serials


@functools.cache
def _dates(first_day: datetime.date) -> list[str]:
    return [str(first_day + datetime.timedelta(day)) for day in range(DAYS)]


class GeneratedLedger:
    def __init__(
        self, draft: Draft, rng: np.random.Generator, first_day: datetime.date, region: str
    ) -> None:
        self._town, self._ties = draft.town, draft.ties
        self._first_day, self._dates, self._home = first_day, _dates(first_day), region
        self.table = draft.table(rng)
        self.serials = _serials(rng, self.table.shape[1], digits=4)
        accounts = len(self._town.types)
        self._account_serials = _serials(rng, accounts, digits=3)
        self.ids = [f"A{serial}" for serial in self._account_serials.tolist()]
        self._slots = dict(zip(self.ids, range(accounts), strict=True))
        self._draws = rng.random((_PROFILE_DRAWS, accounts))
        self._regions: list[float] = self._draws[_REGION].tolist()
        self._device_seed = int(rng.bit_generator.random_raw())

    @functools.cached_property
    def account_ids(self) -> Sequence[str]:
        return sorted(self.ids)

    def resolve(self, text: str) -> str | None:
        account_id = text.strip().upper()
        return account_id if account_id in self._slots else None

    def statement(
        self, account_id: str, only: Filter, rows: slice
    ) -> tuple[list[Transaction], int]:
        slot = self._slots[account_id]
        own = ((self.table[PAYER] == slot) | (self.table[PAYEE] == slot)).nonzero()[0]
        start = (only.date_from - self._first_day).days * DAY
        end = (only.date_to - self._first_day).days * DAY + DAY
        _, _, least, most = only
        matching = sorted(
            [row for row in self._cells(own) if start <= row[0] < end and least <= row[2] <= most]
        )
        return [self._row(*row) for row in matching[rows]], len(matching)

    def transaction(self, txn_id: str) -> Transaction:
        [cells] = self._cells((self.serials == int(txn_id[1:])).nonzero()[0])
        return self._row(*cells)

    def _cells(self, columns: NDArray[np.intp]) -> Iterable[tuple[int, ...]]:
        """The fields of some transactions, led by those that a statement is sorted on."""
        payers, payees, ticks, amounts, memos, refusals = self.table.take(columns, axis=1).tolist()
        serials = self.serials.take(columns).tolist()
        return zip(ticks, serials, amounts, payers, payees, memos, refusals, strict=True)

    def _row(
        self, tick: int, serial: int, amount: int, payer: int, payee: int, memo: int, refused: int
    ) -> Transaction:
        source, sink = self._town.types[payer], self._town.types[payee]
        merchant = payee if sink in _MERCHANTS else payer if source in _MERCHANTS else None
        return Transaction(
            f"T{serial}",
            self.ids[payer],
            self.ids[payee],
            amount,
            self._dates[tick // DAY],
            _TIMES[tick % DAY],
            None if merchant is None else self._name(merchant),
            self._region(payee if source == case.CASH or merchant == payee else payer),
            _STATUSES[refused],
            MEMOS[memo],
            source,
            sink,
        )

    def _region(self, slot: int) -> str:
        draw = self._regions[slot] / _AWAY_SHARE
        return self._home if draw >= 1 else names.choose(names.REGIONS, draw)

    def _name(self, slot: int) -> str:
        first = self._draws.item(_FIRST_NAME, slot)
        if trade := self._town.trades[slot]:
            return f"{names.choose(names.BRANDS, first)} {trade}"
        last = names.choose(names.SURNAMES, self._draws.item(_LAST_NAME, slot))
        return f"{names.choose(names.GIVEN_NAMES, first)} {last}"

    @functools.cached_property
    def _access(self) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """Each account's device and subnet. Some people borrow a phone, and strangers share a
        provider's subnet."""
        count, people = len(self.ids), self._town.slots[case.PERSON]
        owners = np.arange(count)
        lenders = self._draws[_OWNER, people.start :] * (len(people) / _BORROWED_PHONE_SHARE)
        borrowers = (lenders < len(people)).nonzero()[0]
        owners[people.start + borrowers] = people.start + lenders[borrowers].astype(np.int64)
        subnets = (self._draws[_SUBNET] * SUBNETS).astype(np.int64)
        if self._ties:
            tied = list(self._ties)
            group_owners, subnets[tied] = np.array(list(self._ties.values())).T
            owners[tied] = count + group_owners  # devices that nobody else has borrowed
        serials = _serials(np.random.default_rng(self._device_seed), 2 * count, digits=4)
        return serials.take(owners), subnets

    def access(self, slot: int) -> tuple[str, str, str]:
        """An account's device, its IP address, and the first address of its subnet."""
        devices, subnets = self._access
        network, block = divmod(subnets.item(slot), SUBNETS // len(_NETWORKS))
        host = 8 * block + 1 + int(6 * self._draws.item(_HOST, slot))
        prefix = _NETWORKS[network]
        return f"D{devices.item(slot)}", f"{prefix}.{host}", f"{prefix}.{8 * block}"

    def account(self, account_id: str) -> Account:
        slot = self._slots[account_id]
        draws, name = self._draws[:, slot].tolist(), self._name(slot)
        device, address, subnet = self.access(slot)
        same_device, same_subnet = (
            sorted(
                [self.ids[s] for s in (column == column[slot]).nonzero()[0].tolist() if s != slot]
            )
            for column in self._access
        )
        return Account(
            account_id,
            name,
            f"{name.lower().replace(' ', '.')}@example.com",
            f"+1-202-555-01{int(100 * draws[_PHONE]):02}",  # India reserves no numbers for fiction
            self._region(slot),
            self._town.types[slot],
            2_000 + int(300_000 * draws[_BALANCE] ** 3),
            str(self._first_day - datetime.timedelta(20 + int(4_000 * draws[_AGE] ** 2))),
            device,
            address,
            f"{subnet}/29",
            "active",
            tuple(same_device),
            tuple(same_subnet),
        )
