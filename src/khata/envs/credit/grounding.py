"""Whether a decision's reasoning cites a figure of its case, and no false one."""

import re
from collections import defaultdict

_NUMBER = r"(?<![\w.])(?<!HR-)(\d{1,9}(?:\.\d{1,6})?)(?![\d]|[AB]\b)"
_ANY = re.compile(_NUMBER)
_LABELLED = re.compile(
    r"\b(dscr|current ratio|debt/equity|bounces|gst compliance|gst turnover|bank credits|cibil)"
    rf"(?: of| is| are| at| ratio| score| rate|:| =){{0,2}} \(?{_NUMBER}",
    re.IGNORECASE,
)


def is_grounded(reasoning: str, case_text: str, instructions: str) -> bool:
    """Each number must be one that was shown, perhaps rounded, and under its own label where it
    has one. The lender's thresholds may be quoted, but are no figure of the case."""
    cited = _ANY.findall(reasoning)
    if not cited:
        return False
    by_label = defaultdict(list)
    for label, number in _LABELLED.findall(case_text):
        by_label[label.lower()].append(number)
    for label, number in _LABELLED.findall(reasoning):
        if label.lower() in by_label and not _among(number, by_label[label.lower()]):
            return False
    shown = _ANY.findall(case_text)
    others = [number for number in cited if not _among(number, shown)]
    return len(others) < len(cited) and all(_among(n, _ANY.findall(instructions)) for n in others)


def _among(cited: str, shown: list[str]) -> bool:
    if cited in shown:
        return True
    value, slack = float(cited), 0.5 / 10 ** len(cited.partition(".")[2]) + 1e-9
    return any(abs(float(number) - value) <= slack for number in shown)
