"""Every date and number of days in the letter, held against the case."""

from collections.abc import Iterator
from datetime import date, timedelta

from khata.envs.dispute.case import LONGEST_TERM_DAYS, UNWRITTEN_TERM_DAYS, Facts
from khata.envs.dispute.letter.demand import PAYING
from khata.envs.dispute.letter.faults import Fault
from khata.envs.dispute.letter.reading import Hit, Letter, phrase
from khata.envs.dispute.rates import RateTable
from khata.envs.dispute.values.dates import real_date

_LONGEST_NOTICE_DAYS = 90
_DAY = timedelta(1)
_IS = r"(?: (?:was|is|of|on|by|the|being|or|before|therefore|thus|[:|,(])){0,5}$"

_DUE = phrase(
    f"(?:due(?: date)?(?: for payment)?|payable|overdue since|agreed (?:payment )?date){_IS}"
)
_ACCEPTED = phrase(
    f"(?:accept(?:ed|ance)|deliver(?:ed|y))(?: (?:them|it|the|goods|by|you|to|date|in|full)){{0,4}}{_IS}"
)
_LAST_DAY = phrase(
    f"(?:last (?:day|date)(?: (?:to pay|for payment|of payment))?(?: under ~3 \\w+)?|appointed day){_IS}",
    "interest (?:(?!rate|PERCENT)\\S+ ){0,5}(?:from|since|after)(?: the)?$",
)
_NOTICE = phrase(
    "(?:within|in|inside|than|next|have|you|allow|after|of|deadline|by)(?: (?:a|the|next|period|of|further"
    "|final|[:|(])){0,4}$"
)
_FROM_NOW = phrase(
    r"(?:\) )?(?:of|from|after) (?:the |your )?(?:date (?:of )?)?(?:(?:receipt|receiving|service)(?! of (?:the )?goods)"
    "|this|today|now|hereof|above|DATE)"
)
_FROM_THEN = phrase(
    r"(?:\) )?(?:\w+ ){0,2}(?:of|from|after) ~4 (?:accept*|deliver*|invoice|INVOICE|supply|goods|that day)"
)
_FROM_INVOICE = phrase(
    r"(?:\) )?(?:\w+ ){0,2}(?:of|from|after) (?:the |our |its )?(?:date (?:of|on) (?:the |our )?)?"
    "(?:invoic*|INVOICE|bill|billing)"
)
_LOOKING_BACK = phrase("(?:was|were|had|agreed|object*|SECTION|required|allowed|term|terms) ~9 $")
_NOW_ASKED = phrase(
    "(?:please|kindly|demand*|hereby|upon|now|we (?:require|request|ask|expect)) ~30 $"
)
_DEADLINE_CUE = phrase(
    "deadline|if|unless|failing|should|otherwise|until|have|expect*|do so|comply"
)
_NAMED_TIME = phrase(
    "(?:within|in|have) (?:a|the next|one) (?:week|fortnight|month)",
    "by (?:the )?(?:end|close) of (?:this|next|the) (?:week|month)",
    "by (?:this |next |coming )?(?:mon|tues|wednes|thurs|fri|satur)day",
)
_LATE_AFTER = phrase(
    r"(?:\) )?(?:overdue|late|ago|past|beyond (?:the|its) (?:\w+ )?due|in arrears|(?:of )?delay|since"
    "|(?:have|has) (?:now |since )?(?:passed|elapsed|gone)|after the (?:\\w+ )?due|behind|later|on ,)"
)
_LATE_BEFORE = phrase(
    "(?:overdue|late|delay(?:ed)?|outstanding|unpaid|pending|waited|waiting|default)"
    "(?: (?:by|for|of|now|is|a|period|[:|(])){0,4}$"
)
_LATE_LABEL = phrase("days (?:overdue|late|past due) [:|]$")
_ROUGHLY = phrase("(?:over|than|about|nearly|almost|some|around)$")
_LIMIT = phrase(
    "(?:maximum|most|cap|caps|capped|ceiling|limits?|limited|exceed*|(?:more|longer) than|up to)"
    "(?: (?:of|at|is|to|the|period|term|credit|it|that|payment|statutory)){0,4}$"
)
_TERM_AFTER = phrase("(?:of )?(?:written |agreed |payment )?(?:credit|terms?)")
_TERM_BEFORE = phrase(
    "(?:terms?|credit(?: period)?|agreed period)(?: (?:of|was|were|is|[:|(])){0,2}$"
)
_STATUTE = phrase("SECTION|act|statut*|law")
_OVERRIDDEN = phrase(
    "cap*|limit*|overrid*|exceed*|notwithstanding|although|though|despite|but|cut*"
)


