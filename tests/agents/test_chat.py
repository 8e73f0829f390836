"""The conversation that a served model sees. The scripted server refuses a malformed history."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.model_server import Response, call, model_server, say

import khata
from khata.agents.chat import ChatAgent
from khata.agents.model import ModelSettings, load_model
from khata.core.agent import GiveUp

REASON = "The cover is thin, and the records do not bear out the declared revenue."
REJECT = call(("submit_decision", {"action": "REJECT", "reasoning": REASON}))


@pytest.fixture(scope="module")
def server():
    with model_server(None) as server:
        yield server


@pytest.fixture(scope="module")
def converse(server):
    """Play `turns` steps against `replies`; return the agent, observations and requests."""
    models = {}

    def converse(replies, turns, task="credit/task2", options=None, **choices):
        server.requests.clear()
        server.script = lambda request: replies[min(len(server.requests), len(replies)) - 1]
        chosen = ModelSettings(name="scripted", base_url=server.url, retries=0, **choices)
        if str(chosen) not in models:
            models[str(chosen)] = load_model(chosen)
        env, agent = khata.make(task, **options or {}), ChatAgent(models[str(chosen)])
        agent.reset(env.instructions, env.tools)
        seen = [env.reset(0)]
        while len(seen) <= turns and not env.done:
            seen.append(env.step(agent.act(seen[-1])))
        return agent, seen, list(server.requests)

    return converse


def test_a_broken_call_gets_an_error_under_its_id_and_the_next_call_runs(converse):
    both = call(("get_market_intelligence", '{"sector": "Pha'), ("get_financial_report", {}))
    _, seen, requests = converse([both, REJECT], turns=3)

    assert "not valid JSON" in seen[1].error
    assert seen[2].error is None
    assert len(requests) == 2
    assert requests[1].messages[3:] == [
        {"role": "tool", "tool_call_id": "call_0", "content": seen[1].text},
        {"role": "tool", "tool_call_id": "call_1", "content": seen[2].text},
    ]
    assert seen[3].fresh


@pytest.mark.parametrize(
    ("name", "arguments", "error"),
    [
        ("get_financial_report", "", None),
        ("get_financial_report", None, None),
        ("get_financial_report", "null", None),
        ("get_financial_report", "[1]", "must be a JSON object"),
        ("open the.vault", "{}", "Unknown tool"),
        ("", "{}", "Unknown tool"),
    ],
)
def test_odd_calls_are_answered_and_leave_a_sound_history(converse, name, arguments, error):
    _, seen, requests = converse([call((name, arguments)), REJECT], turns=2)
    assert error in seen[1].error if error else seen[1].error is None
    assert requests[1].messages[-1]["content"] == seen[1].text
    assert seen[2].error is None


def test_an_empty_call_tag_is_an_error(converse):
    _, seen, _ = converse([say("<tool_call>{}</tool_call>")], 2, "investigation/task_easy")
    assert "Call one of" in seen[1].error


@pytest.mark.parametrize("before", [[], [call(("lookup_account", {"account_id": "A1"}))]])
def test_reasoning_alone_wastes_a_turn_and_sends_no_empty_message(converse, before):
    replies = [*before, say(None, reasoning_content="Hmm.")]
    agent, seen, requests = converse(replies, len(replies) + 1, "investigation/task_easy")

    assert "empty" in seen[-2].error
    assert sum(m["role"] == "assistant" for m in requests[-1].messages) == len(before)
    assert requests[-1].messages[-1]["content"].endswith(seen[-2].text)
    assert agent.replies[len(before)] == {"reasoning": "Hmm."}


def test_each_case_is_a_new_conversation_and_leftover_calls_are_dropped(converse):
    decision = ("submit_decision", {"action": "REJECT", "reasoning": REASON})
    _, seen, requests = converse([call(decision, decision)], turns=3)

    assert len(requests) == 3
    for request, obs in zip(requests, seen, strict=False):
        assert request.messages == [requests[0].messages[0], {"role": "user", "content": obs.text}]


def test_text_calls_are_answered_by_user_messages_and_send_no_schemas(converse):
    _, seen, requests = converse([say("get_financial_report()")], turns=2, tool_calls="text")
    assert "tools" not in requests[0].body
    assert requests[1].messages[2:] == [
        {"role": "assistant", "content": "get_financial_report()"},
        {"role": "user", "content": seen[1].text},
    ]


def test_rewards_never_reach_the_prompt(converse):
    account = khata.make("investigation/task_easy").reset(0).to_dict()["initial_alerts"][0]
    replies = [call(("lookup_account", {"account_id": account["account_id"]}))]
    plain, dense = (
        converse(replies, 3, "investigation/task_easy", {"dense_rewards": on})
        for on in (False, True)
    )
    assert [obs.reward for obs in plain[1]] != [obs.reward for obs in dense[1]]
    assert [r.body for r in plain[2]] == [r.body for r in dense[2]]


def test_an_episode_gives_up_at_its_token_limit(converse, server):
    with pytest.raises(GiveUp, match="token limit"):
        converse([REJECT], turns=10, max_episode_tokens=300)
    assert len(server.requests) == 3


def test_tokens_are_estimated_where_the_server_gives_none(converse):
    agent, _, _ = converse([say("Decision: REJECT", usage=None)], turns=2)
    assert agent.usage.estimated == 2
    assert agent.usage.prompt_tokens > 1000


def test_half_an_emoji_and_content_in_parts_are_read(converse):
    parts = say([{"type": "text", "text": "get_financial_report() "}, {"text": "\ud83d"}])
    _, seen, requests = converse([Response(json.dumps(parts.body))], turns=2)
    assert seen[1].error is None
    assert requests[1].messages[2]["content"] == "get_financial_report() \ufffd"


junk = st.none() | st.text(max_size=8) | st.integers() | st.dictionaries(st.text(), st.none())
functions = st.fixed_dictionaries(
    {}, optional={"name": st.just("lookup_account") | junk, "arguments": junk}
)
calls = st.fixed_dictionaries(
    {}, optional={"id": st.just("a") | junk, "function": functions | junk}
)
replies = st.builds(say, st.none() | st.text(max_size=8), tool_calls=st.lists(calls, max_size=3))


@settings(max_examples=40)
@given(st.lists(replies, min_size=1, max_size=4))
def test_no_reply_leads_to_a_history_that_is_refused(converse, script):
    _, seen, _ = converse(script, turns=8, task="investigation/task_easy")
    assert seen[-1].done
