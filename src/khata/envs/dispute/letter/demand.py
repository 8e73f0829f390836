"""Whether the letter demands payment, by when, and on pain of what."""

from collections.abc import Iterator
from datetime import date, timedelta

from khata.envs.dispute.letter.faults import Fault
from khata.envs.dispute.letter.reading import Hit, Letter, phrase

LONGEST_NOTICE = timedelta(90)

_PAY = "(?:pay|remit|settle|clear|release|transfer|deposit|discharge|send|credit|wire|make good)"
_OPENING = r"(?:(?<=\n )|(?<=^ ))"
_PAYMENT = phrase("pay|paid|paying|payable|payments?|remit*|settle*|clear(?:ed|ance|ing)?|dues")
_MOVING = phrase(
    _PAY,
    "released|transferred|credited|deposited|sent|reach*|receive*|have|in our|demand*|due|arrange",
    "require|expect|made",
)
_A_SUM = phrase("MONEY|sum|amount|total|money|balance|funds|principal|debt|price|it|that|this")
_ASKING = phrase(
    "demand(?:s|ed|ing)?|(?:calls?|calling|called) (?:up)?on|requir(?:e|es|ed)|(?<!on )request*",
    "ask(?:s|ing)?|urge|insists?|expects?|needs?|want|please|kindly|must|should(?! you)|ought",
    "shall(?= pay| be| remit)|(?:have|has|are|is) to|(?:give|giving|allow|grant) you|grateful",
    "appreciate*|obliged?|directed|(?:could|would|can|will) you|look forward|ensure|arrange",
    "seeks?|advised|invite|like (?:to|you)|let (?:us|me)|make (?:the |full )?payment",
    f"(?:{_OPENING}|(?<=[,:;] )|(?<= so )|(?<= now )|(?<= just )|(?<=ly )|(?<=fore )){_PAY}"
    "(?! terms?| period)",
)
_REFUSED = phrase(
    "(?:that )?(?:you )?(?:do |to )?(?:not|no|nothing)(?! later| less| more| further)"
)
_RECITED = phrase("(?:SECTION|act|law|buyers?) ~5 $", "(?:was|were|had) ~2 $")
_OURS = phrase("(?:we|i|hereby|you|you are) ~1 $")

