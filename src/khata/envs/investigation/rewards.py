"""The items that `dense_rewards` pays. They depend on guilt, so a model must never see them."""

from khata.envs.investigation.case import Answer
from khata.envs.investigation.grader import Grade, Report

STEP = -0.02


def first_look(answer: Answer, account_id: str) -> float:
    return 0.05 if account_id in answer.members else -0.02


def first_flag(answer: Answer, account_id: str) -> float:
    if account_id == answer.suspect:
        return 0.10
    return 0.05 if account_id in answer.associates else -0.10


def report_items(answer: Answer, report: Report, grade: Grade) -> dict[str, float]:
    good_evidence = grade.support == 1 and not grade.irrelevant + grade.unretrieved
    return {
        "suspect": 0.40 if report.suspect == answer.suspect else -0.20,
        "type": 0.20 * (report.case_type == answer.case_type),
        "associates": 0.10 * len(report.associates & answer.associates),
        "evidence": 0.15 * good_evidence,
        "perfect": 0.25 * (grade.score == 1),
    }
