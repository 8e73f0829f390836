"""The reference analyst. It applies the instructions, with the four actions and nothing else."""

from collections import Counter
from typing import NamedTuple

from khata.envs.investigation import case
from khata.envs.investigation.players.script import (
    Fields,
    Steps,
    alert_bounds,
    ids,
    lookup,
    other_party,
    query,
    report,
)

_LARGE_PURCHASE = 10_000
_BURST = 3
_FITTING_SHARE = 0.4
"""A verified party's sum is the cause only if it is this much of the largest that moved."""


class Passage(NamedTuple):
    """Money that came into an account and then left it."""

    account: str
    ins: list[Fields]
    outs: list[Fields]
    causes: list[Fields]
    """The rows, in or out, of verified parties. They are kept out of the other two lists."""

    def people(self, rows: list[Fields]) -> list[str]:
        parties = (other_party(row, self.account) for row in rows)
        return list(dict.fromkeys(party for party, kind in parties if kind == case.PERSON))

    def in_cash(self, rows: list[Fields]) -> bool:
        return any(other_party(row, self.account)[1] == case.CASH for row in rows)


def find_passage(account: str, statement: list[Fields]) -> Passage | None:
    rows = [row for row in statement if row["status"] == case.COMPLETED]
    incoming = [row["to_account"] == account for row in rows]
    # What left before anything came, or came after all had left, is other money.
    ins = [row for at, row in enumerate(rows) if incoming[at] and not all(incoming[at:])]
    outs = [row for at, row in enumerate(rows) if not incoming[at] and any(incoming[:at])]
    if not ins or not outs:
        return None
    verified = [row for row in ins + outs if other_party(row, account)[1] in case.LAWFUL]
    least = _FITTING_SHARE * max(row["amount"] for row in ins + outs)
    causes = [row for row in verified if row["amount"] >= least]
    ins, outs = ([row for row in side if row not in verified] for side in (ins, outs))
    return Passage(account, ins, outs, causes)


class _Inquiry:
    """The tracing of one alert."""

    def __init__(self, alert: Fields, steps: int, closing: bool) -> None:
        self.closing = closing
        """Whether the case may have to be closed, which takes a cited cause for each alert."""
        self.start, self.steps = alert["account_id"], steps
        self._bounds = alert_bounds(alert)
        self._statements: dict[str, list[Fields]] = {}
        self.passages: dict[str, Passage] = {}

    def read(self, account: str) -> Steps[list[Fields]]:
        if account not in self._statements and self.steps:
            self.steps -= 1
            self._statements[account] = yield from query(account, **self._bounds)
            if passage := find_passage(account, self._statements[account]):
                self.passages[account] = passage
        return self._statements.get(account, [])

    def lawful_cause(self) -> Steps[list[Fields]]:
        """Follow one strand of the money down to its end, then up to its source."""
        for downstream in (True, False):
            here, met = self.passages[self.start], {self.start}
            while not here.causes:
                for account in here.people(here.outs if downstream else here.ins):
                    yield from self.read(account)
                    if account in self.passages and account not in met:
                        here = self.passages[account]
                        met.add(account)
                        break
                else:
                    break
            if here.causes:
                return here.causes
        return []

    def spending_cause(self) -> Steps[list[Fields]]:
        """Purchases that were declined or at listed merchants, else the loan that paid for them."""
        rows = self._statements.get(self.start, [])
        causes = [r for r in rows if r["status"] == case.DECLINED or r["to_type"] == case.LISTED]
        if causes or not self.steps or not self.closing:
            return causes
        self.steps -= 1
        history = yield from query(self.start, min_amount=_LARGE_PURCHASE)
        return [r for r in history if r["from_type"] == case.LENDER and "loan" in r["memo"]]

    def neighbours(self) -> list[str]:
        """People who deal with the money and have not been read yet."""
        met = (p for known in self.passages.values() for p in known.people(known.ins + known.outs))
        return [person for person in dict.fromkeys(met) if person not in self._statements]


