"""A case, whatever its source, and what the Act makes of it."""

from dataclasses import dataclass
from datetime import date, timedelta
from decimal import Decimal
from typing import Literal, NamedTuple, get_args

Label = Literal["delayed_payment", "partial_payment", "payment_denial"]
LABELS: tuple[Label, ...] = get_args(Label)
SupplierClass = Literal["micro", "small", "medium", "trader"]

LONGEST_TERM_DAYS = 45
UNWRITTEN_TERM_DAYS = 15


def last_day_to_pay(accepted_on: date, written_term_days: int | None) -> date:
    """Section 15."""
    if written_term_days is None:
        return accepted_on + timedelta(UNWRITTEN_TERM_DAYS)
    return accepted_on + timedelta(min(written_term_days, LONGEST_TERM_DAYS))


def act_covers(supplier_class: str, registration: str | None) -> bool:
    """Section 2(n)."""
    return supplier_class in ("micro", "small") and registration is not None


@dataclass(frozen=True, slots=True)
class Email:
    subject: str
    body: str
    date: date


@dataclass(frozen=True, slots=True)
class Facts:
    dispute_type: Label
    claimant: str
    opponent: str
    invoice_no: str
    amount: Decimal
    """What is still owed."""
    accepted_on: date
    due_date: date
    """The date that the parties agreed. The last day to pay may be earlier."""
    as_of: date
    written_term_days: int | None
    supplier_class: SupplierClass
    udyam_registration: str | None
    evidence: tuple[str, ...]
    payments: tuple[Decimal, ...] = ()

    @property
    def days_overdue(self) -> int:
        return (self.as_of - self.due_date).days

    @property
    def invoice_total(self) -> Decimal:
        return sum(self.payments, self.amount)

    @property
    def last_day_to_pay(self) -> date:
        return last_day_to_pay(self.accepted_on, self.written_term_days)

    @property
    def covered(self) -> bool:
        return act_covers(self.supplier_class, self.udyam_registration)


class Answers(NamedTuple):
    """A user's case of which too little is known for a letter."""

    dispute_type: Label | None
    claimant: str | None
    opponent: str | None
    amount: Decimal | None
    due_date: date | None
    as_of: date

    @property
    def days_overdue(self) -> int | None:
        return (self.as_of - self.due_date).days if self.due_date else None


@dataclass(frozen=True, slots=True)
class Case:
    email: Email
    facts: Facts | Answers
    is_repeat: bool = False
    """Whether a lower seed gives the same case."""

    @property
    def all_facts(self) -> Facts:
        """For the letter, which a pack offers only if it has them."""
        assert isinstance(self.facts, Facts)
        return self.facts
