"""Who writes, and who is asked to pay."""

import re
from collections.abc import Iterator
from itertools import takewhile

from khata.envs.dispute.letter.faults import Fault
from khata.envs.dispute.letter.reading import Hit, Letter, Sentence, phrase

_PARTY = phrase("CLAIMANT|OPPONENT")
_ASIDE = r"(?:\( (?:\w+ ){1,5}\) |, )?(?:still |now |therefore |hereby |currently |accordingly )?"
_OWES_AFTER = phrase(
    _ASIDE
    + "(?:owes?|is indebted|(?:must|shall|should|is (?:hereby )?(?:required|called upon|liable)"
    " to) (?:pay|remit|clear|settle))"
)
_OWES_BEFORE = phrase(
    "(?:owed|owing|payable|due) (?:by|from)$", "(?:calls?|calling) (?:up)?on$", "demands? that$"
)
_BUYER_AFTER = phrase(
    _ASIDE
    + "(?:(?:has|have) (?:not paid|failed|neglected|defaulted|refused|yet to pay|denied)|failed"
    "|did not pay|is in default|accepted|ordered|purchased|bought|placed|took delivery)",
    r"\( ~3 (?:buyer|debtor|purchaser|you)",
)
_BUYER_BEFORE = phrase(
    "against$|you [,(]$|(?:raised|drawn) on$|accepted by$|dear(?: (?!we |i )\\w+){0,4}$|(?:buyer"
    "|debtor) [:,|]$",
    "(?:suppl|deliver|sold|dispatch|issued)* ~6 to$",
)
_OWED_AFTER = phrase(_ASIDE + "(?:is owed|has not been paid|is entitled)")
_OWED_BEFORE = phrase("owes?$|(?:owed|owing|payable|due) to$|(?:pay|remit)(?: MONEY)?(?: to)?$")
_SELLER_AFTER = phrase(
    _ASIDE
    + "(?:(?:has |had )?(?:supplied|delivered|sold)|demands|calls (?:up)?on|will (?:refer|file)"
    "|is (?:an? )?(?:registered|micro|small|medium|trader|udyam))",
    r"\( ~3 (?:supplier|seller|creditor|client|we)",
)
_SELLER_BEFORE = phrase(
    "(?:my|our) (?:client|firm|company|unit)s?(?: [,(])?$|we(?: [,(]| at| are)$|i (?:run|own)$",
    "(?:write|writing|act|acting) (?:to you )?(?:for|from|on behalf of)$|instructions (?:from|of)$",
    "(?:am|as) (?:the |a )?(?:proprietor|owner|partner|director|founder) (?:of|at)$",
    "represent$|favour of$|(?:supplied|delivered|sold|issued|raised) by$|from :$",
    "(?:supplier|seller|creditor) [:,|]$",
)
_ADDRESS_LINE = re.compile(r" (?:to|attn|attention|kind attention|kind attn|dear|addressee) ")
_SENDER_LINE = re.compile(r" (?:from|for(?! the| your| attention)|on behalf|sender) ")
_SIGNING_OFF = phrase("yours|regards|sincerely|faithfully|respectfully|signed|thanking you")
_ADDRESSED_INLINE = phrase("to :(?: the)?(?: \\w+ ,){0,2}$")
_NOT_A_SIGNATURE = re.compile(r" (?:cc|copy|copies|encl\w*|annex\w*|ps|p s) ")
_WRITER = phrase("we|i|our|my|am")
_FIRM = phrase("private limited|p \\) limited|llp|m/s (?!CLAIMANT|OPPONENT)\\w+")
_BYSTANDER = phrase("bank|advocates?|legal|law|associates|solicitors|counsel|chambers")
_FIRST_PARAGRAPH_WORDS = 9
_BLOCK_LINES = 4


