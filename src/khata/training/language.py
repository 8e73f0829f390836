"""Training a language model through one stage, from its last checkpoint if it has one."""

import contextlib
import gc
import json
import logging
import os
import threading
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import torch
import transformers
from accelerate import PartialState

from khata.agents.reflection import MemoryBank
from khata.core.env import Env
from khata.training import models, stages
from khata.training.folder import Log, StageFolder, whole_folder
from khata.training.recipe import OfflineGrpo, OnlineGrpo, Recipe, Sft
from khata.training.stopping import held_interrupt
from khata.training.tokens import Chat

BANK = "memory_bank.json"


class LanguageLearner:
    def __init__(self, recipe: Recipe, env_url: str | None, say: Callable[[str], None]) -> None:
        os.environ["TRL_EXPERIMENTAL_SILENCE"] = "1"
        # It prints a whole prompt for each reply that only looks something up.
        logging.getLogger("trl.trainer.grpo_trainer").setLevel(logging.ERROR)
        transformers.logging.set_verbosity_error()  # type: ignore[no-untyped-call]
        transformers.logging.disable_progress_bar()  # type: ignore[no-untyped-call]
        self._recipe, self._env_url, self._say = recipe, env_url, say
        self._tokenizer = models.load_tokenizer(recipe)

    def train(
        self,
        folder: StageFolder,
        envs: Sequence[Env[Any]],
        earlier: Path | None,
        on_step: Callable[[Log], None],
    ) -> None:
        """Go on from the result of the stage before, and write this stage's."""
        gc.collect()  # the last stage's model is held by cycles
        recipe, stage = self._recipe, folder.stage
        model = models.load_trainable(recipe, self._tokenizer, earlier)
        chat = Chat(self._tokenizer, models.context_of(recipe, model), recipe.max_reply)
        setup = stages.Setup(recipe, model, chat, envs, folder.first_seed, folder.path, self._say)
        done, checkpoint = _last_checkpoint(folder.path)
        banks = [path / BANK for path in (checkpoint, earlier) if path and (path / BANK).exists()]
        bank = MemoryBank.load(banks[0]) if banks else MemoryBank(lessons={})
        with contextlib.ExitStack() as cleanup:
            if isinstance(stage, Sft):
                trainer = stages.sft(setup, stage)
            elif isinstance(stage, OfflineGrpo):
                trainer = stages.offline(setup, stage)
            else:
                assert isinstance(stage, OnlineGrpo)
                in_use = bank if stage.reflect else None
                play = stages.rollouts(setup, stage, in_use, done, self._env_url)
                cleanup.callback(play.close)
                trainer = stages.online(setup, stage, play)
            trainer.remove_callback(transformers.PrinterCallback)
            trainer.add_callback(_Reporter(on_step, bank))
            with held_interrupt(self._say) as pressed:
                trainer.add_callback(_SaveAndStop(pressed, trainer.accelerator))
                trainer.train(resume_from_checkpoint=checkpoint and str(checkpoint))
        if PartialState().is_main_process:
            with whole_folder(folder.result) as draft:
                models.save_adapter(model, self._tokenizer, draft)
                if bank.lessons:
                    bank.save(draft / BANK)

    def export(self, result: Path, folder: Path) -> None:
        gc.collect()
        models.save_merged(self._recipe, self._tokenizer, result, folder)
        if (result / BANK).exists():
            MemoryBank.load(result / BANK).save(folder / BANK)


class _Reporter(transformers.TrainerCallback):
    def __init__(self, on_step: Callable[[Log], None], bank: MemoryBank) -> None:
        self._on_step, self._bank = on_step, bank

    def on_train_begin(self, *_: Any, **__: Any) -> None:
        self._clock = time.monotonic()

    def on_log(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        before, self._clock = self._clock, time.monotonic()
        state.log_history[-1]["seconds"] = self._clock - before
        if torch.cuda.is_available():
            state.log_history[-1]["gpu_gib"] = torch.cuda.max_memory_allocated() / 2**30
        if state.is_world_process_zero and "loss" in state.log_history[-1]:
            self._on_step([line for line in state.log_history if "loss" in line])

    def on_save(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        if state.is_world_process_zero and self._bank.lessons:
            self._bank.save(Path(args.output_dir, f"checkpoint-{state.global_step}", BANK))


class _SaveAndStop(transformers.TrainerCallback):
    def __init__(self, pressed: threading.Event, accelerator: Any) -> None:
        self._pressed, self._accelerator, self._agreed = pressed, accelerator, False

    def on_step_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        if self._pressed.is_set():
            self._accelerator.set_trigger()
        if self._accelerator.check_trigger():  # so that all processes stop on the same step
            control.should_save = self._agreed = True

    def on_save(self, *_: Any, **__: Any) -> None:
        if self._agreed:
            self._accelerator.wait_for_everyone()
            raise KeyboardInterrupt


def _last_checkpoint(folder: Path) -> tuple[int, Path | None]:
    """Its step and its folder. The trainer's state is written last, so it marks a whole one."""
    found: tuple[int, Path | None] = (0, None)
    for state in folder.glob("checkpoint-*/trainer_state.json"):
        with contextlib.suppress(ValueError):
            step = json.loads(state.read_text(encoding="utf-8"))["global_step"]
            found = (step, state.parent) if step > found[0] else found
    return found
