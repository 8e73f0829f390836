"""Cases from a pack. A query reads only the dealings between a case's accounts, by their key."""

import dataclasses
import datetime
import itertools
import json
import random
from collections import defaultdict
from collections.abc import Iterable, Sequence

from khata.core.packs import Pack
from khata.core.seeds import CaseId
from khata.envs.investigation.case import (
    Account,
    Alert,
    Answer,
    Case,
    Filter,
    LookAlike,
    Transaction,
)
from khata.envs.investigation.citations import cited, subnet_record
from khata.envs.investigation.tasks import Rules

TASK = "investigation/task_expert"
CASTS = 5
"""The groups of accounts in a case, each with one alert."""
LARGEST_SCHEME = 8
PAIR_BASE = 2**31
PROFILE = Account._fields[1 : Account._fields.index("same_device")]

_ROWS = (
    "SELECT serial, payer, payee, amount, date, time, merchant, region, status, memo,"
    " count(*) OVER () FROM transactions WHERE pair IN (SELECT value FROM json_each(?))"
    " AND date BETWEEN ? AND ? AND amount BETWEEN ? AND ? ORDER BY date, time, serial"
)
_PROFILES = (
    f"SELECT number, id, {', '.join(PROFILE)} FROM accounts"
    " WHERE number IN (SELECT value FROM json_each(?))"
)
EVERYTHING = Filter(datetime.date.min, datetime.date.max, 0, float("inf"))


def pack_rules(pack: Pack, rules: Rules) -> Rules:
    return dataclasses.replace(
        rules,
        description="Find the accounts of the one scheme.",
        schemes=tuple(pack.info["case_types"]),
        no_crime_share=0.0,
    )


class PackLedger:
    """The accounts of one case, under ids drawn for the episode, so none can be learnt."""

    def __init__(self, pack: Pack, numbers: list[int], luck: random.Random) -> None:
        self._pack = pack
        serials = luck.sample(range(100, 1000), len(numbers))
        self.ids = {number: f"A{serial}" for number, serial in zip(numbers, serials, strict=True)}
        self._numbers = {account_id: number for number, account_id in self.ids.items()}
        self.account_ids: Sequence[str] = sorted(self._numbers)
        found = pack.query(_PROFILES, [json.dumps(numbers)])
        self._profiles = {
            self.ids[number]: Account._make((self.ids[number], *profile, (), ()))
            for number, _, *profile in found
        }
        self.source_ids = {self.ids[number]: source_id for number, source_id, *_ in found}
        self.evidence: dict[str, Transaction] = {}

    def resolve(self, text: str) -> str | None:
        account_id = text.strip().upper()
        return account_id if account_id in self._numbers else None

    def account(self, account_id: str) -> Account:
        own = self._profiles[account_id]
        others = [self._profiles[other] for other in self.account_ids if other != account_id]
        return own._replace(
            same_device=tuple(
                o.account_id for o in others if own.device_id and o.device_id == own.device_id
            ),
            same_subnet=tuple(
                o.account_id for o in others if own.subnet and o.subnet == own.subnet
            ),
        )

    def statement(
        self, account_id: str, only: Filter, rows: slice
    ) -> tuple[list[Transaction], int]:
        return self._dealings(((self._numbers[account_id], n) for n in self.ids), only, rows)

    def transaction(self, txn_id: str) -> Transaction:
        return self.evidence[txn_id]

    def gather_evidence(self, members: list[int]) -> None:
        """What passes between members, and all the dealings of one who has no part in that."""
        rows, _ = self._dealings(itertools.combinations(members, 2))
        linked = {end for row in rows for end in (row.from_account, row.to_account)}
        if apart := [number for number in members if self.ids[number] not in linked]:
            rows += self._dealings(itertools.product(apart, self.ids))[0]
        self.evidence = {row.txn_id: row for row in rows}

    def _dealings(
        self, pairs: Iterable[tuple[int, int]], only: Filter = EVERYTHING, rows: slice = slice(0)
    ) -> tuple[list[Transaction], int]:
        keys = json.dumps([min(pair) * PAIR_BASE + max(pair) for pair in pairs])
        bounds = keys, str(only.date_from), str(only.date_to), only.min_amount, only.max_amount
        start = rows.start or 0
        found = self._pack.query(
            f"{_ROWS} LIMIT ? OFFSET ?", (*bounds, rows.stop - start or -1, start)
        )
        # A page past the last holds no row that could give the count.
        counted = found or (start and self._pack.query(f"{_ROWS} LIMIT 1", bounds))
        return [self._row(*row[:-1]) for row in found], counted[0][-1] if counted else 0

    def _row(self, serial: int, payer: int, payee: int, *fields: object) -> Transaction:
        ends = self.ids[payer], self.ids[payee]
        types = (self._profiles[end].account_type for end in ends)
        return Transaction._make((f"T{serial}", *ends, *fields, *types))


def draw_case(pack: Pack, which: CaseId) -> Case:
    luck = random.Random(which.key)
    place = luck.randrange(pack.info["case_counts"][which.split])
    [(suspect, case_type, cut)] = pack.query(
        "SELECT suspect, case_type, cut FROM cases WHERE split = ? AND place = ?",
        (which.split, place),
    )
    casts, neighbours = json.loads(cut)
    ledger = PackLedger(pack, [*itertools.chain(*casts), *neighbours], luck)
    ledger.gather_evidence(casts[0])
    members = [ledger.ids[number] for number in casts[0]]
    alerted = [ledger.ids[luck.choice(cast)] for cast in casts]
    luck.shuffle(alerted)

    flows = {txn: (row.from_account, row.to_account) for txn, row in ledger.evidence.items()}
    answer = Answer(
        case_type,
        ledger.ids.get(suspect),
        frozenset(ledger.ids[number] for number in casts[0] if number != suspect),
        flows | _ties([ledger.account(member) for member in members]),
        tuple(
            LookAlike(account, "not labelled bad", frozenset(), frozenset())
            for account in alerted
            if account not in members
        ),
        ledger.source_ids,
    )
    alerts = [
        Alert(f"AL{place}", account, "referral", "unrated", "Referred for review.")
        for place, account in enumerate(alerted, 1)
    ]
    first, last = (
        datetime.date.fromisoformat(pack.info[name]) for name in ("first_day", "last_day")
    )
    case_id = f"C{luck.randrange(100_000, 1_000_000)}"
    return Case(case_id, None, first, last, len(ledger.ids), None, tuple(alerts), ledger, answer)


def _ties(members: list[Account]) -> dict[str, tuple[str, ...]]:
    """The devices and IPv4 subnets that members share, with their addresses."""
    ids = {member.account_id for member in members}
    records: dict[str, tuple[str, ...]] = defaultdict(tuple)
    for member in members:
        if member.device_id and ids.intersection(member.same_device):
            records[member.device_id] += (member.account_id,)
        if member.subnet and ids.intersection(member.same_subnet):
            records |= dict.fromkeys(
                cited(f"{member.ip_address} {subnet_record(member.subnet)}"), ()
            )
    return dict(records)
