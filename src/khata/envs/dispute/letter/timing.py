"""Every date and number of days in the letter, held against the case."""

from collections.abc import Iterator
from datetime import timedelta

from khata.envs.dispute.case import LONGEST_TERM_DAYS, UNWRITTEN_TERM_DAYS, Facts
from khata.envs.dispute.letter.demand import LONGEST_NOTICE, is_about_paying, is_notice
from khata.envs.dispute.letter.faults import Fault
from khata.envs.dispute.letter.reading import Hit, Letter, phrase
from khata.envs.dispute.rates import RateTable

_DAY = timedelta(1)
_IS = "(?: (?:was|is|of|on|by|the|being|or|before|therefore|thus|[:|,(])){0,5}$"

_DUE = phrase(f"(?:due(?: date)?(?: for payment)?|payable|agreed (?:payment )?date){_IS}")
_ACCEPTED = phrase(
    "(?:accept(?:ed|ance)|deliver(?:ed|y))(?: (?:them|it|the|goods|by|you|to|date|in|full)){0,4}"
    "(?: (?:was |them )?on| on :| :| \\|)(?: the)?$"
)
_LAST_DAY = phrase(
    "(?:last (?:day|date)(?: (?:to pay|for payment|of payment))?(?: under ~3 \\w+)?|appointed day)"
    + _IS
)
_INTEREST_FROM = phrase("interest(?: (?!rate|PERCENT)\\S+){0,5} (?:from|since)(?: the)?$")
_AFTER_THE_FIRST = phrase("PERCENT|rates?|further|continu*")

_INVOICE_DATE = (
    "(?:the |our |its )?(?:(?:date|day|raising|issue|issuance|submission|when|raised?) "
    "(?:of |on which |on |when |that )?(?:we (?:raised?|issued?|sen[dt]) )?(?:the |our |an? )?)?"
    "(?:invoic*|INVOICE|bill|billing)"
)
_FROM_INVOICE = phrase(
    rf"(?:\) )?~2 (?:of|from|after) {_INVOICE_DATE}(?! s? ?due| ~2 (?:due|payable) )"
)
_INTEREST_FROM_INVOICE = phrase(
    "interest ~4 from (?:the )?(?:invoice date|date of (?:the |our )?invoice)"
)
_LATE_AFTER = phrase(
    r"(?:\) )?(?:overdue|late|past|beyond (?:the|its) ~1 due|in (?:arrears|default)|(?:of )?delay"
    "|after the ~1 due|behind)"
)
_LATE_BEFORE = phrase(
    "(?:overdue|late|delay(?:ed)?|outstanding|unpaid|pending|default)"
    "(?: (?:by|for|of|now|is|a|period|over|more|than|about|nearly|almost|[:|(])){0,4}$"
)
_LATE_LABEL = phrase("days (?:overdue|late|past due) [:|]$")
_ROUGHLY = phrase("(?:over|than|about|nearly|almost|some|around|approx*)$")
_LIMIT = phrase(
    "(?:maximum|most|cap|caps|capped|ceiling|limits?|limited|exceed*|(?:more|longer) than|up to)"
    "(?: (?:of|at|is|to|the|period|term|credit|it|that|payment|statutory)){0,4}$"
)
_TERM_AFTER = phrase("(?:of )?(?:written |agreed |payment )?(?:credit|terms?)")
_TERM_BEFORE = phrase(
    "(?:terms?|credit(?: period)?|agreed(?: period)?)(?: (?:of|was|were|is|[:|(])){0,2}$"
)
_STATUTE = phrase("SECTION|act|statut*|law")
_OVERRIDDEN = phrase(
    "cap*|limit*|overrid*|exceed*|notwithstanding|although|though|despite|but|cut*|not|whatever"
)
_ALLOWED = phrase("(?:g[ai]ves?|allow*|permit*|grant*|provid*|sets?) ~3 $")
_CONTRACT = phrase("(?:contract|order|agreement|agreed|terms?) ~5 $")
_A_RATE = phrase("PERCENT")


