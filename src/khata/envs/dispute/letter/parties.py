"""Who writes, and who is asked to pay. Every sign of a role is a weighted vote."""

import re
from collections.abc import Iterator

from khata.envs.dispute.letter.faults import Fault
from khata.envs.dispute.letter.reading import Hit, Letter, Sentence, phrase

# A sign's weight: positive where it makes a party the buyer, and negative for the supplier.
_DECISIVE, _PLAIN, _LIKELY, _FAINT = 5, 4, 2, 1
_FIRST_PARAGRAPH_WORDS = 9
_BLOCK_LINES = 4
_NAME_WITHIN = 36  # characters of "To the Managing Director, ...", where that opens a sentence

_PARTY = phrase("CLAIMANT|OPPONENT")
_ASIDE = r"(?:\( ~5 \) |, )?(?:still |now |therefore |hereby |currently |accordingly )?"
_BUYER_WORD = "buyer|debtor|purchaser|customer|respondent|recipient|addressee|noticee"
_SELLER_WORD = "supplier|seller|creditor|vendor|claimant|client|author|sender"
_DEBT_AFTER = phrase(
    f"{_ASIDE}(?:owes?|is indebted|(?:must|shall|should|is ~1 (?:required|called upon|liable"
    "|requested) to) (?:pay|remit|clear|settle)(?! its | their ))"
)
_DEBT_BEFORE = phrase(
    "(?:owed|owing|payable|due) (?:by|from)$|(?:calls?|calling) (?:up)?on$|demands? that$"
)
_CREDIT_AFTER = phrase(f"{_ASIDE}(?:is owed|has not been paid)")
_CREDIT_BEFORE = phrase("owes?$|(?:owed|owing|payable|debt) to$|(?:pay|remit)(?: MONEY)?(?: to)?$")
# The weight of a sign, what comes before the name, and what comes after it. The first to fit wins.
_SIGNS = (
    (
        -_LIKELY,
        phrase(
            "(?:my|our) (?:client|firm|company|unit|business)s?(?: [,(:])?$|i (?:run|own)$",
            "we(?: [,(]| at| are)$|(?:us|here) (?:at|,)$|instructions (?:from|of)$|represent$",
            "(?:write|writing|act|acting|greetings|letter|notice|demand) ~2 (?:from|behalf of)$",
            "(?:write|writing|act|acting) (?:to you )?for$|favour of$|from :$|due to$",
            "(?:am|as) ~1 (?:proprietor|owner|partner|director|founder) (?:of|at)$",
            "(?:supplied|delivered|sold|issued|raised|made) by$",
            f"(?:{_SELLER_WORD}) [:,|]$|(?:bought|purchased|ordered) ~4 from$",
        ),
        phrase(
            f"{_ASIDE}(?:(?:has |had |duly )?(?:supplied|delivered|sold|invoiced|raised|performed)"
            "|demands|requests|requires|calls (?:up)?on|will (?:refer|file|approach|sue)|reserves"
            "|is entitled|is (?:an? )?(?:registered|micro|small|medium|trader|udyam))",
            rf"\( ~3 (?:{_SELLER_WORD}|we)",
            ", an? (?:registered|micro|small|medium)",
        ),
    ),
    (
        _LIKELY,
        phrase(
            "against$|you [,(]$|(?:raised|drawn|served) (?:up)?on$|attention of$|to :$",
            "your (?:company|firm|business|organi[sz]ation)(?: [,(])?$",
            r"(?:accepted|ordered|received|placed) by$|dear(?: ~2 (?:at|of))?$",
            f"(?:{_BUYER_WORD}) [:,|]$|(?:suppl|deliver|sold|dispatch|issued|address)* ~6 to$",
        ),
        phrase(
            f"{_ASIDE}(?:(?:has|have) ~1 (?:paid|failed|neglected|defaulted|refused|yet|denied)"
            "|failed|did not pay|is in default|accepted|ordered|purchased|bought|placed|took)",
            rf"\( ~3 (?:{_BUYER_WORD}|you)",
            "team|, you",
        ),
    ),
    (-_FAINT, phrase("(?<!payment )(?<!\\d )from$|behalf of$"), None),
    (_FAINT, phrase("to$|with$"), None),
)
_ADDRESS_LINE = re.compile(rf" (?:to|attn|attention|kind att\w+|dear|(?:{_BUYER_WORD}) :) ")
_SENDER_LINE = re.compile(
    rf" (?:from|for(?! the| your| attention)|on behalf|(?:our )?(?:{_SELLER_WORD}) :) "
)
_SUBJECT_LINE = re.compile(r" (?:sub|subject|re|ref) ")
_SIGNING_OFF = phrase("yours|regards|sincerely|faithfully|respectfully|signed|thanking you")
_NOT_A_SIGNATURE = re.compile(r" (?:cc|copy|copies|encl\w*|annex\w*|ps|p s|to|acknowledg\w+) ")
_WRITER = phrase("we|i|our|my|am")
_FIRM = phrase(r"private limited|p \) limited|llp|m/s (?!CLAIMANT|OPPONENT)\w+")
_BYSTANDER = phrase("bank|advocates?|legal|law|associates|solicitors|counsel|chambers")


