"""Credit's steps through Python and Gymnasium, beside CartPole-v1. Resets are included."""

import gc
import itertools
import json
import random
import tracemalloc
from collections.abc import Callable, Iterator
from pathlib import Path

import khata
from benchmarks.peers import gym
from benchmarks.scripts import half_played, record, replaying, rewritten
from benchmarks.timing import NO_TARGET, Result, Workload, amount, rates, speed
from khata.core.ladder import Band
from khata.training.dataset import as_text

TASK = "credit/task3"
GYM_ID = "khata.adapters.gym:Credit-v0"
USUAL_WIDTH = 1024
REASON = "The figures in the file and the records that were read both support this decision."


def random_play(seed: int, action_for: Callable[[int], object], steps: int = 4000) -> Workload:
    env, seeds = khata.make(TASK), itertools.count(seed)
    env.reset(next(seeds))
    actions = list(map(action_for, random.Random(seed).choices(range(3), k=steps)))

    def run() -> int:
        for action in actions:
            obs = env.step(action)
            obs.text  # noqa: B018
            if obs.done:
                env.reset(next(seeds))
        return steps

    return run


def with_preamble(reply: str) -> str:
    """Ten times as long as the reference's longer replies."""
    return f"{REASON} " * 15 + f"\n{reply}"


def episode_kib(seed: int, count: int = 200) -> float:
    half_played(khata.make(TASK), seed, "oracle")
    gc.collect()
    tracemalloc.start()
    held = [half_played(khata.make(TASK), seed + index, "oracle") for index in range(count)]
    gc.collect()
    size = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    return size / len(held) / 1024


def results(seed: int, folder: Path) -> Iterator[Result]:
    for width in 8, USUAL_WIDTH, 10 * USUAL_WIDTH:
        peer, plain, with_tools = rates(
            gym.vector(seed, width),
            gym.vector(seed, width, GYM_ID),
            gym.vector(seed, width, GYM_ID, tools=True),
            rounds=5,
        )
        name, target = f"`make_vec`, {width:,} wide", Band(low=0.15)
        yield speed(name, plain, "CartPole", peer, target if width == USUAL_WIDTH else NO_TARGET)
        yield speed(f"{name}, with tools", with_tools, "CartPole", peer)

    env = khata.make(TASK)
    calls = record(env, range(seed, seed + 20))
    replies = rewritten(calls, lambda call: as_text(call, env))
    in_json = rewritten(calls, lambda call: f"<tool_call>\n{json.dumps(call)}\n</tool_call>")
    workloads = {
        "`gymnasium.make`": gym.single(seed, GYM_ID),
        "`khata.make`, random decisions": random_play(seed, lambda n: {"decision": n}),
        "the same as text, with no figure cited": random_play(
            seed, lambda n: f"submit_decision({n}, '{REASON}')"
        ),
        "`khata.make`, the reference's calls": replaying(env, calls),
        "the same as Python text": replaying(env, replies),
        "the same as JSON text": replaying(env, in_json),
        "the same as Python text ten times as long": replaying(
            env, rewritten(replies, with_preamble)
        ),
    }
    targets = {"`khata.make`, random decisions": Band(low=0.15)}
    peer, *own = rates(gym.single(seed), *workloads.values())
    for name, rate in zip(workloads, own, strict=True):
        yield speed(name, rate, "CartPole", peer, targets.get(name, NO_TARGET))
    yield amount("an open episode", episode_kib(seed), "the limit", 40, " KiB", Band(high=1))
