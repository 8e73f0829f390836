import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import coins
from support.servers import serving_coins

from khata.server.episode import KEPT_REPLIES
from khata.server.wire import MAX_BODY_BYTES

HEADS = {"side": "heads"}


def steps(server, episode_id):
    return server.get("/state", episode_id=episode_id).json()["step_count"]


@pytest.mark.parametrize(
    "body",
    [
        {"action": HEADS},
        HEADS,
        {"action": 'call("heads")'},
        {"action": {"llm_output": 'call("heads")'}},
        {"action": {**HEADS, "metadata": {}}, "timeout_s": 30},
        {"tool_name": "call", "arguments": HEADS},
    ],
)
def test_every_form_of_an_action_plays_the_same(coin_server, body):
    env = coins.CoinEnv(coins.SUITE.tasks[0])
    env.reset(5)
    expected = env.step(HEADS)
    coin_server.ok("/reset", episode_id="forms", seed=5)
    assert coin_server.ok("/step", episode_id="forms", **body) == {
        "observation": {**expected.to_dict(), "episode_id": "forms"},
        "reward": expected.reward,
        "done": False,
    }


@pytest.mark.parametrize("task_id", ["long", "coins/long"])
def test_a_task_is_named_with_or_without_its_environment(coin_server, task_id):
    coin_server.ok("/reset", episode_id="named", task_id=task_id)
    assert coin_server.get("/state", episode_id="named").json()["task_id"] == "coins/long"


def test_the_id_may_stand_in_the_query_but_nothing_else_may(coin_server):
    coin_server.ok("/reset?episode_id=query")
    coin_server.ok("/step?episode_id=query", **HEADS)
    assert steps(coin_server, "query") == 1
    assert coin_server.post("/reset?task_id=long").status == 422


def test_a_request_without_an_id_goes_to_the_one_unnamed_episode(own_server):
    own_server.ok("/reset", episode_id="named")
    assert own_server.post("/step", **HEADS).status == 404
    unnamed = own_server.post("/reset", b"").json()["observation"]["episode_id"]
    for _ in range(3):
        assert own_server.ok("/step", **HEADS)["observation"]["episode_id"] == unnamed
    assert own_server.get("/state").json()["done"]
    assert own_server.post("/step", **HEADS).status == 409
    assert steps(own_server, "named") == 0


def test_with_several_unnamed_episodes_a_request_must_say_which(own_server):
    ids = [own_server.ok("/reset")["observation"]["episode_id"] for _ in range(2)]
    for refused in (own_server.post("/step", **HEADS), own_server.get("/state")):
        assert refused.status == 409
        assert "episode_id" in refused.json()["detail"]
        assert not any(id_ in refused.json()["detail"] for id_ in ids)
    own_server.ok("/step", episode_id=ids[0], **HEADS)
    assert [steps(own_server, id_) for id_ in ids] == [1, 0]


def test_a_single_client_may_abandon_episodes_for_ever():
    with serving_coins(single_client=True, max_episodes=1) as server:
        for _ in range(5):
            latest = server.ok("/reset")["observation"]["episode_id"]
            assert server.ok("/step", **HEADS)["observation"]["episode_id"] == latest


def test_resetting_an_id_restarts_it(coin_server):
    for _ in range(2):
        coin_server.ok("/reset", episode_id="again", seed=1)
        coin_server.ok("/step", episode_id="again", request_id="r", **HEADS)
        assert steps(coin_server, "again") == 1


def test_an_unknown_id_is_a_404(coin_server):
    assert coin_server.post("/step", episode_id="nobody", **HEADS).status == 404
    assert coin_server.get("/state", episode_id="nobody").status == 404


def test_a_step_after_the_end_is_a_409_that_changes_nothing(coin_server):
    coin_server.ok("/reset", episode_id="ended")
    assert coin_server.ok("/settle", episode_id="ended")["done"]
    before = coin_server.get("/result", episode_id="ended").json()
    for refused in (
        coin_server.post("/step", episode_id="ended", **HEADS),
        coin_server.post("/settle", episode_id="ended"),
    ):
        assert (refused.status, list(refused.json())) == (409, ["detail"])
    assert coin_server.get("/result", episode_id="ended").json() == before


