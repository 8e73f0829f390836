import itertools

from hypothesis import given
from hypothesis import strategies as st
from support.pages import Page

import khata
from khata.core.agent import Turn
from khata.envs.investigation.views import graph

KINDS = {f"A{n}": "person" for n in range(10)} | {"S1": "listed_merchant", "C1": "cash_point"}
ACCOUNTS = st.sampled_from(list(KINDS))


def rows(payments):
    return [
        {
            "txn_id": f"T{number}",
            "from_account": payer,
            "from_type": KINDS[payer],
            "to_account": payee,
            "to_type": KINDS[payee],
            "amount": amount,
            "status": "completed",
        }
        for number, (payer, payee, amount) in enumerate(payments)
    ]


@given(st.lists(st.tuples(ACCOUNTS, ACCOUNTS, st.integers(0, 10**6)), max_size=30))
def test_no_boxes_overlap_and_no_money_is_lost_or_counted_twice(payments):
    drawn = graph.draw_flows(rows(payments) * 2, {"alerted": ["A1", "B1", "B2"]}, {})
    for one, other in itertools.combinations(drawn.boxes, 2):
        assert abs(one.x - other.x) >= graph.BOX_WIDTH or abs(one.y - other.y) >= graph.BOX_HEIGHT
    assert sum(flow.amount for flow in drawn.flows) == sum(amount for *_, amount in payments)
    assert {"A1", "B1", "B2"} <= {box.account for box in drawn.boxes}


def test_a_loop_from_cash_to_cash_runs_from_left_to_right():
    loop = [("C1", "A1", 9), ("A1", "A2", 8), ("A2", "A3", 7), ("A3", "A1", 6), ("A3", "C1", 5)]
    boxes = sorted(graph.draw_flows(rows(loop), {}, {}).boxes, key=lambda box: box.x)
    assert [box.account for box in boxes] == ["C1", "A1", "A2", "A3", "C1"]


def test_only_the_largest_flows_of_a_crowd_are_drawn():
    pairs = list(itertools.permutations(list(KINDS)[:8], 2))
    drawn = graph.draw_flows(rows((*pair, n) for n, pair in enumerate(pairs)), {}, {})
    assert drawn.left_out == min(flow.amount for flow in drawn.flows) == 56 - graph.MOST_FLOWS


def test_the_graph_holds_the_accounts_seen_so_far_and_no_others():
    env = khata.make("investigation/task_hard")
    turns = [Turn(None, env.reset(1, "dev"))]
    alerted = [alert["account_id"] for alert in turns[0].obs.to_dict()["initial_alerts"]]

    def drawn():
        page = Page(env.views().scene(turns, env.state(), playable=True))
        return {box["data-value"] for box in page.all("g", "account")}

    assert drawn() == set(alerted)
    action = {"tool_name": "query_transactions", "arguments": {"account_id": alerted[0]}}
    turns.append(Turn(action, env.step(action)))
    found = turns[-1].obs.to_dict()["action_result"]
    assert drawn() == {*alerted, *(r[end] for r in found for end in ("from_account", "to_account"))}
