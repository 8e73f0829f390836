"""What the rules need from a case, wherever it comes from."""

import datetime
from collections.abc import Mapping, Sequence
from typing import NamedTuple, Protocol

CARD = "card_scheme"
LAYERING = "layering_scheme"
COORDINATED = "coordinated_scheme"
FAN_IN = "fan_in"
FAN_OUT = "fan_out"
CYCLE = "cycle"
SCATTER_GATHER = "scatter_gather"
GATHER_SCATTER = "gather_scatter"
NO_CRIME = "no_crime"

PERSON = "person"
BUSINESS = "business"
LENDER = "lender"
LISTED = "listed_merchant"
UNLISTED = "unlisted_merchant"
CASH = "cash_point"
LAWFUL = frozenset({BUSINESS, LENDER, LISTED})
"""The account types that the bank has verified. Money from or to one has a known cause."""
INSTITUTIONS = LAWFUL | {UNLISTED, CASH}

COMPLETED = "completed"
DECLINED = "declined"


class Transaction(NamedTuple):
    """A field that a user's own records lack is None, here and in an account."""

    txn_id: str
    """`T` and three or more digits, which is how a citation is recognised."""
    from_account: str
    to_account: str
    amount: float
    date: str
    time: str | None
    merchant: str | None
    region: str | None
    status: str | None
    memo: str | None
    from_type: str | None
    to_type: str | None


class Account(NamedTuple):
    account_id: str
    name: str | None
    email: str | None
    phone: str | None
    region: str | None
    account_type: str | None
    balance: float | None
    registration_date: str | None
    device_id: str | None
    """`D` and three or more digits."""
    ip_address: str | None
    subnet: str | None
    status: str | None
    same_device: tuple[str, ...]
    """The other accounts that use this device."""
    same_subnet: tuple[str, ...]


class Filter(NamedTuple):
    """Inclusive bounds on an account's transactions."""

    date_from: datetime.date
    date_to: datetime.date
    min_amount: float
    max_amount: float


class Ledger(Protocol):
    """The records of one case. They never change, so forks share them."""

    @property
    def account_ids(self) -> Sequence[str]:
        """Every account, in an order that tells nothing."""

    def resolve(self, text: str) -> str | None:
        """The id of the account that `text` names, in any letter case, if there is one."""

    def account(self, account_id: str) -> Account: ...

    def statement(
        self, account_id: str, only: Filter, rows: slice
    ) -> tuple[list[Transaction], int]:
        """A slice of the account's matching transactions, oldest first, and how many match."""

    def transaction(self, txn_id: str) -> Transaction:
        """One of the transactions that the case's answer names."""


class Alert(NamedTuple):
    alert_id: str
    account_id: str
    alert_type: str
    severity: str
    description: str


class LookAlike(NamedTuple):
    """The innocent activity behind a false alert."""

    account_id: str
    story: str
    records: frozenset[str]
    """Every transaction, device and address of the activity."""
    causes: frozenset[str]
    """The transactions among them that show why it is innocent."""


class Answer(NamedTuple):
    """The hidden truth. A suspect or a type that is not known is None, and is not graded."""

    case_type: str | None
    suspect: str | None
    associates: frozenset[str]
    evidence: Mapping[str, tuple[str, ...]]
    """Each transaction, device and address that bears on the scheme, with the accounts that it
    points at."""
    look_alikes: tuple[LookAlike, ...]
    source_ids: Mapping[str, str] | None = None
    """For a user's own ledger: each account's id in the user's files."""

    @property
    def members(self) -> frozenset[str]:
        return self.associates | {self.suspect} if self.suspect else self.associates


class Case(NamedTuple):
    case_id: str
    region: str | None
    """Where most of the ledger's transactions take place."""
    first_day: datetime.date
    last_day: datetime.date
    account_count: int
    transaction_count: int | None
    alerts: tuple[Alert, ...]
    ledger: Ledger
    answer: Answer
