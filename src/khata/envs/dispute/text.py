"""What a model reads."""

from collections.abc import Mapping
from typing import Any

from khata.envs.dispute.answers import as_number
from khata.envs.dispute.case import Answers, Email, Facts
from khata.envs.dispute.interest import Interest

_ROLE = "You help a small Indian supplier to recover an unpaid invoice."
_GUIDES = {
    "classify": """\
Classify the dispute in an email, as it stands now, on the invoice in question.
- delayed_payment: nothing is paid, and the buyer does not deny the debt.
- partial_payment: part is paid, and the rest is owed.
- payment_denial: the buyer denies owing the money.
Reply with the label alone, or classify_dispute(label="...").""",
    "extract": """\
Extract five facts from an email. The claimant is the firm that is owed, and the opponent the firm \
that owes. The amount is the rupees still owed on the invoice. The due date is the one that the \
parties agreed, and days overdue run from it to the email's date. Dates in emails are day first.
Reply with extract_facts(claimant="...", opponent="...", amount=0, due_date="YYYY-MM-DD", \
days_overdue=0).""",
    "draft": """\
Draft the claimant's demand letter from a context, in English, in 150 words or more. Name both \
parties, the invoice, the sum owed, the due date and the evidence. Set a deadline and say what \
comes next. Be firm and civil. State no fact or figure that the context does not support.
Cite the law and state it rightly. The MSMED Act 2006 covers only a registered micro or small \
enterprise; any other claimant must rest on the contract and claim nothing under the Act.
- s. 15: the last day to pay is acceptance plus the written term, at most 45 days, or plus 15 days \
with no written term.
- s. 16: from the next day, compound interest with monthly rests at three times the RBI Bank Rate. \
State the figure. It accrues daily through as_of, at that day's rate over 365, and at each \
calendar month's end is rounded to the paisa and added to the balance.
- s. 18: either side may refer the dispute to the Facilitation Council where the supplier is.
statutory_interest(principal=0, last_day_to_pay="YYYY-MM-DD", as_of="YYYY-MM-DD") works out the \
interest. Then reply with the letter alone, or draft_demand_letter(letter="..."). You have up to \
three drafts, with feedback after each, and the best one counts.""",
}
_IN_TURN = "Do three steps in turn. The letter's context holds your own earlier answers."


def instructions(stages: tuple[str, ...]) -> str:
    if len(stages) == 1:
        return f"{_ROLE}\n{_GUIDES[stages[0]]}"
    steps = [f"{number}. {_GUIDES[stage]}" for number, stage in enumerate(stages, 1)]
    return "\n\n".join([f"{_ROLE} {_IN_TURN}", *steps])


def email_fields(email: Email) -> dict[str, str]:
    return {"subject": email.subject, "body": email.body, "date": email.date.isoformat()}


def show_email(email: Email) -> str:
    return f"Date: {email.date}\nSubject: {email.subject}\n\n{email.body}"


def answer_fields(facts: Facts | Answers) -> dict[str, Any]:
    return {
        "claimant": facts.claimant,
        "opponent": facts.opponent,
        "amount": facts.amount and as_number(facts.amount),
        "due_date": facts.due_date and facts.due_date.isoformat(),
        "days_overdue": facts.days_overdue,
        "dispute_type": facts.dispute_type,
    }


def context_fields(facts: Facts) -> dict[str, Any]:
    return {
        **dict.fromkeys(("claimant", "opponent", "amount")),  # to come first
        "invoice_no": facts.invoice_no,
        **answer_fields(facts),
        "evidence": list(facts.evidence),
        "as_of": facts.as_of.isoformat(),
        "accepted_on": facts.accepted_on.isoformat(),
        "written_term_days": facts.written_term_days,
        "supplier_class": facts.supplier_class,
        "udyam_registration": facts.udyam_registration,
    }


def show_context(context: Mapping[str, Any]) -> str:
    shown = {**context, "evidence": "; ".join(context["evidence"]) or None}
    return "\n".join(f"{key}: {'none' if item is None else item}" for key, item in shown.items())


def interest_fields(owed: Interest) -> dict[str, Any]:
    schedule = [
        {
            "through": rest.through.isoformat(),
            "days": rest.days,
            "rates": [float(rate) for rate in rest.rates],
            "interest": float(rest.interest),
            "balance": float(rest.balance),
        }
        for rest in owed.schedule
    ]
    return {"interest": float(owed.interest), "total": float(owed.total), "schedule": schedule}


def show_interest(owed: Interest) -> str:
    rows = [
        f"{through} {days} {'/'.join(map(str, rates))} {interest} {balance}"
        for through, days, rates, interest, balance in owed.schedule
    ]
    heading = f"interest: {owed.interest}\ntotal: {owed.total}\nthrough days rate% interest balance"
    return "\n".join([heading, *rows])


def show_feedback(notes: tuple[str, ...], drafts_left: int) -> str:
    lines = ["Feedback:", *(f"- {note}" for note in notes)] if notes else ["No fault was found."]
    return "\n".join([*lines, f"Drafts left: {drafts_left}."] if drafts_left else lines)
