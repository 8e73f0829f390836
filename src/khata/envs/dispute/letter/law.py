"""The law that the letter cites, held against the MSMED Act and the supplier's standing."""

from collections.abc import Iterator
from datetime import timedelta
from decimal import Decimal

from khata.envs.dispute.case import Facts
from khata.envs.dispute.interest import MULTIPLE
from khata.envs.dispute.letter.faults import Fault
from khata.envs.dispute.letter.reading import Hit, Letter, phrase
from khata.envs.dispute.rates import RateTable

_DEPOSIT_PERCENT = 75
_ACT = phrase(
    "msmeda?|m s m e d|msme (?:development )?act|medium enterprises? (?:development )?act"
)
_OTHER_ACT = phrase(
    "contract act|sale of goods|income tax|it act|interest act|civil procedure|cpc|c p c|commercial"
    " courts|arbitration (?:and conciliation )?act|insolvency|ibc|limitation act|companies act"
    "|c?gst act"
)
_OF_ANOTHER_ACT = phrase("of (?:the )?(?:indian )?(?:contract|companies|income tax|interest) act")
_COUNCIL = phrase("facilitation councils?|msefc|msme (?:council|samadhaa?n)|samadhaa?n")
_TIME = "DAYS|last da(?:y|te)|appointed day|time|period|limit|deadline|due|by DATE|before"
_TIME_TO_PAY = phrase(_TIME)
_INTEREST = phrase("interest|compound*")
_FORUM = phrase("council|msefc|samadhaa?n|refer*|conciliat*|arbitrat*")
# What a sentence that cites each section is about.
_SUBJECT_OF = {
    2: phrase("supplier|enterprise|accept*|appointed|defin*|meaning|buyer|micro|small"),
    7: phrase("enterprise|classif*|micro|small"),
    8: phrase("regist*|udyam|memorandum"),
    15: phrase(_TIME, "pay|paid|payment|breach*|violat*|default*|delay*|late|contraven*"),
    16: _INTEREST,
    17: phrase("interest|recover*|liable|amount"),
    18: _FORUM,
    19: phrase("deposit*|challeng*|set* aside|appeal*"),
    20: _FORUM,
    21: _FORUM,
    22: phrase("disclos*|accounts|statements?|report*"),
    23: phrase("deduct*|tax|disallow*|expen*"),
    24: phrase("overrid*|notwithstanding|prevail*|effect|contract|agreement"),
}
_TELLING_SUBJECTS = {
    16: phrase("compound*|bank rate|interest"),
    18: phrase("council|msefc"),
    19: phrase("deposit* ~3 PERCENT|PERCENT ~5 deposit*|pre deposit"),
    22: phrase("disclos*"),
    23: phrase("deductible|deduction|disallow*"),
    15: phrase("DAYS (?:of|from) (?:the )?(?:\\w+ of )?(?:accept*|deliver*)|last day to pay"),
}
_COMPOUND = phrase("compound*|rests|capitali[sz]ed|added to the (?:balance|principal)")
_MONTHLY = phrase("monthly|(?:each|every|per|by) (?:calendar )?month|month (?:end|on month|s end)")
_OTHER_RESTS = phrase(
    "(?:quarterly|annual|yearly|daily|weekly) (?:rests?|compounding)",
    "compound(?:ed|s|ing) (?:on an? )?(?:quarterly|annual*|yearly|half yearly|daily|weekly"
    "|(?:every|each|once a) (?:quarter|year|day|week))",
)
_SIMPLE = phrase(
    "simple (?:\\w+ )?(?:interest|basis)|interest ~3 simple|(?:without|no) compounding",
    "(?:non ?|un)compound*|flat (?:\\w+ )?interest|interest ~2 on the principal (?:alone|only)",
)
_BANK_RATE = phrase("bank rates?|rate ~2 by the (?:rbi|reserve bank)|(?:rbi|reserve bank) ~4 rate")
_MULTIPLE_WORD = phrase("thrice|triple|treble|threefold|twice|double")
_OF_A_RATE = phrase("~7 rates?")
_RATE_TIMES = phrase("rate (?:x|multiplied by|times|into)$")
_OTHER_BENCHMARK = phrase("repo|(?:prime|base|lending|savings|overdraft) rate|mclr|plr")
_NOT_INTEREST = phrase("gst|tax|tds|paid|of the (?:invoice|bill|price)")
_BENCHMARK = phrase("bank|rbi|TIMES|thrice|that rate|it")
_DEPOSIT = phrase("deposit*")
_EARLIER_RATE = phrase("DATE|initially|then|earlier|until|till|was|start*|began|first|originally")
_CURRENT_RATE = phrase("(?:current*|present*|now|today) ~5 $")
_BUYERS_COUNCIL = phrase(
    "council ~5 (?:your (?:state|district|city|area|jurisdiction|region)|where (?:you|the buyer"
    "|OPPONENT)"
    "|(?:buyer|OPPONENT) s)"
)
_DEDUCTIBLE = phrase(
    "interest ~6 (?:is|be) (?:fully |tax )?deductible|(?:can|may) deduct ~2 interest"
)
_DISOWNED = phrase(
    "(?:SECTION|act)(?: of the \\w+ act)?(?: MONEY)? (?:does|do) not apply"
    "|no interest (?:is|will|shall)",
    "not liable (?:to pay|for) (?:any |compound )?interest|waives? (?:the |all |any )?interest",
)
_ACT_REMEDY = phrase(
    "compound* ~2 interest|interest ~8 compound*|monthly rests?|statutory interest",
    "(?:TIMES|thrice) ~6 bank rate",
)
_DISCLAIMER = phrase(
    # Any negation will do, but for those about the buyer and about not being paid.
    "(?<!you )(?<!you do )(?<!you did )(?<!you have )(?<!if )(?:not|no|nor|neither|never|nothing"
    "|none)(?! (?:matter|later|less|only|hesitate|choice|option|alternative|further|~2 (?:pay|paid"
    "|payment|receive*|cleared|settled|deduct*|respon*|comply|complied)) | made (?:within|by|in) )",
    "outside|inapplicable|unavailable|excluded|only ~3 (?:micro|registered)|rather than|instead of",
    "without ~3 (?:interest|claim*|invok*|rely*|reliance|recourse)",
    "(?:reserved|confined|limited|meant) (?:for|to) ~1 micro",
)
_SET_ASIDE = phrase(
    "(?:that|this|it|they|those|these) ~2 (?:does|do|is|are) not",
    "we (?:are|do) not|(?:we are|ours is) an? (?:medium|trader)",
)
_PERSONAL = phrase("you|we|i|us|OPPONENT|CLAIMANT")
_STANDING = phrase("medium(?! enterprises)|trader|classified|regist*")
_CONTRACT = phrase(
    "contract*|agreement|sale of goods|agreed (?:\\w+ )?(?:terms?|price)|terms (?:we |you )?agreed"
    "|terms of (?:the |your |our )?(?:\\w+ )?(?:order|sale|supply)|bargain",
    "(?:you|we|as) agreed|undert(?:ook|aking)|you promised|breach|your obligation",
)


