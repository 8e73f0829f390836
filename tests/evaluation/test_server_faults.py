"""What a run does when the model's server misbehaves."""

import threading
import time
from types import SimpleNamespace

import pytest
from support.command import khata, served, stored_episodes, stored_summary, succeeds
from support.model_server import Response, call, fail, model_server, say
from support.transformers_server import free_port

import khata as library

SHORT = "investigation/task_easy"
REPORT = (
    'submit_report(primary_suspect="A100", associates=[], case_type="card_scheme",'
    ' evidence_summary="A guess.")'
)
REASON = "The file shows a sound firm with room to serve the loan it asks for."
KEY = "sk-test-0123456789abcdef"


def report(request):
    return say(REPORT)


def test_a_rate_limit_is_a_visible_wait_and_changes_no_result(tmp_path, caplog):
    def limited(request):
        return fail(429, headers={"Retry-After": "1"}) if request.number < 2 else say(REPORT)

    with model_server(report) as server:
        succeeds(*served(server, SHORT, tmp_path / "clean", 1))
    with model_server(limited) as server:
        start = time.monotonic()
        result = succeeds(*served(server, SHORT, tmp_path / "limited", 1))

    assert time.monotonic() - start >= 2
    assert ["HTTP 429" in m and "waiting 1.0 s" in m for m in caplog.messages] == [True, True]
    assert "Retries: 2" in result.out
    clean, retried = (stored_summary(tmp_path / name) for name in ("clean", "limited"))
    assert retried["results"] == clean["results"]


@pytest.mark.parametrize(
    ("response", "cause"),
    [
        (fail(429, "You exceeded your quota.", "insufficient_quota"), "insufficient_quota"),
        (fail(401, "Incorrect API key."), "HTTP 401"),
        (fail(404, "No such model."), "model's name"),
        (fail(429, headers={"Retry-After": "86400"}), "86400 s"),
    ],
)
def test_a_lasting_fault_stops_the_run_at_once_and_it_resumes(tmp_path, response, cause):
    with model_server(lambda request: say(REPORT) if request.number < 2 else response) as server:
        command = *served(server, SHORT, tmp_path, 6), "--concurrency", 1
        stopped = khata(*command)
        assert (stopped.code, server.count) == (1, 3)
        assert cause in stopped.err
        assert "2 of 6 finished" in stopped.err

        server.script = report
        succeeds(*command)
        assert server.count == 3 + 4
    assert stored_summary(tmp_path)["complete"]
    assert stored_summary(tmp_path)["results"][0]["failed"] == 0


def test_a_request_that_times_out_is_sent_again(tmp_path, caplog):
    release = threading.Event()
    with model_server(lambda r: (r.number or release.wait(60)) and say(REPORT)) as server:
        succeeds(*served(server, SHORT, tmp_path, 1), "--timeout", 0.5)
        release.set()
    assert "ReadTimeout" in caplog.text


def test_with_no_server_the_run_stops_and_resumes_on_another_port(tmp_path):
    nowhere = SimpleNamespace(url=f"http://127.0.0.1:{free_port()}/v1")
    stopped = khata(*served(nowhere, SHORT, tmp_path, 100))
    assert stopped.code == 1
    assert f"Cannot connect to {nowhere.url}" in stopped.err
    with model_server(report) as server:
        succeeds(*served(server, SHORT, tmp_path, 3))


def test_failed_episodes_are_counted_and_never_scored(tmp_path):
    lucky = library.make("credit/task1").reset(4, "test").text
    playing = threading.Event()

    def script(request):
        if request.messages[1]["content"] == lucky:
            playing.set()
        elif "Application 1 of" in request.messages[1]["content"]:
            return fail(500, headers={"Retry-After": "0"})
        return say("Decision: APPROVE")

    with model_server(script) as server:
        result = khata(*served(server, "credit/task1", tmp_path, 10), "--retries", 2)

    assert playing.is_set()
    assert result.code == 1
    assert "Incomplete: 1 of 10 finished" in result.err
    summary, (episode,) = stored_summary(tmp_path), stored_episodes(tmp_path)
    (row,) = summary["results"]
    assert (summary["complete"], row["episodes"], row["failed"]) == (False, 1, 9)
    assert row["score"] == episode["score"] != 0
    assert server.count - episode["usage"]["calls"] == 9 * 3
    assert summary["retries"] == 9 * 2


