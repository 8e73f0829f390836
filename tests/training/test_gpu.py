"""Every stage of `gpu-7b`, on random weights of Mistral-7B's shape. Run with -s to see the log."""

import math

import pytest

from khata.training.folder import StageFolder
from khata.training.recipe import load_recipe

pytestmark = pytest.mark.slow

MISTRAL_7B = {
    "hidden_size": 4096,
    "intermediate_size": 14336,
    "num_hidden_layers": 32,
    "num_attention_heads": 32,
    "num_key_value_heads": 8,
    "max_position_embeddings": 32768,
}


def test_every_stage_of_gpu_7b_runs(tmp_path):
    import torch

    if not torch.cuda.is_available():
        pytest.skip("needs a CUDA GPU")
    from support import random_model as r

    from khata.training.run import train

    with torch.device("cuda"):
        model = r.random_model(32768, torch.bfloat16, **MISTRAL_7B)
    base = r.save(tmp_path / "base", model, r.fitted_tokenizer(r.INST))
    del model
    torch.cuda.reset_peak_memory_stats()
    # Random weights must first learn the format, or every reply would earn the same.
    warm_up = {"steps": 40, "accumulation": 1, "learning_rate": 3e-4, "format_only": True}
    changes = {f"warm-up.{name}": value for name, value in warm_up.items()}
    recipe = load_recipe("gpu-7b", {"model": base, "stages.steps": 1, **changes})
    folder = train(recipe, tmp_path / "run")

    for index in range(1, len(recipe.stages)):
        log = StageFolder(tmp_path / "run", recipe, index).log()
        print(recipe.stages[index].name, log[-1]["gpu_gib"], [line["grad_norm"] for line in log])
        assert all(math.isfinite(line["loss"]) for line in log)
        assert all(math.isfinite(line["grad_norm"]) for line in log)
    assert sum(file.stat().st_size for file in folder.glob("*.safetensors")) > 14e9
