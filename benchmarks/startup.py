"""From a new process to its first result."""

import os
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.scripts import ONE_OF_EACH
from benchmarks.server import OPENENV_APP, SERVE, started
from benchmarks.timing import KHATA, Result, command_usage, cost
from khata.core.ladder import Band

PYTHON = sys.executable, "-c"


def least_wall_seconds(*command: str | Path) -> float:
    times = []
    for _ in range(9):
        start = time.perf_counter()
        subprocess.run(command, check=True, capture_output=True)
        times.append(time.perf_counter() - start)
    return min(times)


def least_cpu_seconds(*command: str | Path) -> float:
    return min(command_usage(*command).cpu_seconds for _ in range(3))


def until_serving(*command: str | Path) -> float:
    with started(*command) as server:
        return server.cpu_seconds()


def results(seed: int, folder: Path) -> Iterator[Result]:
    bare = least_wall_seconds(*PYTHON, "pass")
    helped = least_wall_seconds(KHATA, "--help")
    yield cost("`khata --help`, by the wall clock", helped, "a bare Python", bare, Band(high=20))

    cartpole = f"import gymnasium; gymnasium.make('CartPole-v1').reset(seed={seed})"
    peer = "CartPole's first reset", least_cpu_seconds(*PYTHON, cartpole)
    yield cost("`khata list`", least_cpu_seconds(KHATA, "list"), *peer)
    resets = [f"import khata; khata.make('{task}').reset({seed})" for task in ONE_OF_EACH]
    for task, reset in zip(ONE_OF_EACH, resets, strict=True):
        yield cost(f"the first reset of {task}", least_cpu_seconds(*PYTHON, reset), *peer)

    empty_cache = os.environ | {"NUMBA_CACHE_DIR": str(folder)}
    cold, warm = (command_usage(*PYTHON, resets[0], variables=empty_cache)[0] for _ in range(2))
    yield cost("credit's, with the kernel cached", warm, "compiling it", cold, Band(high=0.5))

    ours, theirs = until_serving(*SERVE), until_serving(*OPENENV_APP)
    yield cost("`khata serve`, all three environments", ours, "an empty OpenEnv app", theirs)
