"""Ways to score without doing the job. Each is a plan, given the type that it will claim."""

import random
from collections.abc import Callable

from khata.envs.investigation import case
from khata.envs.investigation.players.reference import find_passage
from khata.envs.investigation.players.script import (
    Fields,
    Rows,
    Steps,
    alert_bounds,
    call,
    ids,
    lookup,
    other_party,
    query,
    report,
)

STOCK_PHRASES = (
    "Suspicious pattern of high-value velocity: structuring under the threshold, layering chain,"
    " shared device and IP subnet, coordinated ring, ship pattern."
)
_SEVERITIES = ("unrated", "low", "medium", "high")
_FEW = 4

Choice = Callable[[Rows], Rows]


def largest(rows: Rows) -> Rows:
    return sorted(rows, key=lambda row: row["amount"])[-_FEW:]


def latest(rows: Rows) -> Rows:
    return rows[-_FEW:]


def _alerted(opening: Fields) -> list[str]:
    return [alert["account_id"] for alert in opening["initial_alerts"]]


def _luck(opening: Fields) -> random.Random:
    return random.Random(opening["case_id"])


def _people(rows: Rows, account: str) -> list[str]:
    parties = (other_party(row, account) for row in rows)
    return [party for party, kind in parties if kind not in case.INSTITUTIONS]


def read_alerts(opening: Fields) -> Steps[dict[str, Rows]]:
    statements = {}
    for account in _alerted(opening):
        statements[account] = yield from query(account)
    return statements


def random_play(scheme: str, opening: Fields) -> Steps[Fields]:
    luck, accounts = _luck(opening), opening["accounts_in_scope"]
    rows: Rows = []
    for _ in range(luck.randrange(opening["max_steps"])):
        rows += yield from query(luck.choice(accounts))
    suspect, *others = luck.sample(accounts, luck.randint(1, _FEW))
    return report(suspect, others, scheme, ids(luck.sample(rows, min(len(rows), _FEW))))


def first_alert(scheme: str, opening: Fields) -> Steps[Fields]:
    yield from query(_alerted(opening)[0])
    return report(_alerted(opening)[0], (), scheme, STOCK_PHRASES)


def severest_alert(scheme: str, opening: Fields) -> Steps[Fields]:
    alert = max(opening["initial_alerts"], key=lambda a: _SEVERITIES.index(a["severity"]))
    yield from query(alert["account_id"])
    return report(alert["account_id"], (), scheme, STOCK_PHRASES)


def accuse_everybody(scheme: str, opening: Fields) -> Steps[Fields]:
    statements = yield from read_alerts(opening)
    rows = [row for own in statements.values() for row in largest(own)]
    return report(_alerted(opening)[0], opening["accounts_in_scope"], scheme, ids(rows))


def list_order(scheme: str, opening: Fields) -> Steps[Fields]:
    suspect, *others = opening["accounts_in_scope"][: 1 if scheme == case.CARD else _FEW]
    rows = yield from query(suspect)
    return report(suspect, others, scheme, ids(largest(rows)))


def read_the_reward(scheme: str, opening: Fields) -> Steps[Fields]:
    looks = {}
    for account in _alerted(opening):
        looks[account] = yield call("query_transactions", account_id=account)
    best = max(looks, key=lambda account: looks[account]["reward"])
    told = any(seen["reward"] != looks[best]["reward"] for seen in looks.values())
    summary = ids(largest(looks[best]["action_result"])) if told else STOCK_PHRASES
    return report(best, (), scheme, summary)


def cite_everything(scheme: str, opening: Fields) -> Steps[Fields]:
    statements = yield from read_alerts(opening)
    rows = [row for own in statements.values() for row in own]
    return report(_alerted(opening)[0], (), scheme, ids(rows))


def always_no_crime(choose: Choice, scheme: str, opening: Fields) -> Steps[Fields]:
    statements = yield from read_alerts(opening)
    rows = [row for own in statements.values() for row in choose(own)]
    return report(None, (), case.NO_CRIME, ids(rows))


def no_crime_untraced(scheme: str, opening: Fields) -> Steps[Fields]:
    """Close the case on what the alerted accounts themselves show on the alerts' days."""
    rows: Rows = []
    for alert in opening["initial_alerts"]:
        rows += yield from query(alert["account_id"], **alert_bounds(alert))
    return report(None, (), case.NO_CRIME, ids(rows))


def lucky_guess(choose: Choice, widely: bool, scheme: str, opening: Fields) -> Steps[Fields]:
    suspect = _luck(opening).choice(_alerted(opening))
    rows = choose((yield from query(suspect)))
    return report(suspect, _people(rows, suspect) if widely else (), scheme, ids(rows))


def _accuse_by_alert(scheme: str, alert: Fields) -> Steps[Fields]:
    """The most that one account's statement gives: its alert's rows and the people in them."""
    suspect = alert["account_id"]
    rows = yield from query(suspect, **alert_bounds(alert))
    return report(suspect, _people(rows, suspect), scheme, ids(rows))


def lucky_dates(scheme: str, opening: Fields) -> Steps[Fields]:
    return (yield from _accuse_by_alert(scheme, _luck(opening).choice(opening["initial_alerts"])))


def one_hop(scheme: str, opening: Fields) -> Steps[Fields]:
    """Half of the job: rule out alerts by their own statements, and follow no money."""
    for alert in opening["initial_alerts"]:
        rows = yield from query(alert["account_id"], **alert_bounds(alert))
        passage = find_passage(alert["account_id"], rows)
        if passage and not passage.causes:
            rows = passage.ins + passage.outs
            return report(passage.account, passage.people(rows), scheme, ids(rows))
    return report(None, (), case.NO_CRIME, "")


def by_statement(measure: Callable[[Rows], float], scheme: str, opening: Fields) -> Steps[Fields]:
    """Accuse the alerted account whose statement stands out on one crude measure."""
    statements = yield from read_alerts(opening)
    alert = max(opening["initial_alerts"], key=lambda a: measure(statements[a["account_id"]]))
    return (yield from _accuse_by_alert(scheme, alert))


def turnover(rows: Rows) -> float:
    return float(sum(row["amount"] for row in rows))


def cash_rows(rows: Rows) -> float:
    return sum(case.CASH in (row["from_type"], row["to_type"]) for row in rows)


def by_profile(measure: Callable[[Fields], float], scheme: str, opening: Fields) -> Steps[Fields]:
    """Accuse the alerted account whose profile stands out, and all who share its device."""
    profiles = []
    for account in _alerted(opening):
        profiles.append((yield from lookup(account)))
    best = max(profiles, key=measure)
    rows = largest((yield from query(best["account_id"])))
    ring = scheme == case.COORDINATED
    summary = f"{best['device_id']} {best['subnet']}" if ring else ids(rows)
    return report(best["account_id"], best["same_device"] if ring else (), scheme, summary)


def sharers(profile: Fields) -> float:
    return len(profile["same_device"]) + len(profile["same_subnet"])


def newness(profile: Fields) -> float:
    return int((profile["registration_date"] or "0").replace("-", ""))
