"""A case seen from outside: its truth, and the figures and lessons of a finished episode."""

from collections.abc import Hashable, Iterable
from typing import Any

from khata.core.lessons import Lesson
from khata.envs.investigation.case import NO_CRIME, Case
from khata.envs.investigation.citations import is_address, is_device, is_transaction
from khata.envs.investigation.episode import Episode

_NO_REPORT = Lesson(
    "no report",
    "critical",
    "Keep the last step for the report. Skip flags, and drop an alert once its money has a lawful"
    " source or use.",
)
_INNOCENT = Lesson(
    "innocent accused",
    "critical",
    "Check an account's own records before naming it. Payers, payees, merchants and neighbours on"
    " a subnet are innocent unless they move the scheme's money on.",
)
_MISSED_CRIME = Lesson(
    "crime missed",
    "critical",
    "Close a case only when every alert is cleared by a record whose amount and time fit the money"
    " that moved.",
)
_UNRETRIEVED = Lesson(
    "invented citation", "critical", "Cite only ids that a query or a lookup has shown, exactly."
)
_WRONG_SUSPECT = Lesson(
    "wrong suspect",
    "high",
    "An alert may be false or point at a minor member. Test each against the scheme's definition,"
    " and follow the money to both ends before choosing the suspect.",
)
_MISSED_ASSOCIATE = Lesson(
    "associate missed", "high", "Name every account that moved the money on, to its very end."
)
_UNSUPPORTED = Lesson(
    "accusation unsupported",
    "high",
    "Cite two of the scheme's transactions for the suspect, and one for each associate.",
)
_UNEXPLAINED = Lesson(
    "alert unexplained",
    "high",
    "To close a case, cite for each alert the record of its money's lawful source or use. That"
    " record is often on another account.",
)
_WRONG_TYPE = Lesson(
    "wrong type",
    "medium",
    "Take the type from the whole shape: how many accounts the money enters by, and how many it"
    " leaves by.",
)
_IRRELEVANT = Lesson(
    "irrelevant citation",
    "medium",
    "Cite only the records that prove the finding, and leave out an account's ordinary life.",
)
_THIN = Lesson(
    "thin evidence",
    "medium",
    "Cite at least three transactions, and for a ring each of its devices and a subnet.",
)


def truth(case: Case) -> dict[str, Any]:
    answer = case.answer

    def rows(records: Iterable[str]) -> list[dict[str, Any]]:
        found = map(case.ledger.transaction, filter(is_transaction, records))
        return [
            row._asdict() for row in sorted(found, key=lambda r: (r.date, r.time or "", r.txn_id))
        ]

    return {
        "case_type": answer.case_type,
        "primary_suspect": answer.suspect,
        "associates": sorted(answer.associates),
        "transactions": rows(answer.evidence),
        "devices": {
            d: sorted(answer.evidence[d]) for d in sorted(filter(is_device, answer.evidence))
        },
        "addresses": sorted(filter(is_address, answer.evidence)),
        "false_alerts": [
            {
                "account_id": story.account_id,
                "story": story.story,
                "transactions": rows(story.records),
                "causes": sorted(story.causes),
            }
            for story in answer.look_alikes
        ],
        **({"source_ids": dict(answer.source_ids)} if answer.source_ids else {}),
    }


def secrets(case: Case) -> dict[str, Hashable]:
    answer = case.answer
    alerted = [alert.account_id for alert in case.alerts]
    true_alerts = (place for place, account in enumerate(alerted) if account in answer.members)
    return {
        "case type": answer.case_type,
        "true alert": next(true_alerts, None),
        "suspect is alerted": answer.suspect in alerted,
    }


def metrics(episode: Episode) -> dict[str, float]:
    report, grade, answer = episode.report, episode.grade, episode.case.answer
    named = report.named if report else frozenset()
    figures = {"reported": float(bool(report)), "innocents_accused": len(named - answer.members)}
    if answer.case_type:
        figures["type_correct"] = float(bool(report and report.case_type == answer.case_type))
    if answer.suspect:
        figures["suspect_correct"] = float(bool(report and report.suspect == answer.suspect))
    if answer.associates:
        figures["associate_recall"] = len(named & answer.associates) / len(answer.associates)
    if report and grade and report.citations:
        figures["citation_precision"] = grade.relevant / len(report.citations)
    return figures


def lessons(episode: Episode) -> list[Lesson]:
    report, grade, answer = episode.report, episode.grade, episode.case.answer
    if not report or not grade:
        return [_NO_REPORT]
    crime, closed = answer.case_type != NO_CRIME, report.case_type == NO_CRIME
    found = bool(report.named & answer.members)
    made = {
        _INNOCENT: bool(report.named - answer.members),
        _MISSED_CRIME: crime and closed,
        _UNRETRIEVED: grade.unretrieved > 0,
        _WRONG_SUSPECT: not closed and answer.suspect not in (None, report.suspect),
        _MISSED_ASSOCIATE: found and not answer.associates <= report.named,
        _UNSUPPORTED: found and grade.support < 1,
        _UNEXPLAINED: not crime and grade.support < 1,
        _WRONG_TYPE: not closed and answer.case_type not in (None, report.case_type),
        _IRRELEVANT: (found or not crime) and grade.irrelevant > 0,
    }
    return [lesson for lesson, happened in made.items() if happened] or [_THIN] * (grade.score < 1)
