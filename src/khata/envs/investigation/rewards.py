"""The items that `dense_rewards` pays. They depend on guilt, so a model must never see them."""

from khata.envs.investigation.case import Answer
from khata.envs.investigation.grader import Grade, Report

STEP = -0.02
_BEST_FLAG, _WORST_FLAG = 0.10, -0.10


def dense_range(steps: int) -> tuple[float, float]:
    """Flags pay and cost the most, and the last step makes up for all that came before it."""
    return -steps * (_BEST_FLAG + STEP), 1 - steps * (_WORST_FLAG + STEP)


def first_look(answer: Answer, account_id: str) -> float:
    return 0.05 if account_id in answer.members else -0.02


def first_flag(answer: Answer, account_id: str) -> float:
    if account_id == answer.suspect:
        return _BEST_FLAG
    return 0.05 if account_id in answer.associates else _WORST_FLAG


def report_items(answer: Answer, report: Report, grade: Grade) -> dict[str, float]:
    good_evidence = grade.support == 1 and not grade.irrelevant + grade.unretrieved
    return {
        "suspect": 0.40 if report.suspect == answer.suspect else -0.20,
        "type": 0.20 * (report.case_type == answer.case_type),
        "associates": 0.10 * len(report.associates & answer.associates),
        "evidence": 0.15 * good_evidence,
        "perfect": 0.25 * (grade.score == 1),
    }
