"""Agents written as generators, which yield an action and are sent the next observation."""

import datetime
import re
from collections.abc import Callable, Generator, Iterable
from typing import Any, TypeVar

from khata.core.observation import Observation

T = TypeVar("T")
Fields = dict[str, Any]
Rows = list[Fields]
Steps = Generator[Fields, Fields, T]
Plan = Callable[[Fields], Steps[Fields]]
"""Given the first observation, it investigates and returns its report."""

MATERIAL = 5_000
_PERIOD = re.compile(r"(\d+) days from (\d{4}-\d\d-\d\d)")


class Scripted:
    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._steps: Steps[Fields] | None = None

    def reset(self, instructions: str, tools: list[dict[str, Any]]) -> None:
        self._steps = None

    def act(self, obs: Observation) -> object:
        try:
            if self._steps is None:
                self._steps = self._plan(obs.to_dict())
                return next(self._steps)
            return self._steps.send(obs.to_dict())
        except StopIteration as end:
            return end.value


def call(tool: str, **arguments: object) -> Fields:
    return {"tool_name": tool, "arguments": arguments}


def query(account_id: str, **bounds: object) -> Steps[list[Fields]]:
    seen = yield call("query_transactions", account_id=account_id, **bounds)
    return seen["action_result"] or []


def lookup(account_id: str) -> Steps[Fields]:
    seen = yield call("lookup_account", account_id=account_id)
    return dict(seen["action_result"])


def report(suspect: str | None, associates: Iterable[str], case_type: str, summary: str) -> Fields:
    return call(
        "submit_report",
        primary_suspect=suspect,
        associates=sorted(set(associates) - {suspect}),
        case_type=case_type,
        evidence_summary=summary,
    )


def ids(rows: Iterable[Fields]) -> str:
    return ", ".join(dict.fromkeys(row["txn_id"] for row in rows))


def other_party(row: Fields, account_id: str) -> tuple[str, str]:
    """The id and the type of the account at the far end of a transaction."""
    end = "to" if row["from_account"] == account_id else "from"
    return row[f"{end}_account"], row[f"{end}_type"]


def alert_bounds(alert: Fields) -> Fields:
    """Query bounds for the material sums in the days that an alert speaks of."""
    if not (period := _PERIOD.search(alert["description"])):
        return {}
    last = datetime.date.fromisoformat(period[2]) + datetime.timedelta(int(period[1]) - 1)
    return {"min_amount": MATERIAL, "date_from": period[2], "date_to": str(last)}
