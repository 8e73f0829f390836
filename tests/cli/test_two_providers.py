"""Comparing two hosted models: keys, rate limits, cost, and what the results warn of."""

import json
import shutil
import sys
import threading
from pathlib import Path
from types import SimpleNamespace

import pytest
from support.command import khata, served, stored_summary, succeeds
from support.model_server import call, fail, model_server, say
from support.pages import Page
from support.scripts import scripted_episode
from support.servers import serving

from khata.agents import retries

TASK = "dispute/classify_dispute"
KEYS = {"ALPHA": "key-of-alpha", "BETA": "key-of-beta"}


def provider(key):
    def script(request):
        if request.headers.get("authorization") != f"Bearer {key}":
            return fail(401, "Incorrect API key.")
        return say("delayed_payment") if request.body["model"] != "typo" else fail(404)

    return model_server(script)


@pytest.fixture
def alpha():
    with provider(KEYS["ALPHA"]) as server:
        yield server


@pytest.fixture
def beta():
    with provider(KEYS["BETA"]) as server:
        yield server


@pytest.fixture
def both(alpha, beta, tmp_path):
    return *served(alpha, TASK, tmp_path, model="a"), "--model", "b", "--base-url", beta.url


def sent(server):
    return {(one.body["model"], one.headers.get("authorization")) for one in server.requests}


def test_each_model_has_its_own_server_and_key(both, alpha, beta, tmp_path):
    out = succeeds(*both, "--api-key-var", "ALPHA", "--api-key-var", "BETA", env=KEYS).out
    assert sent(alpha) == {("a", "Bearer key-of-alpha")}
    assert sent(beta) == {("b", "Bearer key-of-beta")}
    assert f"b at {beta.url} with the key in BETA" in out
    assert f"khata compare {tmp_path}" in out
    assert "Verdict" in succeeds("compare", tmp_path).out
    assert not any(b"key-of" in path.read_bytes() for path in tmp_path.iterdir())


@pytest.mark.parametrize(
    ("more", "cause"),
    [
        ((), "KHATA_API_KEY would go to"),
        (("--api-key-var", "ALPHA"), "one --api-key-var for each"),
        (("--api-key-var", "ALPHA", "--api-key-var", "key-of-beta"), "name of an environment"),
        (("--model", "c"), "one for each --model"),
    ],
)
def test_no_key_is_sent_on_a_guess(both, alpha, beta, more, cause):
    result = khata(*both, *more, env=KEYS | {"KHATA_API_KEY": KEYS["ALPHA"]})
    assert (result.code, alpha.count, beta.count) == (2, 0, 0)
    assert cause in result.err
    assert "key-of" not in result.err


def test_a_refusal_says_which_key_was_sent_and_shows_no_empty_table(beta, tmp_path):
    command, env = served(beta, TASK, tmp_path), {"KHATA_API_KEY": KEYS["ALPHA"]}
    wrong = khata(*command, env=env)
    assert wrong.err.splitlines()[-1] == (
        f"Stopped: HTTP 401 from {beta.url} (Incorrect API key.)."
        " It refused the key in KHATA_API_KEY."
    )
    assert "Score" not in wrong.out
    assert "No key was sent" in khata(*command, "--api-key-var", "none", env=env).err


def test_a_mistyped_model_does_not_spoil_its_folder(alpha, tmp_path):
    key = "--api-key-var", "ALPHA"
    assert khata(*served(alpha, TASK, tmp_path, model="typo"), *key, env=KEYS).code == 1
    succeeds(*served(alpha, TASK, tmp_path), *key, env=KEYS)
    assert not (tmp_path / "failures.jsonl").exists()


def test_a_run_that_goes_on_at_another_provider_says_so(alpha, beta, tmp_path):
    succeeds(*served(alpha, TASK, tmp_path), "--api-key-var", "ALPHA", env=KEYS)
    out = succeeds(*served(beta, TASK, tmp_path), "--api-key-var", "BETA", env=KEYS).out
    assert f"last reached scripted at {alpha.url}" in out


def test_the_whole_address_of_the_route_may_be_pasted(alpha, tmp_path):
    alpha.url += "/chat/completions"
    succeeds(*served(alpha, TASK, tmp_path), env={"KHATA_API_KEY": KEYS["ALPHA"]})
    plan = json.loads((tmp_path / "run.json").read_text())
    assert plan["agents"]["scripted"]["model"]["base_url"].endswith("/v1")


