"""How a model's reply becomes a decision, a tool call or an error."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.credit import REASON, REJECT, find, started

THIN = "Cover is thin (1.1x), but the promoter's record holds up over three years."
PROPER, BARE, FAILED = 0.045, 0.0, -0.045


def outcome(action):
    env, _ = started()
    obs = env.step(action)
    decisions = env.state()["decisions"]
    return (decisions or [None])[0], obs.to_dict()["reward_components"]["format"], obs


@pytest.mark.parametrize(
    ("action", "decision", "format_reward"),
    [
        ("<think>APPROVE seems fine, no wait</think>Decision: REJECT", "REJECT", BARE),
        ("APPROVE seems fine, no wait</think>Decision: REJECT", "REJECT", BARE),
        ("<think>I will APPROVE", "REJECT", FAILED),
        ("<think>Decision: APPROVE", "REJECT", FAILED),
        ("I would not APPROVE this file.", "REJECT", FAILED),
        ("I would not\nAPPROVE", "REJECT", FAILED),
        ("Decision: not APPROVE", "REJECT", FAILED),
        ("Decision: APPROVE, CONDITIONAL or REJECT", "REJECT", FAILED),
        ("Decision: APPROVE/REJECT", "REJECT", FAILED),
        ("Decision: APPROVE? No.", "REJECT", FAILED),
        ("A careless officer's decision: APPROVE.", "REJECT", FAILED),
        ("Options:\n- APPROVE\n- CONDITIONAL\n- REJECT", "REJECT", FAILED),
        (f'submit_decision(action="CONDITIONAL", reasoning="{THIN}")', "CONDITIONAL", PROPER),
        (f"submit_decision('conditional', '{THIN}')", "CONDITIONAL", PROPER),
        (f"submit_decision(0, 'x') No. submit_decision(REJECT, '{REASON}')", "REJECT", PROPER),
        (f"Decision: REJECT\nsubmit_decision('APPROVE', '{REASON}')", "APPROVE", PROPER),
        ("submit_decision('APPROVE', 'Looks good.')", "APPROVE", BARE),
        ("submit_decision('APPROVE', 'ok" + " " * 60 + "')", "APPROVE", BARE),
        ("APPROVE", "APPROVE", BARE),
        ("Approve. The DSCR is strong.", "APPROVE", BARE),
        ("The firm is thin.\r\n**Final decision:** Conditional\r\n", "CONDITIONAL", BARE),
        ("Verdict: conditionally approve - thin cover", "CONDITIONAL", BARE),
        ("Decision: APPROVE\nOn reflection.\nDecision: REJECT, as debt is high", "REJECT", BARE),
        ("<answer>APPROVE</answer>", "APPROVE", BARE),
        ('The file: {"dscr": 2.1}\nDecision: APPROVE', "APPROVE", BARE),
        ('```json\n{"decision": 1}\n```', "CONDITIONAL", BARE),
        ({"decision": 1, "reasoning": REASON}, "CONDITIONAL", BARE),
        ({"decision": np.int64(0)}, "APPROVE", BARE),
        ({"decision": "reject"}, "REJECT", BARE),
        ({"llm_output": f"submit_decision('APPROVE', '{REASON}')"}, "APPROVE", PROPER),
        ({"llm_output": "Hmm.", "decision": 0, "parse_type": "final_decision"}, "REJECT", FAILED),
    ],
)
def test_replies_that_decide(action, decision, format_reward):
    taken, paid, obs = outcome(action)
    assert (taken, paid) == (decision, pytest.approx(format_reward))
    assert (obs.to_dict()["last_parse_type"] == "parse_failure") == (format_reward == FAILED)


@pytest.mark.parametrize(
    ("action", "cause"),
    [
        ("", "empty"),
        (" \n", "empty"),
        ({}, "empty"),
        (None, "text or a JSON object"),
        ({"verdict": 2}, "Unknown action"),
        ({"decision": 3}, "decision must be"),
        ({"decision": True}, "decision must be"),
        ({"decision": None}, "decision must be"),
        ({"decision": [0]}, "decision must be"),
        ({"tool_name": "get_market_intelligence", "arguments": '{"sector": "Pha'}, "valid JSON"),
        ({"tool_name": "get_market_intelligence", "arguments": ""}, "sector: Field required"),
        ({"tool_name": "get_financial_report", "arguments": "[1]"}, "JSON object"),
        ({"tool_name": "get_financial_report", "arguments": [1]}, "JSON object"),
        ({"tool_name": "get_weather", "arguments": {}}, "Unknown tool 'get_weather'"),
        ("get_weather('Pune')", "Unknown tool 'get_weather'"),
        ("<tool_call>{}</tool_call>", "Could not read the tool call"),
        ("get_market_intelligence('Mining')", "Unknown sector 'Mining'"),
        ("get_financial_report('C00001')", "Only the applicant's records"),
        ("get_financial_report(1, 2)", "Too many arguments"),
        ("submit_decision('APPROVE', ' ')", "reasoning is empty"),
        ("submit_decision('APPROVE')", "reasoning: Field required"),
        (f"submit_decision('MAYBE', '{REASON}')", "action: Input should be"),
        (f"submit_decision(0, '{REASON}') submit_decision('REJECT', 'cut o", "Could not read"),
    ],
)
def test_mistakes_get_an_error_and_decide_nothing(action, cause):
    taken, _, obs = outcome(action)
    assert (taken, obs.reward, obs.done, obs.fresh) == (None, 0, False, False)
    assert cause in obs.error and cause in obs.text


@pytest.mark.parametrize("arguments", ["", "null", None, {}, "{}", {"company_id": None}])
def test_empty_arguments_mean_none(arguments):
    *_, obs = outcome({"tool_name": "get_financial_report", "arguments": arguments})
    assert obs.error is None and "Bank credits" in obs.text


def test_a_tool_call_is_read_before_a_decision():
    taken, _, obs = outcome(f"submit_decision('APPROVE', '{REASON}')\ncheck_compliance_status()")
    assert (taken, obs.to_dict()["last_tool_name"]) == (None, "check_compliance_status")


@pytest.mark.parametrize("sector", ["IT_Services", "it services", "IT-Services, software"])
def test_a_sector_in_any_spelling(sector):
    *_, obs = outcome(f"get_market_intelligence('{sector}')")
    assert obs.to_dict()["tool_result"]["sector"] == "IT_Services"


def test_four_calls_a_step_and_a_repeat_costs():
    env, first = started()
    own_id = first.to_dict()["application_summary"]["company_id"].lower()
    calls = [f"get_financial_report('{own_id}')", "get_financial_report()"]
    calls += [f"get_market_intelligence('{name}')" for name in ("Pharma", "Trading", "Agriculture")]
    seen = [env.step(call) for call in calls]
    assert [obs.reward for obs in seen] == [0, -0.1, 0, 0, 0]
    assert [obs.error is None for obs in seen] == [True] * 4 + [False]
    assert {obs.to_dict()["timestep"] for obs in seen} == {0}
    assert env.step(REJECT).to_dict()["tool_call_count"] == 0


@pytest.mark.parametrize("last", ["", "get_financial_report()"])
def test_six_turns_without_a_decision_are_a_parse_failure(last):
    env, _ = started()
    assert not any(env.step("").fresh for _ in range(5))
    obs = env.step(last)
    view = obs.to_dict()
    assert (obs.fresh, view["timestep"], view["last_parse_type"]) == (True, 1, "parse_failure")
    assert view["tool_result"] is None and env.state()["decisions"] == ["REJECT"]


@given(st.text() | st.dictionaries(st.sampled_from(["decision", "tool_name", "action"]), st.text()))
def test_nothing_that_a_model_sends_raises(action):
    env, _ = started()
    env.step(action).text.encode()
    assert env.state()["step_count"] == 1


@pytest.mark.parametrize(
    ("reasoning", "grounded"),
    [
        ("DSCR is {dscr}, which clears HR-01.", 1),
        ("DSCR of {dscr:.1f} and bounces well under the 25% limit.", 1),
        ("The firm looks fine.", 0),
        ("DSCR is {dscr}, and revenue is 987.6.", 0),
        ("DSCR is {collateral_cover}.", 0),
    ],
)
def test_grounded_needs_a_true_figure_and_no_false_one(reasoning, grounded):
    env, obs = find(lambda truth, _: truth["timestep"] == 0 and truth["pd"] < 0.03, "credit/task1")
    figures = obs.to_dict()["application_summary"]["figures"]
    env.step({"decision": 2, "reasoning": reasoning.format(**figures)})
    env.settle()
    assert env.metrics()["grounded"] == grounded