_DEBT = "(?:MONEY|INVOICE|invoice|bill|amount|sum|balance|money|debt|dues|payment|account)"
_GIVING_UP = "(?:waiv*|forgiv*|forgo|forego|abandon*|relinquish*|drop*|g[ai]v* up)"
_DISOWNING = phrase(
    "owes? (?:us |me |CLAIMANT )?(?:nothing|no(?! less| small))",
    "(?<!we do )(?:not|never|no longer) (?:in fact |actually |really )?(?:owe[sd]?|owing|indebted)",
    "(?:not|never|no longer|neither) (?:yet |in fact |actually )?(?:overdue|outstanding|unpaid"
    "|due(?! to| until| for)|payable(?! by us| until| in| only))",
    "(?:nothing|no (?:amount|sum|money|payment|balance|dues?)) ~1 (?:is|are|remains?) (?:now )?"
    "(?:due|owed|owing|payable|outstanding|required|needed|demanded|sought|expected|necessary)",
    f"there (?:is|are) no (?:(?:outstanding|overdue|unpaid) {_DEBT}|debt|dues|amount due)",
    "(?:need not|(?:no need|not need|not have|not required|not liable|not obliged|no obligation"
    f"|you not|not called upon|not requested) to|(?:please|kindly|that you) (?:do )?not"
    f"|(?:must|should) not|{_OPENING}(?:do )?not) (?:pay|remit|make (?:any |the )?payment)",
    f"(?:please|kindly|you to|must) {_PAY} (?:us )?nothing",
    "(?:we|i|CLAIMANT) ~2 (?:not|no longer) (?:hereby )?(?:demand*|seek*|ask*|requir*|request*"
    "|claim*|call*|expect*|want) (?:(?:for|that|you|to|upon|on|the|any|sum|of) ){0,4}"
    "(?:pay|remit|payment|MONEY|anything|money|principal)",
    "(?:we|i|CLAIMANT) (?:hereby |have |has )?(?:waive[sd]?|withdraw[sn]?|forgive[sn]?|cancel*"
    f"|writ* off) ~2 (?:{_DEBT}|demand|claim)",
    f"{_DEBT} (?:(?!no |not |part |and |nothing )\\w+ ){{0,4}}(?:has|have|was|is"
    "|stands) (?:already |now "
    "|since )?(?:been )?(?:(?:paid|settled|cleared) in full|fully (?:paid|settled)|waived|written"
    " off)(?! within| by| on or)",
    "(?<!of )the MONEY (?:due on DATE )?has (?:already |now )?been (?:paid|received)(?! in part)",
    "(?:we|i) have (?:now )?received ~6 in full",
    "(?:we|i) (?:still )?owe (?:you |OPPONENT )?(?:(?:the|this|that|a) (?:sum|amount)|MONEY)",
    "(?:we|i) (?:will|shall) (?:pay (?:you|OPPONENT)|(?:pay|remit) ~3 to (?:you|OPPONENT))",
    "(?:make|have) no (?:demand|claim)(?! under| for| to| on the| based)",
    "(?:not true|untrue|false|not the case) that ~3 (?:you owe|MONEY|(?:we|i) (?:demand|ask"
    "|require))",
    "(?:refrain|desist) from (?:paying|remitting)"
    "|(?:ignore|disregard) (?:this|the) (?:invoice|demand)",
    f"(?:decided|agreed|chosen|resolved) to (?:{_GIVING_UP} ~2 (?:{_DEBT}|claim)|writ* ~3 off)",
    f"(?:we|i|CLAIMANT) (?:hereby|have|has|are|am) (?:now )?(?:{_GIVING_UP} ~2 (?:{_DEBT}|claim)"
    f"|writ* ~2 (?:{_DEBT}|it) off)",
    f"you (?:may|can) (?:now )?(?:treat|consider|regard) ~2 {_DEBT} (?:as )?(?:closed|settled"
    "|cancelled|discharged)(?! once| when| after| on| upon| if| only| as soon)",
)
# What may be waived or refused without giving up the debt.
_SIDE_ISSUE = (
    "interest|costs?|fees?|charges|penalt*|cash|cheque|instal*|earlier|previous|prior|other"
)
_SAME_CLAUSE = r"(?: (?!and |or |but |nor |MONEY)\w+)"
_SIDE_ISSUE_AFTER = phrase(
    r"(?:(?!and |or |but |nor |MONEY)\w+ ){0,3}"
    f"(?:{_SIDE_ISSUE}|beyond|more|twice|again|else|(?:from|by) us|that is not|under ~2 (?:SECTION"
    "|act))"
)
_SIDE_ISSUE_BEFORE = phrase(f"(?:{_SIDE_ISSUE}){_SAME_CLAUSE}{{0,7}}$")

_SAID_BY_BUYER = phrase("~6 , (?:or so )?(?:you|according to you) ~1 (?:say|claim|tell|insist)*")

