"""A fork in mid-episode, beside the way to fork a Gymnasium environment: a deep copy."""

import copy
from collections.abc import Callable, Iterator
from pathlib import Path

import gymnasium

import khata
from benchmarks.credit import random_play
from benchmarks.peers.gym import CARTPOLE
from benchmarks.scripts import ONE_OF_EACH, half_played
from benchmarks.timing import Result, Workload, cost, times
from khata.core.ladder import Band


def repeated(fork: Callable[[], object], count: int = 10_000) -> Workload:
    return lambda: sum(fork() is not None for _ in range(count))


def results(seed: int, folder: Path) -> Iterator[Result]:
    envs = {task: khata.make(task) for task in ONE_OF_EACH}
    envs["investigation, ten times the ledger"] = khata.make(ONE_OF_EACH[1], ledger_scale=10)
    cartpole = gymnasium.make(CARTPOLE)
    cartpole.reset(seed=seed)
    peer, step, *forks = times(
        repeated(lambda: copy.deepcopy(cartpole), 100),
        random_play(seed, lambda n: {"decision": n}),
        *(repeated(half_played(env, seed).fork) for env in envs.values()),
    )
    for name, fork in zip(envs, forks, strict=True):
        yield cost(name, fork, "`deepcopy` of CartPole", peer)
    yield cost(ONE_OF_EACH[0], forks[0], "its own step", step, Band(high=2))
