"""verifiers cannot be installed beside OpenEnv, so `make test-slow` gives it its own venv."""

import json
import os
import subprocess
from pathlib import Path

import pytest
from support.model_server import fail, model_server, say
from support.scripts import ONE_OF_EACH, as_text, scripted_episode

ROOT = Path(__file__).parents[2]
TOOLS = ROOT / ".venv/verifiers/bin"
pytestmark = pytest.mark.slow


def evaluate(task, script, folder, *more):
    """Runs the example for one episode, and returns that episode and the server."""
    with model_server(script) as server:
        variables = {
            "PATH": f"{TOOLS}{os.pathsep}{os.environ['PATH']}",
            "MODEL": "scripted",
            "BASE_URL": server.url,
            "KHATA_API_KEY": "none",
        }
        command = [ROOT / "examples/adapters/verifiers_eval.sh", "--env.taskset.task-id", task]
        command += ["--env.taskset.episodes", "1", "--env.taskset.split", "dev", *more]
        subprocess.run(command, cwd=folder, env=os.environ | variables, timeout=300, check=False)
    (line,) = next(folder.rglob("traces.jsonl")).read_text().splitlines()
    return json.loads(line), server


def scores(episode):
    return [trace["rewards"].get("score", {}).get("score") for trace in episode["traces"]]


@pytest.mark.parametrize("task", ONE_OF_EACH)
def test_a_scripted_episode_gets_the_in_process_text_and_score(task, tmp_path):
    calls, texts, score = scripted_episode(task)
    episode, server = evaluate(task, lambda request: say(as_text(calls[request.number])), tmp_path)
    assert [request.messages[-1]["content"] for request in server.requests] == texts[:-1]
    assert episode["ok"] and set(scores(episode)) == {score}


def test_a_turn_limit_settles_the_episode(tmp_path):
    reply, limit = say("get_financial_report()"), ("--env.player.max-turns", "2")
    episode, _ = evaluate("credit/task1", lambda _: reply, tmp_path, *limit)
    assert episode["ok"] and -0.01 < scores(episode)[0] < 0


def test_a_failed_model_is_an_error_and_not_a_score(tmp_path):
    episode, _ = evaluate("credit/task1", lambda _: fail(401), tmp_path)
    assert not episode["ok"] and scores(episode) == [None]
