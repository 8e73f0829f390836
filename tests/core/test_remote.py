import http.server
import math
import subprocess
import sys
import threading
from types import MappingProxyType

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import coins
from support.model_server import fail, model_server
from support.servers import Client, serving, serving_coins

import khata
from khata.core.agent import play
from khata.core.errors import EpisodeStateError, GradingError, UsageError
from khata.core.remote import RemoteEnv, RemoteError, served_tasks
from khata.server.listen import address, bind

HEADS = {"side": "heads"}


@pytest.fixture(scope="module")
def url():
    with serving() as server:
        yield server.url


@pytest.fixture(scope="module")
def coin_url():
    with serving_coins(options={"stake": 2}) as server:
        yield server.url


def facts(env):
    options = env.options.model_dump(mode="json")
    return env.task, env.instructions, env.tools, env.max_turns, env.reward_range, options


def ending(env):
    return env.state(), env.metrics(), env.lessons(), env.truth()


@pytest.mark.parametrize("task_id", khata.tasks())
def test_an_episode_is_the_same_as_in_process(url, task_id):
    local, remote = khata.make(task_id), RemoteEnv(url, task_id)
    assert facts(remote) == facts(local)
    turns = [
        list(play(env, env.ladder().rung("reference").agent(env), 4, "test"))
        for env in (local, remote)
    ]
    assert turns[0] == turns[1]
    assert ending(remote) == ending(local)
    assert remote.reset(5) == local.reset(5)
    assert remote.state() == local.state()
    assert remote.settle() == local.settle()
    assert ending(remote) == ending(local)


def test_the_tasks_are_found_at_the_root_and_under_a_mount(url, coin_url):
    assert served_tasks(url) == khata.tasks()
    assert served_tasks(coin_url.removeprefix("http://") + "/") == ["coins/short", "coins/long"]
    assert RemoteEnv(f"{url}/credit", "credit/task1").task.id == "credit/task1"
    for server in (url, coin_url):
        with pytest.raises(UsageError, match="elsewhere/task"):
            RemoteEnv(server, "elsewhere/task")


def test_the_truth_and_the_oracle_stay_on_the_server(url):
    env = RemoteEnv(url, "credit/task2")
    env.reset(1)
    for hidden in (env.truth, env.secrets, env.lessons, env.metrics):
        with pytest.raises(EpisodeStateError):
            hidden()
    with pytest.raises(UsageError):
        env.ladder().rung("oracle")


def test_options_are_the_servers(coin_url):
    env = RemoteEnv(coin_url, "coins/short", stake=2)
    assert env.options.model_dump() == {"stake": 2.0, "judge_model": None}
    assert env.describe() == {"limits": {"coins": 3}}
    for wrong in ({"stake": 1}, {"misspelt": None}):
        with pytest.raises(UsageError, match=next(iter(wrong))):
            RemoteEnv(coin_url, "coins/short", **wrong)


AWKWARD = [
    None,
    [1],
    "x" * 300_000,
    "₹" * 3_000_000,
    'call("heads", "\\ud83d")',
    'call("heads", "\ud83d")',
    "no_such_\ud83d",
    {"side": math.nan},
    {"side": np.str_("heads")},
    MappingProxyType(HEADS),
    {"action": "heads"},
    {"episode_id": "other", **HEADS},
    {"tool_name": "get_current_case"},
    {"type": "list_tools"},
    {"type": "call_tool", "tool_name": "call", "arguments": {}},
    {"metadata": {}, **HEADS},
]


def assert_plays_as_in_process(coin_url, action):
    local = coins.CoinEnv(coins.SUITE.tasks[0], stake=2)
    with RemoteEnv(coin_url, "coins/short") as remote:
        assert remote.reset(2) == local.reset(2)
        assert remote.step(action) == local.step(action)


@pytest.mark.parametrize("number", range(len(AWKWARD)))
def test_an_awkward_action_plays_as_in_process(coin_url, number):
    assert_plays_as_in_process(coin_url, AWKWARD[number])


@settings(max_examples=40)
@given(st.text() | st.fixed_dictionaries({"side": st.just("heads"), "note": st.text()}))
def test_any_text_plays_as_in_process(coin_url, action):
    assert_plays_as_in_process(coin_url, action)


@pytest.mark.parametrize("depth", [100, 5000])
def test_an_action_that_cannot_be_sent_costs_a_turn(coin_url, depth):
    nested = []
    for _ in range(depth):
        nested = [nested]
    with RemoteEnv(coin_url, "coins/short") as env:
        env.reset(0)
        assert env.step({"side": nested}).error
        assert env.state()["step_count"] == 1


