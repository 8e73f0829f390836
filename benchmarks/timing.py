"""Shared by every part: the clocks, and a result beside its peer."""

import subprocess
import sys
import time
from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from statistics import median
from typing import NamedTuple

from khata.core.ladder import Band

KHATA = Path(sys.executable).with_name("khata")
NO_TARGET = Band()

Workload = Callable[[], int]
"""Does a short burst of work and returns how many operations it did."""


class Result(NamedTuple):
    name: str
    measured: str
    peer: str
    ratio: float
    target: Band = NO_TARGET

    @property
    def holds(self) -> bool:
        return self.target.holds(self.ratio)


def figure(value: float) -> str:
    """To three digits."""
    return f"{float(f'{value:.3g}'):,.10g}"


def duration(seconds: float) -> str:
    scale, unit = (1, "s") if seconds >= 1 else (1e3, "ms") if seconds >= 1e-3 else (1e6, "µs")
    return f"{figure(scale * seconds)} {unit}"


def amount(
    name: str, own: float, peer: str, peers: float, unit: str, target: Band = NO_TARGET
) -> Result:
    return Result(name, figure(own) + unit, f"{peer}, {figure(peers)}{unit}", own / peers, target)


def speed(name: str, own: float, peer: str, peers: float, target: Band = NO_TARGET) -> Result:
    """From two rates. A higher ratio is better."""
    return amount(name, own, peer, peers, "/s", target)


def cost(name: str, own: float, peer: str, peers: float, target: Band = NO_TARGET) -> Result:
    """From two times in seconds. A lower ratio is better."""
    return Result(name, duration(own), f"{peer}, {duration(peers)}", own / peers, target)


def rates(*workloads: Workload, rounds: int = 7, warm_up: bool = True) -> list[float]:
    """Each workload's median operations per CPU second. They take turns, so that a busy spell
    on the machine slows all alike, after a round that only warms up."""
    samples: list[list[float]] = [[] for _ in workloads]
    for _ in range(warm_up + rounds):
        for workload, own in zip(workloads, samples, strict=True):
            start = time.process_time()
            operations = workload()
            own.append(operations / (time.process_time() - start))
    return [median(own[warm_up:]) for own in samples]


def times(*workloads: Workload, rounds: int = 7) -> list[float]:
    """The same, as CPU seconds an operation."""
    return [1 / rate for rate in rates(*workloads, rounds=rounds)]


def once(job: Callable[..., object], *arguments: object) -> float:
    """The CPU seconds of a job that is too long to repeat."""
    start = time.process_time()
    job(*arguments)
    return time.process_time() - start


# A child inherits its parent's peak, so a small process stands between this one and the command.
_MEASURE = """
import resource, subprocess, sys
status = subprocess.run(sys.argv[1:], stdout=sys.stderr).returncode
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(status, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)
"""


class Usage(NamedTuple):
    cpu_seconds: float
    peak_mib: float


def command_usage(
    *command: object,
    variables: Mapping[str, str] | None = None,
    folder: Path | None = None,
    statuses: Collection[int] = (0,),
    typed: str | None = None,
) -> Usage:
    words = list(map(str, command))
    ended = subprocess.run(
        [sys.executable, "-c", _MEASURE, *words],
        input=typed,
        capture_output=True,
        text=True,
        env=variables,
        cwd=folder,
    )
    status, *usage = ended.stdout.split() or [-1]
    if int(status) not in statuses or "Traceback" in ended.stderr:
        raise RuntimeError(f"{ended.stderr[-2000:]}\n`{' '.join(words)}` failed.")
    return Usage(*map(float, usage))
