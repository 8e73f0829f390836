"""Dates. Numbers alone are day first, unless the year leads."""

import re
from datetime import date

from khata.envs.dispute.values import tidy

# The standard library's names follow the process's locale.
_MONTH_NAMES = (
    "january february march april may june july august september october november december"
)
MONTHS = _MONTH_NAMES.split()
_MONTH_BY_START = {name[:3]: number for number, name in enumerate(MONTHS, 1)}
_ORDINAL_NAMES = (
    "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth thirteenth"
    " fourteenth fifteenth sixteenth seventeenth eighteenth nineteenth twentieth"
)
_ORDINALS = {name: day for day, name in enumerate(_ORDINAL_NAMES.split(), 1)}
_ORDINALS |= {f"twenty-{name}": 20 + day for name, day in _ORDINALS.items() if day < 10}
_ORDINALS |= {"thirtieth": 30, "thirty-first": 31}

_MONTH = rf"(?:{'|'.join(dict.fromkeys([*MONTHS, 'sept', *_MONTH_BY_START]))})(?![a-z])"
_DAY = r"\d\d?(?:st|nd|rd|th)?"
DATE = (
    r"(?<![\w/])(?:"
    r"(?P<y1>\d{4})[-/.](?P<m1>\d\d?)[-/.](?P<d1>\d\d?)(?:t[\d:.]{5,15}z?)?"
    r"|(?P<d2>\d\d?)(?P<mark>[-/.])(?P<m2>\d\d?)(?P=mark)(?P<y2>\d{4}|\d\d)"
    rf"|(?P<d3>{_DAY}|(?:{'|'.join(_ORDINALS)})(?= (?:day )?of))(?: day)?(?: of)?[ ./-]?"
    rf"(?P<m3>{_MONTH})(?:\.?(?:,? ?|[-/])(?P<y3>\d{{4}}|'\d\d|(?<!, )\d\d(?![,.]\d| days)))?"
    rf"|(?P<m4>{_MONTH})\.?[ -](?:the )?(?P<d4>{_DAY})(?:(?:, ?|[ -])(?P<y4>\d{{4}}))?"
    r")(?![\w/]|,\d)"
)
"""A date in lower-case text. `date_parts` reads a match."""

DATE_OPENINGS = (*MONTHS, *_ORDINALS)

_WEEKDAY = r"(?:mon|tues?|wed(?:nes)?|thu(?:rs?)?|fri|sat(?:ur)?|sun)(?:day)?"
_ONE_DATE = re.compile(
    rf"(?:(?:due )?on )?(?:{_WEEKDAY}\.?,? )?(?:the )?{DATE}(?: 00:00:00| \({_WEEKDAY}\))?\.?"
)
_SPACED = re.compile(r"(?<=\d) ?([-/.]) ?(?=\d)")


def date_parts(match: re.Match[str]) -> tuple[int | None, int, int]:
    """The year, if one is given, the month and the day. They may not make a real date."""
    form = next(form for form in "1234" if match["d" + form])
    year, month, day = match.group("y" + form, "m" + form, "d" + form)
    return (
        None if year is None else int(year) if len(year) == 4 else 2000 + int(year[-2:]),
        _MONTH_BY_START.get(month[:3]) or int(month),
        _ORDINALS.get(day) or int(day.rstrip("stndrh")),
    )


def real_date(year: int | None, month: int, day: int) -> date | None:
    try:
        return date(year or 0, month, day)
    except ValueError:
        return None


def parse_date(value: object) -> date | None:
    """The one whole date that `value` states."""
    text = _SPACED.sub(r"\1", tidy(value.isoformat() if isinstance(value, date) else value))
    match = _ONE_DATE.fullmatch(text)
    return real_date(*date_parts(match)) if match else None


def spelled(day: date) -> str:
    return f"{day.day} {MONTHS[day.month - 1].title()} {day.year}"
