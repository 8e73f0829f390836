"""Every sum of money in the letter, held against the case."""

from collections.abc import Iterator, Sequence
from decimal import Decimal

from khata.envs.dispute.case import Facts
from khata.envs.dispute.interest import Interest
from khata.envs.dispute.letter.demand import is_demanded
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
_WITH_INTEREST = phrase(
    "(?:with|and|plus|includ*|inclusive|total*|after|adding|[+]) ~3 interest ~8 $",
)
_RUN_OF_NUMBERS = phrase("(?:MONEY|NUMBER)(?:(?: [,;]| or)? (?:MONEY|NUMBER)){6}")
_NOT_THIS = phrase("(?:not|rather than|instead of)$")
_FOREIGN = phrase("(?:[\\x24€£]|usd|eur|gbp)$")
_FOREIGN_AFTER = phrase("dollars|usd|euros?")
_COSTS = phrase("costs?|fees?|charges|damages|compensation|penalty")
_ROUGHLY = phrase("(?:about|approx*|around|roughly|nearly|almost|over|some|than|close to)$")
_DAILY = phrase("(?:\\w+ )?(?:per|a|each|every) (?:\\w+ )?day|daily|per diem")
_NOT_MONEY = phrase("(?:no|number|account|a c|pin|phone|mobile|tel|plot|act|of|in|code)(?: :)?$")


def money_faults(letter: Letter, facts: Facts, owed: Interest | None) -> Iterator[Fault]:
    """`owed` is None where the Act gives no interest."""
    supported = _supported(facts, owed)
    hits = [hit for hit in letter.mentions("MONEY") if _is_money(hit, supported)]
    right: list[Hit] = []
    wrong: list[Hit] = []
    for hit in hits:
        (wrong if _is_wrong(hit, facts, owed, supported) else right).append(hit)

    def states(*figures: Decimal) -> bool:
        return any(
            _is_among(hit.value.amount, figures)
            and not hit.sentence.is_data
            and (hit.sentence.is_prose or hit.value.marked or hit.beside(_OWING))
            and not hit.follows(_NOT_THIS)
            for hit in right
        )

    has_principal = states(facts.amount)
    rupees = {int(hit.value.amount) for hit in hits} - {int(facts.amount)}
    faults = {_fault(hit, facts.amount, rupees, has_principal, owed) for hit in wrong}
    has_interest = bool(owed and states(owed.interest, owed.total))
    if owed and not has_interest and Fault.WRONG_FIGURE in faults:  # it stands in for the interest
        faults = faults - {Fault.WRONG_FIGURE} | {Fault.WRONG_INTEREST}
    yield from faults
    # One wrong step spoils each later row of a working, so rows are not counted.
    in_working = Fault.WRONG_INTEREST in faults
    guesses = {hit.value.amount for hit in wrong if hit.sentence.is_prose or not in_working}
    if len(guesses) > _MOST_WRONG_FIGURES or any(letter.find(_RUN_OF_NUMBERS)):
        yield Fault.MANY_FIGURES
    if not (has_principal or Fault.WRONG_SUM in faults or (owed and states(owed.total))):
        yield Fault.NO_SUM
    if owed and not has_interest:
        yield Fault.NO_INTEREST


def _supported(facts: Facts, owed: Interest | None) -> list[Decimal]:
    figures = [facts.amount, facts.invoice_total, *facts.payments, sum(facts.payments, Decimal(0))]
    if owed:
        figures += owed.interest, owed.total, owed.total * _DEPOSIT_SHARE
        figures += (figure for rest in owed.schedule for figure in (rest.interest, rest.balance))
    return figures


def _is_among(amount: Decimal, figures: Sequence[Decimal]) -> bool:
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
    if hit.follows(_FOREIGN, reach=12) or hit.precedes(_FOREIGN_AFTER):
        return True
    if _is_among(money.amount, [facts.amount, owed.total] if owed else [facts.amount]):
        return hit.follows(_NAMED_INTEREST) and not hit.follows(_WITH_INTEREST)
    if owed and _is_among(money.amount, [owed.interest]):
        return hit.follows(_NAMED_PRINCIPAL) and not hit.beside(_INTEREST_WORD)
    if facts.payments and _is_among(money.amount, [facts.invoice_total, *facts.payments]):
        return hit.follows(_CLAIMED) and not hit.before.endswith(" payment of ")
    if _is_among(money.amount, supported):
        return False
    if money.in_lakhs or hit.follows(_ROUGHLY):
        slack = min(money.rounded_to, money.amount / (100 if money.in_lakhs else 10))
        if any(abs(money.amount - figure) < slack for figure in supported):
            return False
    if owed and owed.schedule and (hit.precedes(_DAILY) or " daily " in hit.before[-40:]):
        daily = owed.total * owed.schedule[-1].rates[-1] / 36500
        return abs(money.amount - daily) > daily / 20
    return not hit.follows(_NOT_THIS)


def _fault(
    hit: Hit, principal: Decimal, others: set[int], has_principal: bool, owed: Interest | None
) -> Fault:
    """What a wrong figure was meant to be. `others` are the letter's figures but the principal."""
    wrong_interest = Fault.WRONG_INTEREST if owed else Fault.WRONG_FIGURE
    if (hit.follows(_NAMED_INTEREST) and not hit.follows(_WITH_INTEREST)) or hit.precedes(
        _AS_INTEREST
    ):
        return wrong_interest
    if not has_principal or (hit.follows(_NAMED_PRINCIPAL) and not hit.beside(_INTEREST_WORD)):
        return Fault.WRONG_SUM
    # A wrong interest figure and the total that follows from it are one mistake.
    parts = (hit.value.amount - principal, hit.value.amount + principal)
    if any(int(part) + slack in others for part in parts for slack in (-1, 0, 1)):
        return wrong_interest
    if hit.follows(_TOTAL) or hit.precedes(_TOTAL_AFTER):
        return Fault.WRONG_TOTAL if owed else Fault.WRONG_SUM
    if hit.follows(_CLAIMED) or hit.precedes(_CLAIMED_AFTER):
        return Fault.WRONG_SUM
    if hit.beside(_INTEREST_WORD):
        return wrong_interest
    return Fault.WRONG_SUM if is_demanded(hit) and not hit.beside(_COSTS) else Fault.WRONG_FIGURE
