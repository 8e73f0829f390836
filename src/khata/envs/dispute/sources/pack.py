"""A user's own cases, from a pack that `khata import` made."""

import json
from datetime import date
from decimal import Decimal

from khata.core.packs import Pack
from khata.core.seeds import CaseId
from khata.envs.dispute.case import Answers, Case, Email, Facts


def pack_case(pack: Pack, case: CaseId) -> Case:
    """Seeds from 0 give each case of a split once, and then go round again."""
    lap, position = divmod(case.seed, pack.info["sizes"][case.split])
    query = "SELECT record FROM cases WHERE split = ? AND position = ?"
    ((record,),) = pack.query(query, (case.split, position))
    row = json.loads(record, parse_float=Decimal)
    row |= {k: date.fromisoformat(row[k]) for k in ("as_of", "due_date", "accepted_on") if k in row}
    email = Email(row.pop("subject"), row.pop("body"), row["as_of"])
    if "dispute/chain" not in pack.tasks:
        return Case(email, Answers(**{name: row.get(name) for name in Answers._fields}), lap > 0)
    documents, paid = (row.pop("evidence", None) or "").split(";"), row.pop("paid", None)
    evidence = tuple(filter(None, map(str.strip, documents)))
    return Case(email, Facts(**row, evidence=evidence, payments=(paid,) if paid else ()), lap > 0)
