import ipaddress
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.investigation import LEVELS, act, graded, make, peek, solved, statement

from khata.core.errors import EpisodeStateError, UsageError


@pytest.fixture
def env():
    env = make("medium")
    env.reset(0, "dev")
    return env


@pytest.fixture
def account(env):
    return env.truth()["primary_suspect"]


def test_observation_has_the_named_fields():
    wire = make("hard").reset(3).to_dict()
    assert (wire["task_id"], wire["difficulty"]) == ("task_hard", "hard")
    assert (wire["steps_taken"], wire["max_steps"], wire["partial_score"]) == (0, 18, 0)
    assert wire["action_result"] is wire["action_error"] is None
    assert wire["flagged_accounts"] == []
    assert wire["case_id"] in wire["text"] and wire["task_description"] in wire["text"]
    for alert in wire["initial_alerts"]:
        assert list(alert) == ["alert_id", "account_id", "alert_type", "severity", "description"]
        assert alert["account_id"] in wire["accounts_in_scope"]
        assert alert["description"] in wire["text"]


def test_every_form_of_an_action_gives_the_same_observation(env, account):
    forms = [
        {"action_type": "QUERY_Transactions", "account_id": f" {account.lower()} "},
        {"tool_name": "query_transactions", "arguments": {"account_id": account}},
        f'I will look first. query_transactions("{account}")',
        json.dumps({"action_type": "query_transactions", "account_id": account}),
        {
            "action_type": "query_transactions",
            "account_id": account,
            "date_from": "",
            "max_amount": None,
            "reason": "it was alerted",
            "associates": [],
            "metadata": {},
        },
    ]
    first, *others = (env.fork().step(form) for form in forms)
    assert first.error is None and first.to_dict()["action_result"]
    assert all(other == first for other in others)


def test_text_shows_each_row(env, account):
    obs = act(env, "query_transactions", account_id=account)
    for row, line in zip(obs.to_dict()["action_result"], obs.text.split("\n")[1:-1], strict=True):
        way, end = ("out", "to") if row["from_account"] == account else ("in", "from")
        party = f"{row[f'{end}_account']} {row[f'{end}_type']}"
        when = f"{row['date'][5:]} {row['time']}"
        assert line.startswith(f"{row['txn_id']} {when} {way} {row['amount']} {party}")


@given(st.data())
@settings(max_examples=40)
def test_bounds_are_inclusive(data):
    env, report, _ = solved("easy", 1, "oracle")
    account = report["primary_suspect"]
    rows = statement(env, account)
    two_rows = data.draw(st.lists(st.sampled_from(rows), min_size=2, max_size=2))
    first, last = sorted(row["date"] for row in two_rows)
    least, most = sorted(row["amount"] for row in two_rows)
    bounds = {"date_from": first, "date_to": last, "min_amount": least, "max_amount": most}
    expected = [r for r in rows if first <= r["date"] <= last and least <= r["amount"] <= most]
    assert peek(env, "query_transactions", account_id=account, **bounds) == expected


def test_a_long_result_is_paged_and_says_so():
    env = make("expert")
    accounts = env.reset(0).to_dict()["accounts_in_scope"]
    busiest = max(accounts, key=lambda account: len(statement(env, account)))
    rows = statement(env, busiest)
    obs = act(env, "query_transactions", account_id=busiest)
    paging = obs.to_dict()["paging"]
    assert paging["total_rows"] == len(rows) == len({row["txn_id"] for row in rows}) > 25
    assert f"Page 1 of {paging['pages']}. Ask for page=2" in obs.text
    assert rows == sorted(rows, key=lambda row: (row["date"], row["time"]))


def test_lookup_uses_reserved_ranges_and_lists_who_shares():
    env = make("hard")
    accounts = env.reset(2).to_dict()["accounts_in_scope"]
    profiles = {account: peek(env, "lookup_account", account_id=account) for account in accounts}
    reserved = [ipaddress.ip_network(f"{n}.0/24") for n in ("192.0.2", "198.51.100", "203.0.113")]
    for account, own in profiles.items():
        address = ipaddress.ip_address(own["ip_address"])
        assert address in ipaddress.ip_network(own["subnet"])
        assert any(address in network for network in reserved)
        assert own["email"].endswith("@example.com") and own["phone"].startswith("+1-202-555-01")
        for listed, key in (("same_device", "device_id"), ("same_subnet", "subnet")):
            others = [a for a, other in profiles.items() if other[key] == own[key] and a != account]
            assert own[listed] == others