def party_faults(letter: Letter) -> Iterator[Fault]:
    hits = list(letter.find(_PARTY))
    named = {hit.text.strip() for hit in hits if hit.sentence.credible}
    if "OPPONENT" not in named:
        yield Fault.NO_OPPONENT
    if "CLAIMANT" not in named:
        yield Fault.NO_CLAIMANT
    if any(not hit.beside(_BYSTANDER) for hit in letter.find(_FIRM)):
        yield Fault.STRANGER

    # Each is True where it casts a party in its real role.
    addressed, signed = _blocks(letter)
    debts, hints = [], []
    for hit in hits:
        is_buyer = "OPPONENT" in hit.text
        if hit.precedes(_OWES_AFTER) or hit.follows(_OWES_BEFORE):
            debts += [is_buyer] if hit.asserted else []
        elif hit.precedes(_OWED_AFTER) or hit.follows(_OWED_BEFORE):
            debts += [not is_buyer] if _is_whole_object(hit) else []
        elif hit.precedes(_SELLER_AFTER) or hit.follows(_SELLER_BEFORE):
            hints.append(not is_buyer)
        elif hit.precedes(_BUYER_AFTER) or hit.follows(_BUYER_BEFORE):
            hints.append(is_buyer)
        elif hit.follows(_ADDRESSED_INLINE):
            addressed.append(is_buyer)
    votes = [*addressed, *debts, *signed, *hints]
    if not votes:
        if len(named) == 2 and not _placed_as_usual(letter, hits):
            yield Fault.NO_ROLES
    elif not all(addressed) or not all(debts) or 2 * sum(votes) <= len(votes):
        yield Fault.SWAPPED
    elif not all(signed):
        yield Fault.WRONG_SIGNATORY


def _placed_as_usual(letter: Letter, hits: list[Hit]) -> bool:
    """With no other sign, the last name above the body is addressed, or the last of all signs."""
    above = takewhile(lambda line: not _is_paragraph(line), letter.sentences)
    heading = _PARTY.findall(" ".join(line.text for line in above))
    heading = heading or _PARTY.findall(_WRITER.split(letter.text, maxsplit=1)[0])
    return "OPPONENT" in heading[-1] if heading else "CLAIMANT" in hits[-1].text


def _is_paragraph(line: Sentence) -> bool:
    return line.is_prose and line.length >= _FIRST_PARAGRAPH_WORDS


def _is_whole_object(hit: Hit) -> bool:
    """Not so in "due to the buyer's default"."""
    return not hit.after.startswith((" s ", " failing ", " not ", " having "))


def _blocks(letter: Letter) -> tuple[list[bool], list[bool]]:
    """What the lines above the first paragraph and below the last say of the roles."""
    lines = letter.sentences
    body = [
        index
        for index, line in enumerate(lines)
        if _is_paragraph(line)
        and not (_ADDRESS_LINE.match(line.text) and index < _BLOCK_LINES)
        and not (_SIGNING_OFF.search(line.text) and index >= len(lines) - 2)
    ]
    addressed: list[bool] = []
    signed: list[bool] = []
    if not body:
        return addressed, signed
    block, lines_left = addressed, 0
    for line in lines[: body[0] + 1]:
        if _ADDRESS_LINE.match(line.text):
            block, lines_left = addressed, _BLOCK_LINES
        elif _SENDER_LINE.match(line.text):
            block, lines_left = signed, _BLOCK_LINES
        elif line.is_prose or line.text.startswith((" sub", " re ", " ref")):
            lines_left = 0
        party = _PARTY.search(line.text, 0, 70 if line.is_prose else len(line.text))
        if party and lines_left > 0 and not _WRITER.search(line.text, 0, party.end()):
            block.append(("OPPONENT" in party[0]) == (block is addressed))
            lines_left = 0
        # A name on the line after "Dear Sir" is not the person greeted.
        lines_left = 0 if line.text.startswith(" dear") else lines_left - 1
    for line in lines[body[-1] + 1 :]:
        if _NOT_A_SIGNATURE.match(line.text):
            break
        if (not line.is_prose or _SIGNING_OFF.search(line.text)) and _PARTY.search(line.text):
            signed.append("CLAIMANT" in line.text)
            break
    return addressed, signed
