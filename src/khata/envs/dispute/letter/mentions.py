"""Finding the values in a letter, so that the rules can read its claims in any spelling.

Each value becomes one upper-case token, such as MONEY3, in otherwise lower-case text. The number
is its place in a list of values. The parties become CLAIMANT and OPPONENT.
"""

import re
from datetime import date, timedelta
from decimal import Decimal
from typing import Any, NamedTuple

from khata.envs.dispute.case import Facts
from khata.envs.dispute.values.amounts import AMOUNT, AMOUNT_OPENINGS, NUMBER, amount_of, number_of
from khata.envs.dispute.values.dates import DATE, DATE_OPENINGS, date_parts, real_date
from khata.envs.dispute.values.names import LONG_FORMS, parse_name

_SECTION_NUMBER = (
    rf"(?:\d{{1,3}}(?:-?[a-z]\b)?(?: ?\(\w{{1,3}}\)){{0,3}}(?![\d%]|,\d\d\d)|{NUMBER})"
)
_SECTIONS = (
    rf"(?:sections?|secs?\.?|ss?\.|u/ss?\.?|§§?|ss?(?= ?\d))[ -]?(?P<sections>{_SECTION_NUMBER}"
    rf"(?:(?:, ?(?:and )?| and | ?[&/-] ?| to | or | read with | r/w ){_SECTION_NUMBER}"
    r"(?![ -]?(?:days|times|per))){0,9})"
)
_CODE = r"(?P<code>(?=[a-z/-]{0,24}\d)[a-z]{1,12}(?:[/-]?\d{1,12}+|[/-][a-z]{1,12}+){1,8}(?!\w))"
_UNIT = (
    r"(?: ?\([\w -]{1,20}\)|\))?(?P<unit> ?%| ?per ?cent\b|(?: {1,2}|-)?x\b|[ -](?:times|fold)\b"
    r"|[ -](?:(?:calendar|working|business|clear|full|more) )?(?:days?|weeks?|hours)\b)"
)
# Most words cannot begin a value, and ruling them out first is cheap.
_OPENINGS = sorted({word[:3] for word in (*AMOUNT_OPENINGS, *DATE_OPENINGS, "section")})
_MAY_OPEN = rf"(?=[\d₹§]|{'|'.join(_OPENINGS)}|ss?\b|u/|[a-z/-]{{1,24}}+\d)"
_VALUE = re.compile(
    rf"(?<![\w']){_MAY_OPEN}(?:{DATE}|{_SECTIONS}|(?!rs\d|inr\d){_CODE}|{AMOUNT}(?:{_UNIT})?)"
)
_PLAIN_CODE = re.compile(rf"(?!{DATE}|{_SECTIONS}|rs\d|inr\d){_CODE}")
_THIS_INVOICE = "thisinvoice0"
_RANGE = re.compile(r"(\d+) ?(?:-|to) ?(\d+)")
_SUBSECTION = re.compile(r"\(\w+\)")
_LISTED = re.compile(NUMBER)
_SCALED = re.compile(r"lakh|lac|crore|thousand|\d ?(?:cr|l|k)\b")
_TOKEN = re.compile(r"[A-Z]+\d+|m/s\b|\w+(?:'t\b)?|[,:;()|&=+\n{}$€£]")
_POSSESSIVE = re.compile(r"'s\b")
_SPELT_OUT = {**LONG_FORMS, "cannot": "not", "whilst": "while", "messrs": "m/s"}
_LEGAL_FORMS = frozenset(("private", "p", "limited", "llp", "company", "(", ")"))


class Money(NamedTuple):
    amount: Decimal
    marked: bool
    """By a currency, a scale or grouping commas. A bare number may be a PIN code or a year."""
    rounded_to: Decimal
    in_lakhs: bool
    """As in "5.47 lakh", which everyone reads as a rounding."""


class Marked(NamedTuple):
    tokens: list[str]
    values: list[Any]


def mark(text: str, facts: Facts) -> Marked:
    values: list[Any] = []
    written: dict[str, str] = {}
    invoice = squashed(facts.invoice_no)

    def replace(match: re.Match[str]) -> str:
        kind, value = _read(match, invoice, facts)
        values.append(value)
        token = f"{kind}{len(values) - 1}"
        written[token] = match[0]
        return f" {token} " if kind else match[0]

    text = _with_whole_invoice_no(text.lower().replace("×", " x "), facts.invoice_no.lower())
    words = _TOKEN.findall(_POSSESSIVE.sub(" s", _VALUE.sub(replace, text)))
    tokens = ["not" if word[-2:] == "'t" else _SPELT_OUT.get(word, word) for word in words]
    return Marked(_with_parties(tokens, written, facts), values)


