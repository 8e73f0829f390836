"""A sound letter from a context, as the reference and the oracle write it."""

from collections.abc import Mapping
from datetime import date
from decimal import Decimal
from typing import Any

from khata.envs.dispute.case import act_covers, last_day_to_pay
from khata.envs.dispute.values.amounts import grouped
from khata.envs.dispute.values.dates import spelled

_HISTORY = {
    "delayed_payment": "You have not disputed the invoice, yet no payment has been received.",
    "partial_payment": "You have made a part payment, for which we have given full credit.",
    "payment_denial": "You have denied the debt, but our records leave no room for doubt.",
}


def interest_question(context: Mapping[str, Any]) -> dict[str, Any] | None:
    """The arguments of the interest tool, or None where the Act gives no interest."""
    if not act_covers(context["supplier_class"], context["udyam_registration"]):
        return None
    accepted_on = date.fromisoformat(context["accepted_on"])
    return {
        "principal": context["amount"],
        "last_day_to_pay": last_day_to_pay(accepted_on, context["written_term_days"]).isoformat(),
        "as_of": context["as_of"],
    }


def write_letter(context: Mapping[str, Any], interest: float | None) -> str:
    claimant, owed = context["claimant"], Decimal(str(context["amount"]))
    *documents, last_document = context["evidence"] or ["records of the sale"]
    evidence = " and the ".join(filter(None, [", the ".join(documents), last_document]))
    question = interest_question(context)
    if question and interest is not None:
        accrued = Decimal(str(interest))
        law = (
            f"We are a registered {context['supplier_class']} enterprise. Under section 15 of the"
            f" MSMED Act 2006, the last day to pay was {_day(question['last_day_to_pay'])}. Under"
            " section 16 you owe compound interest from the next day, with monthly rests, at three"
            f" times the RBI Bank Rate. Up to today that interest is Rs. {grouped(accrued)}."
        )
        owed_now = owed + accrued
        next_step = "refer the dispute to the Facilitation Council under section 18"
    else:
        law = (
            "Our claim rests on the contract between us. We supplied what you ordered, you accepted"
            " it, and you are bound to pay the agreed price. Your failure to do so is a breach of"
            " that contract, for which the law gives us a remedy."
        )
        owed_now, next_step = owed, "file a civil suit to recover the debt, with costs"
    return f"""\
{_day(context["as_of"])}

To: {context["opponent"]}

Subject: Demand for payment of invoice {context["invoice_no"]}

Dear Sir or Madam,

We supplied goods to you under invoice {context["invoice_no"]}, and you accepted them on \
{_day(context["accepted_on"])}. Payment was due on {_day(context["due_date"])}. The sum of \
Rs. {grouped(owed)} remains unpaid and is now {context["days_overdue"]} days overdue. \
{_HISTORY.get(context["dispute_type"], "")} We hold the {evidence}, and can send you copies.

{law}

We demand that you pay Rs. {grouped(owed_now)} within 15 days of this letter. If you do not, we \
will {next_step}. We value our business with you and would much prefer to settle this matter \
between ourselves.

Yours faithfully,
For {claimant}"""


def _day(iso: str) -> str:
    return spelled(date.fromisoformat(iso))
