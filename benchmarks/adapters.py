"""The TRL and verifiers adapters. Inspect's is with the other evaluations, in `models`."""

import json
import os
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import khata
from benchmarks import scripted_model as model
from benchmarks.scripts import ONE_OF_EACH, SPLIT, Scripts, record, replaying, rewritten
from benchmarks.timing import Result, Workload, command_usage, cost, rates, speed
from khata.adapters.trl import environment_factory
from khata.core.env import Env
from tests.support.scripts import as_call

VERIFIERS = Path(__file__).parents[1] / ".venv/verifiers/bin/vf-eval"
"""verifiers cannot be installed beside OpenEnv, so `make bench` gives it its own environment."""
ONE_TURN_TASK = "dispute/classify_dispute"


def rollouts(task: str, scripts: Scripts) -> Workload:
    """As TRL's trainer calls the adapter: an instance for each rollout of a batch."""
    factory = environment_factory(task)

    def run() -> int:
        for seed, calls in scripts.items():
            rollout = factory()
            rollout.reset(seed=seed, split=SPLIT)
            for call in calls:
                getattr(rollout, call["tool_name"])(**call["arguments"])
            assert rollout.get_reward() is not None
        return sum(map(len, scripts.values()))

    return run


def as_tool_call(env: Env[Any], action: Any) -> dict[str, Any]:
    name, arguments = as_call(env, action)
    return {"tool_name": name, "arguments": arguments}


def trl(task: str, seeds: range) -> Result:
    env = khata.make(task)
    scripts = rewritten(record(env, seeds), partial(as_tool_call, env))
    ours, direct = rates(rollouts(task, scripts), replaying(env, scripts), rounds=3)
    return speed(f"TRL, {len(seeds)} rollouts of {task}: steps", ours, "`khata.make`", direct)


def verifiers_seconds(url: str, folder: Path, episodes: int, *taskset: str) -> float:
    folder = folder / f"{taskset[0]}-{episodes}"
    folder.mkdir()
    variables = os.environ | {
        "KHATA_API_KEY": "none",
        "PYTHONPATH": str(Path(__file__).parent / "peers"),
    }
    served = "--model", model.CLASSIFYING, "--client.base-url", url
    settings = "--env.taskset.episodes", episodes, "--client.api-key-var", "KHATA_API_KEY"
    command = VERIFIERS, *taskset, *served, *settings, "--no-push"
    usage = command_usage(*command, variables=variables, folder=folder)
    played = list(map(json.loads, next(folder.rglob("traces.jsonl")).read_text().splitlines()))
    assert len(played) == episodes and all(episode["ok"] for episode in played)
    return usage.cpu_seconds


def results(seed: int, folder: Path) -> Iterator[Result]:
    for task in ONE_OF_EACH:
        for count in 8, 80:
            yield trl(task, range(seed, seed + count))
    with model.scripted_model() as url:
        for episodes in 2, 200:
            khata_task = "khata-verifiers", "--env.taskset.task-id", ONE_TURN_TASK
            ours = verifiers_seconds(url, folder, episodes, *khata_task)
            peer = verifiers_seconds(url, folder, episodes, "verifiers-nothing")
            name = f"`vf-eval`, {episodes} episodes of {ONE_TURN_TASK}"
            yield cost(name, ours, "an environment that does nothing", peer)