def party_faults(letter: Letter) -> Iterator[Fault]:
    hits = list(letter.find(_PARTY))
    named = {hit.text.strip() for hit in hits if not hit.sentence.is_data}
    if "OPPONENT" not in named:
        yield Fault.NO_OPPONENT
    if "CLAIMANT" not in named:
        yield Fault.NO_CLAIMANT
    if any(not hit.beside(_BYSTANDER) for hit in letter.find(_FIRM)):
        yield Fault.STRANGER

    signs = [*((hit.text, _sign(hit)) for hit in hits), *_layout(letter.sentences)]
    votes = [weight if "OPPONENT" in party else -weight for party, weight in signs if weight]
    if sum(votes) < -_FAINT or -_DECISIVE in votes:
        yield Fault.SWAPPED
    elif -_PLAIN in votes:
        yield Fault.MIXED_ROLES
    elif sum(votes) <= 0 and len(named) == 2:
        yield Fault.NO_ROLES


def _sign(hit: Hit) -> int:
    if hit.after.startswith(" s "):  # "the buyer's default" says nothing of who is addressed
        return 0
    if hit.precedes(_DEBT_AFTER) or hit.follows(_DEBT_BEFORE):
        return _DECISIVE if hit.asserted else 0
    if hit.precedes(_CREDIT_AFTER) or hit.follows(_CREDIT_BEFORE):
        return 0 if hit.negated or hit.after.startswith((" nothing ", " no ")) else -_DECISIVE
    for weight, before, after in _SIGNS:
        if hit.follows(before) or (after and hit.precedes(after)):
            return weight
    return 0


def _layout(lines: list[Sentence]) -> Iterator[tuple[str, int]]:
    """What the lines above the first paragraph and below the last say of the roles."""
    body = [
        index
        for index, line in enumerate(lines)
        if line.is_prose
        and line.length >= _FIRST_PARAGRAPH_WORDS
        and not (index < _BLOCK_LINES and _ADDRESS_LINE.match(line.text))
        and not (index >= len(lines) - 2 and _SIGNING_OFF.search(line.text))
    ]
    if body:
        yield from _heading(lines[: body[0] + 1])
        yield from _signature(lines[body[-1] + 1 :])


def _heading(lines: list[Sentence]) -> Iterator[tuple[str, int]]:
    weight = lines_left = 0
    unlabelled = []
    greeted = False
    for line in lines:
        if _ADDRESS_LINE.match(line.text):
            weight, lines_left = _PLAIN, _BLOCK_LINES
        elif _SENDER_LINE.match(line.text):
            weight, lines_left = -_PLAIN, _BLOCK_LINES
        elif _SUBJECT_LINE.match(line.text):
            lines_left = 0
            continue
        elif line.is_prose:
            lines_left = 0
        party = _PARTY.search(line.text, 0, _NAME_WITHIN if line.is_prose else len(line.text))
        if party and not _WRITER.search(line.text, 0, party.end()):
            if lines_left > 0:
                yield party[0], weight
            elif not line.is_prose and not greeted:
                unlabelled.append(party[0])
            lines_left = 0
        # A name on the line after "Dear Sir" is not the person greeted.
        greeted |= line.text.startswith(" dear")
        lines_left = 0 if line.text.startswith(" dear") else lines_left - 1
    if unlabelled:  # a letterhead comes before the address
        yield unlabelled[-1], _FAINT
        yield from ((party, -_FAINT) for party in unlabelled[:1] if party != unlabelled[-1])


def _signature(lines: list[Sentence]) -> Iterator[tuple[str, int]]:
    signing_off = False
    for line in lines:
        if _NOT_A_SIGNATURE.match(line.text):
            return
        signing_off |= bool(_SIGNING_OFF.search(line.text))
        if (signing_off or not line.is_prose) and (party := _PARTY.search(line.text)):
            yield party[0], -_PLAIN if signing_off else -_LIKELY
            return
