"""Credit through each interface, beside CartPole-v1. Resets are included throughout."""

import gc
import os
import subprocess
import sys
import tempfile
import time
import tracemalloc
from collections.abc import Callable, Iterator
from pathlib import Path

import gymnasium
import numpy as np

import khata
from benchmarks.timing import Result, Workload, cartpole, rates, report
from khata.core.ladder import Band

TASK = "credit/task3"
GYM_ID = "khata.adapters.gym:Credit-v0"
WIDTH = 1024
REASON = "The figures in the file and the records that were read both support this decision."


def vector(env_id: str, **options: object) -> Workload:
    envs = gymnasium.make_vec(env_id, WIDTH, **options)
    envs.reset(seed=0)
    actions = np.random.default_rng(0).integers(envs.single_action_space.n, size=(200, WIDTH))

    def run() -> int:
        for row in actions:
            envs.step(row)
        return actions.size

    return run


def text(action_for: Callable[[int], object], steps: int = 4000) -> Workload:
    env = khata.make(TASK)
    env.reset(seed=0)
    actions = [action_for(n) for n in np.random.default_rng(0).integers(3, size=steps).tolist()]
    seeds = iter(range(1, 10**9))

    def run() -> int:
        for action in actions:
            obs = env.step(action)
            obs.text  # noqa: B018
            if obs.done:
                env.reset(seed=next(seeds))
        return steps

    return run


def half_played(seed: int = 0):
    env = khata.make(TASK)
    oracle = env.ladder().rung("oracle").agent(env)
    obs = env.reset(seed=seed)
    for _ in range(25):
        obs = env.step(oracle.act(obs))
    return env


def forks(count: int = 10_000) -> Workload:
    env = half_played()
    return lambda: sum(1 for _ in range(count) if env.fork())


def episode_kib(count: int = 200) -> float:
    half_played()
    gc.collect()
    tracemalloc.start()
    held = [half_played(seed) for seed in range(count)]
    gc.collect()
    size = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    return size / len(held) / 1024


def seconds(*command: str, repeats: int = 1, **variables: str) -> float:
    """The least wall time of a command."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        subprocess.run(command, check=True, capture_output=True, env=os.environ | variables)
        times.append(time.perf_counter() - start)
    return min(times)


def results() -> Iterator[Result]:
    def speed(name: str, own: float, peer: float, target: Band) -> Result:
        return Result(name, f"{own:,.0f}/s", f"{peer:,.0f}/s", own / peer, target)

    peer, plain, with_tools = rates(
        vector("CartPole-v1"), vector(GYM_ID), vector(GYM_ID, tools=True)
    )
    yield speed("vector, 1,024 wide", plain, peer, Band(low=0.15))
    yield speed("vector with tools", with_tools, peer, Band())

    peer, single, decisions, replies, fork = rates(
        cartpole(),
        cartpole(env_id=GYM_ID),
        text(lambda n: {"decision": n}),
        text(lambda n: f"submit_decision({n}, '{REASON}')"),
        forks(),
    )
    yield speed("khata.make, with text", decisions, peer, Band(low=0.15))
    yield speed("khata.make, parsing replies", replies, peer, Band())
    yield speed("gymnasium.make", single, peer, Band())
    own, step = f"{1e6 / fork:.1f} us", f"{1e6 / decisions:.1f} us"
    yield Result("a fork, in steps", own, step, decisions / fork, Band(high=2))

    kib = episode_kib()
    yield Result("an open episode", f"{kib:.1f} KiB", "40 KiB allowed", kib / 40, Band(high=1))

    bare = seconds(sys.executable, "-c", "pass", repeats=9)
    helped = seconds(str(Path(sys.executable).with_name("khata")), "--help", repeats=9)
    yield Result("khata --help", f"{helped:.3f} s", f"{bare:.3f} s", helped / bare, Band(high=20))

    first_step = (sys.executable, "-c", f"import khata; khata.make('{TASK}').reset()")
    with tempfile.TemporaryDirectory() as cache:
        cold = seconds(*first_step, NUMBA_CACHE_DIR=cache)
        warm = seconds(*first_step, NUMBA_CACHE_DIR=cache)
    yield Result(
        "first reset, cached", f"{warm:.1f} s", f"{cold:.1f} s cold", warm / cold, Band(high=0.5)
    )


if __name__ == "__main__":
    report("credit", results())