@pytest.mark.parametrize(
    ("path", "body", "cause"),
    [
        ("/reset", "{", "JSON"),
        ("/reset", b"\xff\xfe\xfd", "JSON"),
        ("/reset", "[]", "object"),
        ("/reset", '{"seed": -1}', "seed"),
        ("/reset", '{"seed": true}', "seed"),
        ("/reset", '{"seed": "7"}', "seed"),
        ("/reset", f'{{"seed": {2**64}}}', "seed"),
        ("/reset", f'{{"seed": {"9" * 5000}}}', "JSON"),
        ("/reset", '{"split": "exam"}', "exam"),
        ("/reset", '{"task_id": "credit/task1"}', "short, long"),
        ("/reset", '{"task": "long"}', "task: unknown"),
        ("/reset", '{"stake": 5}', "stake"),
        ("/reset", '{"episode_id": ""}', "episode_id"),
        ("/reset", '{"episode_id": "\\ud800"}', "episode_id"),
        ("/step", '{"episode_id": "x"}', "no action"),
        ("/step", '{"episode_id": 5, "action": {}}', "episode_id"),
        ("/step", '{"action": [1]}', "action"),
        ("/step", '{"action": {"a": ' + "[" * 100 + "]" * 100 + "}}", "nests"),
        ("/step", "[" * 100_000, "JSON"),
        ("/close", "{}", "episode_id"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_malformed_body_is_a_422_that_names_the_cause(coin_server, path, body, cause):
    response = coin_server.post(path, body)
    assert response.status == 422
    assert cause in response.json()["detail"]


def test_a_bad_reset_leaves_the_episode_as_it_was(coin_server):
    coin_server.ok("/reset", episode_id="kept")
    coin_server.ok("/step", episode_id="kept", **HEADS)
    assert coin_server.post("/reset", episode_id="kept", split="exam").status == 422
    assert steps(coin_server, "kept") == 1


@pytest.mark.parametrize("path", ["/step", "/mcp", "/no-such-route"])
@pytest.mark.parametrize("chunked", [False, True])
def test_an_oversized_body_is_a_413(coin_server, path, chunked):
    body = b" " * (MAX_BODY_BYTES + 1)
    assert coin_server.post(path, iter([body]) if chunked else body).status == 413


def test_a_body_may_come_in_chunks(coin_server):
    response = coin_server.post("/reset", iter([b'{"episode_id"', b': "chunks"}']))
    assert response.json()["observation"]["episode_id"] == "chunks"


def test_a_full_server_refuses_newcomers_and_evicts_nobody(own_server):
    for name in "abcd":
        own_server.ok("/reset", episode_id=name)
    refused = own_server.post("/reset", episode_id="e")
    assert refused.status == 503
    assert int(refused.headers["Retry-After"]) > 0
    own_server.ok("/reset", episode_id="a")
    own_server.ok("/step", episode_id="b", **HEADS)
    own_server.ok("/settle", episode_id="c")
    own_server.ok("/close", episode_id="d")
    assert [own_server.post("/reset", episode_id=name).status for name in "efg"] == [200, 200, 503]


def test_a_repeated_request_id_is_answered_again_and_not_played(coin_server):
    coin_server.ok("/reset", episode_id="retry")
    requests = [{"episode_id": "retry", "request_id": str(n), **HEADS} for n in range(3)]
    first = [coin_server.ok("/step", **request) for request in requests]
    assert first[-1]["done"]
    assert [coin_server.ok("/step", **request) for request in requests] == first
    assert coin_server.post("/step", **{**requests[0], "side": "tails"}).status == 409
    assert steps(coin_server, "retry") == 3


def test_a_request_id_too_old_to_answer_is_still_not_played(coin_server):
    coin_server.ok("/reset", episode_id="old", task_id="long")
    for number in range(KEPT_REPLIES + 1):
        coin_server.ok("/step", episode_id="old", request_id=str(number), **HEADS)
    assert coin_server.post("/step", episode_id="old", request_id="0", **HEADS).status == 409
    assert steps(coin_server, "old") == KEPT_REPLIES + 1


@pytest.mark.parametrize(("note", "status"), [("crash", 500), ("judge fails", 502)])
def test_a_failed_episode_has_no_score_and_tells_no_truth(own_server, note, status):
    own_server.ok("/reset", episode_id="x")
    for response in (
        own_server.post("/step", episode_id="x", side="heads", note=note),
        own_server.post("/step", episode_id="x", **HEADS),
        own_server.get("/result", episode_id="x"),
    ):
        assert response.status == status
        assert b"heads" not in response.data
        assert b"tails" not in response.data
    assert own_server.get("/info").json()["server"]["live_episodes"] == 0


def test_a_waiting_judge_stalls_nobody_and_is_not_asked_twice():
    slow = {"episode_id": "slow", "request_id": "1", "side": "heads", "note": "judge waits"}
    with serving_coins(options={"judge_model": "m"}) as server, ThreadPoolExecutor() as threads:
        server.ok("/reset", episode_id="slow")
        attempts = [threads.submit(server.ok, "/step", **slow) for _ in range(2)]
        assert coins.JUDGE_IS_ASKED.wait(60)
        server.ok("/reset", episode_id="quick")
        server.ok("/step", episode_id="quick", **HEADS)
        assert not any(attempt.done() for attempt in attempts)
        coins.JUDGE_MAY_ANSWER.set()
        assert attempts[0].result() == attempts[1].result()
        assert steps(server, "slow") == 1


_text = st.text(st.characters(), max_size=8)
_keys = st.sampled_from(["action", "side", "note", "tool_name", "arguments", "type", "llm_output"])
_values = st.recursive(
    st.none() | st.floats() | st.integers() | _text | st.sampled_from(["call", "call_tool"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(_keys | _text, inner, max_size=3),
    max_leaves=5,
)


@given(st.dictionaries(_keys | _text, _values, max_size=3))
def test_any_body_is_played_or_refused(coin_server, body):
    coin_server.ok("/reset", episode_id="any")
    response = coin_server.post("/step", json.dumps({**body, "episode_id": "any"}))
    assert (response.status, steps(coin_server, "any")) in [(200, 1), (422, 0)]
