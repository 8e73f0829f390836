"""Reading an email by rules of thumb, as the reference does."""

import re
from collections import Counter
from collections.abc import Mapping
from datetime import date, timedelta
from decimal import Decimal
from typing import Any

from khata.envs.dispute.answers import as_number
from khata.envs.dispute.case import Label
from khata.envs.dispute.values.amounts import AMOUNT, amount_of
from khata.envs.dispute.values.dates import DATE, date_parts, real_date
from khata.envs.dispute.values.names import parse_name

_AMOUNT, _DATE = re.compile(AMOUNT), re.compile(DATE)
_SENTENCE_END = re.compile(r"(?<!\bRs)(?<!Pvt)(?<!\bno)(?<!\bdt)[.?!] (?=[A-Z₹\d])|\n")
_FIRM = re.compile(
    r"(?<![\w/-])(?!(?:Dear|For|The|Our|To|From|Respected|Original|Purchase|Mr|Ms|Rs|INR|On|Ram"
    r"|An?)\b)"
    r"[A-Z][a-z]+(?: (?:& )?(?!Rs\b)(?:Pvt\.(?= L)|[A-Z][a-z]+|LLP))+"
)
_CODE = re.compile(r"\b[A-Z]{2,}[-/][\w/-]*\d")
_OTHER_BILL = re.compile(
    r"earlier (?:inv|bill|supply)|previous|\bold\b|prior|last time|purana|pichhl|pehle wal"
)
_BYSTANDER = re.compile(
    r"transport|other customer|introduced|supplier,|copy|by mistake|not ours|bhi\b"
)
_FELL_THROUGH = re.compile(
    r"\b(?:not|never|no|but|yet|nahi)\b|promis|offer|spoke|bounc|dishono|return|come back|fail"
)
_BALANCE = re.compile(r"balance|leaves|remain|short by|outstanding|overdue|baaki|bacha|abhi")
_TERM = re.compile(r"\b(\d{1,3})[ -](?:days?|din)")
_DUE = re.compile(r"\bdue\b|payable|pay(?:ment)? by|ran out|fixed|agreed|\btak\b|matured")
_DELIVERED = re.compile(
    r"deliver|reached|unloaded|handed|received the|recieved the|pahunch|arrived"
)
_STANCE = re.compile(
    r"(?P<refuses>refus|\bden(?:y|ie)|reject|disput|contest|disown|repudiat|declin|cancel"
    r"|\b(?:no|not|nothing|never)\b(?: (?!den|disput)\w+){0,4}? (?:liab|owe|payable|debt|obligation"
    r"|be paid)"
    r"|will not (?:pay|be)|owes? (?:us )?nothing|no payment will|forget the money"
    r"|mana k|inkaar|mukar|nahi (?:denge|milega|dunga))"
    r"|admit|acknowledg|confirm|accept(?:ed)? th|agreed? (?:that )?it|own(?:ed)? up|assur"
    r"|maan liya|kabool|de denge"
)
_REVERSED = re.compile(
    r"(?:\b(?:not|no|never|nobody|short of)(?: \w+)?|(?:withdr|retract|overrul"
    r"|ignor)\w*(?: (?!and )\w+){0,4}) $"
)
_REVERSED_AFTER = re.compile(r"\w*(?: \w+){0,5} withdrawn|\w* nahi")
_HINDSIGHT = re.compile(r"having (?:earlier|first|once).*")


def firms(text: str) -> list[str]:
    return _FIRM.findall(text)


def amounts(sentence: str) -> list[Decimal]:
    """Those marked as money."""
    matches = _AMOUNT.finditer(sentence.lower())
    marked = (m for m in matches if m["before"] or m["after"] or re.search(",|lakh", m["number"]))
    return [amount for match in marked if (amount := amount_of(match))]


def dates(sentence: str) -> list[date]:
    found = (real_date(*date_parts(match)) for match in _DATE.finditer(sentence.lower()))
    return [day for day in found if day and 1990 < day.year < 2100]


def read_label(email: Mapping[str, str]) -> Label:
    sentences = _on_this_invoice(email)
    if _payments(sentences):
        return "partial_payment"
    # The buyer's last word counts.
    text = _HINDSIGHT.sub("", "\n".join(sentences))
    refuses = False
    for stance in _STANCE.finditer(text):
        before = text[max(0, stance.start() - 50) : stance.start()]
        is_reversed = _REVERSED.search(before) or _REVERSED_AFTER.match(text, stance.end())
        refuses = bool(stance["refuses"]) != bool(is_reversed)
    return "payment_denial" if refuses else "delayed_payment"


def read_facts(email: Mapping[str, str]) -> dict[str, Any]:
    sentences = _on_this_invoice(email)
    sent_on = date.fromisoformat(email["date"])
    total = max((amount for sentence in sentences for amount in amounts(sentence)), default=0)
    due_date = _due_date(sentences) or sent_on
    claimant, opponent = _parties(email["body"])
    return {
        "claimant": claimant,
        "opponent": opponent,
        "amount": as_number(max(Decimal(0), total - sum(_payments(sentences), Decimal(0)))),
        "due_date": due_date.isoformat(),
        "days_overdue": max(0, (sent_on - due_date).days),
    }


def _on_this_invoice(email: Mapping[str, str]) -> list[str]:
    """The sentences, in lower case, without those on a bill that is older."""
    sentences = _SENTENCE_END.split(email["body"])
    codes = set(_CODE.findall(email["body"]))
    serials = {code: max(map(int, re.findall(r"\d{3,12}", code)[-2:]), default=0) for code in codes}
    oldest = min(sorted(codes), key=lambda code: (serials[code], code)) if len(codes) > 1 else None
    return [
        sentence.lower()
        for sentence in sentences
        if not _OTHER_BILL.search(sentence.lower()) and not (oldest and oldest in sentence)
    ]


def _payments(sentences: list[str]) -> list[Decimal]:
    total = max((amount for sentence in sentences for amount in amounts(sentence)), default=0)
    return [
        amount
        for sentence in sentences
        if not (_FELL_THROUGH.search(sentence) or _BALANCE.search(sentence))
        for amount in amounts(sentence)
        if amount < total
    ]


def _due_date(sentences: list[str]) -> date | None:
    start = term = None
    for sentence in sentences:
        days = dates(sentence)
        credit = _TERM.search(sentence)
        if _FELL_THROUGH.search(sentence) and amounts(sentence):
            continue
        if days and (_DUE.search(sentence) or credit) and not _DELIVERED.search(sentence):
            return max(days)
        if days and (_DELIVERED.search(sentence) or "accept" in sentence):
            start = max(days)
        term = int(credit[1]) if credit else term
    return start + timedelta(term) if start and term else start


def _parties(body: str) -> tuple[str, str]:
    """The claimant signs. The opponent is the other firm that is most spoken of."""
    own_words = re.split(r"\n[^\n]*\n(?:From:[^\n]*\n)?> ", body)[0]
    named = firms(own_words)
    claimant = named[-1] if named else ""
    others = Counter(
        firm
        for sentence in _SENTENCE_END.split(body)
        if not _BYSTANDER.search(sentence.lower())
        for firm in firms(sentence)
        if parse_name(firm).core != parse_name(claimant).core
    )
    return claimant, max(others, key=others.__getitem__, default="")
