import json
import shutil

import pytest
from scipy import stats
from support.command import khata, served, stored_episodes, stored_summary, succeeds
from support.model_server import model_server, say

from khata.evaluation.compare import compare
from khata.evaluation.store import Run

TASK = "credit/task2"


def play(folder, agent, episodes=12, *more):
    succeeds(
        "eval",
        TASK,
        "--agent",
        agent,
        "--episodes",
        episodes,
        "--out",
        folder,
        "--no-baselines",
        *more,
    )
    return folder


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    root = tmp_path_factory.mktemp("runs")
    return {agent: play(root / agent, agent) for agent in ("rules", "reference", "oracle")}


@pytest.fixture
def copied(runs, tmp_path):
    return shutil.copytree(runs["rules"], tmp_path / "copy")


def rewrite(folder, change):
    lines = [json.dumps(episode) + "\n" for episode in change(stored_episodes(folder))]
    (folder / "episodes.jsonl").write_text("".join(lines))


def test_runs_are_paired_by_seed_whatever_the_order_of_their_lines(runs, copied):
    a, b = ([e["score"] for e in stored_episodes(runs[name])] for name in ("rules", "reference"))
    rewrite(copied, reversed)
    (task,) = compare(Run(copied), Run(runs["reference"])).tasks
    assert task.metrics["score"].gap[1:3] == pytest.approx(
        stats.ttest_rel(b, a).confidence_interval()
    )
    assert "accuracy" in task.metrics


def test_the_verdict_is_plain(runs, tmp_path):
    assert (
        "Verdict: reference is better" in succeeds("compare", runs["rules"], runs["reference"]).out
    )
    assert (
        "Verdict: reference is better" in succeeds("compare", runs["reference"], runs["rules"]).out
    )
    few = play(tmp_path, "reference", 3)
    assert "too few episodes; about" in succeeds("compare", few, runs["oracle"]).out


def test_two_agents_in_one_run_need_no_names_and_three_do(tmp_path):
    two = play(tmp_path / "two", "rules", 8, "--agent", "oracle")
    three = play(tmp_path / "three", "rules", 8, "--agent", "oracle", "--agent", "random")
    assert "oracle is better" in succeeds("compare", two).out
    assert "Pass --agent-a" in khata("compare", three).err
    assert (
        "oracle is" in succeeds("compare", three, "--agent-a", "oracle", "--agent-b", "random").out
    )


def test_unfinished_seeds_are_named_and_left_out(runs, copied):
    rewrite(copied, lambda episodes: episodes[:-2])
    assert "Incomplete: 2 seeds" in succeeds("compare", copied, runs["oracle"]).out


@pytest.mark.parametrize(
    ("more", "named"),
    [
        (("--option", "brief=true"), "options brief"),
        (("--split", "dev"), "split"),
        (("--seed", 100), "no seed in common"),
    ],
)
def test_runs_on_other_terms_are_never_compared(runs, tmp_path, more, named):
    result = khata("compare", runs["rules"], play(tmp_path, "rules", 2, *more))
    assert result.code == 2
    assert named in result.err


def test_another_task_version_is_not_compared_or_verified_until_it_is_regraded(runs, copied):
    plan = copied / "run.json"
    plan.write_text(plan.read_text().replace('"version": ', '"version": 9'))
    assert "version: 9" in khata("compare", copied, runs["oracle"]).err
    assert "--regrade" in khata("replay", copied).err
    succeeds("replay", copied, "--regrade")
    succeeds("compare", f"{copied}-regraded", runs["oracle"])
    assert stored_episodes(f"{copied}-regraded") == stored_episodes(runs["rules"])


def test_a_split_that_runs_out_of_cases_is_pointed_out(tmp_path):
    agents = "--agent", "reference", "--agent", "oracle", "--no-baselines", "--out", tmp_path
    command = "eval", "dispute/classify_dispute", *agents, "--split", "natural", "--episodes"
    assert "too narrow" not in succeeds(*command, 20).out
    assert "too narrow" in succeeds(*command, 200).out
    assert "too narrow" in succeeds("compare", tmp_path).out


def test_repeats_give_pass_k_and_count_as_one_seed(tmp_path):
    task, oracle = "dispute/classify_dispute", ("--agent", "oracle", "--episodes", 2)
    succeeds("eval", task, *oracle, "--repeats", 3, "--out", tmp_path / "a")
    right = [json.dumps(episode["actions"][0]) for episode in stored_episodes(tmp_path / "a")]
    wrong = "delayed_payment" if "payment_denial" in right[0] else "payment_denial"
    replies = [wrong, *right[1:]]
    with model_server(lambda request: say(replies[request.number])) as server:
        succeeds(*served(server, task, tmp_path / "b"), "--repeats", 3, "--concurrency", 1)

    (row,) = stored_summary(tmp_path / "b")["results"]
    assert (row["episodes"], row["metrics"]["pass^3"]) == (6, 0.5)
    (compared,) = compare(Run(tmp_path / "a"), Run(tmp_path / "b"), repeats=2).tasks
    assert compared.metrics["score"].gap.n == 2
    assert compared.metrics["pass^2"].b.mean == pytest.approx((1 / 3 + 1) / 2)
    assert "--repeats 4" in khata("compare", tmp_path / "a", tmp_path / "b", "--repeats", 4).err


@pytest.mark.parametrize(
    ("forged", "named"),
    [({"score": 1.0}, "stored score is 1"), ({"seed": 1}, "another case"), ({"actions": []}, "")],
)
def test_replay_finds_an_episode_that_was_changed(copied, forged, named):
    assert "All 12 episodes" in succeeds("replay", copied).out
    rewrite(copied, lambda episodes: [episodes[0] | forged, *episodes[2:]])
    result = khata("replay", copied)
    assert result.code == 1
    assert named in result.out
    assert "1 of 11 episodes differ" in result.err


def test_regrading_by_other_rules_makes_a_new_run(copied, tmp_path):
    before = stored_episodes(copied)
    stricter = "--regrade", "--option", "min_dscr=2.0"
    assert khata("replay", copied, *stricter, "--out", copied).code == 2
    succeeds("replay", copied, *stricter, "--out", tmp_path / "strict")

    strict = stored_summary(tmp_path / "strict")["results"][0]["metrics"]
    assert stored_episodes(copied) == before
    assert strict["hard_rule_compliance"] < 0.9
    succeeds("replay", tmp_path / "strict")
