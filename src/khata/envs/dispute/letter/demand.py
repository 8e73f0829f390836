"""Whether the letter demands payment, by when, and on pain of what."""

from collections.abc import Iterator

from khata.envs.dispute.letter.faults import Fault
from khata.envs.dispute.letter.reading import Hit, Letter, phrase

_PAY = "(?:pay|remit|settle|clear|release|transfer|deposit|discharge|send|credit|wire|make good)"
PAYING = phrase(
    _PAY,
    "pa(?:id|ying)|payments?|remitt*|settle*|clear(?:ed|ance|ing)|released|transferred|credited"
    "|reach*|receive*|in our (?:bank )?account",
)
_ASKING = phrase(
    "demand(?:s|ed|ing)?|(?:calls?|calling|called) (?:up)?on|requir(?:e|es|ed)|request*|ask(?:s|ing)?"
    "|urge|insists?|expects?|needs?|want|please|kindly|must|should(?! you)|shall|ought|have to"
    "|(?:are|is) to|you have DAYS|(?:give|giving|allow|grant) you|grateful|appreciate|obliged?"
    "|directed|(?:could|would|can|will) you|look forward|ensure|arrange|seeks?|due within|advised",
    rf"(?:(?<=\n )|(?<=^ )|(?<=[,:;] )|(?<= so )|(?<= now )|(?<= just )){_PAY}(?! terms?| period)",
)
_SUM_IN_HAND = phrase("MONEY|sum|amount|total|dues|money|balance")
_RECITAL = phrase("SECTION ~6 $|act ~3 $|(?:was|were|had) ~2 $")
_DEBT = "(?:MONEY|INVOICE|invoice|bill|amount|sum|balance|money|debt|dues|payment|account)"
_DISOWNING = phrase(
    "owes? (?:us |me |CLAIMANT )?(?:nothing|no )",
    "owes? (?:us |me |CLAIMANT )?no",
    "(?:not|never|no longer) (?:in fact |actually |really )?(?:owe[sd]?|owing|indebted)",
    f"{_DEBT} ~5 (?:not|no longer|never|neither) (?:yet )?(?:overdue|outstanding|unpaid|due(?! to| until)"
    "|payable(?! by us| until| in))",
    "(?:nothing|no (?:amount|sum|money|payment|balance|dues)) (?:\\w+ )?(?:is|are|remains?) (?:now )?"
    "(?:due|owed|owing|payable|outstanding|required|needed|demanded|sought|expected|necessary)",
    "(?:need not|(?:no need|not need|not have|not required|not liable|not obliged|no obligation|you not)"
    f" to|(?:please|kindly) (?:do )?not|(?:must|should) not) (?:{_PAY}|make (?:any |the )?payment)"
    "(?! (?:in |by )?(?:cash|cheque|instal*|part)| (?:us )?(?:another|further|more|a reminder))",
    rf"(?:(?<=\n )|(?<=^ ))(?:do )?not {_PAY}(?! (?:in |by )?(?:cash|cheque|instal*|part)| another)",
    "(?:we|i|CLAIMANT) (?:do |does |are |will |shall )?(?:not|no longer) (?:hereby )?(?:demand*|seek*|ask*"
    "|requir*|request*|claim*|call*|expect*|want) (?:for |that you |you to |upon you to |the |any )?"
    "(?:pay|payment|MONEY|anything|money|principal)(?! of interest| under)",
    "(?:we|i|CLAIMANT) (?:hereby |have |has )?(?:waives?d?|withdraws?n?|forgives?n?|cancel*|writ* off)"
    f" (?:\\w+ ){{0,2}}(?:{_DEBT}|demand|claim)",
    f"{_DEBT} ~4 (?:has|have|was|is|stands) (?:already |now |since )?(?:been )?(?:(?:paid|settled|"
    "cleared) in full|fully (?:paid|settled)|waived|written off|cancelled)(?! within| by| on or)",
    "(?:we|i) (?:still )?owe (?:you|OPPONENT) (?:the sum|a sum|MONEY)",
    "(?:we|i) (?:will|shall) pay (?:you|OPPONENT)|(?:make|have) no (?:demand|claim)(?! under| for| to)",
)
_EARLIER_BILL = phrase("earlier|previous|other|prior|interest ~3 $")
_NEXT_STEP = phrase(
    "council|msefc|samadhaa?n|arbitrat*|conciliation|mediation|court|tribunal|suit|sue|lawsuit"
    "|litigation|(?:legal|recovery|civil) (?:action|proceedings?|steps?|remed*|recourse|process)"
    "|proceedings|lawyers?|(?:to|instruct) (?:our|an) (?:advocates?|counsel|solicitors?)"
)
_CONSEQUENCE = phrase(
    "will|shall|ll|would|may|can|intend*|failing|otherwise|else|if|unless|should|next|constrained"
    "|compelled|forced|entitled|reserves?|lets|allows|goes|go|failure|default|without|then|instruct*"
)


def demand_faults(letter: Letter) -> Iterator[Fault]:
    if not any(map(_is_demand, letter.find(_ASKING))):
        yield Fault.NO_DEMAND
    if any(hit.asserted and not hit.follows(_EARLIER_BILL) for hit in letter.find(_DISOWNING)):
        yield Fault.DEBT_DISOWNED
    if not any(hit.counts and hit.beside(_CONSEQUENCE) for hit in letter.find(_NEXT_STEP)):
        yield Fault.NO_NEXT_STEP


def _is_demand(hit: Hit) -> bool:
    demands_a_sum = hit.text.startswith(" demand") and hit.beside(_SUM_IN_HAND)
    return (
        hit.sentence.is_prose
        and (demands_a_sum or hit.beside(PAYING))
        and not hit.negated
        and not hit.after.startswith((" not ", " no ", " nothing ", " do not "))
        and not (hit.text.startswith((" require", " must", " oblige")) and _is_recital(hit))
    )


def _is_recital(hit: Hit) -> bool:
    """What the Act or the contract required is not yet what the writer demands."""
    return hit.follows(_RECITAL) and not hit.before.endswith((" we ", " i ", " hereby "))
