"""All that changes during play, and what it comes to."""

import copy
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

from khata.core.lessons import Lesson
from khata.envs.dispute.answers import field_score
from khata.envs.dispute.case import Case, Label
from khata.envs.dispute.letter.grader import Grade
from khata.envs.dispute.stages import GOOD_ENOUGH

_LABEL_LESSONS = {
    "delayed_payment": "A withdrawn objection, a promised payment or a payment on another invoice"
    " leaves a plain delay.",
    "partial_payment": "Money that reached the supplier against this invoice makes it a part"
    " payment, whatever else the buyer said.",
    "payment_denial": "Go by the buyer's latest position: a refusal to pay is a denial, even after"
    " an earlier promise.",
}
_FIELD_LESSONS = {
    "claimant": "The claimant is the firm that supplied, not one that forwards or carries.",
    "opponent": "The opponent is the firm that was billed; other firms in the email are not.",
    "amount": "Take from the invoice's total only the payments really made against that invoice.",
    "due_date": "Give the agreed due date, adding the term to delivery where no date is written.",
    "days_overdue": "Count the days from the agreed due date to the date of the email.",
}


class Draft(NamedTuple):
    words: str
    """The letter with its spacing evened out, to know it again."""
    rules: Grade
    judged: float | None

    @property
    def score(self) -> float:
        return self.rules.score if self.judged is None else (self.rules.score + self.judged) / 2

    @property
    def feedback(self) -> tuple[str, ...]:
        notes = tuple(fault.feedback for fault in self.rules.faults)
        unconvinced = not notes and self.score < GOOD_ENOUGH
        return ("The facts and law hold, but it could read better.",) if unconvinced else notes


@dataclass(slots=True)
class Episode:
    """Its containers are replaced and never changed, so a shallow copy is a fork."""

    case: Case
    stages: tuple[str, ...]
    """Those not yet finished."""
    spare_turns: int
    """Mistakes and tool calls left in this stage."""
    label: Label | None = None
    right: dict[str, bool] = field(default_factory=dict)
    answers: dict[str, Any] = field(default_factory=dict)
    """The agent's own, under the names that they have in the letter's context."""
    drafts: tuple[Draft, ...] = ()
    failure: str | None = None

    def copy(self) -> Self:
        return copy.copy(self)

    @property
    def best(self) -> Draft | None:
        return max(self.drafts, key=lambda draft: draft.score, default=None)

    def stage_score(self, stage: str) -> float:
        if stage == "classify":
            return float(self.label == self.case.facts.dispute_type)
        if stage == "extract":
            return field_score(self.right)
        return self.best.score if self.best else 0.0

    def figures(self) -> dict[str, float]:
        figures = {f"{name}_right": float(right) for name, right in self.right.items()}
        if best := self.best:
            figures |= {"drafts": len(self.drafts), "first_draft_score": self.drafts[0].score}
            figures |= best.rules.parts
            if best.judged is not None:
                figures |= {"rules_score": best.rules.score, "judge_score": best.judged}
        return figures

    def lessons(self) -> list[Lesson]:
        truth = self.case.facts.dispute_type
        lessons = []
        if truth and self.label not in (None, truth):
            lessons.append(Lesson("wrong label", "high", _LABEL_LESSONS[truth]))
        lessons += [
            Lesson(f"wrong {name}", "high", _FIELD_LESSONS[name])
            for name, right in self.right.items()
            if not right
        ]
        faults = dict.fromkeys(fault for draft in self.drafts for fault in draft.rules.faults)
        return lessons + [fault.lesson for fault in faults]
