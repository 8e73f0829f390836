"""TRL's trainers, set up from a recipe, and taught to read shared prefixes once."""

from pathlib import Path
from typing import Any

import torch
from trl.trainer.grpo_config import GRPOConfig
from trl.trainer.grpo_trainer import GRPOTrainer
from trl.trainer.sft_config import SFTConfig
from trl.trainer.sft_trainer import SFTTrainer

from khata.training import tree
from khata.training.recipe import Grpo, Recipe, Sft

IGNORED = -100
"""The label of a token that is read and not taught."""


def sft_trainer(model: Any, recipe: Recipe, stage: Sft, folder: Path, **parts: Any) -> Any:
    config = SFTConfig(
        **_arguments(recipe, stage, folder),
        max_length=None,
        train_sampling_strategy="sequential",  # neighbours share a prefix, and cases are random
        dataset_kwargs={"skip_prepare_dataset": True},
    )
    trainer = _TreeSft if tree.prepare(model) else SFTTrainer
    return trainer(model, args=config, optimizers=(_optimizer(model, stage), None), **parts)


def grpo_trainer(model: Any, recipe: Recipe, stage: Grpo, folder: Path, **parts: Any) -> Any:
    config = GRPOConfig(
        **_arguments(recipe, stage, folder),
        num_generations=stage.generations,
        max_completion_length=recipe.max_reply,
        temperature=stage.temperature,
        beta=stage.kl_beta,
        scale_rewards=stage.scale_rewards,
        loss_type="dapo",  # a mean over tokens, so the loss does not grow with length
        shuffle_dataset=False,
    )
    trainer = _TreeGrpo if tree.prepare(model) else _Grpo
    made = trainer(model, args=config, optimizers=(_optimizer(model, stage), None), **parts)
    made.stage = stage
    return made


def _optimizer(model: Any, stage: Sft | Grpo) -> torch.optim.Optimizer | None:
    """None is the trainer's own AdamW. Cases differ in a few digits, so nearly all of a gradient
    says which answer to favour everywhere. Muon gives its other directions the same weight."""
    if stage.optimizer == "adamw":
        return None
    matrices = [weights for weights in model.parameters() if weights.requires_grad]
    return torch.optim.Muon(
        matrices, stage.learning_rate, weight_decay=0, momentum=0.9, adjust_lr_fn="match_rms_adamw"
    )


def _arguments(recipe: Recipe, stage: Sft | Grpo, folder: Path) -> dict[str, Any]:
    return {
        "output_dir": str(folder),
        "seed": recipe.seed,
        "max_steps": stage.steps,
        "learning_rate": stage.learning_rate,
        "lr_scheduler_type": "linear" if stage.schedule == "linear" else "constant_with_warmup",
        "warmup_steps": stage.warmup_steps,
        "max_grad_norm": stage.max_grad_norm,
        "per_device_train_batch_size": stage.batch,
        "gradient_accumulation_steps": stage.accumulation,
        "bf16": recipe.bf16,
        "use_cpu": not torch.accelerator.is_available(),
        "activation_checkpointing": recipe.activation_checkpointing,
        "ddp_find_unused_parameters": False,
        "pad_to_multiple_of": None,
        "save_steps": stage.save_every,
        "save_total_limit": 2,  # a kill may leave the newest half written
        "logging_steps": 1,
        "disable_tqdm": True,
        "report_to": "none",
    }


class _TreeSft(SFTTrainer):
    def compute_loss(
        self, model: Any, inputs: Any, return_outputs: bool = False, num_items_in_batch: Any = None
    ) -> torch.Tensor:
        taught = inputs["labels"] != IGNORED
        real = inputs["attention_mask"].bool()
        log_probs, _ = tree.token_scores(model, inputs["input_ids"], real, taught, 1.0)
        # The count is of all processes, whose gradients are then averaged.
        loss: torch.Tensor = -log_probs.sum() / num_items_in_batch * self.accelerator.num_processes
        return loss


class _Grpo(GRPOTrainer):
    stage: Grpo

    def write(self, prompts: list[list[int]]) -> list[list[int]]:
        """Sample a reply to each prompt from the model as it now is."""
        replies: list[list[int]] = self._generate_single_turn(prompts, None, 1)[0]  # type: ignore[no-untyped-call]
        return replies

    def _generate(self, prompts: list[Any]) -> Any:
        first, steps = self.stage.temperature, self.stage.steps
        fall = first - (self.stage.final_temperature or first)
        self.temperature = first - fall * self.state.global_step / max(steps - 1, 1)
        self.generation_config.temperature = self.temperature
        self.generation_kwargs["temperature"] = self.temperature
        self._log_metric("temperature", self.temperature)
        return super()._generate(prompts)


class _TreeGrpo(_Grpo):
    def _generate_single_turn(self, prompt_ids: Any, images: Any, num_generations: Any) -> Any:
        model = self.accelerator.unwrap_model(self.model)
        model.eval()  # activation checkpointing would turn the cache off
        most = self.max_completion_length or 0
        replies = tree.sample(model, prompt_ids, self.temperature, most, self.eos_token_ids)
        model.train()
        return replies, None, None

    def _get_per_token_logps_and_entropies(
        self,
        model: Any,
        input_ids: torch.Tensor,
        attention_mask: torch.Tensor,
        logits_to_keep: int,
        batch_size: int | None = None,
        **_: Any,
    ) -> tuple[torch.Tensor, torch.Tensor, None]:
        real = attention_mask.bool()
        scored = real.clone()
        scored[:, :-logits_to_keep] = False
        pieces = (torch.split(part, batch_size or len(real)) for part in (input_ids, real, scored))
        scores = [
            tree.token_scores(model, ids, kept, wanted, self.temperature)
            for ids, kept, wanted in zip(*pieces, strict=True)
        ]
        log_probs, entropy = (torch.cat(part) for part in zip(*scores, strict=True))
        return log_probs[:, -logits_to_keep:], entropy[:, -logits_to_keep:], None
