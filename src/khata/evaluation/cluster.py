"""Workers on a Ray cluster. Only the driver writes the run, so no shared disk is needed."""

import contextlib
import logging
import math
import os
import sys
from collections.abc import Callable, Iterator
from typing import Any

from khata.core.errors import KhataError, MissingExtraError, UsageError
from khata.evaluation.lineup import load_class
from khata.evaluation.plan import Job, Plan
from khata.evaluation.player import Player
from khata.evaluation.records import Episode, Failure
from khata.evaluation.workers import WorkerLost

try:
    import ray
except ModuleNotFoundError as missing:
    raise MissingExtraError("ray") from missing


class _RemotePlayer(Player):
    def __init__(self, plan: Plan, environ: dict[str, str]) -> None:
        # Keys travel as arguments, because Ray writes a runtime environment to its logs.
        os.environ.update(environ)
        super().__init__(plan)


class RayWorker:
    def __init__(self, plan: Plan, gpus: int, threads: int) -> None:
        environ = {name: value for name, value in os.environ.items() if name.startswith("KHATA_")}
        actor_class: Any = ray.remote(_RemotePlayer)
        self._actor = actor_class.options(
            num_cpus=1,
            num_gpus=gpus,
            scheduling_strategy="SPREAD",
            max_concurrency=threads,
            max_restarts=-1,
        ).remote(plan, environ)

    def play(self, job: Job, advice: str) -> Episode | Failure:
        try:
            record: Episode | Failure = ray.get(self._actor.play.remote(job, advice))
        except ray.exceptions.RayActorError:
            raise WorkerLost from None
        return record

    def close(self) -> None:
        ray.kill(self._actor)


@contextlib.contextmanager
def ray_workers(
    plan: Plan, address: str, count: int | None, concurrency: Callable[[int], int]
) -> Iterator[list[RayWorker]]:
    """`count` workers; by default one for each free CPU, or each free GPU for a local model.
    `concurrency` says how many episodes that many workers play at once."""
    if address in ("", "local"):  # Ray would start a cluster of its own
        raise UsageError("--ray joins a running cluster. For this machine alone, use --workers.")
    try:
        ray.init(address, runtime_env=_own_code(plan), logging_level=logging.WARNING)
    except (ConnectionError, ValueError) as error:
        raise KhataError(f"Cannot join the Ray cluster at {address}: {error}") from None
    try:
        free = ray.available_resources()
        gpus = int("GPU" in free and any(spec.kind == "local" for spec in plan.agents.values()))
        room = int(min(free.get("CPU", 0), free["GPU"]) if gpus else free.get("CPU", 0))
        count = count or room
        if not 0 < count <= room:
            raise UsageError(f"The Ray cluster at {address} has room for {room} workers now.")
        threads = math.ceil(concurrency(count) / count)
        yield [RayWorker(plan, gpus, threads) for _ in range(count)]
    finally:
        ray.shutdown()


def _own_code(plan: Plan) -> dict[str, Any]:
    """The modules or packages of `module:Class` agents, which the nodes may not have."""
    paths = set()
    for name in (name for name, spec in plan.agents.items() if spec.kind == "class"):
        load_class(name)
        top = sys.modules[name.partition(":")[0].partition(".")[0]]
        paths.add(next(iter(getattr(top, "__path__", [top.__file__]))))
    return {"py_modules": sorted(paths)} if paths else {}
