"""Investigation: the reference's steps, growth with the ledger, and tokens read."""

import tracemalloc
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean
from typing import Any

import khata
from benchmarks.peers import gym
from benchmarks.scripts import SPLIT, record, replaying
from benchmarks.timing import Result, Workload, amount, cost, rates, speed
from khata.core.agent import play
from khata.core.env import Env
from khata.core.ladder import Band

TOKENIZER = "HuggingFaceTB/SmolLM2-135M-Instruct"
"""It spends a token on every digit, so it counts higher than most."""
LEVELS = ("easy", "medium", "hard", "expert")
TOKEN_LIMITS = {"easy": 4_000, "medium": 4_000, "hard": 12_000}
EPISODES = 200


def peak_kb(workload: Workload) -> float:
    tracemalloc.start()
    workload()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1000


def ledger_rows(env: Env[Any], seeds: range) -> float:
    counts = []
    for seed in seeds:
        env.reset(seed, SPLIT)
        counts.append(env.episode.case.transaction_count)
    return fmean(counts)


def steps(level: str, seeds: range) -> Iterator[Result]:
    envs = [khata.make(f"investigation/task_{level}", ledger_scale=scale) for scale in (1, 10)]
    runs = [replaying(env, record(env, seeds)) for env in envs]
    usual, large, peer = rates(*runs, gym.single(seeds[0]), rounds=5)
    yield speed(f"{level}: steps", usual, "CartPole", peer, Band(low=0.05))
    growth = ledger_rows(envs[1], seeds) / ledger_rows(envs[0], seeds)
    larger, no_faster = f"{growth:.1f} times the rows", Band(high=growth)
    yield cost(f"{level}: a step on {larger}", 1 / large, "as usual", 1 / usual, no_faster)
    memory, more_memory = map(peak_kb, runs)
    yield amount(f"{level}: memory on {larger}", more_memory, "as usual", memory, " kB", no_faster)


def tokens(seeds: range) -> Iterator[Result]:
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_pretrained(TOKENIZER)
    for level, limit in TOKEN_LIMITS.items():
        env = khata.make(f"investigation/task_{level}")
        agent = env.ladder().rung("reference").agent(env)
        most = len(tokenizer.encode(env.instructions)) + max(
            sum(len(tokenizer.encode(turn.obs.text)) for turn in play(env, agent, seed, SPLIT))
            for seed in seeds
        )
        yield amount(f"{level}: most tokens read", most, "the limit", limit, "", Band(high=1))


def results(seed: int, folder: Path) -> Iterator[Result]:
    seeds = range(seed, seed + EPISODES)
    for level in LEVELS:
        yield from steps(level, seeds)
    yield from tokens(seeds)
