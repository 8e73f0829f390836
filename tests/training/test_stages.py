"""Real steps of every kind of stage, and the faults that break trainers."""

import json
import math
from pathlib import Path
from statistics import fmean

import pytest
from support.recipes import column, recipe, stage, train, write_toml
from support.servers import serving

from khata.cli import main
from khata.core.errors import UsageError

pytestmark = pytest.mark.slow

KINDS = ("sft", "offline-grpo", "online-grpo")


def khata(*words):
    with pytest.raises(SystemExit) as end:
        main([str(word) for word in words])
    assert end.value.code == 0


def adapter(stage_folder):
    from safetensors.torch import load_file

    return load_file(stage_folder / "result" / "adapter_model.safetensors")


def test_a_recipe_of_every_kind_gives_a_model_that_eval_loads(warm_folder, tmp_path):
    gently = {"learning_rate": 1e-4}  # larger steps make so small a model forget the format
    chosen = recipe(
        warm_folder,
        stage("sft", format_only=True, **gently),
        stage("offline-grpo", tasks=["credit"], optimizer="muon", **gently),
        stage("online-grpo", temperature=0.8, final_temperature=0.4, reflect=True, **gently),
    )
    out = tmp_path / "run"
    khata("train", write_toml(chosen, tmp_path / "all.toml"), "--out", out)

    for part in "correctness", "hard_rules", "format", "portfolio":
        assert len(column(out, chosen, f"rewards/{part}/mean", 1)) == 3
    assert column(out, chosen, "temperature", 2) == pytest.approx([0.8, 0.6, 0.4])
    for index in 1, 2:
        assert max(column(out, chosen, "grad_norm", index)) > 0
        assert fmean(column(out, chosen, "format_rate", index)) > 0.5
    assert (out / "model" / "curves.png").read_bytes().startswith(b"\x89PNG")
    assert "| online-grpo | credit/task1 | 3 |" in (out / "model" / "README.md").read_text()
    flags = ["--option", "brief=true", "--max-tokens", 40, "--episodes", 2, "--no-baselines"]
    khata("eval", "credit/task1", "--model", out / "model", "--out", tmp_path / "eval", *flags)
    (row,) = json.loads((tmp_path / "eval" / "summary.json").read_text())["results"]
    assert row["metrics"]["format_rate"] > 0.95


def test_grpo_raises_the_reward_and_the_kl_leaves_zero(warm_folder, tmp_path):
    chosen = recipe(warm_folder, stage("offline-grpo", steps=20, batch=32, learning_rate=3e-3))
    train(chosen, tmp_path)
    rewards, kl = column(tmp_path, chosen, "reward"), column(tmp_path, chosen, "kl")
    assert fmean(rewards[-6:]) > fmean(rewards[:3]) + 0.2
    assert kl[0] == pytest.approx(0, abs=1e-6)
    assert min(kl[3:]) > 1e-5


def test_the_kl_of_a_later_stage_is_from_where_that_stage_began(warm_folder, tmp_path):
    chosen = recipe(warm_folder, stage("sft", format_only=True), stage("offline-grpo", batch=16))
    train(chosen, tmp_path)
    kl = column(tmp_path, chosen, "kl", 1)
    assert kl[0] == pytest.approx(0, abs=1e-6)
    assert kl[-1] > 1e-6


@pytest.mark.parametrize("task", ["investigation/task_easy", "dispute/chain", "credit/task3"])
def test_online_grpo_plays_whole_episodes_of_each_environment(random_folder, tmp_path, task):
    online = stage("online-grpo", tasks=[task], steps=2, batch=2, generations=2, credit="episode")
    chosen = recipe(random_folder, online, options={}, max_reply=3, max_length=4096)
    train(chosen, tmp_path)
    assert all(map(math.isfinite, column(tmp_path, chosen, "reward")))
    assert min(column(tmp_path, chosen, "format_rate")) == 0
    # Credit reads nonsense as a rejection. The others answer with an error, and play on.
    assert (max(column(tmp_path, chosen, "turns")) > 1) != task.startswith("credit")


def test_online_grpo_through_a_server_trains_as_in_process(warm_folder, tmp_path):
    chosen = recipe(warm_folder, stage("online-grpo", steps=2, batch=4))
    train(chosen, tmp_path / "here")
    with serving(environment="credit", options={"brief": True}) as server:
        train(chosen, tmp_path / "there", env_url=server.url)
    for name in "reward", "grad_norm":
        here, there = (column(tmp_path / side, chosen, name) for side in ("here", "there"))
        assert there == pytest.approx(here)
    assert max(here) > 0


