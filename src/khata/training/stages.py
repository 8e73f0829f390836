"""The trainer of each kind of stage: its data, and where its rewards come from."""

import functools
import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Any, TypeVar

from accelerate import PartialState
from datasets import Dataset

from khata.agents.reflection import MemoryBank
from khata.core.env import Env
from khata.core.errors import UsageError
from khata.evaluation.environments import chosen_options, make_env
from khata.training import dataset
from khata.training.recipe import OfflineGrpo, OnlineGrpo, Recipe, Sft
from khata.training.rollouts import Rollouts
from khata.training.tokens import Chat
from khata.training.trainers import IGNORED, grpo_trainer, sft_trainer

Item = TypeVar("Item")


@dataclass(frozen=True)
class Setup:
    recipe: Recipe
    model: Any
    chat: Chat
    envs: Sequence[Env[Any]]
    first_seed: int
    folder: Path
    say: Callable[[str], None]


def sft(setup: Setup, stage: Sft) -> Any:
    """Each reply is an example of its own, so it is taught after exactly the prompt that the
    chat template gives it in play."""
    count = stage.steps * stage.batch * stage.accumulation * PartialState().num_processes
    rows = dataset.conversation_rows(
        setup.envs, count, "train", setup.first_seed, stage.format_only
    )
    turns = (
        setup.chat.taught(row["messages"][:end])
        for row in rows
        for end in range(3, len(row["messages"]) + 1, 2)
    )
    examples = (
        {"input_ids": prompt + reply, "labels": [IGNORED] * len(prompt) + reply}
        for prompt, reply in itertools.islice(turns, count)
    )
    kept = _fitting(setup, examples, lambda one: len(one["input_ids"]) <= setup.chat.context)
    data = {"train_dataset": Dataset.from_list(kept), "processing_class": setup.chat.tokenizer}
    return sft_trainer(setup.model, setup.recipe, stage, setup.folder, **data)


def offline(setup: Setup, stage: OfflineGrpo) -> Any:
    per_step: int = stage.groups * PartialState().num_processes
    chat, count = setup.chat, stage.steps * per_step
    made = dataset.prompt_rows(setup.envs, count, "train", setup.first_seed, stage.natural)
    kept = _fitting(setup, made, lambda row: chat.has_room(len(chat.prompt(row["prompt"]))))
    rows = list(itertools.islice(itertools.cycle(kept), count))
    state = functools.lru_cache(per_step)(lambda index: dataset.rebuild(rows[index]))

    @functools.lru_cache(per_step * stage.generations)
    def grade(index: int, reply: str) -> dict[str, float]:
        curriculum = state(index).curriculum()
        parts = curriculum.grade(state(index), reply)
        return dict(zip(curriculum.reward_parts, parts, strict=True)) if parts else {}

    def reward_function(part: str, first: bool) -> Any:
        def reward(completion_ids: Any, index: Any, log_metric: Any, **_: Any) -> Any:
            replies = list(zip(index, map(chat.text, completion_ids), strict=True))
            if first:
                errors = {(i, said): state(i).fork().step(said).error for i, said in set(replies)}
                log_metric("format_rate", fmean(errors[reply] is None for reply in replies))
            return [grade(*reply).get(part) for reply in replies]

        reward.__name__ = part
        return reward

    parts = dict.fromkeys(part for env in setup.envs for part in env.curriculum().reward_parts)
    prompts = [{"prompt": row["prompt"], "index": index} for index, row in enumerate(rows)]
    return grpo_trainer(
        setup.model,
        setup.recipe,
        stage,
        setup.folder,
        reward_funcs=[reward_function(part, not at) for at, part in enumerate(parts)],
        train_dataset=Dataset.from_list(prompts),
        processing_class=chat.tokenizer,
    )


def rollouts(
    setup: Setup, stage: OnlineGrpo, bank: MemoryBank | None, done: int, env_url: str | None
) -> Rollouts:
    """Episodes in play are not in a checkpoint, so a run resumed after `done` steps starts new
    ones, on seeds that it has not met."""
    makers = [
        functools.partial(make_env, env.task.id, chosen_options(env), env_url) for env in setup.envs
    ]
    state, most_episodes = PartialState(), 2 * stage.groups
    first_seed = setup.first_seed + most_episodes * (stage.steps * state.process_index + done)
    return Rollouts(makers, setup.chat, stage.generations, stage.credit, bank, first_seed)


def online(setup: Setup, stage: OnlineGrpo, play: Rollouts) -> Any:
    def rollout(prompts: list[Any], trainer: Any) -> dict[str, Any]:
        talks = play.play(stage.groups, trainer.write)
        return {
            "prompt_ids": [talk.prompt for talk in talks],
            "completion_ids": [talk.completion for talk in talks],
            "env_mask": [talk.written for talk in talks],
            "logprobs": None,
            "talk": talks,
        }

    def episode_return(talk: Any, log_metric: Any, **_: Any) -> list[float]:
        turns = sum(len(one.replies) for one in talk)
        log_metric("format_rate", 1 - sum(one.mistakes for one in talk) / turns)
        log_metric("turns", turns / len(talk))
        return [one.reward for one in talk]

    # The lanes hold the states. These rows only tell TRL how many groups there are.
    count = stage.steps * stage.groups * PartialState().num_processes
    return grpo_trainer(
        setup.model,
        setup.recipe,
        stage,
        setup.folder,
        reward_funcs=[episode_return],
        rollout_func=rollout,
        train_dataset=Dataset.from_dict({"prompt": [""] * count}),
        processing_class=setup.chat.tokenizer,
    )


def _fitting(setup: Setup, items: Iterator[Item], fits: Callable[[Item], bool]) -> list[Item]:
    """Cutting a prompt would hide the case, and cutting a reply would teach half of one."""
    everything = list(items)
    kept = list(filter(fits, everything))
    room = f"no room for a reply in {setup.chat.context:,} tokens"
    if not kept:
        raise UsageError(f"Every prompt of this stage leaves {room}. Raise max_length.")
    if left_out := len(everything) - len(kept):
        setup.say(f"Left out {left_out:,} of {len(everything):,} prompts that leave {room}.")
    return kept
