"""Interest under section 16 of the MSMED Act: compound, monthly rests, three times Bank Rate."""

from calendar import monthrange
from datetime import date, timedelta
from decimal import ROUND_HALF_UP, Context, Decimal, localcontext
from typing import NamedTuple

from khata.core.errors import UsageError
from khata.envs.dispute.rates import BANK_RATE, RateTable

MULTIPLE = 3
MAX_PRINCIPAL = 10**13
PAISA = Decimal("0.01")
_EXACT = Context(prec=100, rounding=ROUND_HALF_UP)


class Rest(NamedTuple):
    """One calendar month of the schedule, or the part of one."""

    through: date
    days: int
    rates: tuple[Decimal, ...]
    """Each yearly percentage charged in the month, which is already three times the Bank Rate."""
    interest: Decimal
    balance: Decimal


class Interest(NamedTuple):
    interest: Decimal
    total: Decimal
    schedule: tuple[Rest, ...]


def statutory_interest(
    principal: Decimal, last_day_to_pay: date, as_of: date, rates: RateTable = BANK_RATE
) -> Interest:
    """Interest for each day after `last_day_to_pay` through `as_of`, at that day's rate over 365.

    At each month's end, and on `as_of`, it is rounded half up to the paisa and joins the balance.
    """
    with localcontext(_EXACT):
        principal = Decimal(str(principal))
        if not (principal.is_finite() and 0 <= principal <= MAX_PRINCIPAL):
            raise UsageError(f"The principal must be from 0 to {MAX_PRINCIPAL:,} rupees.")
        balance = principal = principal.quantize(PAISA)
        schedule = []
        through = last_day_to_pay
        while through < as_of:
            first = through + timedelta(1)
            through = min(as_of, first.replace(day=monthrange(first.year, first.month)[1]))
            spells = [(days, MULTIPLE * rate) for _, days, rate in rates.spells(first, through)]
            percent_days = sum(days * rate for days, rate in spells)
            accrued = (balance * percent_days / 36500).quantize(PAISA)
            balance += accrued
            charged = tuple(dict.fromkeys(rate for _, rate in spells))
            schedule.append(Rest(through, (through - first).days + 1, charged, accrued, balance))
        return Interest(balance - principal, balance, tuple(schedule))