def test_a_model_with_a_sliding_window_trains_without_the_tree(tokenizer, tmp_path):
    from support.random_model import random_model, save

    from khata.training import tree

    model = random_model(len(tokenizer), sliding_window=16)
    assert not tree.prepare(model)
    stages = stage("sft"), stage("offline-grpo", steps=1), stage("online-grpo", steps=1)
    chosen = recipe(save(tmp_path / "base", model, tokenizer), *stages, max_reply=4)
    assert (train(chosen, tmp_path / "run") / "model.safetensors").exists()
    assert column(tmp_path / "run", chosen, "loss")[0] > 1


def test_a_tokenizer_with_more_ids_than_the_model_has_logits(tokenizer, tmp_path):
    from support.random_model import random_model, save

    base = save(tmp_path / "base", random_model(len(tokenizer) - 200), tokenizer)
    chosen = recipe(base, stage("sft"), stage("offline-grpo", steps=1), max_reply=4)
    model = train(chosen, tmp_path / "run")
    assert all(map(math.isfinite, column(tmp_path / "run", chosen, "loss")))
    assert json.loads((model / "config.json").read_text())["vocab_size"] == len(tokenizer)


@pytest.mark.parametrize("kind", KINDS)
def test_a_prompt_that_fills_the_whole_context_is_refused(tokenizer, tmp_path, kind):
    from support.random_model import random_model, save

    model = random_model(len(tokenizer), max_position_embeddings=64)
    with pytest.raises(UsageError, match="no room for a reply"):
        train(recipe(save(tmp_path / "base", model, tokenizer), stage(kind)), tmp_path / "run")


def test_prompts_that_are_too_long_are_left_out_and_counted(random_folder, tmp_path):
    both = stage("offline-grpo", tasks=["dispute/classify_dispute", "credit/task1"], steps=2)
    said = []
    train(recipe(random_folder, both, max_length=300, max_reply=4), tmp_path, say=said.append)
    assert said[0].startswith("Left out 2 of 4 prompts")


def test_the_loss_does_not_grow_with_length(random_folder, tmp_path):
    def first_loss(name, *stages, step=0, **settings):
        chosen = recipe(random_folder, *stages, max_length=8192, **settings)
        train(chosen, tmp_path / name)
        return column(tmp_path / name, chosen, "loss", len(stages) - 1)[step]

    # Random weights are equally lost at every token, be it in a label or in a letter.
    label, letter = (
        first_loss(task, stage("sft", tasks=[f"dispute/{task}"], steps=1, batch=4), options={})
        for task in ("classify_dispute", "draft_demand_letter")
    )
    assert letter == pytest.approx(label, rel=0.25)
    split = first_loss("split", stage("sft", steps=1, batch=2, accumulation=4))
    assert split == pytest.approx(first_loss("whole", stage("sft", steps=1)), rel=1e-4)


def test_the_grpo_loss_does_not_grow_with_length(warm_folder, tmp_path):
    # As a mean over tokens it is bounded by the largest advantage, 1.5 in a group of four.
    grpo = stage("offline-grpo", temperature=1.0, steps=4, kl_beta=0)
    chosen = recipe(warm_folder, grpo, max_reply=200)
    train(chosen, tmp_path)
    longest, shortest = (
        column(tmp_path, chosen, f"completions/{m}_length") for m in ("max", "min")
    )
    assert max(longest) > min(shortest) + 20
    assert 0 < max(map(abs, column(tmp_path, chosen, "loss"))) <= 1.5


def test_a_group_whose_rewards_are_all_equal_changes_nothing(random_folder, tmp_path):
    chosen = recipe(random_folder, stage("offline-grpo"), max_reply=3)
    train(chosen, tmp_path)
    assert column(tmp_path, chosen, "frac_reward_zero_std") == [1, 1, 1]
    assert column(tmp_path, chosen, "loss") == [0, 0, 0]
    weights = adapter(tmp_path / "stages" / "1-offline-grpo")
    assert {bool(value.any()) for name, value in weights.items() if "lora_B" in name} == {False}


def test_every_stage_plays_a_users_own_cases(warm_folder, tmp_path):
    example, pack = Path(__file__).parents[2] / "examples/cases/credit", tmp_path / "loans.khata"
    khata("import", "credit", example / "loans.csv", "--map", example / "map.toml", "--out", pack)
    chosen = recipe(warm_folder, *(stage(kind, steps=1) for kind in KINDS))
    mine = write_toml(chosen, tmp_path / "mine.toml")
    khata("train", mine, "--cases", pack, "--out", tmp_path / "text")
    small = ["--set", "stages.steps=1", "--set", "stages.envs=32"]
    khata("train", "ppo", "--cases", pack, "--out", tmp_path / "numbers", *small)
    for run in "text", "numbers":
        used = json.loads((tmp_path / run / "model" / "recipe.json").read_text())
        assert used["options"]["cases"].startswith(f"{pack}#")
        assert "an imported pack" in (tmp_path / run / "model" / "README.md").read_text()