def test_a_hosted_name_with_no_url_is_not_just_told_to_install_torch(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    result = khata("eval", TASK, "--model", "hosted", "--out", tmp_path)
    (line,) = (result.out + result.err).splitlines()
    assert not list(tmp_path.iterdir())
    assert "--base-url" in line
    assert "pip install" in line


def test_the_oracle_is_told_why_it_cannot_play_on_a_server(tmp_path):
    with serving(environment="dispute") as server:
        result = khata(
            "eval", TASK, "--agent", "oracle", "--env-url", server.url, "--out", tmp_path
        )
    assert result.code == 2
    assert "hidden truth" in result.err


class Clock:
    """Time for the retries, which passes only by their waits."""

    def __init__(self):
        self.now, self._lock = 1.0, threading.Lock()

    def monotonic(self):
        return self.sleep(1e-6)

    def sleep(self, seconds):
        with self._lock:
            self.now += seconds
            return self.now

    def Event(self):
        return SimpleNamespace(wait=lambda seconds: not self.sleep(seconds), set=lambda: None)


@pytest.fixture
def clock(monkeypatch):
    monkeypatch.setattr(retries, "time", clock := Clock())
    monkeypatch.setattr(retries, "threading", clock)
    return clock


def test_a_limit_for_the_minute_is_waited_out_with_no_retry_after(tmp_path, clock):
    with model_server(lambda r: fail(429) if clock.now < 61 else say("delayed_payment")) as server:
        succeeds(*served(server, TASK, tmp_path, 1))


def test_a_limit_that_never_lifts_ends_with_advice(tmp_path, clock):
    with model_server(lambda request: fail(429)) as server:
        result = khata(*served(server, TASK, tmp_path, 1))
    assert (result.code, server.count) == (1, 5)
    assert "Lower --concurrency" in result.err


def test_an_episode_that_keeps_losing_the_race_for_a_limit_is_not_given_up(tmp_path, clock):
    turn = threading.Condition()
    unlucky, refused, answered = [], [], []

    def script(request):
        """Ten times over, one episode is refused and then two others get through."""
        with turn:
            unlucky[:] = unlucky or [request.messages]
            mine = request.messages == unlucky[0]
            turn.wait_for(
                lambda: len(answered) >= 20 or mine == (len(answered) >= 2 * len(refused)), 60
            )
            limited = mine and len(refused) < 10
            (refused if limited else answered).append(request)
            turn.notify_all()
        return fail(429) if limited else say("delayed_payment")

    with model_server(script) as server:
        succeeds(*served(server, TASK, tmp_path, 21), "--concurrency", 2, "--retries", 2)
    assert stored_summary(tmp_path)["retries"] == 10


@pytest.mark.parametrize("task", ["credit/task1", "investigation/task_medium", "dispute/chain"])
def test_an_estimate_calls_nothing_and_is_near_what_the_same_play_then_uses(tmp_path, task):
    calls, _, _ = scripted_episode(task)
    with model_server(lambda request: call(calls[request.number])) as server:
        command = *served(server, task, tmp_path / "run", 1), "--price", "2,8", "--split", "dev"
        lines = succeeds(*command, "--estimate").out.splitlines()
        assert (server.count, list(tmp_path.iterdir())) == (0, [])
        succeeds(*command)

    (total,) = (line.replace(",", "").split() for line in lines if line.startswith("scripted"))
    _, asked, read, written, cost = map(float, total[1:])
    characters = sum(len(json.dumps(one.body, ensure_ascii=False)) for one in server.requests)
    assert asked == server.count
    assert 0.6 < read / (characters / 4) < 1  # the request's own punctuation is not counted
    assert cost == pytest.approx((2 * read + 8 * written) / 1e6, abs=1e-4)


def test_a_task_that_one_side_never_finished_or_played_is_not_dropped_in_silence(tmp_path):
    def play(name, *tasks):
        oracle = "--agent", "oracle", "--no-baselines"
        succeeds("eval", *tasks, *oracle, "--episodes", 3, "--out", tmp_path / name)
        return tmp_path / name

    a = play("a", TASK, "dispute/extract_facts", "dispute/chain")
    b = play("b", TASK, "dispute/extract_facts")
    lines = (b / "episodes.jsonl").read_text().splitlines(keepends=True)
    (b / "episodes.jsonl").write_text("".join(lines[:3]))
    for text in succeeds("compare", a, b).out, Page((b / "comparison.html").read_text()).text:
        assert "Incomplete: 3 seeds" in text
        assert "only one side played them: dispute/chain" in text
    assert "with itself" in khata("compare", a).err


def test_results_on_own_loans_and_from_unreadable_replies_carry_their_warnings(tmp_path):
    pack = shutil.copy(Path(__file__).parents[1] / "fixtures/0.1/credit.khata", tmp_path)
    run = tmp_path / "run"
    with model_server(lambda request: say("I would rather not say.")) as server:
        out = succeeds(*served(server, "credit", run), "--cases", pack, "--agent", "oracle").out
    report = (run / "report.html").read_text()

    assert "go to the model's server" in out
    assert str(tmp_path) not in report
    for text in out, Page(report).text, succeeds("compare", run).out:
        assert "The intervals hold for the cases in this pack" in text
        assert "Most replies of scripted were not in the form" in text
        assert "Most replies of oracle" not in text
