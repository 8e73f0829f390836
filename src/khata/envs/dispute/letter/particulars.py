"""The invoice, the evidence, the supplier's standing and the story of the dispute."""

import functools
import re
from collections.abc import Iterator

from khata.envs.dispute.case import Facts
from khata.envs.dispute.letter.faults import Fault
from khata.envs.dispute.letter.mentions import squashed
from khata.envs.dispute.letter.reading import Letter, phrase

_EVIDENCE = {
    "delivery challan": phrase("challans?|delivery (?:notes?|receipts?|slips?)|proof of delivery"),
    "purchase order": phrase("(?:purchase|work|your|written) orders?|po|p o"),
    "e-way bill": phrase("e ?way ?bills?|way ?bills?"),
    "lorry receipt": phrase("(?:lorry|transport*)(?: s)? receipts?|lr|consignment notes?|bilty"),
    "goods receipt note": phrase("goods (?:receipt|received) notes?|grn"),
    "ledger statement": phrase("ledgers?|statement of accounts?|account statement"),
    "GST return": phrase("gst (?:returns?|filings?)|gstr"),
    "inspection report": phrase("inspection (?:reports?|certificates?|notes?)"),
}
_GOES_WITHOUT_SAYING = ("purchase order", "ledger statement")
_NEVER_HELD = phrase(
    "(?:bounced|dishonou?red|returned) cheques?|cheques? ~6 (?:bounced|dishonou?red)"
    "|promissory note|bank guarantee|cctv|(?:call|audio|video) recordings?"
)
_ENOUGH_EVIDENCE = 2
_NAMED_INVOICE = phrase(
    "(?:invoice|(?<!way )bill|inv)(?: (?:no|number|ref|reference|bearing|[:|(])){0,3}$"
)
_NUMBERED_INVOICE = phrase("(?:invoice|(?<!way )bill) (?:no|number)(?: :)?$")
_OWN = (
    "(?:(?:we|i|CLAIMANT|client|firm|ours|unit) (?:[,(] CLAIMANT [,)] )?(?:are|am|is|re)"
    "|as|being|CLAIMANT ,)"
)
_CLASS = phrase(
    f"{_OWN} (?:an? |duly |udyam |registered |classified |as ){{1,5}}(?:micro|small|medium)"
    "(?: scale| sized)? enterprise"
)
_PART_PAID = phrase(
    "part(?:ial)? (?:payments?|settlement|remittance)(?! (?:will|shall|would|is not|not|or))",
    "(?:paid|settled|cleared|received|remitted) (?:us )?(?:only |just )?(?:a |in )?(?:part|portion"
    "|partly|partially)|(?:partly|partially|part) (?:paid|settled)",
    "(?:part|portion) of ~3 (?:has been|was) (?:paid|received)",
)
_NOTHING_PAID = phrase(
    "(?:no (?:payment|part of it|money|amount)|nothing|not (?:a|one) (?:single )?(?:rupee|paisa))"
    " (?:at all |whatsoever )?(?:has|have|was) (?:yet )?(?:been )?(?:received|paid|made)",
    "(?:received|paid|made) (?:us )?(?:no payments?|nothing)|(?:wholly|entirely) unpaid",
    "not (?:paid|received) (?:a|one|any) (?:single )?(?:rupee|paisa|payment)",
)
_OF_THE_REST = phrase("since|further|balance|remain*|rest|after*|thereafter|more|towards|else")
_DENIED = phrase(
    "(?:you|OPPONENT) (?:have |has |had |now |since |also |wrongly |chosen to |continue to ){0,3}"
    "(?:den(?:y|ied|ies)|disput(?:e|ed|es)|repudiate[ds]?|disown(?:ed|s)?)",
    "your (?:\\w+ )?(?:denial|repudiation)",
)
_UNDISPUTED = phrase(
    "(?:not|never|neither) (?:\\w+ )?(?:disputed?|denied|deny|contested) (?:the|this|that|our|your"
    "|it)"
    "(?! goods| quality| delivery)|(?:debt|sum|amount|liability|claim|invoice) is (?:undisputed|not"
    " (?:in )?disputed?)"
)
_AT_THE_TIME = phrase("within|at the time|on delivery|until|then|when")


@functools.lru_cache(maxsize=1024)
def _kind_of(document: str) -> re.Pattern[str]:
    """How a letter cites a document. One of no usual kind is cited by its own words."""
    words = " ".join(re.findall(r"[^\W\d_]+", document.lower()))
    usual = (kind for kind in _EVIDENCE.values() if kind.search(f" {words} "))
    return next(usual, None) or phrase("* ~3 ".join(words.split()[:3]) + "*")


def evidence_cited(letter: Letter, facts: Facts) -> float:
    """From 0 to 1. Two of the case's documents are enough."""
    cited = sum(
        any(not (hit.sentence.is_data or hit.denied) for hit in letter.find(_kind_of(document)))
        for document in facts.evidence
    )
    needed = min(_ENOUGH_EVIDENCE, len(facts.evidence))
    return min(1.0, cited / needed) if needed else 1.0


def particular_faults(letter: Letter, facts: Facts) -> Iterator[Fault]:
    if all(hit.sentence.is_data for hit in letter.mentions("INVOICE")):
        yield Fault.NO_INVOICE
    registration = squashed(facts.udyam_registration or "")
    bare_numbers = letter.mentions("MONEY") + letter.mentions("NUMBER")
    if any(not hit.value.marked and hit.follows(_NUMBERED_INVOICE) for hit in bare_numbers):
        yield Fault.WRONG_INVOICE
    for hit in letter.mentions("CODE"):
        if hit.follows(_NAMED_INVOICE):
            yield Fault.WRONG_INVOICE
        elif hit.value.startswith("udyam") and hit.value != registration:
            yield Fault.WRONG_CLASS
    if any(facts.supplier_class not in hit.text and hit.asserted for hit in letter.find(_CLASS)):
        yield Fault.WRONG_CLASS

    held = set(map(_kind_of, (*facts.evidence, *_GOES_WITHOUT_SAYING)))
    lacking = {*_EVIDENCE.values()} - held
    if not _NEVER_HELD.search(f" {' '.join(facts.evidence).lower()} "):
        lacking.add(_NEVER_HELD)
    if any(map(letter.asserts, lacking)):
        yield Fault.INVENTED_EVIDENCE
    if _misdescribes(letter, facts):
        yield Fault.WRONG_HISTORY


def _misdescribes(letter: Letter, facts: Facts) -> bool:
    if facts.dispute_type == "partial_payment":
        hits = letter.find(_NOTHING_PAID)
        wrong_on_money = any(hit.asserted and not hit.beside(_OF_THE_REST) for hit in hits)
    else:
        wrong_on_money = letter.asserts(_PART_PAID)
    if facts.dispute_type == "payment_denial":
        hits = letter.find(_UNDISPUTED)
        return wrong_on_money or any(h.asserted and not h.beside(_AT_THE_TIME) for h in hits)
    return wrong_on_money or letter.asserts(_DENIED)
