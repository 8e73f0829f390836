"""An episode as the player sees it, in text and in wire fields, and as it truly is."""

from typing import Any

from khata.envs.dispute import text
from khata.envs.dispute.case import LABELS, Answers, Facts
from khata.envs.dispute.episode import Episode
from khata.envs.dispute.interest import statutory_interest
from khata.envs.dispute.rates import RateTable
from khata.envs.dispute.stages import MAX_DRAFTS, STAGES


def opening(episode: Episode) -> str:
    """The text with which the current stage begins."""
    stage = episode.stages[0]
    if stage == "draft":
        shown = text.show_context(_context(episode))
    elif episode.answers:
        shown = f"dispute_type: {episode.answers['dispute_type'] or 'none'}"
    else:
        shown = text.show_email(episode.case.email)
    return f"{shown}\n\n{STAGES[stage].request}"


def fields(episode: Episode, stage: str) -> dict[str, Any]:
    if stage == "draft":
        return {
            "stage": stage,
            "context": _context(episode),
            "feedback": list(episode.drafts[-1].feedback) if episode.drafts else [],
            "drafts_left": MAX_DRAFTS - len(episode.drafts) if episode.stages else 0,
        }
    shown = {"stage": stage, "email": text.email_fields(episode.case.email)}
    if stage == "classify":
        return {**shown, "valid_labels": list(LABELS)}
    return {**shown, "context": dict(episode.answers)} if episode.answers else shown


def truth(facts: Facts | Answers, rates: RateTable | None) -> dict[str, Any]:
    """With no `rates`, the interest is left out."""
    if isinstance(facts, Answers):
        return text.answer_fields(facts)
    known = text.context_fields(facts) | {"covered_by_act": facts.covered}
    if facts.covered and rates:
        owed = statutory_interest(facts.amount, facts.last_day_to_pay, facts.as_of, rates)
        known["last_day_to_pay"] = facts.last_day_to_pay.isoformat()
        known |= {"interest": float(owed.interest), "total": float(owed.total)}
    return known


def _context(episode: Episode) -> dict[str, Any]:
    return text.context_fields(episode.case.all_facts) | episode.answers
