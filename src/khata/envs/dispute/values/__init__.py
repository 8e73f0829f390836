"""Amounts, dates and firms' names, read by meaning in their usual Indian spellings."""

import re

from khata.core.text import normalized

MAX_VALUE_CHARS = 300
"""A longer answer is not one value."""

_LOOKALIKES = {
    **dict.fromkeys("\u2010\u2011\u2012\u2013\u2212", "-"),
    **dict.fromkeys("\u2018\u2019", "'"),
    **dict.fromkeys("\u201c\u201d", '"'),
    **dict.fromkeys("\u00ad\u200b\u200c\u200d\u2060\ufeff*`", ""),
    "\u2014": " - ",
}
_LOOKALIKE = re.compile(f"[{''.join(_LOOKALIKES)}]")


def plain(text: str) -> str:
    """`text` without typographic variants, invisible characters or Markdown emphasis."""
    return _LOOKALIKE.sub(lambda found: _LOOKALIKES[found[0]], normalized("NFKC", text))


def tidy(value: object) -> str:
    """One answer as a lower-case line. What cannot be a single value becomes empty."""
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        return ""
    if isinstance(value, int) and abs(value) > 10**30:
        return ""
    text = str(value)
    if len(text) > MAX_VALUE_CHARS:
        return ""
    return " ".join(plain(text).lower().split()).strip("\"'")
