"""Credit for Gymnasium: `gymnasium.make("khata.adapters.gym:Credit-v0", task="task3")`."""

from collections.abc import Sequence
from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import ArrayLike, NDArray

from khata.core.errors import EpisodeStateError
from khata.envs.credit.figures import DIMENSION_COUNT
from khata.envs.credit.numeric import CreditBatch

Numbers = NDArray[np.float32]
Info = dict[str, Any]


def _observation_space() -> gymnasium.Space[Any]:
    return gymnasium.spaces.Box(-1.0, 1.0, (DIMENSION_COUNT,), np.float32)


class CreditGymEnv(gymnasium.Env[Numbers, np.int64]):
    """One episode at a time. The last step's `info` has the `score`."""

    def __init__(
        self,
        task: str = "task3",
        split: str = "train",
        tools: bool = False,
        render_mode: None = None,
        **options: Any,
    ) -> None:
        self._batch = CreditBatch(1, task, split, tools, **options)
        self.observation_space = _observation_space()
        self.action_space = gymnasium.spaces.Discrete(self._batch.action_count)
        self._ended = False

    def reset(
        self, *, seed: int | None = None, options: Info | None = None
    ) -> tuple[Numbers, Info]:
        super().reset(seed=seed)
        self._ended = False
        return self._batch.reset([seed])[0], {}

    def step(self, action: np.int64 | int) -> tuple[Numbers, float, bool, bool, Info]:
        if self._ended:
            raise EpisodeStateError("The episode has ended. Call reset() to start another.")
        numbers, rewards, ended = self._batch.step(np.array([action]))
        self._ended = bool(ended[0])
        info = {"score": self._batch.score(0)} if self._ended else {}
        return numbers[0], float(rewards[0]), self._ended, False, info


class CreditVectorEnv(VectorEnv[Numbers, ArrayLike, NDArray[Any]]):
    """Many episodes, stepped in the kernel. One that has ended resets at its next step."""

    def __init__(
        self,
        num_envs: int = 1,
        task: str = "task3",
        split: str = "train",
        tools: bool = False,
        render_mode: None = None,
        **options: Any,
    ) -> None:
        self._batch = CreditBatch(num_envs, task, split, tools, **options)
        self.num_envs = num_envs
        self.metadata = {"autoreset_mode": AutoresetMode.NEXT_STEP}
        self.single_observation_space = _observation_space()
        self.single_action_space = gymnasium.spaces.Discrete(self._batch.action_count)
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: Info | None = None
    ) -> tuple[Numbers, Info]:
        """One seed stands for `seed`, `seed + 1` and so on, as elsewhere in Gymnasium."""
        if seed is None or isinstance(seed, int | np.integer):
            seed = [None if seed is None else int(seed) + index for index in range(self.num_envs)]
        return self._batch.reset(seed, (options or {}).get("reset_mask")), {}

    def step(
        self, actions: ArrayLike
    ) -> tuple[Numbers, NDArray[np.float64], NDArray[np.bool_], NDArray[np.bool_], Info]:
        return *self._batch.step(actions), np.zeros(self.num_envs, bool), {}

    def score(self, index: int) -> float:
        """The score of the episode that has just ended at `index`. It takes a second play of the
        episode, which training does not need, so `step` leaves it out."""
        return self._batch.score(index)


gymnasium.register(
    "Credit-v0",
    entry_point="khata.adapters.gym:CreditGymEnv",
    vector_entry_point="khata.adapters.gym:CreditVectorEnv",
)
