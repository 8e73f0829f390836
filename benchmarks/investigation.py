"""Investigation: steps per second, forks, growth with the ledger, and tokens read."""

import tracemalloc
from collections.abc import Callable
from statistics import fmean
from typing import Any

import khata
from benchmarks.timing import Result, Workload, cartpole, rates, report
from khata.core.agent import Turn, play
from khata.core.env import Env
from khata.core.ladder import Band

TOKENIZER = "HuggingFaceTB/SmolLM2-135M-Instruct"
"""It spends a token on every digit, so it counts higher than most."""
TOKEN_LIMITS = {"easy": 4_000, "medium": 4_000, "hard": 12_000, "expert": None}
SEEDS = range(200)
SCALE = 10

Episodes = list[list[Turn]]


def reference_play(env: Env[Any]) -> Episodes:
    agent = env.ladder().rung("reference").agent(env)
    return [list(play(env, agent, seed, "dev")) for seed in SEEDS]


def replay(env: Env[Any], episodes: Episodes) -> Workload:
    """Only steps are counted. Resets are timed too, and every observation comes with its text."""
    scripts = [[turn.action for turn in turns[1:]] for turns in episodes]

    def run() -> int:
        for seed, actions in zip(SEEDS, scripts, strict=True):
            env.reset(seed, "dev")
            for action in actions:
                env.step(action)
        return sum(map(len, scripts))

    return run


def forks(env: Env[Any], turns: list[Turn]) -> Workload:
    midway = env.fork()
    midway.reset(SEEDS[0], "dev")
    for turn in turns[1:-1]:
        midway.step(turn.action)
    return lambda: sum(midway.fork() is not None for _ in range(10_000))


def peak_bytes(workload: Workload) -> int:
    tracemalloc.start()
    workload()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def ledger_rows(env: Env[Any]) -> float:
    counts = []
    for seed in SEEDS:
        env.reset(seed, "dev")
        counts.append(env.episode.case.transaction_count)
    return fmean(counts)


def measure(level: str, count_tokens: Callable[[str], int]) -> list[Result]:
    env = khata.make(f"investigation/task_{level}")
    large = khata.make(env.task.id, ledger_scale=SCALE)
    episodes = reference_play(env)
    small_run, large_run = replay(env, episodes), replay(large, reference_play(large))
    steps, large_steps, forked, peer = rates(
        small_run, large_run, forks(env, episodes[0]), cartpole()
    )
    memory, large_memory = peak_bytes(small_run), peak_bytes(large_run)
    growth = ledger_rows(large) / ledger_rows(env)
    read = [
        count_tokens(env.instructions) + sum(count_tokens(turn.obs.text) for turn in turns)
        for turns in episodes
    ]
    limit = TOKEN_LIMITS[level]
    return [
        Result(
            f"{level}: steps/s", f"{steps:,.0f}", f"CartPole {peer:,.0f}", steps / peer, Band(0.05)
        ),
        Result(
            f"{level}: fork",
            f"{1e6 / forked:.1f} µs",
            f"a step {1e6 / steps:.0f} µs",
            steps / forked,
            Band(),
        ),
        Result(
            f"{level}: step, {growth:.1f}× the rows",
            f"{1e6 / large_steps:.0f} µs",
            f"at 1× {1e6 / steps:.0f} µs",
            steps / large_steps,
            Band(high=growth),
        ),
        Result(
            f"{level}: memory, {growth:.1f}× the rows",
            f"{large_memory / 1e3:,.0f} kB",
            f"at 1× {memory / 1e3:,.0f} kB",
            large_memory / memory,
            Band(high=growth),
        ),
        Result(
            f"{level}: most tokens read",
            f"{max(read):,} (mean {fmean(read):,.0f})",
            f"limit {limit:,}" if limit else "no limit",
            max(read) / limit if limit else 0.0,
            Band(high=1.0) if limit else Band(),
        ),
    ]


def main() -> None:
    from transformers import AutoTokenizer  # slow, and other benchmarks import this module

    tokenizer = AutoTokenizer.from_pretrained(TOKENIZER)
    results = [
        result
        for level in TOKEN_LIMITS
        for result in measure(level, lambda text: len(tokenizer.encode(text)))
    ]
    report("Investigation: the reference's actions, replayed", results)


if __name__ == "__main__":
    main()
