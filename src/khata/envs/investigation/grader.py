"""The score of a report. Nothing is paid without evidence that was retrieved and is relevant."""

from collections import Counter
from collections.abc import Mapping, Set
from typing import NamedTuple

from khata.envs.investigation.case import NO_CRIME, Answer
from khata.envs.investigation.citations import is_address, is_device, is_transaction

SUSPECT_RECORDS = 2
"""Citations that fully support naming the suspect. One does for an associate."""
ENOUGH_TRANSACTIONS = 3
TRUSTED_PRECISION = 0.8
"""Below this share of relevant citations, the whole report loses credit, not only its evidence."""
DEMOTED_SUSPECT = 0.3
"""The share of the suspect's part that is paid when the suspect is listed as an associate."""
VERDICT_WEIGHT = 0.7
"""Of a case with no crime. The rest is for evidence."""


class Report(NamedTuple):
    suspect: str | None
    associates: frozenset[str]
    case_type: str
    citations: frozenset[str]

    @property
    def named(self) -> frozenset[str]:
        return self.associates | {self.suspect} if self.suspect else self.associates


class Grade(NamedTuple):
    score: float
    parts: dict[str, float]
    """What each part added to the score."""
    relevant: int
    irrelevant: int
    unretrieved: int
    """Citations of records that the agent never saw, invented ones among them."""
    support: float
    """From 0 to 1: how far the citations back the guilty who were named, or clear the alerts."""


def grade(
    report: Report, answer: Answer, retrieved: Set[str], weights: Mapping[str, float]
) -> Grade:
    seen = report.citations & retrieved
    if answer.case_type == NO_CRIME:
        relevant = seen & frozenset().union(*(story.records for story in answer.look_alikes))
    else:
        relevant = seen.intersection(answer.evidence)
    precision = len(relevant) / len(report.citations) if relevant else 0.0
    if answer.case_type == NO_CRIME:
        parts, support = _closure(report, answer, relevant, precision)
    else:
        shares, support = _accusation(report, answer, relevant, precision)
        total = sum(weight for name, weight in weights.items() if name in shares)
        parts = {name: w * shares[name] / total for name, w in weights.items() if name in shares}
    return Grade(
        round(sum(parts.values()), 9),
        parts,
        len(relevant),
        len(seen) - len(relevant),
        len(report.citations) - len(seen),
        support,
    )


def _trust(precision: float) -> float:
    return min(1.0, precision / TRUSTED_PRECISION) ** 2


def _closure(
    report: Report, answer: Answer, relevant: Set[str], precision: float
) -> tuple[dict[str, float], float]:
    explained = sum(not story.causes.isdisjoint(relevant) for story in answer.look_alikes)
    cleared = explained / len(answer.look_alikes)
    # Squared, because some causes lie in plain sight and only the rest take tracing.
    earned = cleared**2 if report.case_type == NO_CRIME and not report.named else 0.0
    parts = {
        "verdict": VERDICT_WEIGHT * earned * _trust(precision),
        "evidence": (1 - VERDICT_WEIGHT) * earned * precision**2,
    }
    return parts, cleared


def _accusation(
    report: Report, answer: Answer, relevant: Set[str], precision: float
) -> tuple[dict[str, float], float]:
    """The share earned of each part that this case has."""
    mentions = Counter(account for record in relevant for account in answer.evidence[record])
    members = answer.members
    on_suspect = sum([answer.suspect in accounts for accounts in answer.evidence.values()])
    needed = {answer.suspect: min(SUSPECT_RECORDS, on_suspect)}
    support = {
        account: min(1.0, mentions[account] / needed.get(account, 1))
        for account in report.named & members
    }
    guilty, innocent = sum(support.values()), len(report.named - members)
    accuses = guilty > 0 and report.case_type != NO_CRIME
    trust = _trust(precision) if accuses else 0.0
    # Each innocent cancels one guilty account, and dilutes the rest of the report.
    net = trust * max(0.0, 1 - innocent / guilty) if accuses else 0.0
    standing = trust * min(1.0, guilty) * guilty / (guilty + innocent) if accuses else 0.0

    shares = {
        "evidence": standing * precision * _coverage(answer, relevant),
        "no_false_accusation": 0.0 if innocent else standing,
    }
    if answer.case_type:
        shares["type"] = standing * (report.case_type == answer.case_type)
    if answer.suspect:
        rank = 1.0 if report.suspect == answer.suspect else DEMOTED_SUSPECT
        shares["suspect"] = net * rank * support.get(answer.suspect, 0.0)
    if answer.associates:
        found = sum(support.get(account, 0.0) for account in answer.associates)
        shares["associates"] = net * found / len(answer.associates)
        shares["part_of_ring"] = net * min(1.0, guilty / min(2, len(members)))
    return shares, guilty / len(support) if support else 0.0


def _coverage(answer: Answer, relevant: Set[str]) -> float:
    """How much of the evidence that the instructions ask for is there."""
    ties = []
    if devices := sum(map(is_device, answer.evidence)):
        ties.append(sum(map(is_device, relevant)) / devices)
    if any(map(is_address, answer.evidence)):
        ties.append(any(map(is_address, relevant)))
    if ties:
        return sum(ties) / len(ties)
    needed = min(ENOUGH_TRANSACTIONS, sum(map(is_transaction, answer.evidence)))
    return min(1.0, sum(map(is_transaction, relevant)) / needed)
