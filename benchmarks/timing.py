"""Shared by every benchmark: the clock, the CartPole yardstick and the result table."""

import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from statistics import median
from typing import NamedTuple

import gymnasium
import numpy as np
from rich.console import Console
from rich.table import Table

from khata.core.ladder import Band

Workload = Callable[[], int]
"""Does a short burst of work and returns how many operations it did."""


class Result(NamedTuple):
    name: str
    measured: str
    peer: str
    ratio: float
    target: Band


def rates(*workloads: Workload, rounds: int = 9) -> list[float]:
    """Each workload's median operations per CPU second. They take turns, so that a busy spell
    on the machine slows all alike, and the first round only warms up."""
    samples: list[list[float]] = [[] for _ in workloads]
    for _ in range(rounds + 1):
        for workload, own in zip(workloads, samples, strict=True):
            start = time.process_time()
            operations = workload()
            own.append(operations / (time.process_time() - start))
    return [median(own[1:]) for own in samples]


# A child inherits its parent's peak, so a small process stands between this one and the command.
_MEASURE = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)
"""


class Usage(NamedTuple):
    cpu_seconds: float
    peak_mib: float


def command_usage(*command: str) -> Usage:
    printed = subprocess.check_output([sys.executable, "-c", _MEASURE, *command])
    return Usage(*map(float, printed.split()))


def cartpole(steps: int = 20_000, env_id: str = "CartPole-v1") -> Workload:
    """Random play of one CartPole-v1, or of another Gymnasium environment, resets included."""
    env = gymnasium.make(env_id)
    env.reset(seed=0)
    actions = np.random.default_rng(0).integers(env.action_space.n, size=steps).tolist()

    def run() -> int:
        for action in actions:
            _, _, terminated, truncated, _ = env.step(action)
            if terminated or truncated:
                env.reset()
        return steps

    return run


def report(title: str, results: Iterable[Result]) -> None:
    """Print the results, and exit with 1 if any misses its target."""
    table = Table("Measure", "Khata", "Peer", "Ratio", "Target", "", title=title)
    missed = False
    for name, measured, peer, ratio, target in results:
        missed |= not target.holds(ratio)
        verdict = "ok" if target.holds(ratio) else "MISS"
        table.add_row(name, measured, peer, f"{ratio:.3g}", str(target), verdict)
    Console().print(table)
    sys.exit(missed)
