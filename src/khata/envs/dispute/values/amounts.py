"""Numbers and sums of money, in digits, in words or in both."""

import re
from decimal import Decimal

from babel.numbers import format_decimal

from khata.envs.dispute.values import tidy

_UNITS = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen"
    " sixteen seventeen eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_WORDS: dict[str, int | Decimal] = {
    **{word: value for value, word in enumerate(_UNITS.split())},
    **{word: 10 * value for value, word in enumerate(_TENS.split(), 2)},
}
_FRACTIONS = {"half": Decimal("0.5"), "quarter": Decimal("0.25")}
_SCALES = {
    "hundred": 100,
    **dict.fromkeys(("thousands", "thousand", "hazaar", "hazar", "हज़ार", "हजार", "k"), 10**3),
    **dict.fromkeys(("lakhs", "lakh", "lacs", "lac", "लाख", "l"), 10**5),
    **dict.fromkeys(("million", "mn"), 10**6),
    **dict.fromkeys(("crores", "crore", "crs", "cr", "करोड़"), 10**7),
}

_WORD = rf"(?:{'|'.join(_WORDS)})\b"
_DIGITS = r"(?>\d{1,15}(?:,\d{2,3}){0,6}(?:\.\d{1,16})?)(?!\d)"
_SPELLED = rf"(?>{_WORD}(?:[ -]{_WORD})?(?: point(?: {_WORD}){{1,3}})?(?: and a (?:half|quarter))?)"
_SCALE = rf"(?:[ -]?(?:{'|'.join(_SCALES)})(?!\w)){{1,2}}"
_UNIT_NEXT = r"(?![ -]?(?:days?|%|per ?cent|pais[ae]|times))"
_MORE = rf"(?:,? (?:and )?{_SPELLED}| {_DIGITS}){_SCALE}"
_LAST = rf"(?:,? (?:and )?{_SPELLED}| (?:\d\d?,)?\d{{3}}\b){_UNIT_NEXT}"  # never a date's day
NUMBER = rf"(?:{_DIGITS}|{_SPELLED})(?:{_SCALE}(?:{_MORE}){{0,4}}(?:{_LAST})?)?"
_CURRENCY = r"(?:₹|(?:indian )?rupees?|rupaye|rs|inr|रु)"
AMOUNT = (
    rf"(?<!\w)(?P<before>{_CURRENCY}[.:]? ?)?(?P<number>{NUMBER})(?: ?/[-=])?"
    rf"(?P<after> ?{_CURRENCY}(?!\w)(?!\.? ?\d++(?! pais)))?"
    rf"(?:,? (?:and )?(?P<paise>pais[ae] {NUMBER}|{NUMBER} pais[ae]))?"
)
"""A number in lower-case text, with any mark of money around it. `amount_of` reads a match."""

AMOUNT_OPENINGS = (*_WORDS, "indian", "rupee", "rupaye", "rs", "inr")
"""The Latin words with which a match of `AMOUNT` can begin."""

_AMOUNT = re.compile(AMOUNT)
_PIECE = re.compile(r"\d+(?:,\d+)*(?:\.\d+)?|[^\d\s,-]+")
_WELL_GROUPED = re.compile(r"(?:\d+|\d{1,3}(?:,\d{3})+|\d{1,3}(?:,\d\d)+,\d{3})(?:\.\d+)?")
_SPACED_GROUP = re.compile(r"(?<=\d),? (?=(?:\d\d,? )*\d{3}\b)")
_AROUND_AN_AMOUNT = re.compile(rf"(?:[ .,()/=]|/-|only|{_CURRENCY})*+")
_DAYS = re.compile(
    rf"(?:overdue by )?({NUMBER})(?:[ -]?(?:calendar )?d(?:ays?)?)?(?: overdue| late| past due)?\.?"
)


def number_of(text: str) -> Decimal | None:
    """The value of a match of `NUMBER`, or None where its commas make no sense."""
    total = group = Decimal(0)
    largest, place = 0, Decimal(1)
    for piece in _PIECE.findall(text):
        if piece[0].isdigit():
            if not _WELL_GROUPED.fullmatch(piece):
                return None
            group += Decimal(piece.replace(",", ""))
        elif piece == "point":
            place = Decimal("0.1")
        elif piece in _WORDS and place < 1:
            digits = len(str(_WORDS[piece]))
            group, place = group + _WORDS[piece] * place / 10 ** (digits - 1), place / 10
        elif piece == "hundred":
            group *= 100
        elif scale := _SCALES.get(piece):
            total = (total + group) * scale if scale > largest else total + group * scale
            group, largest, place = Decimal(0), max(largest, scale), Decimal(1)
        else:
            group += _WORDS.get(piece) or _FRACTIONS.get(piece, 0)
    return total + group


def amount_of(match: re.Match[str]) -> Decimal | None:
    rupees = number_of(match["number"])
    if rupees is None or not match["paise"]:
        return rupees
    return rupees + (number_of(match["paise"]) or Decimal(0)) / 100


def parse_amount(value: object) -> Decimal | None:
    """The one sum that `value` states. A range, a list or a negation states none."""
    text = _SPACED_GROUP.sub(",", tidy(value))
    amounts = {amount_of(match) for match in _AMOUNT.finditer(text)}
    if len(amounts) == 1 and _AROUND_AN_AMOUNT.fullmatch(_AMOUNT.sub("", text)):
        return amounts.pop()
    return None


def parse_days(value: object) -> int | None:
    match = _DAYS.fullmatch(tidy(value))
    days = number_of(match[1]) if match else None
    return int(days) if days is not None and days == int(days) else None


def grouped(amount: Decimal) -> str:
    """In lakhs and crores, as in 1,04,50,000, with paise only where there are some."""
    pattern = "#,##,##0" if amount == int(amount) else "#,##,##0.00"
    return format_decimal(amount, pattern, locale="en_IN")
