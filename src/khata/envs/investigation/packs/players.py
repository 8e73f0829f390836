"""The ladder on a pack. Nobody has written down what a crime looks like in a user's ledger, so the
reference learns it from the train split, and crude measures are tried as shortcuts."""

import datetime
import functools
from collections import Counter
from collections.abc import Callable, Sequence
from statistics import fmean, mode
from typing import Any

from khata.core.env import Env
from khata.core.ladder import Band, Finding
from khata.core.packs import Pack
from khata.core.seeds import CaseId
from khata.envs.investigation.case import Case
from khata.envs.investigation.packs.source import CASTS, EVERYTHING, LARGEST_SCHEME, draw_case
from khata.envs.investigation.players.probes import read_alerts
from khata.envs.investigation.players.script import (
    Fields,
    Rows,
    Steps,
    ids,
    other_party,
    query,
    report,
)
from khata.envs.investigation.tasks import PAGE_ROWS

SHORTCUT_MARGIN = 0.15
_TRAINING_CASES = 400

Measure = Callable[[str, Rows], list[float]]
"""A figure for each row of an account's statement. The highest stands out."""


def _amount(account: str, rows: Rows) -> list[float]:
    return [row["amount"] for row in rows]


def _smallness(account: str, rows: Rows) -> list[float]:
    return [-row["amount"] for row in rows]


def _repeats(account: str, rows: Rows) -> list[float]:
    parties = [other_party(row, account)[0] for row in rows]
    return [parties.count(party) for party in parties]


def _busyness(account: str, rows: Rows) -> list[float]:
    return [len(rows)] * len(rows)


def _closeness(account: str, rows: Rows) -> list[float]:
    """How many of the account's rows fall within three days of each."""
    days = [datetime.date.fromisoformat(row["date"]).toordinal() for row in rows]
    return [sum(abs(day - other) <= 3 for other in days) for day in days]


MEASURES: dict[str, Measure] = {
    "smallest_amount": _smallness,
    "largest_amount": _amount,
    "most_repeated_party": _repeats,
    "most_rows": _busyness,
    "tightest_burst": _closeness,
}


def _standout(measure: Measure, statements: dict[str, Rows]) -> str:
    return max(statements, key=lambda a: max(measure(a, statements[a]), default=-float("inf")))


def by_measure(measure: Measure, scheme: str, opening: Fields) -> Steps[Fields]:
    """Accuse the alerted account with the row that stands out most, and that row's other end."""
    statements = yield from read_alerts(opening)
    account = _standout(measure, statements)
    rows, figures = statements[account], measure(account, statements[account])
    party = other_party(rows[figures.index(max(figures))], account)[0]
    between = [row for row in rows if other_party(row, account)[0] == party]
    return report(account, [party], scheme, ids(between))


def check_shortcut(name: str, env: Env[Any], seeds: Sequence[int]) -> Finding:
    hits = []
    for seed in seeds:
        alerts = env.reset(seed, "dev").to_dict()["initial_alerts"]
        statements = {
            account: env.step(
                {"action_type": "query_transactions", "account_id": account}
            ).to_dict()["action_result"]
            for account in (alert["account_id"] for alert in alerts)
        }
        hits.append(_standout(MEASURES[name], statements) in env.episode.case.answer.members)
    band = Band(high=1 / CASTS + SHORTCUT_MARGIN)
    verdict = "does not work" if band.holds(fmean(hits)) else "WORKS"
    detail = f"{verdict} on these cases; a blind pick finds the true alert in {1 / CASTS:.2f}"
    return Finding.measured(f"shortcut: {name}", fmean(hits), band, detail)


def _features(account: str, rows: Rows) -> list[tuple[float, ...]]:
    outgoing = [float(row["from_account"] == account) for row in rows]
    return list(zip(outgoing, *(m(account, rows) for m in MEASURES.values()), strict=True))


def _tree(statements: list[tuple[Case, str]]) -> Measure:
    """A measure fitted to tell the scheme's rows in these accounts' statements."""
    from sklearn.tree import DecisionTreeRegressor  # slow to import

    features, labels = [], []
    for case, account in statements:
        rows, _ = case.ledger.statement(account, EVERYTHING, slice(0, PAGE_ROWS))
        features += _features(account, [row._asdict() for row in rows])
        labels += [row.txn_id in case.answer.evidence for row in rows]
    tree = DecisionTreeRegressor(max_depth=6, min_samples_leaf=30, random_state=0)
    tree.fit(features, labels)
    return lambda account, rows: list(tree.predict(_features(account, rows))) if rows else []


@functools.lru_cache(maxsize=4)
def _fitted(pack: Pack) -> tuple[Measure, Measure, str]:
    """Measures for an alerted account's rows and for a member's, and the commonest type."""
    cases = [draw_case(pack, CaseId(seed, "train", seed)) for seed in range(_TRAINING_CASES)]
    return (
        _tree([(case, alert.account_id) for case in cases for alert in case.alerts]),
        _tree([(case, member) for case in cases for member in sorted(case.answer.members)]),
        mode(case.answer.case_type or "" for case in cases),
    )


def fitted(pack: Pack, opening: Fields) -> Steps[Fields]:
    """Start from the likeliest alert, and follow the rows that look like a scheme's."""
    triage, odds, case_type = _fitted(pack)
    statements = yield from read_alerts(opening)
    members, cited = [_standout(triage, statements)], list[Fields]()
    for account in members:
        if account not in statements:
            statements[account] = yield from query(account)
        chances = odds(account, statements[account])
        least = 0.5 if cited else min(0.5, max(chances, default=0.0))
        for row, chance in zip(statements[account], chances, strict=True):
            party = other_party(row, account)[0]
            if chance >= least and party not in members and len(members) < LARGEST_SCHEME:
                members.append(party)
            if party in members:
                cited.append(row)
    mentions = Counter(end for row in cited for end in (row["from_account"], row["to_account"]))
    return report(max(members, key=mentions.__getitem__), members, case_type, ids(cited))
