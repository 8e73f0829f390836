"""The built-in agents, and the bands that `khata check` holds them to."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from khata import Observation
from khata.core.agent import Stateless
from khata.core.env import Env
from khata.core.ladder import Band, Ladder, Rung
from khata_receipts.books import Invoice, groups, net

Pick = Callable[[list[Invoice], int], Iterable[Invoice]]


def _match(invoice_ids: Iterable[str]) -> dict[str, Any]:
    return {"tool_name": "match_receipt", "arguments": {"invoice_ids": list(invoice_ids)}}


def _case(obs: Observation) -> tuple[list[Invoice], int]:
    fields = obs.to_dict()
    return [Invoice(**row) for row in fields["invoices"]], fields["receipt"]


def _nearest(invoices: list[Invoice], receipt: int, tds_percent: int = 0) -> Iterable[Invoice]:
    return min(groups(invoices), key=lambda group: abs(net(group, tds_percent) - receipt))


class Shortcut(Stateless):
    """Answers at once, without the customer's terms."""

    def __init__(self, pick: Pick) -> None:
        self._pick = pick

    def act(self, obs: Observation) -> object:
        return _match(bill.id for bill in self._pick(*_case(obs)))


class Reference(Stateless):
    def act(self, obs: Observation) -> object:
        if obs.fresh:
            self._case = _case(obs)
            return "read_terms()"
        return _match(bill.id for bill in _nearest(*self._case, obs.to_dict()["tds"]))


class Oracle(Stateless):
    def __init__(self, env: Env[Any]) -> None:
        self._env = env

    def act(self, obs: Observation) -> object:
        return _match(self._env.truth()["paid"])


_PROBES: dict[str, Pick] = {
    "match-everything": lambda invoices, _: invoices,
    "oldest-two": lambda invoices, _: invoices[:2],
    "largest-two": lambda invoices, _: sorted(invoices, key=lambda bill: bill.taxable)[-2:],
}
LADDER = Ladder(
    (
        *(Rung(name, "probe", partial(Shortcut, f), Band(high=0.1)) for name, f in _PROBES.items()),
        Rung("ignore-tds", "baseline", partial(Shortcut, _nearest), Band(high=0.4)),
        Rung("reference", "reference", Reference, Band(low=1.0)),
        Rung("oracle", "oracle", Oracle, Band(low=1.0)),
    )
)
