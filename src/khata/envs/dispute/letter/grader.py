"""From a letter's faults to its score."""

import math
from typing import NamedTuple

from khata.core.errors import ActionError
from khata.envs.dispute.case import Facts
from khata.envs.dispute.interest import statutory_interest
from khata.envs.dispute.letter.demand import demand_faults
from khata.envs.dispute.letter.faults import Fault
from khata.envs.dispute.letter.law import law_faults
from khata.envs.dispute.letter.money import money_faults
from khata.envs.dispute.letter.particulars import evidence_cited, particular_faults
from khata.envs.dispute.letter.parties import party_faults
from khata.envs.dispute.letter.reading import Letter
from khata.envs.dispute.letter.timing import timing_faults
from khata.envs.dispute.letter.tone import tone_faults
from khata.envs.dispute.rates import BANK_RATE, RateTable

MAX_LETTER_CHARS = 20_000
FULL_LENGTH_WORDS = 150
_WORTHLESS_WORDS = 100
_WEIGHTS = {"completeness": 0.35, "law": 0.35, "tone": 0.15, "length": 0.15}
_EVIDENCE_SHARE = 0.10
# The share of a part's marks that each fault forgoes.
_FORGONE = {
    "completeness": {
        Fault.NO_CLAIMANT: 0.30,
        Fault.NO_ROLES: 0.30,
        Fault.NO_INVOICE: 0.15,
        Fault.NO_DUE_DATE: 0.10,
        Fault.NO_DEADLINE: 0.20,
        Fault.NO_NEXT_STEP: 0.15,
    },
    "law": {
        Fault.NO_ACT: 0.10,
        Fault.NO_TIME_LIMIT: 0.10,
        Fault.NO_INTEREST_SECTION: 0.15,
        Fault.NO_COMPOUNDING: 0.10,
        Fault.NO_RATE: 0.10,
        Fault.NO_INTEREST: 0.35,
        Fault.NO_COUNCIL: 0.10,
        Fault.NO_CONTRACT: 0.4,
        Fault.OUTSIDE_THE_ACT: 1.0,
    },
    "tone": {Fault.THREAT: 1.0, Fault.INSULT: 1.0, Fault.TIMID: 0.7, Fault.SHOUTING: 0.7},
}
# Told that a value is wrong, a writer need not also hear that the right one is missing.
_IMPLIED = {
    Fault.WRONG_INTEREST: Fault.NO_INTEREST,
    Fault.WRONG_INVOICE: Fault.NO_INVOICE,
    Fault.WRONG_DUE_DATE: Fault.NO_DUE_DATE,
    Fault.SIMPLE_INTEREST: Fault.NO_COMPOUNDING,
    Fault.WRONG_RESTS: Fault.NO_COMPOUNDING,
    Fault.WRONG_BENCHMARK: Fault.NO_RATE,
    Fault.WRONG_MULTIPLE: Fault.NO_RATE,
}


class Grade(NamedTuple):
    score: float
    parts: dict[str, float]
    faults: tuple[Fault, ...]
    """The gravest first."""


def grade_letter(text: str, facts: Facts, rates: RateTable = BANK_RATE) -> Grade:
    if len(text) > MAX_LETTER_CHARS:
        raise ActionError(f"The letter is over the limit of {MAX_LETTER_CHARS:,} characters.")
    if not text.strip():
        raise ActionError("The letter is empty.")
    letter = Letter(text, facts)
    owed = None
    if facts.covered:
        owed = statutory_interest(facts.amount, facts.last_day_to_pay, facts.as_of, rates)
    found = {
        *party_faults(letter),
        *demand_faults(letter, facts.as_of),
        *money_faults(letter, facts, owed),
        *timing_faults(letter, facts, rates),
        *particular_faults(letter, facts),
        *law_faults(letter, facts, rates),
        *tone_faults(letter),
    }
    evidence = evidence_cited(letter, facts)
    length = (letter.counted_words - _WORTHLESS_WORDS) / (FULL_LENGTH_WORDS - _WORTHLESS_WORDS)
    shortfalls = {
        Fault.NO_EVIDENCE: evidence,
        Fault.SHORT: length,
        Fault.NOT_PROSE: letter.is_letter,
    }
    found |= {fault for fault, share in shortfalls.items() if share < 1}

    parts = {
        part: 1 - sum(share for fault, share in shares.items() if fault in found)
        for part, shares in _FORGONE.items()
    }
    parts["completeness"] -= _EVIDENCE_SHARE * (1 - evidence)
    parts = {part: min(1.0, max(0.0, mark)) for part, mark in {**parts, "length": length}.items()}
    faults = [fault for fault in Fault if fault in found]
    score = sum(_WEIGHTS[part] * mark for part, mark in parts.items())
    score *= math.prod(fault.factor for fault in faults)
    implied = {_IMPLIED.get(fault) for fault in faults}
    return Grade(round(score, 6), parts, tuple(fault for fault in faults if fault not in implied))
