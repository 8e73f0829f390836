"""Transactions as a graph in which money runs from left to right."""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping
from statistics import fmean
from typing import Any, NamedTuple

import networkx as nx

from khata.envs.investigation.case import DECLINED, INSTITUTIONS, PERSON

MOST_FLOWS = 40
BOX_WIDTH, BOX_HEIGHT = 78, 34
_COLUMN, _ROW, _MARGIN = 172, 42, 6
_UNLINKED_PER_ROW = 6

_Key = tuple[str, str]
"""An account and its side. A shop or a cash point is drawn apart for each person and direction,
because the many who use it have nothing to do with each other."""


class Box(NamedTuple):
    account: str
    kind: str
    caption: str
    marks: str
    x: float
    y: float


class Flow(NamedTuple):
    path: str
    arrow: str
    label_x: float
    label_y: float
    width: float
    amount: float
    records: list[str]
    declined: bool


class Graph(NamedTuple):
    boxes: list[Box]
    flows: list[Flow]
    left_out: int
    """The number of smaller flows that are not drawn."""
    width: float
    height: float
    box_size: tuple[int, int] = BOX_WIDTH, BOX_HEIGHT


def draw_flows(
    rows: Iterable[Mapping[str, Any]],
    marks: Mapping[str, Collection[str]],
    devices: Mapping[str, str],
    keep_unlinked: bool = True,
) -> Graph:
    """`marks` lists the accounts of each style. With `keep_unlinked`, those and the accounts in
    `devices` are drawn also when no flow touches them."""
    kinds: dict[str, str] = {}
    grouped: dict[tuple[_Key, _Key], list[Mapping[str, Any]]] = defaultdict(list)
    for row in {row["txn_id"]: row for row in rows}.values():
        payer, payee = row["from_account"], row["to_account"]
        kinds |= {payer: row["from_type"] or "account", payee: row["to_type"] or "account"}
        from_firm, to_firm = kinds[payer] in INSTITUTIONS, kinds[payee] in INSTITUTIONS
        source = payer, f"to {payee}" if from_firm and not to_firm else ""
        sink = payee, f"from {payer}" if to_firm else ""
        grouped[source, sink].append(row)
    amounts = {pair: _moved(found) for pair, found in grouped.items()}
    drawn = sorted(amounts, key=lambda pair: -amounts[pair])[:MOST_FLOWS]
    places = _arrange(drawn)
    if keep_unlinked:
        known = dict.fromkeys(one for group in (*marks.values(), devices) for one in group)
        _add_unlinked(places, [one for one in known if all(one != key[0] for key in places)])

    boxes = [
        Box(
            account,
            kinds.get(account, PERSON),
            devices.get(account) or kinds.get(account, "not read"),
            " ".join(mark for mark, group in marks.items() if account in group),
            *place,
        )
        for (account, _), place in places.items()
    ]
    largest = max(amounts.values(), default=0) or 1
    paid, received = Counter(pair[0] for pair in drawn), Counter(pair[1] for pair in drawn)
    flows = []
    for source, sink in drawn:
        # A label goes to the end where fewer flows meet.
        along = 0.5 + 0.24 * ((paid[source] > received[sink]) - (paid[source] < received[sink]))
        share = amounts[source, sink] / largest
        flows.append(_flow(places[source], places[sink], grouped[source, sink], share, along))
    width = max((box.x for box in boxes), default=0) + BOX_WIDTH + _MARGIN
    height = max((box.y for box in boxes), default=0) + BOX_HEIGHT + _MARGIN
    return Graph(boxes, flows, len(amounts) - len(drawn), width, height)


def _moved(rows: list[Mapping[str, Any]]) -> float:
    """The sum that was paid or, if none was, the sum that was tried."""
    paid = [row for row in rows if row["status"] != DECLINED]
    return float(sum(row["amount"] for row in paid or rows))


def _arrange(pairs: list[tuple[_Key, _Key]]) -> dict[_Key, tuple[float, float]]:
    """Each connected group gets its own band. A flow that would close a loop runs backwards."""
    graph = nx.DiGraph()
    graph.add_nodes_from(key for pair in pairs for key in pair)
    for source, sink in pairs:
        if not nx.has_path(graph, sink, source):
            graph.add_edge(source, sink)
    depth = {key: n for n, keys in enumerate(nx.topological_generations(graph)) for key in keys}
    for key in reversed(list(nx.topological_sort(graph))):
        depth[key] = min((depth[later] - 1 for later in graph.succ[key]), default=depth[key])

    places, top = {}, float(_MARGIN)
    for group in nx.weakly_connected_components(graph):
        columns: dict[int, list[_Key]] = defaultdict(list)
        for key in sorted(group, key=lambda key: (depth[key], key)):
            columns[depth[key]].append(key)
        rows = max(map(len, columns.values()))
        for key, row in _rows(graph, list(columns.values()), rows).items():
            places[key] = float(_MARGIN + depth[key] * _COLUMN), top + row * _ROW
        top += (rows + 0.3) * _ROW
    return places


def _rows(graph: Any, columns: list[list[_Key]], rows: int) -> dict[_Key, float]:
    """Sweep to and fro, sorting each column by its neighbours, so that few flows cross."""
    level: dict[_Key, float] = {}

    def pull(key: _Key) -> float:
        near = [level[other] for other in nx.all_neighbors(graph, key) if other in level]
        return fmean(near) if near else 0.0

    for column in (columns + columns[::-1]) * 2:
        column.sort(key=pull)
        level |= {key: (n + 0.5) * rows / len(column) - 0.5 for n, key in enumerate(column)}
    return level


def _add_unlinked(places: dict[_Key, tuple[float, float]], accounts: list[str]) -> None:
    top = max((y + 1.3 * _ROW for _, y in places.values()), default=_MARGIN)
    for index, account in enumerate(accounts):
        row, column = divmod(index, _UNLINKED_PER_ROW)
        places[account, ""] = _MARGIN + column * (BOX_WIDTH + 12), top + row * _ROW


def _flow(
    start: tuple[float, float],
    end: tuple[float, float],
    rows: list[Mapping[str, Any]],
    share: float,
    along: float,
) -> Flow:
    forward = end[0] > start[0]
    x1, x2 = start[0] + BOX_WIDTH * forward, end[0] + BOX_WIDTH * (not forward)
    y1, y2 = (y + BOX_HEIGHT * (0.5 if forward else 0.85) for y in (start[1], end[1]))
    middle, sag = (x1 + x2) / 2, 0 if forward else _ROW / 2
    path = (
        f"M{x1:.0f} {y1:.0f}C{middle:.0f} {y1 + sag:.0f} {middle:.0f} {y2 + sag:.0f}"
        f" {x2:.0f} {y2:.0f}"
    )
    return Flow(
        path,
        f"M{x2:.0f} {y2:.0f}l{-8 if forward else 8} -4.5v9z",
        round(_on_curve(along, x1, middle, middle, x2)),
        round(_on_curve(along, y1, y1 + sag, y2 + sag, y2)),
        round(1 + 3 * share, 1),
        _moved(rows),
        [row["txn_id"] for row in rows],
        all(row["status"] == DECLINED for row in rows),
    )


def _on_curve(along: float, *controls: float) -> float:
    """One coordinate of a point on a cubic Bézier curve."""
    weights = (math.comb(3, n) * along**n * (1 - along) ** (3 - n) for n in range(4))
    return sum(weight * control for weight, control in zip(weights, controls, strict=True))
