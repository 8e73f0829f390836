"""A run as a whole: killed, resumed, changed, shared between processes, and with PPO."""

import json
import os
import socket
import subprocess
import sys

import pytest
from support.recipes import column, recipe, stage, train, write_toml

import khata
from khata.core.errors import UsageError
from khata.training.recipe import load_recipe

pytestmark = pytest.mark.slow

ONE_THREAD = {**os.environ, "OMP_NUM_THREADS": "1", "PYTHONUNBUFFERED": "1"}
SMALL_PPO = {"stages.steps": 6, "stages.envs": 16, "stages.batch": 256, "stages.save_every": 2}


def weights(out):
    from safetensors.torch import load_file

    return load_file(out / "model" / "model.safetensors")


def test_a_killed_run_resumes_to_the_same_weights(warm_folder, tmp_path):
    import torch

    grpo = stage("offline-grpo", steps=12, save_every=3, kl_beta=0.1)
    chosen = recipe(warm_folder, stage("sft", format_only=True), grpo)
    command = [sys.executable, "-m", "khata.cli", "train", write_toml(chosen, tmp_path / "r.toml")]
    out = tmp_path / "killed"
    with subprocess.Popen(
        [*command, "--out", out], env=ONE_THREAD, stdout=subprocess.PIPE, text=True
    ) as process:
        next(line for line in process.stdout if line.startswith("offline-grpo 4/12"))
        process.kill()
    half_written = out / "stages" / "2-offline-grpo" / "checkpoint-11"
    half_written.mkdir()
    (half_written / "trainer_state.json").write_text('{"global_st')

    said = []
    train(chosen, out, said.append)
    assert said[0] == "sft: already finished"
    assert said[1].split()[1] in ("4/12", "7/12", "10/12")
    assert column(out, chosen, "step", 1) == list(range(1, 13))
    train(chosen, tmp_path / "whole")
    torch.testing.assert_close(weights(out), weights(tmp_path / "whole"), atol=1e-4, rtol=1e-3)


def test_stages_may_be_added_to_a_run_but_not_changed(random_folder, tmp_path):
    train(recipe(random_folder, stage("sft")), tmp_path)
    with pytest.raises(UsageError, match="stage steps: 3, not 4"):
        train(recipe(random_folder, stage("sft", steps=4)), tmp_path)
    said = []
    train(recipe(random_folder, stage("sft"), stage("sft", name="more")), tmp_path, said.append)
    assert [line.split()[0] for line in said] == ["sft:", "more", "more", "more"]


def test_a_folder_with_someone_elses_model_is_left_alone(random_folder, tmp_path):
    (tmp_path / "model").mkdir()
    with pytest.raises(UsageError, match="not from a training run"):
        train(recipe(random_folder, stage("sft")), tmp_path)


def test_two_accelerate_processes_train_together(warm_folder, tmp_path):
    stages = stage("sft", batch=4), stage("offline-grpo", batch=4), stage("online-grpo", batch=4)
    chosen = recipe(warm_folder, *stages)
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = str(free.getsockname()[1])
    launch = [sys.executable, "-m", "accelerate.commands.launch", "--multi_gpu"]
    launch += ["--num_processes", "2", "--main_process_ip", "127.0.0.1"]
    launch += ["--main_process_port", port, "-m", "khata.cli", "train"]
    launch += [write_toml(chosen, tmp_path / "r.toml"), "--out", tmp_path / "two"]
    environment = {**ONE_THREAD, "GLOO_SOCKET_IFNAME": socket.if_nameindex()[0][1]}
    done = subprocess.run(launch, env=environment, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stderr[-3000:]
    assert done.stdout.count("online-grpo 3/3") == 1

    # Two processes with four replies each learn what one does with eight.
    alone = recipe(warm_folder, stage("sft", batch=8))
    train(alone, tmp_path / "one")
    for name in "loss", "grad_norm":
        together = column(tmp_path / "two", chosen, name)
        assert together == pytest.approx(column(tmp_path / "one", alone, name), rel=1e-3)


def test_ppo_resumes_and_its_policy_loads(tmp_path):
    from stable_baselines3 import PPO

    from khata.training.ppo import scores

    def interrupt(line):
        if line.split()[1] == "3/6":
            raise KeyboardInterrupt

    chosen, said = load_recipe("ppo", SMALL_PPO), []
    with pytest.raises(KeyboardInterrupt):
        train(chosen, tmp_path, interrupt)
    model = train(chosen, tmp_path, said.append)
    assert said[0].split()[1] == "3/6"
    assert column(tmp_path, chosen, "step") == [1, 2, 3, 4, 5, 6]
    assert min(column(tmp_path, chosen, "kl")) > 0
    again = scores(PPO.load(model / "policy.zip"), khata.make("credit/task3"), "dev")
    stored = json.loads((model / "scores.json").read_text())
    assert stored["score"] == pytest.approx(sum(again) / stored["episodes"])


def test_blind_ppo_cannot_see_the_case(tmp_path):
    import torch
    from stable_baselines3 import PPO

    chosen = load_recipe("ppo-blind", SMALL_PPO | {"stages.steps": 1})
    policy = PPO.load(train(chosen, tmp_path) / "policy.zip").policy
    numbers = torch.zeros(56, 55)
    numbers[1:].fill_diagonal_(1)
    chances = policy.get_distribution(numbers).distribution.probs
    unseen = [at for at in range(55) if torch.allclose(chances[at + 1], chances[0], 0, 1e-7)]
    assert unseen == [*range(25), *range(40, 45)]


def test_ppo_needs_a_vector_form(tmp_path):
    with pytest.raises(UsageError, match="no vector form"):
        train(load_recipe("ppo", {"stages.tasks": ["dispute/chain"]}), tmp_path)


def test_a_run_from_before_a_setting_existed_resumes(random_folder, tmp_path):
    train(recipe(random_folder, stage("sft")), tmp_path)
    path = tmp_path / "stages" / "1-sft" / "settings.json"
    stored, said = json.loads(path.read_text()), []
    del stored["stage"]["optimizer"]
    path.write_text(json.dumps(stored))
    train(recipe(random_folder, stage("sft")), tmp_path, said.append)
    assert said == ["sft: already finished"]
    with pytest.raises(UsageError, match="optimizer: adamw, not muon"):
        train(recipe(random_folder, stage("sft", optimizer="muon")), tmp_path)