def law_faults(letter: Letter, facts: Facts, rates: RateTable) -> Iterator[Fault]:
    sections = letter.mentions("SECTION")
    cited = [hit for hit in sections if not _of_another_act(hit)]
    if any(hit.value & {15, 16} and hit.precedes(_OF_ANOTHER_ACT) for hit in sections):
        yield Fault.WRONG_PROVISION
    if not facts.covered:
        yield from _contract_faults(letter, cited)
        return
    yield from _omissions(letter, cited)
    yield from _misstatements(letter)
    yield from _rate_faults(letter, facts, rates)
    by_sentence: dict[int, set[int]] = {}
    for hit in cited:
        by_sentence.setdefault(id(hit.sentence), set()).update(hit.value)
    if any(_is_miscited(hit, by_sentence[id(hit.sentence)]) for hit in cited):
        yield Fault.WRONG_PROVISION


def _of_another_act(hit: Hit) -> bool:
    """Whether the first Act named after a section, or else the one before it, is another."""
    for text in (hit.after[:90], hit.before[-60:]):
        other, own = _OTHER_ACT.search(text), _ACT.search(text)
        if other or own:
            return bool(other) and not (own and other and own.start() < other.start())
    # Letters often cite 43B(h) without naming the Income-tax Act.
    return 43 in hit.value


def _contract_faults(letter: Letter, cited: list[Hit]) -> Iterator[Fault]:
    claims = [
        *(hit for hit in cited if hit.value & {15, 16, 17, 18, 19, 22, 23}),
        *(hit for hit in letter.find(_ACT) if not hit.beside(_STANDING)),
        *letter.find(_COUNCIL),
        *letter.find(_ACT_REMEDY),
    ]
    if not all(map(_is_disclaimed, claims)):
        yield Fault.OUTSIDE_THE_ACT
    elif any(not hit.beside(_NOT_INTEREST) for hit in letter.mentions("PERCENT")):
        yield Fault.INVENTED_RATE
    if any(hit.value - _SUBJECT_OF.keys() for hit in cited):
        yield Fault.WRONG_PROVISION
    if not any(hit.counts and hit.sentence.is_prose for hit in letter.find(_CONTRACT)):
        yield Fault.NO_CONTRACT


def _is_disclaimed(hit: Hit) -> bool:
    if hit.negated or hit.beside(_DISCLAIMER):
        return True
    # "The Act gives small firms interest. That does not apply to us."
    is_general = not hit.beside(_PERSONAL)
    return is_general and bool(_SET_ASIDE.search(hit.sentence.following))