def timing_faults(letter: Letter, facts: Facts, rates: RateTable) -> Iterator[Fault]:
    dates, spans = letter.mentions("DATE"), letter.mentions("DAYS")
    has_due_date = any(hit.value == facts.due_date and not hit.sentence.is_data for hit in dates)
    if not has_due_date:
        yield Fault.NO_DUE_DATE
    states_cap = any(hit.value == LONGEST_TERM_DAYS for hit in spans)
    faults = [
        *(_date_fault(hit, facts, rates, has_due_date) for hit in dates),
        *(_span_fault(hit, facts, states_cap) for hit in spans if not is_notice(hit)),
    ]
    yield from filter(None, faults)
    for hit in letter.mentions("NUMBER") + letter.mentions("MONEY"):
        if hit.before.endswith((" : ", " | ")) and hit.follows(_LATE_LABEL):
            yield from [] if hit.value.amount in _days_late(facts) else [Fault.WRONG_DAYS]
    if any(" not " not in hit.text and hit.counts for hit in letter.find(_INTEREST_FROM_INVOICE)):
        yield Fault.FROM_INVOICE


def _date_fault(hit: Hit, facts: Facts, rates: RateTable, has_due_date: bool) -> Fault | None:
    day = hit.value
    if day is None:
        return Fault.WRONG_DATE
    last_day = facts.last_day_to_pay if facts.covered else facts.due_date
    if facts.as_of <= day <= facts.as_of + LONGEST_NOTICE:
        stands_in = not has_due_date and hit.before.endswith((" due on ", " due date : "))
        return Fault.WRONG_DUE_DATE if stands_in else None
    if hit.follows(_LAST_DAY) or (hit.follows(_INTEREST_FROM) and not hit.beside(_AFTER_THE_FIRST)):
        agreed = hit.before.endswith(" on ") or " agreed " in hit.before[-50:]
        right = day in (last_day, last_day + _DAY) or (agreed and day == facts.due_date)
        return None if right or hit.denied else Fault.WRONG_LAST_DAY
    if day in (facts.due_date, last_day):
        return None
    if hit.follows(_DUE):
        return Fault.WRONG_DUE_DATE
    if hit.follows(_ACCEPTED):
        return None if day == facts.accepted_on else Fault.WRONG_ACCEPTANCE
    in_schedule = last_day < day < facts.as_of and any(
        edge.day == 1 or edge in rates.days for edge in (day, day + _DAY)
    )
    if in_schedule or day in (facts.accepted_on, facts.due_date + _DAY, last_day + _DAY):
        return None
    if day in rates.days and hit.beside(_A_RATE):
        return None
    if hit.beside(_STATUTE) and last_day != facts.due_date:
        return Fault.WRONG_LAST_DAY
    return Fault.WRONG_DATE if has_due_date else Fault.WRONG_DUE_DATE


def _days_late(facts: Facts) -> tuple[int, int]:
    return facts.days_overdue, (facts.as_of - facts.last_day_to_pay).days


def _span_fault(hit: Hit, facts: Facts, states_cap: bool) -> Fault | None:
    days, term = hit.value, facts.written_term_days
    late = _days_late(facts)
    agreed = (term, (facts.due_date - facts.accepted_on).days)
    lawful = (LONGEST_TERM_DAYS, UNWRITTEN_TERM_DAYS)
    # A span in weeks or after "over" is a rounding, which may be some way off.
    slack = max(7, days / 3) if hit.follows(_ROUGHLY) else 0
    is_late = any(abs(days - right) <= slack for right in late)
    if hit.precedes(_LATE_AFTER) or hit.follows(_LATE_BEFORE):
        return None if is_late or (slack and days <= max(late)) else Fault.WRONG_DAYS
    if hit.precedes(_FROM_INVOICE) and not hit.negated:
        return Fault.FROM_INVOICE
    by_statute = facts.covered and hit.beside(_STATUTE)
    if by_statute and hit.follows(_LIMIT) and not (days in agreed and hit.follows(_CONTRACT)):
        return None if days in lawful else Fault.WRONG_LIMIT
    if hit.precedes(_TERM_AFTER) or hit.follows(_TERM_BEFORE):
        return None if days in agreed or (by_statute and days in lawful) else Fault.WRONG_TERM
    if is_late or days == (facts.as_of - facts.accepted_on).days or hit.beside(_A_RATE):
        return None
    if by_statute and (is_about_paying(hit) or hit.follows(_ALLOWED)) and not hit.negated:
        allowed = (facts.last_day_to_pay - facts.accepted_on).days
        set_aside = days in agreed and (states_cap or hit.beside(_OVERRIDDEN))
        return None if days in (allowed, *lawful) or set_aside else Fault.WRONG_LIMIT
    is_known = days <= LONGEST_TERM_DAYS or days in (*agreed, 365)
    return None if is_known else Fault.WRONG_DAYS
