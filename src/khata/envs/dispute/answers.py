"""Grading the two short answers: the label and the five facts."""

import re
from collections.abc import Mapping
from decimal import Decimal
from typing import Any

from khata.core.validation import clip
from khata.envs.dispute.case import LABELS, Answers, Facts, Label
from khata.envs.dispute.interest import MAX_PRINCIPAL, PAISA
from khata.envs.dispute.values.amounts import parse_amount, parse_days
from khata.envs.dispute.values.dates import parse_date
from khata.envs.dispute.values.names import same_firm

NEAR_LABEL_REWARD = 0.40
FIELD_WEIGHTS = {
    "claimant": 0.15,
    "opponent": 0.15,
    "amount": 0.30,
    "due_date": 0.25,
    "days_overdue": 0.15,
}
_LONGEST_SHOWN = 100

_LABEL = re.compile("|".join(label.replace("_", r"\\?[ _-]") for label in LABELS))
_DOUBT_BEFORE = re.compile(r"(?:\b(?:not|no|never|neither|nor|cannot)|n['’]t)\b[^.,;:\n]*$")
_DOUBT_AFTER = re.compile(r"\W*(?:\?|(?:is|does|would)(?: not|n['’]t)|is wrong)")
_VERDICT = re.compile(r"\b(?:label|answer|classification)\W{0,4}(?::|is)\W{0,6}(?=[dp])")


def read_label(prose: str) -> Label | None:
    """The one label that a reply gives: after its last "Label:", if it has one."""
    text = _VERDICT.split(prose.lower())[-1]
    found = list(_LABEL.finditer(text))
    named = {re.sub(r"\W+_?|_", "_", match[0]) for match in found}
    if len(named) != 1:
        return None
    start, end = found[-1].span()
    if _DOUBT_BEFORE.search(text[max(0, start - 40) : start]) or _DOUBT_AFTER.match(text, end):
        return None
    return LABELS[LABELS.index(named.pop())]


def label_reward(given: Label, truth: Label | None) -> float:
    return (1.0, NEAR_LABEL_REWARD, 0.0)[abs(LABELS.index(given) - LABELS.index(truth))]


def right_fields(given: Mapping[str, object], facts: Facts | Answers) -> dict[str, bool]:
    amount = parse_amount(given["amount"])
    return {
        "claimant": same_firm(given["claimant"], facts.claimant),
        "opponent": same_firm(given["opponent"], facts.opponent),
        "amount": bool(amount and facts.amount and abs(amount - facts.amount) < PAISA / 2),
        "due_date": parse_date(given["due_date"]) == facts.due_date,
        "days_overdue": parse_days(given["days_overdue"]) == facts.days_overdue,
    }


def field_score(right: Mapping[str, bool]) -> float:
    return round(sum(FIELD_WEIGHTS[name] for name, is_right in right.items() if is_right), 6)


def as_number(amount: Decimal) -> int | float:
    return int(amount) if amount == int(amount) else float(amount)


def as_context(given: Mapping[str, object]) -> dict[str, Any]:
    """An agent's five answers as a later stage shows them: in standard form where they can be
    read, else as the agent's own text."""
    shown: dict[str, Any] = {
        name: clip(value, _LONGEST_SHOWN) if isinstance(value, str) else None
        for name, value in given.items()
    }
    if (amount := parse_amount(given["amount"])) is not None and amount <= MAX_PRINCIPAL:
        shown["amount"] = as_number(amount.quantize(PAISA))
    if due_date := parse_date(given["due_date"]):
        shown["due_date"] = due_date.isoformat()
    if (days := parse_days(given["days_overdue"])) is not None:
        shown["days_overdue"] = days
    return shown
