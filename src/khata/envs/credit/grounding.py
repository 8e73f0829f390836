"""Whether a decision's reasoning cites a figure of its case, and no false one."""

import functools
import re

_LABELS = (
    "dscr", "current ratio", "debt/equity", "bounces", "gst compliance", "gst turnover",
    "bank credits", "cibil",
)  # fmt: skip
# Each pattern looks behind only after its first characters, and labels are sought in lower case.
# That lets `re` skip to where a match can start, which is several times faster.
_ANY = re.compile(r"\d(?<![\w.]\d)(?<!HR-\d)\d{0,8}+(?:\.\d{1,6})?(?!\d|[AB]\b)")
_VALUE = r"(?: of| is| are| at| ratio| score| rate|:| =){0,2} \(?"
_VALUE += r"(\d{1,9}(?:\.\d{1,6})?)(?!\d|[ab]\b)"
_UNDER = {label: re.compile(rf"{label}(?<!\w{label}){_VALUE}") for label in _LABELS}


def is_grounded(reasoning: str, case_text: str, instructions: str) -> bool:
    """Each number must be one that was shown, perhaps rounded, and under its own label where it
    has one. The lender's thresholds may be quoted, but are no figure of the case."""
    cited = set(_ANY.findall(reasoning))
    if not cited:
        return False
    said, case = reasoning.lower(), case_text.lower()
    for label, under in _UNDER.items():
        if label in said and (own := under.findall(case)):
            for number in under.findall(said):
                if not _among(number, own):
                    return False
    others = [number for number in cited if not _is_in(number, case_text)]
    return len(others) < len(cited) and all(_is_in(number, instructions) for number in others)


def _is_in(number: str, text: str) -> bool:
    first = _ANY.match(text, text.find(f" {number}") + 1)  # most figures are cited exactly
    return bool(first and first[0] == number) or _among(number, _numbers(text))


@functools.lru_cache(maxsize=8)
def _numbers(text: str) -> list[str]:
    return _ANY.findall(text)


def _among(cited: str, shown: list[str]) -> bool:
    if cited in shown:
        return True
    value, slack = float(cited), 0.5 / 10 ** len(cited.partition(".")[2]) + 1e-9
    return any(abs(float(number) - value) <= slack for number in shown)
