import json
import re
import subprocess
import sys

import pytest
from support.command import (
    clean_environ,
    khata,
    khata_process,
    stored_episodes,
    stored_summary,
    succeeds,
)
from support.model_server import model_server, say

import khata as library
from khata.core.agent import score


def test_help_loads_no_heavy_library():
    command = [sys.executable, "-X", "importtime", "-m", "khata.cli", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    loaded = set(re.findall(r"\| +(\w+)", result.stderr))
    assert "typer" in loaded
    assert not loaded & {"numpy", "numba", "openai", "pydantic", "rich", "scipy", "torch"}


def test_list_names_every_task_and_the_agents():
    out = succeeds("list").out
    assert all(name in out for name in (*library.tasks(), "reference", "always-reject"))


def test_play_reads_piped_actions_and_settles_at_their_end():
    actions = ["get_financial_report()", '{"decision": 0}', "nonsense"]
    out = succeeds("play", "credit/task1", "--seed", 3, stdin="\n\n".join(actions)).out
    env = library.make("credit/task1")
    seen = [env.reset(3), *map(env.step, actions), env.settle()]
    assert all(obs.text in out for obs in seen)
    assert out.endswith(f"Score: {seen[-1].score:.3f}\n")


def test_eval_stores_the_run_and_shows_it_beside_the_ladder(tmp_path):
    arguments = "--agent", "rules", "--episodes", 3, "--seed", 5, "--out", tmp_path
    out = succeeds("eval", "credit/task1", *arguments).out

    env = library.make("credit/task1")
    means = {
        rung.name: sum(score(env, rung.agent(env), seed, "test") for seed in (5, 6, 7)) / 3
        for rung in env.ladder().rungs
        if rung.name != "surface"
    }
    best_probe = max(means[rung.name] for rung in env.ladder().rungs if rung.role == "probe")
    (row,) = stored_summary(tmp_path)["results"]
    assert [episode["seed"] for episode in stored_episodes(tmp_path)] == [5, 6, 7]
    assert row["ci_low"] < row["score"] == pytest.approx(means["rules"])
    figures = row["score"], row["ci_low"], row["ci_high"], best_probe, means["reference"]
    line = next(line for line in out.splitlines() if line.startswith("  rules"))
    assert re.findall(r"-?\d\.\d+", line) == [f"{figure:z.3f}" for figure in figures]


@pytest.mark.slow
def test_bare_eval_plays_every_ladder_and_any_seed_can_be_played_alone(tmp_path):
    succeeds("eval", "--episodes", 2, "--out", tmp_path / "both")
    with khata_process("eval", "--episodes", 1, "--seed", 1, "--out", tmp_path / "one") as alone:
        output, _ = alone.communicate()
    assert alone.returncode == 0, output

    both = stored_episodes(tmp_path / "both")
    assert {episode["task"] for episode in both} == set(library.tasks())
    assert [episode for episode in both if episode["seed"] == 1] == stored_episodes(
        tmp_path / "one"
    )
    succeeds("replay", tmp_path / "both")


OWN = """
class Mine:
    def reset(self, instructions, tools): pass
    def act(self, obs): return {"decision": %d}
"""


def test_an_agent_in_the_current_folder_plays_and_an_edit_starts_a_new_run(tmp_path):
    for decision in 2, 0:
        (tmp_path / "mine.py").write_text(OWN % decision + "#" * decision)
        command = "eval", "credit/task1", "--agent", "mine:Mine", "--episodes", 1, "--no-baselines"
        with khata_process(*command, cwd=tmp_path, env={"PYTHONSAFEPATH": "1"}) as process:
            output, _ = process.communicate()
        assert process.returncode == 0, output
    scores = [stored_episodes(folder)[0]["score"] for folder in (tmp_path / "runs").iterdir()]
    assert sorted(own == pytest.approx(0) for own in scores) == [False, True]


def test_agent_llm_takes_its_endpoint_from_the_environment_and_says_so_first(tmp_path):
    with model_server(lambda request: say("Decision: REJECT")) as server:
        env = {"MODEL_NAME": "[bold]m:smile:", "API_BASE_URL": server.url, "HF_TOKEN": "hf_token"}
        arguments = "--agent", "llm", "--episodes", 1, "--out", tmp_path, "--no-baselines"
        out = succeeds("eval", "credit/task1", *arguments, env=env).out
        succeeds("eval", "credit/task1", "--agent", "rules", "--out", tmp_path / "other", env=env)
    assert out.splitlines()[0] == f"Model: [bold]m:smile: at {server.url} with the key in HF_TOKEN."
    assert "  [bold]m:smile:" in out
    assert server.count == 50
    assert server.requests[0].headers["authorization"] == "Bearer hf_token"


def test_the_openenv_log_is_all_of_standard_output_also_when_repeated(tmp_path):
    agent = "support.own_agents:Chatty"
    command = "eval", "credit/task1", "--agent", agent, "--episodes", 1, "--out", tmp_path
    first, again = (succeeds(*command, "--log-format", "openenv").out for _ in range(2))

    (episode,) = stored_episodes(tmp_path)
    start, *steps, end = first.splitlines()
    pattern = r"\[STEP\] step=(\d+) action=(\S+) reward=(-?\d+\.\d\d) done=(true|false) error=null"
    numbers, actions, rewards, dones = zip(
        *(re.fullmatch(pattern, s).groups() for s in steps), strict=True
    )
    held = min(max(episode["score"], 0.001), 0.999)
    assert again == first
    assert start == f"[START] task=task1 env=credit model={agent}"
    assert list(map(json.loads, actions)) == episode["actions"]
    assert dones == ("false",) * (len(steps) - 1) + ("true",)
    assert end == (
        f"[END] success={json.dumps(held >= 0.5)} steps={numbers[-1]} score={held:.3f}"
        f" rewards={','.join(rewards)}"
    )


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("credit/task9", "Unknown task"),
        ("credit --agent nobody", "one of: always-reject"),
        ("credit --agent no_such_module:Agent", "No module named"),
        ("credit --agent json:JSONDecoder", "must be a class with reset"),
        ("credit --agent llm", "MODEL_NAME"),
        ("credit --split natural", "no split 'natural'"),
        ("credit --option brief", "KEY=VALUE"),
        ("credit --option brief=perhaps", "brief"),
        ("credit --judge-model judge", "judge_model"),
        ("investigation --option dense_rewards=true", "training only"),
        ("credit --base-url http://127.0.0.1/v1", "needs --model"),
        ("credit --model m --price 3", "IN,OUT"),
        ("credit --model m --price 3,free", "plain numbers"),
        ("credit --model m --price 1,2,3,4", "IN,OUT"),
        ("credit --model m --api-key-var KEY", "needs --base-url"),
        ("credit --agent rules --estimate", "needs --model"),
        ("credit --model m --temperature -1", "temperature"),
        ("credit --agent rules --reflect --split test", "train split only"),
        ("credit --reflect", "one agent"),
        ("credit --memory no_such_file.json", "Cannot read"),
        ("credit --episodes 0", "--episodes"),
    ],
)
def test_a_wrong_command_names_its_cause_and_stores_nothing(tmp_path, arguments, cause):
    result = khata("eval", *arguments.split(), "--out", tmp_path / "run")
    assert result.code == 2
    assert cause in result.err
    assert not (tmp_path / "run").exists()


def test_output_in_an_encoding_with_no_rupee_sign_is_still_written():
    done = subprocess.run(
        [sys.executable, "-m", "khata.cli", "play", "investigation", "--seed", "1"],
        env=clean_environ({"PYTHONIOENCODING": "cp1252"}),
        stdin=subprocess.DEVNULL,
        capture_output=True,
    )
    assert (done.returncode, done.stdout.splitlines()[-1]) == (0, b"Score: 0.000")
