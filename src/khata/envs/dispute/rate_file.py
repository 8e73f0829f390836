"""Reading a user's table of Bank Rates. Play needs no extra, so this cannot use `importing`."""

import csv
import re
from datetime import date
from decimal import Decimal
from pathlib import Path

from khata.core.errors import UsageError
from khata.core.validation import clip
from khata.envs.dispute.rates import BANK_RATE, RateTable
from khata.envs.dispute.values.dates import parse_date

MAX_BYTES = 1_000_000
MAX_COLUMNS = 100
_HEADING = re.compile(r"date|effective|w\.?e\.?f", re.IGNORECASE)
_PERCENT = re.compile(r"(\d{1,2}(?:[.,]\d{1,16})?(?:E[+-]0\d)?) ?%?")
_NUMERIC_DATE = re.compile(r"(\d\d?)[-/.](\d\d?)[-/.]\d+")
_MIDNIGHT = re.compile(r"[ T]00:00(?::00)?Z?$")
_LOWEST, _HIGHEST = 1, 30
_FIRST_YEAR, _LAST_YEAR = 1935, 2100  # the RBI opened in the first

Row = tuple[int, str, str]
"""A line's number, its date and its rate."""


def read_rates(path: str | Path) -> RateTable:
    """The built-in table, with a CSV file's `effective_date,rate` rows from its first date on."""
    try:
        with Path(path).open("rb") as file:
            raw = file.read(MAX_BYTES + 1)
        if len(raw) > MAX_BYTES:
            raise ValueError(f"it is over the limit of {MAX_BYTES:,} bytes")
        lines = raw.decode("utf-8-sig").splitlines()
        return BANK_RATE.updated(_rates(_rows(lines)))
    except UnicodeDecodeError:
        raise UsageError(f"The rate table {path} is not UTF-8. Save it as CSV UTF-8.") from None
    except (OSError, ValueError, csv.Error) as fault:
        raise UsageError(f"Cannot use the rate table {path}: {fault}.") from None


def _rows(lines: list[str]) -> list[Row]:
    for start, line in enumerate(lines, 1):
        delimiter = max(",;\t|", key=line.count)
        headings = next(csv.reader([line], delimiter=delimiter), [])
        if len(headings) > MAX_COLUMNS:
            raise ValueError(f"line {start} is over the limit of {MAX_COLUMNS} columns")
        days = [i for i, heading in enumerate(headings) if _HEADING.search(heading)]
        rates = [i for i, h in enumerate(headings) if "rate" in h.lower() and i not in days]
        rates = [i for i in rates if "bank" in headings[i].lower()] or rates
        if len(days) == len(rates) == 1 and "repo" not in headings[rates[0]].lower():
            rows = []
            body = csv.reader(lines[start:], delimiter=delimiter, skipinitialspace=True)
            for number, cells in enumerate(body, start + 1):
                if any(cell.strip() for cell in cells[len(headings) :]):
                    raise ValueError(f"line {number} has more cells than the header")
                cells += [""] * len(headings)
                if "".join(cells).strip() and not cells[0].startswith("#"):
                    rows.append((number, cells[days[0]].strip(), cells[rates[0]].strip()))
            return rows
    raise ValueError("it needs a header with the columns effective_date and rate (the Bank Rate)")


def _rates(rows: list[Row]) -> dict[date, Decimal]:
    if not rows:
        raise ValueError("it has no rows")
    rates: dict[date, Decimal] = {}
    for number, day_text, rate_text in rows:
        day, written = parse_date(_MIDNIGHT.sub("", day_text)), _PERCENT.fullmatch(rate_text)
        if day is None:
            raise ValueError(f"line {number}: write the date '{clip(day_text)}' as YYYY-MM-DD")
        if not _FIRST_YEAR <= day.year <= _LAST_YEAR:
            raise ValueError(f"line {number}: {day} is not from {_FIRST_YEAR} to {_LAST_YEAR}")
        percent = Decimal(written[1].replace(",", ".") if written else 0)
        if not _LOWEST <= percent <= _HIGHEST:
            raise ValueError(
                f"line {number}: '{clip(rate_text)}' is not a percentage from {_LOWEST} to"
                f" {_HIGHEST}, such as 5.75"
            )
        if rates.setdefault(day, percent) != percent:
            raise ValueError(f"line {number} gives a second rate for {day}")
    _require_day_first(rows)
    return rates


def _require_day_first(rows: list[Row]) -> None:
    """Spreadsheets write 05/12/2025 in either order, so some row has to show which."""
    numeric = [(row, parts) for row in rows if (parts := _NUMERIC_DATE.match(row[1]))]
    unclear = [row for row, parts in numeric if int(parts[1]) != int(parts[2])]
    if unclear and all(int(parts[1]) <= 12 for _, parts in numeric):
        number, text, _ = unclear[0]
        raise ValueError(f"line {number}: '{text}' may be day or month first; write YYYY-MM-DD")
