"""A column of numbers as people write them. The decimal mark is decided for the whole column."""

import re
from typing import NamedTuple

import polars as pl

from khata.importing.maps import Unit

MONEY_UNITS = {"rupees": 1.0, "thousand": 1e3, "lakh": 1e5, "million": 1e6, "crore": 1e7}
_SCALE = {"number": 1.0, "fraction": 1.0, "percent": 0.01, **MONEY_UNITS}
_MONEY_WORDS = {
    **dict.fromkeys(("lakh", "lakhs", "lac", "lacs", "l"), 1e5),
    **dict.fromkeys(("crore", "crores", "cr"), 1e7),
    **dict.fromkeys(("thousand", "k"), 1e3),
    **dict.fromkeys(("million", "mn"), 1e6),
}
_RUPEES = r"₹|\brs\b\.?|\binr\b|^rs\.?|^inr|inr$|\brupees\b|/-$"
_SHAPE = r"^(?<open>\()?(?<sign>[-+])?(?<digits>[\d.,']+)(?<power>e[-+]?\d{1,3})?(?<word>%|[a-z]+\.?)?(?<close>[-)])?$"  # noqa: E501


def money_unit_in(header: str | None) -> str:
    """The unit that a header such as "Sales (Rs. cr)" names, for a draft map."""
    words = re.findall("[a-z]{2,}", (header or "").lower())
    scales = [_MONEY_WORDS.get(word) or _MONEY_WORDS.get(word.removesuffix("s")) for word in words]
    return next((unit for unit, scale in MONEY_UNITS.items() if scale in scales), "rupees")


def _written_with(decimal: str) -> str:
    """Digits grouped in threes, or the Indian way, before an optional fraction."""
    group, mark = ("[,']", r"\.") if decimal == "." else ("[.']", ",")
    whole = rf"\d+|[1-9]\d{{0,2}}(?:{group}\d{{3}})+|[1-9]\d?(?:{group}\d\d)+{group}\d{{3}}"
    return rf"^(?:(?:{whole})(?:{mark}\d*)?|{mark}\d+)$"


class Numbers(NamedTuple):
    values: pl.Series
    """Rupees, or a plain ratio: 12% is 0.12. Null where the cell is blank or no number."""
    doubt: tuple[int, str] | None
    """The index of a cell that cannot be read without a guess, and what to do about it."""


def read_numbers(cells: pl.Series, unit: Unit, decimal: str | None, dot_usual: bool) -> Numbers:
    money = unit in MONEY_UNITS
    text = cells.str.to_lowercase()
    in_rupees = text.str.contains(_RUPEES) & money
    text = text.str.replace_all(_RUPEES, "") if money else text
    text = text.str.replace_all(r"(\d)\s(\d)", "${1}'${2}")  # a space between digits groups them
    text = text.str.replace_all(r"\s", "").str.replace_many(["−", "–", "’"], ["-", "-", "'"])
    parts = text.str.extract_groups(_SHAPE).struct.unnest()
    digits, word = parts["digits"], parts["word"].str.strip_suffix(".")

    fits = {mark: digits.str.contains(_written_with(mark)) for mark in ".,"}
    only = {mark: (fits[mark] & ~fits[other]).arg_true() for mark, other in (".,", ",.")}
    doubt = None
    if decimal is None:
        decimal = "," if len(only[","]) > len(only["."]) else "."
        either = (fits["."] & fits[","] & digits.str.contains("[.,]")).arg_true()
        fix = 'Set format.decimal = "." or "," in the map.'
        if len(only["."]) and len(only[","]):
            odd = only["." if decimal == "," else ","][0]
            doubt = odd, f"has another decimal mark than the rest of its column. {fix}"
        elif len(either) and not (len(only["."]) or len(only[","]) or dot_usual):
            doubt = either[0], f"may have a decimal mark or a thousands separator. {fix}"

    plain = digits.str.replace_all("[,']" if decimal == "." else "[.']", "").str.replace(",", ".")
    number = (plain + parts["power"].fill_null("")).cast(pl.Float64, strict=False)
    words = _MONEY_WORDS if money else {"%": 0.01} if unit != "number" else {"x": 1.0}
    stated = word.replace_strict(words, default=None, return_dtype=pl.Float64)
    bare = word.is_null() & number.is_not_null()
    if unit == "percent" and bare.sum() >= 5 and not doubt:
        sizes = number.filter(bare)
        if (sizes <= 1).all() and (sizes % 1 > 0).any():
            fix = 'A spreadsheet stores 12% as 0.12: if so, set unit = "fraction".'
            doubt = (bare & (number > 0)).arg_true()[0], f"is under 1%, like its column. {fix}"
    if money and unit != "rupees" and (in_rupees & bare).any() and not doubt:
        fix = f'may be in rupees or in {unit}. Write its unit, or set unit = "rupees".'
        doubt = (in_rupees & bare).arg_true()[0], fix

    bracketed, closing = parts["open"].is_not_null(), parts["close"].fill_null("")
    negative = bracketed | (closing == "-") | (parts["sign"].fill_null("") == "-")
    scale = stated.zip_with(word.is_not_null(), pl.Series([_SCALE[unit]]))
    values = (number * scale * (1 - 2 * negative.cast(pl.Int8))).round_sig_figs(15)
    sound = fits[decimal] & (bracketed == (closing == ")")) & values.is_finite()
    return Numbers(pl.select(pl.when(sound).then(values)).to_series(), doubt)
