"""Every sum of money in the letter, held against the case."""

from collections.abc import Iterator
from decimal import Decimal

from khata.envs.dispute.case import Facts
from khata.envs.dispute.interest import Interest
from khata.envs.dispute.letter.faults import Fault
from khata.envs.dispute.letter.mentions import Money
from khata.envs.dispute.letter.reading import Hit, Letter, phrase

_MOST_WRONG_FIGURES = 3
_DEPOSIT_SHARE = Decimal("0.75")
_LINK = (
    r"(?: (?:of|is|at|to|a|the|sum|amount|[:|=,(]|comes|amounts|amounting|stands|being|now)){0,4}$"
)
_NAMED_PRINCIPAL = phrase(f"principal(?: (?:outstanding|due|owed|unpaid))?{_LINK}")
_NAMED_INTEREST = phrase(
    f"(?<!with )(?<!and )(?<!including )(?<!plus )interest(?: accrued| due)?{_LINK}"
)
_AS_INTEREST = phrase("(?:as|in|of|towards|by way of|being) (?:\\w+ )?interest")
_INTEREST_WORD = phrase("interest|accrued")
_TOTAL = phrase("(?:total*|aggregat*|altogether|in all|together|making|sum total) ~9 $")
_TOTAL_AFTER = phrase("in (?:all|total)|altogether")
_CLAIMED = phrase(
    "(?:pay|remit|transfer|clear|settle|release|owes?|demands?|payment of|outstanding|balance|dues)"
    r"(?: (?!interest|costs?|fees?|charges|with|and|plus)[a-zA-Z:|]+){0,5}$"
)
_CLAIMED_AFTER = phrase(
    "(?:\\w+ ){0,2}(?:is|remains|stands) (?:\\w+ )?(?:owed|due|outstanding|unpaid)"
)
_OWING = phrase(
    "ow(?:e|es|ed|ing)|due|dues|overdue|outstanding|unpaid|pa(?:y|id|yable|yment)|balance|principal"
    "|remit*|demand*|claim*|debt|pending|arrears|settle*|clear*|invoice*|INVOICE|bill*|price|total"
    "|sum|amount|worth|value|short|open|transfer|release"
)
_ROUGHLY = phrase("(?:about|approx*|around|roughly|nearly|almost|over|some|than|close to)$")
_DAILY = phrase("(?:\\w+ )?(?:per|a|each|every) (?:\\w+ )?day|daily|per diem")
_NOT_MONEY = phrase("(?:no|number|account|a c|pin|phone|mobile|tel|plot|act|of|in|code)(?: :)?$")


def money_faults(letter: Letter, facts: Facts, owed: Interest | None) -> Iterator[Fault]:
    """`owed` is None where the Act gives no interest."""
    principal = facts.amount
    claimable = [principal, *([owed.total] if owed else [])]
    supported = _supported(facts, owed)
    hits = [hit for hit in letter.mentions("MONEY") if _is_money(hit, supported)]
    stated = [hit for hit in hits if _is_among(hit.value.amount, claimable)]
    wrong = [hit for hit in hits if _is_wrong(hit, facts, owed, supported)]

    amounts = {hit.value.amount for hit in hits}
    whole_rupees = {int(amount) for amount in amounts}
    faults = {_fault(hit, principal, whole_rupees, bool(stated), owed) for hit in wrong}
    yield from faults
    if len({hit.value.amount for hit in wrong}) > _MOST_WRONG_FIGURES:
        yield Fault.MANY_FIGURES
    if Fault.WRONG_SUM not in faults and not any(h.counts and h.beside(_OWING) for h in stated):
        yield Fault.NO_SUM
    figures = [owed.interest, owed.total] if owed else []
    if figures and not any(hit.counts and _is_among(hit.value.amount, figures) for hit in hits):
        yield Fault.NO_INTEREST


def _supported(facts: Facts, owed: Interest | None) -> list[Decimal]:
    figures = [facts.amount, facts.invoice_total, *facts.payments, sum(facts.payments, Decimal(0))]
    if owed:
        figures += owed.interest, owed.total, owed.total * _DEPOSIT_SHARE
        figures += (figure for rest in owed.schedule for figure in (rest.interest, rest.balance))
    return figures


def _is_among(amount: Decimal, figures: list[Decimal]) -> bool:
    """To the paisa, or rounded either way to the rupee."""
    return amount in figures or (
        amount == int(amount) and any(abs(amount - figure) < 1 for figure in figures)
    )


def _is_money(hit: Hit, supported: list[Decimal]) -> bool:
    money: Money = hit.value
    if money.marked or _is_among(money.amount, supported):
        return True
    is_year = 1850 <= money.amount <= 2100
    introduced = hit.follows(_CLAIMED) and not hit.follows(_NOT_MONEY)
    return not is_year and (
        introduced or hit.follows(_NAMED_INTEREST) or hit.follows(_NAMED_PRINCIPAL)
    )


def _is_wrong(hit: Hit, facts: Facts, owed: Interest | None, supported: list[Decimal]) -> bool:
    money: Money = hit.value
    if _is_among(money.amount, [facts.amount]):
        return hit.follows(_NAMED_INTEREST) and hit.before.endswith((" of ", " : "))
    if owed and _is_among(money.amount, [owed.interest]):
        return hit.follows(_NAMED_PRINCIPAL) and " on " not in hit.before[-40:]
    if facts.payments and _is_among(money.amount, [facts.invoice_total, *facts.payments]):
        return hit.follows(_CLAIMED) and not hit.before.endswith(" payment of ")
    if _is_among(money.amount, supported):
        return False
    if hit.follows(_ROUGHLY):
        slack = min(money.rounded_to, money.amount / 10)
        if any(abs(money.amount - figure) <= slack for figure in supported):
            return False
    if owed and owed.schedule and (hit.precedes(_DAILY) or " daily " in hit.before[-40:]):
        daily = owed.total * owed.schedule[-1].rates[-1] / 36500
        return abs(money.amount - daily) > daily / 20
    return not hit.negated


def _fault(
    hit: Hit, principal: Decimal, stated: set[int], has_right_sum: bool, owed: Interest | None
) -> Fault:
    amount = hit.value.amount
    if not has_right_sum or hit.follows(_NAMED_PRINCIPAL):
        return Fault.WRONG_SUM
    if hit.follows(_NAMED_INTEREST) or hit.precedes(_AS_INTEREST):
        return Fault.WRONG_INTEREST if owed else Fault.WRONG_FIGURE
    # A wrong interest figure and the total that follows from it are one mistake.
    parts = (amount - principal, amount + principal)
    follows_on = any(int(part) + slack in stated for part in parts for slack in (-1, 0, 1))
    if follows_on and (not owed or not _is_among(amount - principal, [owed.interest])):
        return Fault.WRONG_INTEREST if owed else Fault.WRONG_FIGURE
    if hit.follows(_TOTAL) or hit.precedes(_TOTAL_AFTER):
        return Fault.WRONG_TOTAL if owed else Fault.WRONG_SUM
    if hit.follows(_CLAIMED) or hit.precedes(_CLAIMED_AFTER):
        return Fault.WRONG_SUM
    return Fault.WRONG_INTEREST if owed and hit.beside(_INTEREST_WORD) else Fault.WRONG_FIGURE
