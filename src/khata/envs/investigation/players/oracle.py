"""The oracle knows the answer, but like anyone else it must retrieve what it cites."""

from typing import Any

from khata.core.env import Env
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
    rows = truth["transactions"] or [
        next(row for row in story["transactions"] if row["txn_id"] in story["causes"])
        for story in truth["false_alerts"]
    ]
    members = [truth["primary_suspect"], *truth["associates"]]
    missing = list(rows)
    while missing:
        ends = missing[0]["from_account"], missing[0]["to_account"]
        account = next((m for m in members if m in ends), ends[missing[0]["to_type"] == "person"])
        own = [row for row in missing if account in (row["from_account"], row["to_account"])]
        least = min(row["amount"] for row in own)
        yield from query(
            account, date_from=own[0]["date"], date_to=own[-1]["date"], min_amount=least
        )
        missing = [row for row in missing if row not in own]
    ties = []
    for device, users in truth["devices"].items():
        profile = yield from lookup(users[0])
        ties += [device, profile["subnet"]]
    summary = " ".join([ids(rows), *ties])
    return report(truth["primary_suspect"], truth["associates"], truth["case_type"], summary)
