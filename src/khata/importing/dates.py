"""A column of dates. The order of day and month is decided for the whole column."""

from datetime import datetime
from typing import NamedTuple

import polars as pl

from khata.importing.maps import Format

YEARS = (1800, 2200)
"""A date outside these is a slip, or stands for "never", as 9999-12-31 does."""
SERIAL = r"^\d{5}(?:[.,]\d+)?$"
"""A spreadsheet's count of days. It is read only on request, as 50125 may also be 5/1/25."""
_DAY_ZERO = {1900: datetime(1899, 12, 30), 1904: datetime(1904, 1, 1)}
_TIME = r"(?:[t,]|\s)\s*(?<hour>\d{1,2}):(?<minute>\d\d)(?::(?<second>\d\d)(?:\.\d+)?)?\s*(?<half>[ap]m)?\s*(?:z|ist|utc|[-+]\d\d:?\d\d)?$"  # noqa: E501
_NUMERIC = r"^(\d{1,2}) (\d{1,2}) (?:\d\d){1,2}$"
_WEEKDAY = r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*"
_PLAIN = {r"^\d{4} ": ("%Y %m %d", "%Y %B %d"), r"^\d{8}$": ("%Y%m%d",)}


class Moments(NamedTuple):
    values: pl.Series
    """Date and time as written, with no time zone. Null where the cell is blank or no date."""
    doubt: tuple[int, str] | None
    assumed: bool
    """Whether day-first was taken for granted, since no cell settles the order."""


def read_moments(cells: pl.Series, how: Format) -> Moments:
    text, order = cells.str.to_lowercase(), how.dates
    time = text.str.extract_groups(_TIME).struct.unnest()
    day = text.str.replace(_TIME, "").str.replace(_WEEKDAY, "")
    day = day.str.replace(r"(\d)(?:st|nd|rd|th)\b(?: of\b)?", "$1").str.replace(r"\bsept\b", "sep")
    day = day.str.replace_all(r"[\s/.,'-]+", " ").str.strip_chars()

    first, second = (day.str.extract(_NUMERIC, group).cast(pl.Int32) for group in (1, 2))
    day_first, month_first = (first > 12).arg_true(), (second > 12).arg_true()
    doubt, assumed = None, False
    if order is None:
        order = "month-first" if len(month_first) > len(day_first) else "day-first"
        assumed = not (len(day_first) or len(month_first)) and bool((first != second).any())
        if len(day_first) and len(month_first):
            odd = (month_first if order == "day-first" else day_first)[0]
            fix = 'Set format.dates = "day-first" or "month-first" in the map.'
            doubt = odd, f"orders day and month unlike the rest of its column. {fix}"

    orders = ("%d %m" if order == "day-first" else "%m %d", "%d %B", "%B %d")
    layouts = {
        **_PLAIN,
        r" \d{4}$": tuple(f"{start} %Y" for start in orders),
        r"^\w{1,2} \w+ \d\d$|^[a-z]+ \d+ \d\d$": tuple(f"{start} %y" for start in orders),
    }
    date = pl.coalesce(
        pl.when(pl.lit(day).str.contains(shape)).then(pl.lit(day).str.to_date(layout, strict=False))
        for shape, choices in layouts.items()
        for layout in choices
    )
    hour, minute, seconds = (
        pl.lit(time[part]).cast(pl.Int64).fill_null(0) for part in ("hour", "minute", "second")
    )
    half = pl.lit(time["half"])
    hour = pl.when(half.is_null()).then(hour).otherwise(hour % 12 + 12 * (half == "pm"))
    moment = date.cast(pl.Datetime) + pl.duration(hours=hour, minutes=minute, seconds=seconds)
    if how.serial_dates:
        days = text.str.extract(SERIAL, 0).str.replace(",", ".").cast(pl.Float64, strict=False)
        since = pl.duration(seconds=pl.lit((days * 86400).round().cast(pl.Int64)))
        moment = moment.fill_null(pl.lit(_DAY_ZERO[how.serial_dates]) + since)
    real = (hour < 24) & (minute < 60) & (seconds < 61) & moment.dt.year().is_between(*YEARS)
    return Moments(pl.select(pl.when(real).then(moment)).to_series(), doubt, assumed)
