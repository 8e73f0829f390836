"""The agent's side of the contract, and the one loop that plays an episode."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

if TYPE_CHECKING:
    from khata.core.env import Env
    from khata.core.observation import Observation


class Agent(Protocol):
    """A player. It never gets the environment, so it cannot fork or peek."""

    def reset(self, instructions: str, tools: list[dict[str, Any]]) -> None:
        """Called before each episode."""

    def act(self, obs: Observation) -> object:
        """The next action: a tool call, the environment's own action form, or raw text."""


class Stateless:
    """A base for agents that need neither the instructions nor a memory."""

    def reset(self, instructions: str, tools: list[dict[str, Any]]) -> None:
        """Nothing to forget."""


class GiveUp(Exception):
    """Raised by `act` when the agent cannot go on. The episode is settled and scored."""


class Turn(NamedTuple):
    action: object
    """None for the reset, and the `GiveUp` for a settlement."""
    obs: Observation


def play(env: Env[Any], agent: Agent, seed: int | None, split: str) -> Iterator[Turn]:
    """Play one episode, yielding the reset and then each action with what it led to."""
    agent.reset(env.instructions, env.tools)
    obs = env.reset(seed, split)
    yield Turn(None, obs)
    while not env.done:
        try:
            action = agent.act(obs)
        except GiveUp as reason:
            yield Turn(reason, env.settle())
        else:
            obs = env.step(action)
            yield Turn(action, obs)


def score(env: Env[Any], agent: Agent, seed: int | None, split: str) -> float:
    """Play one episode for its score alone. `env.metrics()` then has the rest."""
    for _ in play(env, agent, seed, split):
        pass
    return float(env.state()["score"])