def _omissions(letter: Letter, cited: list[Hit]) -> Iterator[Fault]:
    def cites(section: int) -> bool:
        subject = _SUBJECT_OF[section]
        return any(
            section in hit.value
            and hit.sentence.credible
            and (hit.sentence.is_prose or hit.nearby(subject))
            for hit in cited
        )

    if not any(hit.sentence.credible for hit in letter.find(_ACT)):
        yield Fault.NO_ACT
    if not cites(15):
        yield Fault.NO_TIME_LIMIT
    if not cites(16):
        yield Fault.NO_INTEREST_SECTION
    if not (letter.says(_COMPOUND) and letter.says(_MONTHLY)):
        yield Fault.NO_COMPOUNDING
    if not any(hit.counts and multiple == MULTIPLE for hit, multiple in _multiples(letter)) or (
        not letter.says(_BANK_RATE)
    ):
        yield Fault.NO_RATE
    if not letter.says(_COUNCIL):
        yield Fault.NO_COUNCIL


def _multiples(letter: Letter) -> list[tuple[Hit, Decimal | int]]:
    found = [(hit, hit.value) for hit in letter.mentions("TIMES")]
    for hit in letter.find(_MULTIPLE_WORD):
        found.append((hit, 2 if hit.text in (" twice ", " double ") else 3))
    found = [(hit, multiple) for hit, multiple in found if hit.precedes(_OF_A_RATE)]
    factors = (hit for hit in letter.mentions("NUMBER") if hit.follows(_RATE_TIMES))
    return found + [(hit, hit.value.amount) for hit in factors]


def _misstatements(letter: Letter) -> Iterator[Fault]:
    for pattern, fault in (
        (_SIMPLE, Fault.SIMPLE_INTEREST),
        (_OTHER_RESTS, Fault.WRONG_RESTS),
        (_OTHER_BENCHMARK, Fault.WRONG_BENCHMARK),
        (_BUYERS_COUNCIL, Fault.WRONG_COUNCIL),
        (_DEDUCTIBLE, Fault.WRONG_PROVISION),
    ):
        if any(not hit.negated and " not " not in hit.text for hit in letter.find(pattern)):
            yield fault
    if letter.asserts(_DISOWNED):
        yield Fault.RIGHTS_DISOWNED
    if any(multiple != MULTIPLE and not hit.negated for hit, multiple in _multiples(letter)):
        yield Fault.WRONG_MULTIPLE
    for hit in letter.find(_ACT):
        years = [money.amount for money in letter.values_in(hit.after[:21], "MONEY")]
        if any(1900 < year < 2100 and year != 2006 for year in years):
            yield Fault.WRONG_PROVISION


def _is_miscited(hit: Hit, in_sentence: set[int]) -> bool:
    """A section that the Act lacks, or one given the subject of a section that is not cited."""
    if hit.negated:
        return False
    if hit.value - _SUBJECT_OF.keys():
        return True
    if any(hit.beside(_SUBJECT_OF[section]) for section in hit.value - {15, 17}):
        return False
    if 17 in hit.value and not hit.beside(_TELLING_SUBJECTS[18]):
        return False
    if 15 in hit.value and hit.beside(_TIME_TO_PAY):
        return False
    uncited = _TELLING_SUBJECTS.keys() - in_sentence
    return any(hit.beside(_TELLING_SUBJECTS[section]) for section in uncited)


def _rate_faults(letter: Letter, facts: Facts, rates: RateTable) -> Iterator[Fault]:
    first = min(facts.last_day_to_pay + timedelta(1), facts.as_of)
    in_force = [rate for _, _, rate in rates.spells(first, facts.as_of)]
    current = {in_force[-1], MULTIPLE * in_force[-1]}
    past = {rate * factor for rate in in_force for factor in (1, MULTIPLE)}
    stated = letter.mentions("PERCENT")
    states_current = any(hit.value in current for hit in stated)
    for hit in stated:
        if hit.value == _DEPOSIT_PERCENT or hit.denied:
            continue
        if hit.value in in_force and not hit.beside(_BENCHMARK):
            yield Fault.WRONG_RATE  # the Bank Rate itself, charged as the rate of interest
        elif hit.value in current:
            continue
        elif hit.value in past:
            dated = states_current or hit.beside(_EARLIER_RATE)
            if not dated or hit.follows(_CURRENT_RATE):
                yield Fault.WRONG_RATE
        elif hit.beside(_DEPOSIT):
            yield Fault.WRONG_DEPOSIT
        elif hit.beside(_INTEREST) or not hit.beside(_NOT_INTEREST):
            monthly = abs(hit.value * 12 - max(current)) < Decimal("0.1")
            yield from [] if monthly else [Fault.WRONG_RATE]
