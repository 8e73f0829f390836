"""What training needs from an environment. The defaults work for any."""

from __future__ import annotations

import random
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from khata.core.agent import Agent
    from khata.core.env import Env
    from khata.core.observation import Observation


class VectorForm(NamedTuple):
    """An environment as numbers, for `gymnasium.make_vec`."""

    gym_id: str
    case_numbers: tuple[int, ...]
    """The places in an observation that describe the case being decided."""


class Curriculum:
    reward_parts: tuple[str, ...] = ("reward",)
    """The names of what `grade` returns."""
    credit_by_forking = False
    """Whether an episode holds so many decisions that its return says little about any one."""
    vector_form: VectorForm | None = None

    def teacher(self, env: Env[Any]) -> Agent:
        """The agent whose play gives a dataset its states and its conversations."""
        agent = env.ladder().rung("reference").agent(env)
        agent.reset(env.instructions, env.tools)
        return agent

    def is_prompt(self, before: Observation, after: Observation) -> bool:
        """Whether one reply in this state can be graded, given what the teacher's led to."""
        return after.done or after.reward != 0

    def truth_columns(self, env: Env[Any]) -> dict[str, Any]:
        """The hidden facts of the current state, with the same names and types in every state."""
        return {}

    def mix(self) -> Mapping[str, float]:
        """The share of this task's dataset rows that each `kind` of state should have."""
        return {"any": 1.0}

    def kind(self, truth_columns: Mapping[str, Any]) -> str:
        return "any"

    def label(self, truth_columns: Mapping[str, Any]) -> str:
        """The right answer, where there are a few. Rows are ordered to spread each one evenly."""
        return ""

    def blind_action(self, env: Env[Any], obs: Observation, chance: random.Random) -> object:
        """A well-formed reply to `obs` whose verdict owes nothing to the case, for teaching the
        format alone. `env` is a spare one, which may be reset."""
        return self.teacher(env).act(env.reset(chance.getrandbits(63), "train"))

    def grade(self, env: Env[Any], reply: str) -> tuple[float, ...] | None:
        """What one reply earns in the current state, which stays as it is. None for a reply that
        only looks something up, and so is neither right nor wrong yet."""
        obs = env.fork().step(reply)
        return (obs.reward,) if obs.done or obs.reward or obs.error else None

    def finish(self, env: Env[Any], obs: Observation) -> float:
        """Play to the end with a fixed policy, from the start of a conversation, and return the
        rewards. It uses the public interface alone, because `env` may be on a server."""
        return env.settle().reward
