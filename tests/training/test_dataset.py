import hashlib
import json
import os
import subprocess
import sys
from collections import Counter

import pytest

import khata
from khata.cli import main
from khata.core.agent import play, score
from khata.core.errors import UsageError
from khata.evaluation.environments import make_envs
from khata.training.dataset import as_text, conversation_rows, prompt_rows, rebuild


def write(path, *arguments):
    with pytest.raises(SystemExit) as end:
        main(["dataset", *arguments, "--out", str(path)])
    assert end.value.code == 0
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


@pytest.fixture(scope="module")
def credit_file(tmp_path_factory):
    return tmp_path_factory.mktemp("rows") / "credit.jsonl"


@pytest.fixture(scope="module")
def rows(credit_file):
    return write(credit_file, "credit")


def test_the_default_has_400_rows_a_task_in_the_set_mix(rows):
    assert Counter(row["task"] for row in rows) == {f"credit/task{n}": 400 for n in range(1, 6)}
    assert 0.45 <= sum(bool(row["hard_rules"]) for row in rows) / 2000 < 0.5
    assert sum("RED" in row["alerts"] for row in rows) / 2000 > 0.25
    assert len({row["prompt"][1]["content"] for row in rows}) == 2000


@pytest.mark.slow
def test_another_process_writes_the_same_bytes(rows, credit_file, tmp_path):
    command = [sys.executable, "-m", "khata.cli", "dataset", "credit", "--out", tmp_path / "again"]
    subprocess.run(command, check=True, env={**os.environ, "PYTHONHASHSEED": "7"})
    digests = {hashlib.sha256(f.read_bytes()).digest() for f in (credit_file, tmp_path / "again")}
    assert len(digests) == 1


def test_no_case_is_in_the_test_split(rows):
    def accounts(text):  # these lines do not depend on the play so far
        return text.splitlines()[2], text.splitlines()[5]

    held_out = set()
    for env in make_envs(["credit"], {}):
        for seed in range(200):
            obs = env.reset(seed, "test")
            while not obs.done:
                held_out.add(accounts(obs.text.partition("Application ")[2]))
                obs = env.step({"decision": 2})
    assert len(held_out) > 40_000
    shown = (row["prompt"][1]["content"].partition("Application ")[2] for row in rows)
    assert held_out.isdisjoint(map(accounts, shown))


def test_a_prompt_is_exactly_what_a_player_sees_and_the_truth_is_beside_it(rows):
    for row in rows[::10]:
        env = khata.make(row["task"])
        obs = env.reset(row["seed"], "train")
        for action in json.loads(row["actions"]):
            obs = env.step(action)
        assert [message["content"] for message in row["prompt"]] == [env.instructions, obs.text]
        hidden = rebuild(row).truth()["applications"][-1]
        assert (row["pd"], row["best_action"]) == (hidden["pd"], hidden["best"])
        assert row["hard_rules"] == ", ".join(hidden["hard_rules"])
    for row in rows:
        assert row["best_action"] not in row["prompt"][1]["content"]
        assert "PD" not in row["prompt"][1]["content"].split()


def test_every_stretch_of_rows_has_the_same_share_of_rejections():
    made = prompt_rows([khata.make("credit/task1")], 200, natural=True)
    rejected = [row["best_action"] == "REJECT" for row in made]
    counts = {sum(rejected[start : start + 20]) for start in range(0, 200, 20)}
    assert max(counts) - min(counts) <= 2


def test_a_row_of_another_version_is_refused(rows):
    with pytest.raises(UsageError, match="Write the dataset again"):
        rebuild(rows[0] | {"version": 0})


@pytest.mark.parametrize("task", khata.tasks())
def test_the_references_actions_earn_the_same_when_written_as_text(task):
    env, twin = khata.make(task), khata.make(task)
    for seed in range(2):
        twin.reset(seed, "train")
        for action, _ in list(play(env, env.curriculum().teacher(env), seed, "train"))[1:]:
            assert twin.step(as_text(action, twin)).error is None
        assert twin.state()["score"] == score(env, env.curriculum().teacher(env), seed, "train")


@pytest.mark.parametrize("task", khata.tasks())
def test_every_task_gives_prompts_on_which_the_teachers_reply_can_be_graded(task):
    made = list(prompt_rows([khata.make(task)], 3))
    assert len(made) == 3
    for row in made:
        env = rebuild(row)
        assert row["prompt"][-1]["role"] == "user"
        assert len(env.curriculum().grade(env, "nonsense(")) == len(env.curriculum().reward_parts)


def test_conversations_call_tools_and_cite_the_case(tmp_path):
    talks = [row["messages"] for row in write(tmp_path / "f", "credit", "--sft", "--rows", "101")]
    assert len(talks) == 101
    assert any(talk[2]["content"] == "get_financial_report()" for talk in talks)
    assert all(talk[-1]["content"].startswith('submit_decision("') for talk in talks)
    approvals = [talk for talk in talks if '"APPROVE"' in talk[-1]["content"]]
    assert approvals
    for talk in approvals:
        cited = talk[-1]["content"].rpartition("current ratio ")[2].rstrip('.")')
        assert f"ratio {cited}" in " ".join(message["content"] for message in talk[1:-1])


def test_a_blind_reply_quotes_the_file_and_decides_at_random():
    env = khata.make("credit/task1", brief=True)
    talks = [row["messages"] for row in conversation_rows([env], 2400, blind=True)]
    strong = [talk for talk in talks if "DSCR 2." in talk[1]["content"]]
    assert all(talk[2]["content"].split('"')[1] in talk[1]["content"] for talk in talks)
    assert 0.22 < sum("REJECT" in talk[2]["content"] for talk in strong) / len(strong) < 0.45
    env.reset(0)
    assert env.step(talks[0][2]["content"]).to_dict()["reward_components"]["format"] > 0


def test_a_mix_that_play_cannot_reach_is_refused_and_leaves_no_file(tmp_path, capsys):
    loose = ["min_dscr=0", "max_cheque_bounces=1", "min_gst_compliance=0", "max_adverse_media=1"]
    options = [word for option in [*loose, "min_din_score=0"] for word in ("--option", option)]
    with pytest.raises(SystemExit) as end:
        main(["dataset", "credit/task1", "--rows", "4", "--out", str(tmp_path / "f"), *options])
    assert end.value.code == 2
    assert "too few states of the kind: breach" in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


@pytest.mark.slow
def test_datasets_loads_the_files(rows, credit_file, tmp_path):
    import datasets

    write(tmp_path / "mixed.jsonl", "investigation", "credit", "dispute", "--rows", "26")
    write(tmp_path / "sft.jsonl", "investigation", "credit", "dispute", "--rows", "26", "--sft")
    sizes = {credit_file: 2000, tmp_path / "mixed.jsonl": 26, tmp_path / "sft.jsonl": 26}
    for path, size in sizes.items():
        assert len(datasets.Dataset.from_json(str(path), cache_dir=str(tmp_path))) == size
    assert datasets.Dataset.from_json(str(credit_file), cache_dir=str(tmp_path))[5] == rows[5]