def squashed(code: str) -> str:
    return "".join(filter(str.isalnum, code.lower()))


def _with_whole_invoice_no(text: str, invoice_no: str) -> str:
    """Write the invoice number as one code, whatever its own form and its separators."""
    for separator in (" ", " / ", " - "):
        text = text.replace(re.sub(r"[/-]", separator, invoice_no), invoice_no)
    if _PLAIN_CODE.fullmatch(invoice_no):
        return text
    # A bare number such as 15 is the invoice's only where it is introduced as that.
    lead = r"((?:invoice|bill|inv|no|number|ref)\b[ .:#|]*)" if invoice_no.isdigit() else r"()"
    return re.sub(rf"{lead}(?<!\w){re.escape(invoice_no)}(?!\w)", rf"\1 {_THIS_INVOICE} ", text)


def _read(match: re.Match[str], invoice: str, facts: Facts) -> tuple[str, object]:
    if match["code"]:
        code = squashed(match["code"])
        return "INVOICE" if code in (invoice, _THIS_INVOICE) else "CODE", code
    if match["sections"]:
        return "SECTION", _section_numbers(match["sections"])
    if not match["number"]:
        return "DATE", _date(*date_parts(match), facts)
    number, unit = amount_of(match), match["unit"]
    if unit and number is not None:
        if "%" in unit or "cent" in unit:
            return "PERCENT", number
        if "day" in unit or "week" in unit:
            return "DAYS", number * (7 if "week" in unit else 1)
        return ("DAYS", number / 24) if "hour" in unit else ("TIMES", number)
    written = match["number"]
    scaled = _SCALED.search(written)
    marked = bool(match["before"] or match["after"] or scaled or "," in written)
    if written == "one" or not (marked or written[0].isdigit()):  # "not one rupee" is no figure
        return "", None
    if number is None:
        number = Decimal(re.sub(r"\D", "", written))
    exponent = int(number.normalize().as_tuple().exponent)
    rounded_to = Decimal(10) ** max(exponent, 0)
    money = Money(number, marked, rounded_to, bool(scaled) and "." in written)
    return "MONEY" if marked or number >= 100 else "NUMBER", money


def _date(year: int | None, month: int, day: int, facts: Facts) -> date | None:
    """A date with no year is the one that the case knows, or else the nearest."""
    if year is not None:
        return real_date(year, month, day)
    last_day = facts.last_day_to_pay
    for known in (facts.due_date, facts.accepted_on, last_day, last_day + timedelta(1)):
        if (known.month, known.day) == (month, day):
            return known
    years = range(facts.as_of.year - 1, facts.as_of.year + 2)
    choices = [found for year in years if (found := real_date(year, month, day))]
    return min(choices, key=lambda choice: abs(choice - facts.as_of), default=None)


def _section_numbers(text: str) -> frozenset[int]:
    text = _SUBSECTION.sub("", text)
    numbers = {int(number_of(found[0]) or 0) for found in _LISTED.finditer(text)}
    for low, high in _RANGE.findall(text):
        numbers.update(range(int(low), min(int(high), int(low) + 12)))
    return frozenset(numbers)


def _with_parties(tokens: list[str], written: dict[str, str], facts: Facts) -> list[str]:
    # A name may hold what looks like a value, as "3 Star Traders" does.
    words = [squashed(written[token]) or token if token in written else token for token in tokens]
    cores = {
        "CLAIMANT": squashed(parse_name(facts.claimant).core),
        "OPPONENT": squashed(parse_name(facts.opponent).core),
    }
    parties = sorted(cores.items(), key=lambda party: -len(party[1]))
    initials = {core[:1] for core in cores.values()}
    marked: list[str] = []
    resume = 0
    for start, token in enumerate(tokens):
        if start < resume:
            continue
        for role, core in parties if words[start][0] in initials else ():
            if core.startswith(words[start]) and (end := _name_end(words, start, core)):
                if marked[-1:] == ["m/s"]:
                    marked.pop()
                token, resume = role, end
                break
        marked.append(token)
    return marked


def _name_end(tokens: list[str], start: int, core: str) -> int | None:
    letters = ""
    end = start
    while letters != core:
        if end == len(tokens) or tokens[end] == "\n" or not core.startswith(letters):
            return None
        letters += tokens[end] * tokens[end].isalnum()
        end += 1
    if tokens[end : end + 2] == ["and", "company"]:
        end += 2
    for after, token in enumerate(tokens[end : end + 5], end + 1):
        if token not in _LEGAL_FORMS:
            break
        end = end if token in "()" else after
    return end
