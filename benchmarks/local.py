"""A small language model in this process: replies and training steps, beside the libraries' own."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest import mock

import torch
import transformers

import khata
from benchmarks.timing import Result, cost, once, rates, speed
from khata.agents.model import ModelSettings, load_model
from khata.training import run, tree
from khata.training.dataset import opening
from khata.training.recipe import Recipe

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
REPLY_TOKENS = 32
MOST_IN_A_PASS = 5
"""TRL's own path can take 20 GB for twenty replies at once."""


def _replies(seed: int, at_once: int) -> Result:
    env = khata.make("credit/task3", brief=True)
    chats = [opening(env.instructions, env.reset(seed + n)) for n in range(at_once)]
    length = {"min_new_tokens": REPLY_TOKENS}
    own = load_model(ModelSettings(name=MODEL, max_tokens=REPLY_TOKENS, extra=length))
    tokenizer = transformers.AutoTokenizer.from_pretrained(MODEL, padding_side="left")
    plain = transformers.AutoModelForCausalLM.from_pretrained(MODEL, use_kernels=False)

    def through_khata() -> int:
        with ThreadPoolExecutor(at_once) as pool:
            return len(list(pool.map(lambda chat: own.complete(chat, []), chats)))

    def through_generate() -> int:
        batch = tokenizer.apply_chat_template(
            chats, add_generation_prompt=True, padding=True, return_tensors="pt"
        )
        return len(plain.generate(**batch, max_new_tokens=REPLY_TOKENS, **length))

    khatas, peers = rates(through_khata, through_generate, rounds=1, warm_up=at_once < 10)
    own.close()
    return speed(f"replies, {at_once} at once", khatas, "one batched `generate`", peers)


def _step(seed: int, folder: Path, kind: str, replies: int) -> Result:
    batch = min(replies, MOST_IN_A_PASS)
    stage = {"name": kind, "kind": kind, "tasks": ["credit/task3"], "steps": 1, "batch": batch}
    stage |= {"accumulation": replies // batch, "learning_rate": 1e-5}
    stage |= {} if kind == "sft" else {"generations": batch}
    recipe = Recipe.model_validate(
        {"model": MODEL, "seed": seed % 2**20, "options": {"brief": True}, "stages": [stage]}
        | {"max_reply": REPLY_TOKENS}
    )
    own = once(run.train, recipe, folder / f"own-{kind}-{replies}", None, str)
    with mock.patch.object(tree, "prepare", return_value=False):
        peers = once(run.train, recipe, folder / f"trl-{kind}-{replies}", None, str)
    return cost(f"a run of one {kind} step, {replies} replies", own, "on TRL's own path", peers)


def results(seed: int, folder: Path) -> Iterator[Result]:
    torch.set_num_threads(1)  # a waiting thread spins, which would count as CPU time
    for at_once in 2, 20:
        yield _replies(seed, at_once)
    _step(seed, folder, "sft", 1)  # pays for the imports
    for kind in "sft", "offline-grpo":
        for replies in 2, 20:
            yield _step(seed, folder, kind, replies)
