"""The oracle knows the answer, but like anyone else it must retrieve what it cites."""

from collections import Counter
from typing import Any

from khata.core.env import Env
from khata.envs.investigation.grader import ENOUGH_TRANSACTIONS, SUSPECT_RECORDS
from khata.envs.investigation.players.script import (
    Fields,
    Scripted,
    Steps,
    ids,
    lookup,
    query,
    report,
)


def oracle(env: Env[Any]) -> Scripted:
    return Scripted(lambda _: _fetch_and_report(env.truth()))


def _fetch_and_report(truth: Fields) -> Steps[Fields]:
    members = list(filter(None, [truth["primary_suspect"], *truth["associates"]]))
    rows = _enough(truth, members) or [
        next(row for row in story["transactions"] if row["txn_id"] in story["causes"])
        for story in truth["false_alerts"]
    ]
    for row in rows:
        day, amount = row["date"], row["amount"]
        yield from query(
            row["to_account"], date_from=day, date_to=day, min_amount=amount, max_amount=amount
        )
    ties = {*truth["devices"], *truth["addresses"]}
    seen = set()
    for member in members if ties else ():
        profile = yield from lookup(member)
        seen |= ties & {profile["device_id"], profile["ip_address"]}
    summary = " ".join([ids(rows), *sorted(seen)])
    return report(truth["primary_suspect"], members, truth["case_type"] or "", summary)


def _enough(truth: Fields, members: list[str]) -> list[Fields]:
    """Few transactions that support every accusation in full."""
    wanted = Counter(members) + Counter({truth["primary_suspect"]: SUSPECT_RECORDS - 1})
    rest, chosen = list(truth["transactions"]), list[Fields]()

    def worth(row: Fields) -> int:
        return (wanted[row["from_account"]] > 0) + (wanted[row["to_account"]] > 0)

    while rest and (worth(best := max(rest, key=worth)) or len(chosen) < ENOUGH_TRANSACTIONS):
        rest.remove(best)
        chosen.append(best)
        wanted.subtract([best["from_account"], best["to_account"]])
    return chosen
