"""Storing, resuming and limiting a run, and learning lessons in one."""

import json
import threading
import zlib

import pytest
from support.command import (
    khata,
    khata_process,
    served,
    stored_episodes,
    stored_summary,
    succeeds,
    wait_until,
)
from support.model_server import model_server, say

import khata as library
from khata.agents.reflection import MemoryBank
from khata.evaluation.store import Run
from khata.evaluation.summary import summarise

TASK = "credit/task4"
HEADING = "Lessons from your earlier mistakes"


def careless(request):
    """Its decision depends on the whole prompt, lessons included."""
    dice = zlib.crc32(json.dumps(request.messages).encode()) % 4
    return say("Decision: APPROVE" if dice else "Decision: REJECT")


@pytest.fixture
def server():
    with model_server(careless) as server:
        yield server


def files(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("mode", [(), ("--reflect",)])
def test_a_killed_run_with_a_cut_line_resumes_to_the_unbroken_result(tmp_path, server, mode):
    whole, broken = tmp_path / "whole", tmp_path / "broken"
    more = *mode, "--concurrency", 1
    succeeds(*served(server, TASK, whole, 8), *more)
    calls_in_four = sum(episode["usage"]["calls"] for episode in stored_episodes(whole)[:4])
    last, release = server.count + calls_in_four, threading.Event()

    def hanging(request):
        if request.number == last:
            release.wait(120)
        return careless(request)

    server.script = hanging
    with khata_process(*served(server, TASK, broken, 8), *more):
        wait_until(lambda: server.count > last)
        second = khata(*served(server, TASK, broken, 8), *more)
        assert second.code == 2
        assert "Another run is writing" in second.err
    release.set()
    lines = (broken / "episodes.jsonl").read_bytes().splitlines(keepends=True)
    (broken / "episodes.jsonl").write_bytes(b"".join(lines[:3]) + lines[3][: len(lines[3]) // 2])
    assert summarise(Run(broken)).finished == 3

    assert "3 of 8" in succeeds(*served(server, TASK, broken, 8), *more).err
    calls = server.count
    succeeds(*served(server, TASK, broken, 8), *more)
    assert server.count == calls
    assert [episode["seed"] for episode in stored_episodes(broken)] == list(range(8))
    for name in "episodes.jsonl", "summary.json", *["memory_bank.json"] * len(mode):
        assert (broken / name).read_text() == (whole / name).read_text()


@pytest.mark.parametrize(
    ("model", "more", "named"),
    [
        ("other", (), "agents: scripted, not other"),
        ("scripted", ("--temperature", 1), "temperature: unset, not 1.0"),
        ("scripted", ("--option", "brief=true"), "options brief: unset, not True"),
        ("scripted", ("--split", "dev"), "split: test, not dev"),
    ],
)
def test_another_run_in_the_same_folder_is_refused(tmp_path, server, model, more, named):
    succeeds(*served(server, TASK, tmp_path, 1))
    before = files(tmp_path)
    result = khata(*served(server, TASK, tmp_path, 1, model), *more)
    assert result.code == 2
    assert named in result.err
    assert files(tmp_path) == before


@pytest.mark.parametrize(
    ("name", "old", "new", "named"),
    [
        ("run.json", '"version": ', '"version": 9', f"{TASK} version: 9"),
        ("run.json", '"format": 1', '"format": 2', "has format 2"),
        ("episodes.jsonl", '"seed":0', '"seed', "Line 1 of"),
    ],
)
def test_another_version_or_a_damaged_line_is_refused(tmp_path, name, old, new, named):
    command = "eval", TASK, "--agent", "rules", "--episodes", 2, "--out", tmp_path, "--no-baselines"
    succeeds(*command)
    (tmp_path / name).write_text((tmp_path / name).read_text().replace(old, new))
    before = files(tmp_path)
    result = khata(*command)
    assert result.code == 2
    assert named in result.err
    assert files(tmp_path) == before


def test_a_folder_with_anothers_results_is_left_alone(tmp_path):
    (tmp_path / "summary.json").write_text("mine")
    assert khata("eval", TASK, "--agent", "rules", "--out", tmp_path).code == 2
    assert (tmp_path / "summary.json").read_text() == "mine"


def test_the_same_command_finds_its_folder_and_more_episodes_extend_it(
    tmp_path, server, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    command = "eval", TASK, "--model", "m", "--base-url", server.url, "--no-baselines", "--episodes"
    for episodes in 2, 3, 1, 3:
        succeeds(*command, episodes)
        (folder,) = (tmp_path / "runs").iterdir()
        assert stored_summary(folder)["results"][0]["episodes"] == episodes
    assert server.count == stored_summary(folder)["spent"]["calls"]


def test_exactly_the_allowed_number_of_calls_is_open_at_once(tmp_path, server):
    together = threading.Barrier(3, timeout=60)

    def script(request):
        if request.number < 3:
            together.wait()
        return careless(request)

    server.script = script
    succeeds(*served(server, TASK, tmp_path, 7), "--concurrency", 3)
    assert server.most_busy == 3


def test_tokens_are_limited_counted_and_priced(tmp_path, server):
    usage = {"prompt_tokens": 100, "completion_tokens": 10}
    usage["prompt_tokens_details"] = {"cached_tokens": 40}
    server.script = lambda request: say("Decision: REJECT", usage=usage)
    command = *served(server, TASK, tmp_path, 5), "--concurrency", 1, "--max-tokens", 77
    result = khata(*command, "--max-run-tokens", 6000, "--price", "2,10,0.5")

    summary = stored_summary(tmp_path)
    assert result.code == 1
    assert "11,000 of its 6,000 tokens" in result.err
    assert server.requests[0].body["max_tokens"] == 77
    assert (summary["results"][0]["episodes"], summary["results"][0]["pending"]) == (2, 3)
    assert summary["cost"] == pytest.approx(100 * (60 * 2 + 40 * 0.5 + 10 * 10) / 1e6)


def test_lessons_reach_the_next_prompt_after_the_fixed_instructions(tmp_path, server):
    succeeds(*served(server, TASK, tmp_path, 2), "--reflect")

    first, second = stored_episodes(tmp_path)
    instructions = library.make(TASK).instructions
    before, after = (server.requests[index].messages[0]["content"] for index in (0, -1))
    assert (first["split"], second["split"]) == ("train", "train")
    assert before == instructions
    assert after.startswith(f"{instructions}\n\n{HEADING}")
    shown = set(after.removeprefix(instructions).split("\n- ")[1:])
    assert 0 < len(shown) <= 5
    assert shown <= {lesson["text"] for lesson in first["lessons"]}


def test_a_bank_is_used_frozen_and_only_in_its_own_environment(tmp_path, server):
    bank = tmp_path / "learn" / "memory_bank.json"
    succeeds("eval", TASK, "--agent", "always-approve", "--reflect", "--out", bank.parent)
    saved, advice = bank.read_text(), MemoryBank.load(bank).advice("credit")

    succeeds(*served(server, TASK, tmp_path / "credit"), "--memory", bank)
    prompts = {request.messages[0]["content"] for request in server.requests}
    assert advice
    assert prompts == {library.make(TASK).instructions + advice}
    assert bank.read_text() == saved
    assert "memory: bank" in khata(*served(server, TASK, tmp_path / "credit")).err

    other = served(server, "investigation/task_easy", tmp_path / "other")
    assert "no lesson for investigation" in succeeds(*other, "--memory", bank).out
    assert HEADING not in server.requests[-1].messages[0]["content"]


@pytest.mark.parametrize("task", ["investigation/task_easy", "dispute/chain"])
def test_the_other_environments_teach_too(tmp_path, server, task):
    succeeds(*served(server, task, tmp_path), "--reflect")
    assert HEADING in server.requests[-1].messages[0]["content"]
