"""A run that stops leaves nothing behind that waits, plays on or costs money."""

import ssl
import threading

import pytest
import trustme
from support.command import khata, served, wait_until
from support.model_server import fail, model_server
from support.own_agents import Cautious

from khata.agents.model import ModelSettings
from khata.evaluation.lineup import make_plan
from khata.evaluation.player import Player
from khata.evaluation.runner import Limits, evaluate

SHORT = "investigation/task_easy"


@pytest.fixture
def threads_end():
    before = set(threading.enumerate())

    def playing():
        return [t for t in set(threading.enumerate()) - before if t.name.endswith("(work)")]

    return lambda: wait_until(lambda: not playing(), patience=60)


@pytest.fixture(params=["http", "https"])
def tls(request, tmp_path_factory, monkeypatch):
    if request.param == "http":
        return None
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path(path := tmp_path_factory.mktemp("tls") / "authority.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(path))
    return context


def test_replies_still_being_written_are_hung_up_on(tmp_path, caplog, tls, threads_end):
    hung_up = []

    def script(request):
        if request.number < 3:
            hung_up.append(request.connection.recv(1) == b"")
        return fail(401)

    with model_server(script, tls=tls) as server:
        stopped = khata(*served(server, SHORT, tmp_path, 4))
        assert stopped.code == 1 and "HTTP 401" in stopped.err
        threads_end()
        wait_until(lambda: not server.busy)
    assert hung_up == [True] * 3
    assert server.count == 4
    assert "retry" not in caplog.text


def test_a_wait_for_a_retry_is_cut_short(tmp_path, caplog, threads_end):
    def script(request):
        if request.number == 0:
            return fail(429, headers={"Retry-After": "120"})
        wait_until(lambda: "waiting 120" in caplog.text)
        return fail(401)

    with model_server(script) as server:
        assert "HTTP 401" in khata(*served(server, SHORT, tmp_path, 2)).err
        threads_end()
    assert server.count == 2


def test_an_episode_in_play_asks_its_agent_no_more(tmp_path, monkeypatch, threads_end):
    both_acting, stopped, turns = threading.Barrier(2), threading.Event(), []

    def act(self, obs):
        turns.append(obs)
        if not stopped.is_set() and both_acting.wait(60):
            raise KeyboardInterrupt
        stopped.wait(60)
        return "REJECT"

    monkeypatch.setattr(Cautious, "act", act)
    plan = make_plan(["credit/task1"], ["support.own_agents:Cautious"], episodes=2)
    with pytest.raises(KeyboardInterrupt):
        evaluate(plan, tmp_path, Limits(2))
    stopped.set()
    threads_end()
    assert len(turns) == 2


def test_a_job_taken_after_the_stop_does_not_open_the_model_again():
    with model_server(lambda request: fail(401)) as server:
        model = ModelSettings(name="scripted", base_url=server.url)
        plan = make_plan([SHORT], [], models=[model], episodes=1)
        player = Player(plan)
        player.close()
        record = player.play(next(plan.jobs(*plan.agents)))
    assert (record.error, server.count) == ("The run has stopped.", 0)