def timing_faults(letter: Letter, facts: Facts, rates: RateTable) -> Iterator[Fault]:
    dates = [(hit, _resolved(hit, facts)) for hit in letter.mentions("DATE")]
    spans = letter.mentions("DAYS")
    if not any(day == facts.due_date and hit.sentence.credible for hit, day in dates):
        yield Fault.NO_DUE_DATE
    latest = facts.as_of + timedelta(_LONGEST_NOTICE_DAYS)
    notices = [hit for hit in spans if _is_notice(hit)]
    deadlines = [
        *(hit for hit in notices if 0 < hit.value <= _LONGEST_NOTICE_DAYS),
        *(hit for hit, day in dates if day and facts.as_of < day <= latest),
        *letter.find(_NAMED_TIME),
    ]
    if not any(
        hit.sentence.credible and (hit.beside(PAYING) or hit.beside(_DEADLINE_CUE))
        for hit in deadlines
    ):
        yield Fault.NO_DEADLINE

    for hit, day in dates:
        if fault := _date_fault(hit, day, facts, rates):
            yield fault
    states_cap = any(hit.value == LONGEST_TERM_DAYS for hit in spans)
    noticed = set(map(id, notices))
    for hit in spans:
        if id(hit) not in noticed and (fault := _span_fault(hit, facts, states_cap)):
            yield fault
    for hit in letter.mentions("NUMBER") + letter.mentions("MONEY"):
        if hit.follows(_LATE_LABEL) and hit.value.amount not in _days_late(facts):
            yield Fault.WRONG_DAYS


def _resolved(hit: Hit, facts: Facts) -> date | None:
    """A date with no year is the one that the case knows, or else the nearest."""
    year, month, day = hit.value
    if year is not None:
        return real_date(year, month, day)
    for known in (facts.due_date, facts.accepted_on, facts.last_day_to_pay + _DAY):
        if (known.month, known.day) == (month, day):
            return known
    years = range(facts.as_of.year - 1, facts.as_of.year + 2)
    choices = [found for year in years if (found := real_date(year, month, day))]
    if (facts.last_day_to_pay.month, facts.last_day_to_pay.day) == (month, day):
        return facts.last_day_to_pay
    return min(choices, key=lambda choice: abs(choice - facts.as_of), default=None)


def _date_fault(hit: Hit, day: date | None, facts: Facts, rates: RateTable) -> Fault | None:
    if day is None:
        return Fault.WRONG_DATE
    last_day = facts.last_day_to_pay if facts.covered else facts.due_date
    is_notice = facts.as_of <= day <= facts.as_of + timedelta(_LONGEST_NOTICE_DAYS)
    if is_notice or hit.negated:
        return None
    if hit.follows(_LAST_DAY):
        return None if day in (last_day, last_day + _DAY) else Fault.WRONG_LAST_DAY
    due_days = (facts.due_date, facts.due_date + _DAY, last_day, last_day + _DAY)
    if hit.follows(_DUE):
        since = hit.before.endswith(" since ")
        return None if day in (due_days if since else due_days[::2]) else Fault.WRONG_DUE_DATE
    if hit.follows(_ACCEPTED) and hit.before.endswith((" on ", " : ", " | ")):
        return None if day == facts.accepted_on else Fault.WRONG_ACCEPTANCE
    in_schedule = last_day < day < facts.as_of and 1 in (day.day, (day + _DAY).day)
    known = day in due_days or day == facts.accepted_on or day in rates.days or in_schedule
    return None if known else Fault.WRONG_DATE


def _is_notice(hit: Hit) -> bool:
    """Whether a number of days is the time that the letter gives, not one that has run."""
    if hit.precedes(_FROM_NOW) and not hit.follows(_LOOKING_BACK):
        return True
    if hit.precedes(_FROM_THEN) or hit.precedes(_LATE_AFTER) or hit.follows(_LATE_BEFORE):
        return False
    if not hit.follows(_NOTICE) or (hit.follows(_LIMIT) and not hit.follows(_NOW_ASKED)):
        return False
    return not hit.follows(_LOOKING_BACK) or hit.follows(_NOW_ASKED)


def _days_late(facts: Facts) -> tuple[int, int]:
    return facts.days_overdue, (facts.as_of - facts.last_day_to_pay).days


def _span_fault(hit: Hit, facts: Facts, states_cap: bool) -> Fault | None:
    days, term = hit.value, facts.written_term_days
    if hit.precedes(_LATE_AFTER) or hit.follows(_LATE_BEFORE):
        slack = max(7, days / 5) if hit.follows(_ROUGHLY) else 0
        spans = (*_days_late(facts), (facts.due_date - facts.accepted_on).days, LONGEST_TERM_DAYS)
        right = spans if hit.after.startswith(" later") else spans[:2]
        return None if any(abs(days - late) <= slack for late in right) else Fault.WRONG_DAYS
    if hit.precedes(_FROM_INVOICE) and not hit.negated:
        return Fault.FROM_INVOICE
    if facts.covered and hit.follows(_LIMIT) and hit.beside(_STATUTE):
        return None if days in (LONGEST_TERM_DAYS, UNWRITTEN_TERM_DAYS) else Fault.WRONG_LIMIT
    agreed = (term, (facts.due_date - facts.accepted_on).days)
    lawful = (LONGEST_TERM_DAYS, UNWRITTEN_TERM_DAYS) if hit.beside(_STATUTE) else ()
    if hit.precedes(_TERM_AFTER) or hit.follows(_TERM_BEFORE):
        return None if days in agreed or days in lawful else Fault.WRONG_TERM
    if (
        facts.covered
        and lawful
        and hit.beside(PAYING)
        and days not in (*lawful, *_days_late(facts))
    ):
        excused = days <= LONGEST_TERM_DAYS or states_cap or hit.beside(_OVERRIDDEN)
        return None if days == term and excused else Fault.WRONG_LIMIT
    return None
