"""The map from a user's files to a ledger, and its draft."""

import datetime
from collections.abc import Sequence
from pathlib import Path
from typing import Self

from pydantic import model_validator

from khata.importing.dates import YEARS
from khata.importing.maps import Column, Flag, Format, Map, Measure, Section, draft_line, guess
from khata.importing.numbers import MONEY_UNITS, money_unit_in
from khata.importing.report import Report
from khata.importing.tables import Table


def _require_money(name: str, column: Measure | None) -> None:
    if column and column.unit and column.unit not in MONEY_UNITS:
        raise ValueError(f"the unit of {name} must be one of {', '.join(MONEY_UNITS)}")


class Transactions(Section):
    from_account: Column
    to_account: Column
    amount: Measure
    date: Column | None = None
    time: Column | None = None
    day: Measure | None = None
    """A day number, for a ledger with no dates."""
    day_zero: datetime.date | None = None
    id: Column | None = None
    memo: Column | None = None
    merchant: Column | None = None
    region: Column | None = None
    declined: Flag | None = None

    @model_validator(mode="after")
    def _one_calendar(self) -> Self:
        if bool(self.date) == bool(self.day) or bool(self.day) != bool(self.day_zero):
            raise ValueError("map either date, or day together with day_zero = YYYY-MM-DD")
        if self.day_zero and not YEARS[0] <= self.day_zero.year <= YEARS[1]:
            raise ValueError(f"day_zero must be in a year from {YEARS[0]} to {YEARS[1]}")
        _require_money("amount", self.amount)
        return self


class Accounts(Section):
    id: Column
    name: Column | None = None
    email: Column | None = None
    phone: Column | None = None
    region: Column | None = None
    account_type: Column | None = None
    balance: Measure | None = None
    registration_date: Column | None = None
    device_id: Column | None = None
    ip_address: Column | None = None
    status: Column | None = None

    @model_validator(mode="after")
    def _balance_is_money(self) -> Self:
        _require_money("balance", self.balance)
        return self


class Labels(Section):
    account: Column
    bad: Flag | None = None
    """With none, every account in the file is bad."""
    scheme: Column | None = None
    suspect: Flag | None = None
    case_type: Column | None = None


class LedgerMap(Map):
    transactions: Transactions
    labels: Labels
    accounts: Accounts | None = None


_ACCOUNT = ("account id", "account", "account no", "account number", "acct id", "node id", "id")
_LIKELY_HEADERS = {
    "transactions": {
        "from_account": ("from", "payer", "sender", "source", "source node id", "debit account"),
        "to_account": ("to", "payee", "receiver", "target", "target node id", "credit account"),
        "amount": ("value", "sum", "amount paid"),
        "date": ("timestamp", "datetime", "txn date", "transaction date", "value date"),
        "id": ("txn id", "transaction id", "reference", "utr"),
        "memo": ("narration", "description", "remarks"),
        "merchant": (),
        "region": ("city", "branch"),
    },
    "labels": {
        "account": _ACCOUNT,
        "bad": ("is fraud", "fraud", "is sar", "label"),
        "scheme": ("scheme id", "ring", "case", "case id"),
        "suspect": ("is suspect", "primary suspect"),
        "case_type": ("typology", "pattern"),
    },
    "accounts": {
        "id": _ACCOUNT,
        "name": ("holder",),
        "region": ("city", "branch"),
        "account_type": ("type",),
        "balance": ("init balance", "opening balance"),
        "registration_date": ("opened", "opened on", "open date"),
        "device_id": ("device",),
        "ip_address": ("ip",),
    },
}
_ADVICE = {
    "transactions": '# With day numbers and no dates: day = "COLUMN" and day_zero = 2025-01-01',
    "labels": "# Without `bad`, every account in this file is taken as bad.",
    "accounts": "# Map only what was known before the investigation.",
}


def draft_map(files: Sequence[Path]) -> str:
    headers = [Table(path, (), Format(), Report()).headers for path in files]
    lines = ["# Check each line. A line that starts with # found no column."]
    for section, fields in _LIKELY_HEADERS.items():
        guesses = [{f: guess(own, (f, *also)) for f, also in fields.items()} for own in headers]
        # The file that fits best; of two alike, a bare list of accounts is the labels.
        found, _ = max(
            zip(guesses, headers, strict=True),
            key=lambda pair: (sum(map(bool, pair[0].values())), -len(pair[1])),
        )
        if section == "accounts" and sum(map(bool, found.values())) < 2:
            continue
        lines += [f"\n[{section}]", _ADVICE[section]]
        for name, header in found.items():
            unit = f'unit = "{money_unit_in(header)}"' if name in ("amount", "balance") else ""
            lines.append(draft_line(name, header, unit))
    return "\n".join(lines) + "\n"