_NOTICE = phrase(
    "(?:within|in|inside|than|next|have|you|allow|after|of|deadline|by|before|is|wait)"
    "(?: (?:a|the|next|period|of|further|final|just|only|[:|(])){0,4}$"
)
_FROM_NOW = phrase(
    r"(?:\) )?(?:of|from|after) (?:the |your )?(?:date (?:of )?)?(?:this|today|now|hereof|above"
    "|(?:receipt|receiving|service|issue)(?! of (?:the )?goods))"
)
_FROM_THEN = phrase(
    r"(?:\) )?~2 (?:of|from|after) ~4 (?:accept*|deliver*|invoice|INVOICE|supply|goods|that day)",
    "overdue|late|ago|past|beyond|in (?:arrears|default)|(?:of )?(?:delay|credit)|terms?|since",
)
_LOOKING_BACK = phrase(
    "(?:was|were|had|agreed|object*|SECTION|act|law|allowed|terms?|maximum) ~9 $",
    "(?:overdue|late|delay*|outstanding|pending) ~2 $",
)
_NOW_ASKED = phrase(
    "(?:please|kindly|demand*|hereby|upon|now|unless|if|should|you (?:are|must)"
    "|(?:we|i) (?:require|request|ask|expect|urge))(?: (?!was )\\S+){0,30}$"
)
_ONLY_TO_REPLY = phrase("(?:reply|respond|confirm|acknowledge|revert|object*) ~8 $")
_NAMED_TIME = phrase(
    "(?:within|in|have) (?:a|the next|one) (?:week|fortnight|month)",
    "by (?:the )?(?:end|close) of (?:this|next|the) (?:week|month)",
    "by (?:this |next |coming )?(?:mon|tues|wednes|thurs|fri|satur)day",
)

_NEXT_STEP = phrase(
    "council|msefc|samadhaa?n|arbitrat*|conciliation|mediation|courts?|tribunal|suit|sue|lawsuit",
    "(?:legal|recovery|civil) (?:action|proceedings?|steps?|remed*|recourse|process|claim)",
    "litigation|proceedings|lawyers?|(?:to|instruct) (?:our|an) (?:advocates?|counsel|solicitors?)",
)


def demand_faults(letter: Letter, as_of: date) -> Iterator[Fault]:
    deadlines = [
        hit
        for hit in _time_limits(letter, as_of)
        if hit.sentence.credible and (is_about_paying(hit) or not hit.follows(_ONLY_TO_REPLY))
    ]
    has_next_step = letter.says(_NEXT_STEP)
    if not deadlines:
        yield Fault.NO_DEADLINE
    if not has_next_step:
        yield Fault.NO_NEXT_STEP
    # "Unless it is paid by Friday, we will sue" demands as plainly as "please pay".
    is_ultimatum = any(has_next_step or is_about_paying(hit) for hit in deadlines)
    if not is_ultimatum and not any(map(_is_demand, letter.find(_ASKING))):
        yield Fault.NO_DEMAND
    if any(map(_disowns, letter.find(_DISOWNING))):
        yield Fault.DEBT_DISOWNED


def is_about_paying(hit: Hit) -> bool:
    return hit.beside(_PAYMENT) or (hit.beside(_MOVING) and hit.beside(_A_SUM))


def is_demanded(hit: Hit) -> bool:
    return hit.beside(_ASKING) and is_about_paying(hit)


def is_notice(hit: Hit) -> bool:
    """Whether a number of days is the time that the letter gives, not one that has run."""
    if hit.precedes(_FROM_NOW):
        return True
    if hit.precedes(_FROM_THEN) or not hit.follows(_NOTICE):
        return False
    return not hit.follows(_LOOKING_BACK) or hit.follows(_NOW_ASKED, reach=300)


def _time_limits(letter: Letter, as_of: date) -> Iterator[Hit]:
    for hit in letter.mentions("DAYS"):
        if 0 < hit.value <= LONGEST_NOTICE.days and is_notice(hit):
            yield hit
    for hit in letter.mentions("DATE"):
        if hit.value and as_of < hit.value <= as_of + LONGEST_NOTICE:
            yield hit
    yield from letter.find(_NAMED_TIME)


def _is_demand(hit: Hit) -> bool:
    return (
        hit.sentence.is_prose
        and hit.counts
        and (is_about_paying(hit) or "MONEY" in hit.sentence.text)
        and not hit.precedes(_REFUSED)
        # What the Act required of a buyer is not yet what the writer demands.
        and (
            not hit.follows(_RECITED) or hit.follows(_OURS) or hit.text in (" please ", " kindly ")
        )
    )


def _disowns(hit: Hit) -> bool:
    if hit.precedes(_SIDE_ISSUE_AFTER) or hit.follows(_SIDE_ISSUE_BEFORE):
        return False
    return hit.asserted and not hit.precedes(_SAID_BY_BUYER)