@pytest.mark.parametrize(
    "response", [fail(400, "No tools here."), Response("<html>"), Response({})]
)
def test_a_server_that_fails_every_episode_is_not_asked_for_them_all(tmp_path, response):
    with model_server(lambda request: response) as server:
        result = khata(*served(server, SHORT, tmp_path, 5000), "--retries", 0, "--concurrency", 2)
    assert result.code == 1
    assert "in a row failed" in result.err
    assert server.count < 60
    assert stored_summary(tmp_path)["results"][0]["score"] is None


def test_a_full_context_is_not_retried_and_open_loans_settle(tmp_path):
    def script(request):
        if request.number < 5:
            return call(("submit_decision", {"action": "APPROVE", "reasoning": REASON}))
        return fail(400, "This model's maximum context length is 8 tokens.")

    with model_server(script) as server:
        result = succeeds(*served(server, "credit/task1", tmp_path, 1))

    env = library.make("credit/task1")
    env.reset(0, "test")
    (episode,) = stored_episodes(tmp_path)
    for action in episode["actions"]:
        env.step(action)
    assert server.count == 6
    assert episode["score"] == env.settle().score
    assert episode["metrics"]["approval_rate"] > 0
    assert episode["stopped"].startswith("context length exceeded")
    assert "settled early (context length exceeded): 1" in result.out


def test_a_call_cut_off_at_the_limit_is_recorded_and_not_asked_for_again(tmp_path):
    cut = call(("submit_decision", '{"action": "APPROVE", "reas'), finish_reason="length")
    replies = [say("Decision: APPROVE"), cut]
    with model_server(lambda r: replies[r.number] if r.number < 2 else say("REJECT")) as server:
        result = succeeds(*served(server, "credit/task1", tmp_path, 1))

    (episode,) = stored_episodes(tmp_path)
    assert server.requests[2].messages != server.requests[1].messages
    assert episode["replies"] == {"1": {"finish_reason": "length"}}
    assert list(episode["errors"]) == ["1"]
    assert "cut off at the token limit: 1" in result.out


def test_text_calls_work_where_tools_are_dropped_and_the_format_rate_is_shown(tmp_path):
    def script(request):
        return say(REPORT if len(request.messages) > 2 else "Let me think.")

    with model_server(script) as server:
        result = succeeds(*served(server, SHORT, tmp_path))
    assert server.requests[0].body["tools"] == library.make(SHORT).tools
    assert stored_summary(tmp_path)["results"][0]["metrics"]["format_rate"] == 0.5
    assert "Format" in result.out


@pytest.mark.parametrize("status", [200, 400, 401, 500])
def test_a_key_that_the_server_echoes_is_in_no_file_log_or_error(tmp_path, caplog, status):
    def echo(request):
        text = f"You sent {request.headers['authorization']}"
        return say(text) if status == 200 else fail(status, text, headers={"Retry-After": "0"})

    with model_server(echo) as server:
        result = khata(*served(server, SHORT, tmp_path, 1), env={"OPENAI_API_KEY": KEY})

    files = "".join(path.read_text() for path in tmp_path.rglob("*") if path.is_file())
    assert server.requests[0].headers["authorization"] == f"Bearer {KEY}"
    assert "You sent Bearer [hidden]" in files
    assert KEY not in files + result.out + result.err + caplog.text


def test_a_crash_in_an_agent_fails_its_episode_and_shows_no_key(tmp_path):
    agent = "--agent", "support.own_agents:Crashing", "--episodes", 2, "--out", tmp_path
    result = khata("eval", "credit/task1", *agent, env={"OTHER_API_KEY": KEY})
    failures = (tmp_path / "failures.jsonl").read_text()
    assert result.code == 1
    assert "2 failed: RuntimeError: could not log in with [hidden]" in result.err
    assert "own_agents.py" in failures
    assert KEY not in failures
