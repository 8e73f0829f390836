"""Ctrl-C and a full disk lose no finished work."""

import shutil
import signal

import pytest
from support.full_disk import small_disk
from support.recipes import column, recipe, stage, train, write_toml

from khata.training.recipe import load_recipe

pytestmark = pytest.mark.slow


def pressing(at, times=1):
    def say(line):
        if at in line.split():
            for _ in range(times):
                signal.raise_signal(signal.SIGINT)

    return say


@pytest.fixture(autouse=True)
def ctrl_c_is_given_back():
    yield
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler


@pytest.mark.parametrize("at", [1, 4])
@pytest.mark.parametrize("kind", ["sft", "offline-grpo", "online-grpo", "ppo"])
def test_no_step_is_lost_or_repeated_after_ctrl_c(random_folder, tmp_path, kind, at):
    chosen = recipe(random_folder, stage(kind, steps=4), max_reply=4) if kind != "ppo" else None
    chosen = chosen or load_recipe("ppo", {"stages.steps": 4, "stages.envs": 32})
    with pytest.raises(KeyboardInterrupt):
        train(chosen, tmp_path, pressing(f"{at}/4"))
    first, said = column(tmp_path, chosen, "seconds"), []
    train(chosen, tmp_path, said.append)
    assert at <= len(first) <= at + 1
    assert column(tmp_path, chosen, "step") == [1, 2, 3, 4]
    assert column(tmp_path, chosen, "seconds")[: len(first)] == first


def test_a_second_ctrl_c_stops_at_once(random_folder, tmp_path):
    chosen = recipe(random_folder, stage("sft"))
    with pytest.raises(KeyboardInterrupt):
        train(chosen, tmp_path, pressing("1/3", times=2))
    assert column(tmp_path, chosen, "step") == [1]


@pytest.mark.parametrize("free_kib", [700, 1330])
def test_a_full_disk_is_named_and_the_run_resumes(random_folder, tmp_path, free_kib):
    import torch
    from safetensors.torch import load_file

    stages = [stage("sft", name=name, steps=4, save_every=2) for name in ("one", "two")]
    chosen = recipe(random_folder, *stages)
    with small_disk(tmp_path / "disk") as disk:
        disk.leave_free(free_kib)
        full = disk.khata("train", write_toml(chosen, tmp_path / "r.toml"), "--out", disk.path)
        moved = shutil.copytree(disk.seen, tmp_path / "moved")
    assert full.code == 1
    assert full.err.strip().endswith("No space left on device. Make room, then repeat the command.")
    assert "Traceback" not in full.err
    assert not list(moved.rglob("*.part"))

    said = []
    resumed, whole = train(chosen, moved, said.append), train(chosen, tmp_path / "whole")
    before, after = full.out.count("loss"), "".join(said).count("loss")
    assert before >= 4
    assert before + after <= 8 + 2  # only the steps whose checkpoint found no room run again
    weights = [load_file(folder / "model.safetensors") for folder in (resumed, whole)]
    torch.testing.assert_close(*weights, atol=1e-4, rtol=1e-3)
