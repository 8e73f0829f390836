from urllib.parse import urlencode

import pytest
from support.command import stored_episodes, succeeds
from support.model_server import model_server, say
from support.pages import MARKUP, Page
from support.servers import serving, serving_coins

import khata
from khata.core.agent import score
from khata.core.views import number
from khata.server.web import runs

SEED = 987654321012


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs")
    agent = "--agent", "reference", "--no-baselines", "--episodes", 3
    succeeds("eval", "credit/task1", *agent, "--out", folder / "shown" / "a & b")
    succeeds("eval", "dispute/classify_dispute", *agent, "--out", folder / "private")
    (folder / "shown" / "broken").mkdir()
    (folder / "shown" / "broken" / "run.json").write_text("{")
    return folder / "shown"


@pytest.fixture(scope="module")
def site(stored):
    with serving(runs=stored) as server:
        yield server


def send(server, path, **fields):
    return server.post(path, urlencode(fields))


def start(server, task, seed=SEED):
    return send(server, "/web/play", task=task, seed=seed).headers["location"]


def page(server, path):
    return Page(server.pool.request("GET", server.url + path).data)


def follow(server, shown, part):
    return page(server, next(a["href"] for a in shown.all("a") if part in a["href"]))


def test_the_first_page_offers_every_task(site):
    offered = [button["value"] for button in page(site, "/").all("button", "pick")]
    assert offered == khata.tasks()


@pytest.mark.parametrize("task", khata.tasks())
def test_the_seed_the_truth_and_the_reference_come_only_at_the_end(site, task):
    path = start(site, task)
    playing = site.get(path).data.decode()
    assert str(SEED) not in playing + path
    assert "The truth" not in playing
    send(site, path, turn=1, settle=1)
    env = khata.make(task)
    reference = score(env, env.ladder().rung("reference").agent(env), SEED, "train")
    text = page(site, path).text
    assert f"seed {SEED} You scored 0.000" in text
    assert f"The reference {number(reference)}" in text
    assert "The truth" in text


def test_a_form_that_is_sent_twice_is_played_once(site):
    path = start(site, "credit/task1")
    for _ in range(2):
        assert send(site, path, turn=1, tool_name="submit_decision", action="REJECT").status == 303
    assert "Application 2 of 50" in page(site, path).text


def test_a_mistake_is_shown_as_text(site):
    path = start(site, "investigation/task_easy")
    send(site, path, turn=1, tool_name="lookup_account", account_id=MARKUP)
    shown = page(site, path)
    assert f"There is no account '{MARKUP[:50]}" in shown.text
    assert shown.is_inert()


def test_faults_are_pages_that_name_the_cause(site):
    own = site.at("/credit").ok("/reset", episode_id="a-client")["observation"]["episode_id"]
    for response, status, said in [
        (send(site, "/web/play", task="credit/task9"), 422, "Unknown task"),
        (send(site, "/web/play", task="nothing"), 404, "The environments here"),
        (send(site, "/web/play", task="credit/task1", seed="-1"), 422, "whole number"),
        (send(site, "/web/play", task="credit/task1", seed="9" * 20), 422, "whole number"),
        (send(site, "/web/play", task="x" * 30_000), 413, "characters"),
        (site.post("/web/play", "a=1&" * 200), 422, "fields"),
        (site.get("/web/play/credit/gone"), 404, "may have expired"),
        (site.get(f"/web/play/credit/{own}"), 404, "not started in these pages"),
        (site.get("/web/run", run="../private"), 404, "no such run"),
        (site.get("/web/run", run="broken"), 422, "Cannot read"),
        (site.get("/web/episode", run="a & b"), 422, "not complete"),
        (
            site.get("/web/episode", run="a & b", task="t", agent="a", seed=0),
            404,
            "no such episode",
        ),
    ]:
        assert (response.status, response.headers["content-type"][:9]) == (status, "text/html")
        assert said in Page(response.data).text


def test_links_lead_from_the_runs_to_each_turn_of_an_episode(site, stored):
    listed = page(site, "/web/runs")
    assert "Cannot read" in listed.text
    episodes = follow(site, follow(site, listed, "/web/run?"), "/web/episodes?")
    worst = min(stored_episodes(stored / "a & b"), key=lambda one: one["score"])
    address = next(a["href"] for a in episodes.all("a") if "/web/episode?" in a["href"])
    first, last = page(site, address), page(site, address + "&turn=9999")
    assert f"Seed {worst['seed']} scored {number(worst['score'])}" in first.text
    assert "Application 1 of 50" in first.text.partition("The whole episode")[0]
    assert "Application 50 of 50" in last.text.partition("The whole episode")[0]
    assert not [form for form in last.all("form") if form.get("method") == "post"]


def test_a_long_list_of_episodes_has_pages(site, monkeypatch):
    monkeypatch.setattr(runs, "PAGE_ROWS", 2)
    where = {"run": "a & b", "task": "credit/task1", "agent": "reference"}
    texts = [Page(site.get("/web/episodes", **where, page=n).data).text for n in (1, 2)]
    assert [(text.count("Seed "), "Next page" in text) for text in texts] == [(2, True), (1, False)]


def test_an_environment_with_no_views_and_no_reference_can_be_played():
    with serving_coins() as server:
        assert server.get("/web/runs").status == 404
        path = start(server, "coins/short")
        for turn in 1, 2, 3:
            assert f"Coin {turn}." in page(server, path).text
            send(server, path, turn=turn, tool_name="call", side="heads")
        ended = page(server, path).text
        coins = server.get("/result", episode_id=path.rpartition("/")[2]).json()["truth"]["coins"]
    assert f"You scored {number(coins.count('heads') / 3)}" in ended
    assert " ".join(coins) in ended


def test_a_crash_shows_no_truth():
    with serving_coins() as server:
        path = start(server, "coins/short")
        crashed = send(server, path, turn=1, tool_name="call", side="heads", note="crash")
        for response in crashed, server.get(path):
            assert response.status == 500
            assert b"the coins are" not in response.data


def test_every_page_needs_the_token(stored):
    with serving_coins(token="secret", runs=stored) as server:
        for path in "/", "/web", "/web/runs", "/web/page.js":
            assert server.get(path).status == 401
            assert server.get(path, {"Authorization": "Bearer secret"}).status == 200
        assert send(server, "/web/play", task="coins/short").status == 401


def test_the_last_page_spends_nothing_on_a_judge():
    with model_server(lambda request: say('{"score": 0.2}')) as judge:
        options = {"judge_model": "judge", "judge_base_url": judge.url}
        with serving(environment="dispute", options=options) as server:
            path = start(server, "dispute/draft_demand_letter")
            send(server, path, turn=1, tool_name="draft_demand_letter", letter="Pay us.")
            send(server, path, turn=2, settle=1)
            assert "graded without the judge" in page(server, path).text
        assert len(judge.requests) == 1