def test_a_flag_is_acknowledged_alike_for_guilty_and_innocent(env, account):
    innocent = env.truth()["false_alerts"][0]["account_id"]
    guilty, other = (act(env.fork(), "flag_account", account_id=a) for a in (account, innocent))
    assert guilty.text.replace(account, innocent) == other.text
    assert guilty.reward == other.reward == 0
    for _ in range(2):
        obs = act(env, "flag_account", account_id=account, reason="odd")
    assert obs.to_dict()["flagged_accounts"] == [account] and "already" in obs.text


@pytest.mark.parametrize(
    ("action", "complaint"),
    [
        ({"account_id": "A0"}, "no account 'A0'"),
        ({"action_type": "lookup_account", "account_id": "\x1b[2J"}, "no account ' [2J'"),
        ({"action_type": "flag_account", "account_id": ""}, "no account ''"),
        ({"account_id": None}, "account_id: Field required"),
        ({"date_from": "2025-03-09", "date_to": "2025-03-01"}, "is after date_to"),
        ({"date_from": "2025-13-01"}, "date_from '2025-13-01' is not a date"),
        ({"date_to": "9 Marhc"}, "Write it as YYYY-MM-DD"),
        ({"date_form": "2025-03-01"}, "date_form: unknown name"),
        ({"min_amount": 9, "max_amount": 1}, "is above max_amount"),
        ({"min_amount": float("nan")}, "min_amount"),
        ({"page": 0}, "page"),
        ({"page": 9}, "no page 9"),
        ({"action_type": "freeze_account"}, "Unknown tool 'freeze_account'"),
        ({"action_type": None}, "no action_type"),
        ({"action_type": "submit_report", "evidence_summary": "x" * 200_001}, "at most 200000"),
        ({"action_type": "submit_report", "associates": ["A1"] * 20_001}, "at most 20000"),
    ],
)
def test_a_mistake_gets_a_clear_error_and_costs_a_step(env, account, action, complaint):
    obs = env.step({"action_type": "query_transactions", "account_id": account, **action})
    wire = obs.to_dict()
    assert complaint in obs.error and obs.error in obs.text and wire["action_error"] == obs.error
    assert (wire["steps_taken"], wire["action_result"], obs.reward, obs.done) == (1, None, 0, False)


_VALUES = st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=12)
_NAMES = ("query_transactions", "lookup_account", "flag_account", "submit_report")
_FIELDS = ("date_from", "date_to", "min_amount", "page", "reason", "associates", "case_type")


@given(
    st.sampled_from(_NAMES),
    st.dictionaries(st.sampled_from(_FIELDS), _VALUES | st.lists(_VALUES, max_size=2), max_size=3),
)
def test_no_arguments_raise(name, fields):
    env, report, _ = solved("easy", 1, "oracle")
    obs = act(env, name, account_id=report["primary_suspect"], **fields)
    json.dumps(obs.to_dict(), allow_nan=False)
    assert not obs.score


def test_a_second_report_is_refused():
    env, report, _ = solved("medium", 0)
    assert act(env, "submit_report", **report).to_dict()["partial_score"] == 1
    with pytest.raises(EpisodeStateError, match="has ended"):
        act(env, "submit_report", **report)
    assert env.metrics()["total_reward"] == env.state()["score"] == 1


def test_a_report_that_names_no_real_account_ends_the_case_and_says_why(env):
    obs = act(env, "submit_report", primary_suspect="ACC-1", case_type="theft")
    assert (obs.done, obs.score) == (True, 0) and "no account 'ACC-1'" in obs.text


@pytest.mark.parametrize("level", LEVELS)
def test_the_last_step_may_report_and_anything_else_scores_nothing(level):
    env, report, _ = solved(level, 0, "oracle")
    while env.state()["steps_taken"] < env.max_turns - 1:
        obs = env.step("")
    assert "1 step left" in obs.text and graded(env, report) == 1
    assert env.step("").score == 0
    assert len(env.state()["actions"]) == env.max_turns


def test_a_fork_cannot_retrieve_evidence_for_the_original(env):
    twin, report, _ = solved("medium", 0)
    for account in (report["primary_suspect"], *report["associates"]):
        peek(env, "query_transactions", account_id=account)
    assert (graded(twin, report), graded(env, report)) == (1, 0)


def test_a_bad_scale_is_refused():
    with pytest.raises(UsageError, match="ledger_scale"):
        make("easy", ledger_scale=101)