def test_a_fork_meets_the_same_luck_and_leaves_the_original_alone(url):
    local, remote = khata.make("credit/task3"), RemoteEnv(url, "credit/task3")
    for env in (local, remote):
        env.reset(8)
        for _ in range(5):
            env.step({"decision": 0})
    twin, local_twin = remote.fork(), local.fork()
    assert twin.step({"decision": 1}) == local_twin.step({"decision": 1})
    assert twin.settle() == local_twin.settle()
    assert remote.settle() == local.settle()
    with pytest.raises(EpisodeStateError):
        remote.step({"decision": 0})


def test_resetting_and_closing_free_the_servers_place():
    with serving_coins(max_episodes=1) as server:
        with RemoteEnv(server.url, "coins/short") as env:
            for seed in range(3):
                env.reset(seed)
        assert server.get("/info").json()["server"]["live_episodes"] == 0


def test_a_lost_episode_and_a_failed_judge_are_errors(coin_url):
    env = RemoteEnv(coin_url, "coins/short")
    env.reset(0)
    with pytest.raises(GradingError, match="judge is down"):
        env.step({**HEADS, "note": "judge fails"})
    env.reset(0)
    Client(coin_url).ok("/close", episode_id=env.episode.id)
    with pytest.raises(RemoteError, match="expired"):
        env.step(HEADS)


def test_a_judge_that_refuses_its_key_fails_the_episode_and_the_key_stays_there(monkeypatch):
    monkeypatch.setenv("KHATA_JUDGE_API_KEY", "judges-key")
    with model_server(lambda _: fail(401, "judges-key is wrong")) as judge:
        options = {"judge_model": "m", "judge_base_url": judge.url}
        with serving(environment="dispute", options=options) as server:
            env = RemoteEnv(server.url, "dispute/draft_demand_letter")
            with pytest.raises(GradingError) as error:
                list(play(env, env.ladder().rung("reference").agent(env), 0, "dev"))
            assert judge.requests
            assert "judges-key" not in f"{error.value} {server.get('/info').data}"


def test_the_token_comes_from_the_environment(monkeypatch):
    with serving_coins(token="open-sesame") as server:
        monkeypatch.setenv("KHATA_TOKEN", "wrong")
        with pytest.raises(RemoteError, match="KHATA_TOKEN"):
            RemoteEnv(server.url, "coins/short")
        monkeypatch.setenv("KHATA_TOKEN", "open-sesame")
        assert RemoteEnv(server.url, "coins/short").reset(0).text


def test_with_no_server_the_error_says_where_it_looked():
    with bind("127.0.0.1", 0) as listener:
        listener.shutdown(2)  # the port stays ours, and refuses
        with pytest.raises(RemoteError, match=address(listener)):
            RemoteEnv(address(listener), "coins/short")


@pytest.mark.parametrize(
    "bad", ["ftp://127.0.0.1", "http://", "http://[", "http://a:key@127.0.0.1"]
)
def test_a_bad_address_is_refused_without_being_echoed(bad):
    with pytest.raises(UsageError, match="looks like") as error:
        RemoteEnv(bad, "coins/short")
    assert "key" not in str(error.value)


def test_lost_replies_and_a_full_server_change_no_result(coin_url):
    upstream, seen = Client(coin_url), []

    class Flaky(http.server.BaseHTTPRequestHandler):
        """Refuses each request once, then passes it on and drops the reply, then works."""

        def do_POST(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            seen.append((self.path, body))
            attempt = seen.count(seen[-1]) if body else 3
            if attempt == 1:
                return self.reply(503, b"")
            answer = upstream.pool.request(self.command, coin_url + self.path, body=body or None)
            return self.reply(answer.status, answer.data) if attempt > 2 else None

        do_GET = do_POST

        def reply(self, status, body):
            self.send_response_only(status)
            self.end_headers()
            self.wfile.write(body)

    local = coins.CoinEnv(coins.SUITE.tasks[0], stake=2)
    with http.server.HTTPServer(("127.0.0.1", 0), Flaky) as proxy:
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        remote = RemoteEnv(f"127.0.0.1:{proxy.server_port}", "coins/short")
        assert remote.reset(1) == local.reset(1)
        assert [remote.step(HEADS) for _ in range(3)] == [local.step(HEADS) for _ in range(3)]
        assert ending(remote) == ending(local)
        proxy.shutdown()


def test_the_client_needs_no_server_library():
    check = "import sys, khata.core.remote; assert not {'openenv', 'fastapi'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", check], check=True)