def investigate(opening: Fields) -> Steps[Fields]:
    steps, cleared = opening["max_steps"] - 1, []
    for alert in opening["initial_alerts"]:
        inquiry = _Inquiry(alert, steps, closing="no crime" in opening["task_description"])
        rows = yield from inquiry.read(inquiry.start)
        if burst := _burst(rows):
            summary = f"Large purchases at unlisted merchants within a day: {ids(burst)}."
            return report(inquiry.start, (), case.CARD, summary)
        if inquiry.start not in inquiry.passages:
            cleared += yield from inquiry.spending_cause()
        elif causes := (yield from inquiry.lawful_cause()):
            cleared += causes
        else:
            return (yield from (_report_ring if _is_ring(inquiry) else _report_flow)(inquiry))
        steps = inquiry.steps
    summary = f"Each alert has a lawful source, a lawful use or a declined payment: {ids(cleared)}."
    return report(None, (), case.NO_CRIME, summary)


def _burst(rows: list[Fields]) -> list[Fields]:
    large = [
        row
        for row in rows
        if (row["to_type"], row["status"]) == (case.UNLISTED, case.COMPLETED)
        and row["amount"] > _LARGE_PURCHASE
    ]
    by_day = Counter(row["date"] for row in large)
    return [row for row in large if by_day[row["date"]] >= _BURST]


def _report_flow(inquiry: _Inquiry) -> Steps[Fields]:
    while inquiry.steps and (unread := inquiry.neighbours()):
        yield from inquiry.read(unread[0])
    passages = inquiry.passages.values()
    members = {*inquiry.passages, *inquiry.neighbours()}
    rows = [
        row
        for known in passages
        for row in known.ins + known.outs
        if (party := other_party(row, known.account))[0] in members or party[1] == case.CASH
    ]
    entries = [known.account for known in passages if known.in_cash(known.ins)]
    exits = [known.account for known in passages if known.in_cash(known.outs)]
    first = min(rows, key=lambda row: (row["date"], row["time"]))
    origin = first["to_account" if first["from_type"] == case.CASH else "from_account"]
    if len(entries) > 1:
        scheme = case.GATHER_SCATTER if len(exits) > 1 else case.FAN_IN
        suspect = _collector(inquiry).account
    elif len(exits) > 1:
        scheme, suspect = case.FAN_OUT, origin
    elif exits == [origin]:
        scheme, suspect = case.CYCLE, origin
    else:
        splits = any(len(known.people(known.outs)) > 1 for known in passages)
        scheme, suspect = case.SCATTER_GATHER if splits else case.LAYERING, origin
    summary = f"Cash enters, moves on within hours and leaves as cash: {ids(rows)}."
    return report(suspect, members, scheme, summary)


def _collector(inquiry: _Inquiry) -> Passage:
    return max(inquiry.passages.values(), key=lambda known: len(known.people(known.ins)))


def _is_ring(inquiry: _Inquiry) -> bool:
    """Whether money is gathered that did not begin as cash."""
    collector = _collector(inquiry)
    from_cash = any(known.in_cash(known.ins) for known in inquiry.passages.values())
    return len(collector.people(collector.ins)) > 1 and not from_cash


def _report_ring(inquiry: _Inquiry) -> Steps[Fields]:
    operator = _collector(inquiry)
    candidates = [operator.account, *operator.people(operator.ins)]
    members, ties, neighbours = {operator.account}, [], set[str]()
    unplaced = list(candidates)
    while unplaced and inquiry.steps:
        inquiry.steps -= 1
        profile = yield from lookup(unplaced.pop(0))
        if sharers := set(profile["same_device"]).intersection(candidates):
            members |= {profile["account_id"], *sharers}
            neighbours.update(profile["same_subnet"])
            ties += [profile["device_id"], profile["subnet"]]
        unplaced = sorted(set(unplaced) - members, key=lambda a: (a not in neighbours, a))
    members |= neighbours.intersection(unplaced) | inquiry.passages.keys()
    rows = [row for row in operator.ins if row["from_account"] in members]
    summary = (
        f"Outsiders' payments are passed to {operator.account} ({ids(rows)}) by accounts that share"
        f" {', '.join(dict.fromkeys(ties))}."
    )
    return report(operator.account, members, case.COORDINATED, summary)
