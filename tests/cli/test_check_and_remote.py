"""`khata check`, and `khata eval` with a Khata server or a judge."""

import json

import pytest
from support.command import khata, served, stored_episodes, stored_summary, succeeds
from support.model_server import fail, model_server, say
from support.servers import serving
from support.transformers_server import free_port

from khata.core.ladder import Band, Finding

LETTER = "dispute/draft_demand_letter"


@pytest.mark.slow
def test_check_prints_each_finding_and_passes_a_sound_task():
    out = succeeds("check", "investigation/task_easy", "--episodes", 60).out
    assert all(text in out for text in ("60 dev seeds", "forks are independent", "checks passed"))


def test_check_plays_the_suites_own_number_of_seeds_and_fails_on_a_miss(monkeypatch):
    def check(env, episodes):
        yield Finding("sound", True)
        yield Finding.measured(f"idle on {episodes}", 0.5, Band(high=0.1))

    monkeypatch.setattr("khata.core.checker.check", check)
    result = khata("check", LETTER)
    assert result.code == 1
    assert f"1 of 2 checks missed:\n  {LETTER}: idle on 300" in result.out


def test_a_run_through_a_server_is_the_run_in_process_with_the_servers_options(tmp_path):
    def command(folder):
        return *served(model, "credit/task3", tmp_path / folder), "--agent", "reference"

    with (
        model_server(lambda request: say("Decision: CONDITIONAL")) as model,
        serving(environment="credit", options={"brief": True}) as server,
    ):
        succeeds(*command("here"), "--option", "brief=true")
        succeeds(*command("there"), env={"ENV_URL": server.url})
    assert stored_episodes(tmp_path / "there") == stored_episodes(tmp_path / "here")
    assert stored_summary(tmp_path / "there") == stored_summary(tmp_path / "here")
    succeeds("replay", tmp_path / "there")


def test_with_no_khata_server_nothing_is_stored(tmp_path):
    result = khata(
        "eval", "--env-url", f"http://127.0.0.1:{free_port()}", "--out", tmp_path / "run"
    )
    assert result.code == 1
    assert not (tmp_path / "run").exists()


@pytest.fixture
def judge():
    with model_server(lambda request: say('{"score": 0.5}')) as server:
        server.flags = "--judge-model", "judge", "--judge-base-url", server.url
        yield server


def letters(folder, *tasks):
    return "eval", LETTER, *tasks, "--agent", "reference", "--episodes", 2, "--out", folder


def test_a_judge_is_recorded_and_its_runs_are_kept_apart(tmp_path, judge):
    key = {"KHATA_JUDGE_API_KEY": "judge-key-0123456789"}
    out = succeeds(*letters(tmp_path / "judged", "credit/task1"), *judge.flags, env=key).out
    succeeds(*letters(tmp_path / "plain"), "--no-baselines")

    tasks = json.loads((tmp_path / "judged" / "run.json").read_text())["tasks"]
    assert judge.url in out.splitlines()[0]
    assert (tasks[LETTER]["options"]["judge_model"], tasks["credit/task1"]["options"]) == (
        "judge",
        {},
    )
    assert judge.requests[0].headers["authorization"] == "Bearer judge-key-0123456789"
    assert not (tmp_path / "judged" / "baselines").exists()
    assert "judge_model" in khata("compare", tmp_path / "judged", tmp_path / "plain").err

    asked = judge.count
    assert khata("replay", tmp_path / "judged").code == 2
    succeeds("replay", tmp_path / "judged", "--regrade")
    assert judge.count == asked
    succeeds("compare", tmp_path / "judged-regraded", tmp_path / "plain")
    succeeds("replay", tmp_path / "plain", "--regrade", *judge.flags)
    assert all(episode["score"] < 0.8 for episode in stored_episodes(tmp_path / "plain-regraded"))


def test_a_judge_that_fails_leaves_no_score(tmp_path, judge):
    judge.script = lambda request: fail(401)
    assert khata(*letters(tmp_path), *judge.flags).code == 1
    (row,) = stored_summary(tmp_path)["results"]
    assert (row["episodes"], row["failed"], row["score"]) == (0, 2, None)
