"""Episodes played once by a built-in agent, so that timing them again leaves the agent out."""

from collections.abc import Callable, Iterable
from typing import Any

from benchmarks.timing import Workload
from khata.core.agent import play
from khata.core.env import Env

ONE_OF_EACH = ("credit/task3", "investigation/task_medium", "dispute/chain")
SPLIT = "dev"

Scripts = dict[int, list[Any]]
"""The actions of each episode, by its seed."""


def record(env: Env[Any], seeds: Iterable[int], rung: str = "reference") -> Scripts:
    agent = env.ladder().rung(rung).agent(env)
    return {seed: [turn.action for turn in play(env, agent, seed, SPLIT)][1:] for seed in seeds}


def rewritten(scripts: Scripts, rewrite: Callable[[Any], Any]) -> Scripts:
    return {seed: list(map(rewrite, actions)) for seed, actions in scripts.items()}


def replaying(env: Env[Any], scripts: Scripts) -> Workload:
    """Only steps are counted. Resets are timed too, and every observation's text is read."""

    def run() -> int:
        for seed, actions in scripts.items():
            env.reset(seed, SPLIT)
            for action in actions:
                env.step(action).text  # noqa: B018
            assert env.done
        return sum(map(len, scripts.values()))

    return run


def half_played(env: Env[Any], seed: int, rung: str = "reference") -> Env[Any]:
    actions = record(env, [seed], rung)[seed]
    env.reset(seed, SPLIT)
    for action in actions[: len(actions) // 2]:
        env.step(action)
    return env
