"""The split `natural`: emails written one by one, with no template, and model-labelled."""

import functools
import tomllib
from decimal import Decimal
from importlib.resources import files
from typing import Any

from khata.envs.dispute.case import Case, Email, Facts


@functools.cache
def natural_cases() -> tuple[Case, ...]:
    source = files(__package__).joinpath("natural.toml").read_text(encoding="utf-8")
    return tuple(map(_case, tomllib.loads(source, parse_float=Decimal)["case"]))


def _case(row: dict[str, Any]) -> Case:
    claimant, opponent = row["parties"]
    invoice_no, owed, *payments = row["invoice"]
    accepted_on, due_date, sent_on = row["dates"]
    supplier_class, *registration = row["supplier"]
    facts = Facts(
        dispute_type=row["label"],
        claimant=claimant,
        opponent=opponent,
        invoice_no=invoice_no,
        amount=Decimal(owed),
        accepted_on=accepted_on,
        due_date=due_date,
        as_of=sent_on,
        written_term_days=row.get("term"),
        supplier_class=supplier_class,
        udyam_registration=next(iter(registration), None),
        evidence=("delivery challan", *row["evidence"]),
        payments=tuple(map(Decimal, payments)),
    )
    return Case(Email(row["subject"], row["body"].strip(), sent_on), facts)
