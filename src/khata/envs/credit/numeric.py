"""Credit as numbers: a batch of episodes that the kernel steps together."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from khata.core.errors import EpisodeStateError, UsageError
from khata.core.registry import make
from khata.core.seeds import case_id
from khata.envs.credit.env import CreditEnv
from khata.envs.credit.episode import score_of
from khata.envs.credit.figures import DIMENSION_COUNT
from khata.envs.credit.kernel import batch
from khata.envs.credit.kernel.layout import BOOK, ENTRY, FIRM, STEPS

Step = tuple[NDArray[np.float32], NDArray[np.float64], NDArray[np.bool_]]


class CreditBatch:
    """`size` episodes of one task. One that has ended starts a new one at its next step."""

    def __init__(self, size: int, task: str, split: str, tools: bool, **options: Any) -> None:
        env = make(task if "/" in task else f"credit/{task}", **options)
        if not isinstance(env, CreditEnv):
            raise UsageError(f"{task} is not a credit task.")
        if size < 1:
            raise UsageError("A batch needs at least one episode.")
        case_id(env.task, split, 0)  # refuses a bad split now, not at the first reset
        self._cases, self._split, self._tools = env.cases, split, bool(tools)
        self.action_count = 2 * batch.FIRST_TOOL if tools else batch.FIRST_TOOL
        self._books = np.zeros(size, BOOK)
        self._entries = np.zeros((size, STEPS), ENTRY)
        self._firms = np.zeros((size, batch.RING), FIRM)
        self._started = np.zeros(size, bool)

    def reset(
        self, seeds: Sequence[int | None], only: NDArray[np.bool_] | None = None
    ) -> NDArray[np.float32]:
        """Start each episode, or those marked in `only`. Where a seed is None, the episode is
        the one that follows from the last, so a seeded run stays repeatable."""
        if len(seeds) != len(self._books):
            raise UsageError(f"Expected {len(self._books)} seeds, and got {len(seeds)}.")
        actions = np.full(len(seeds), batch.SKIP)
        for index in range(len(seeds)) if only is None else np.flatnonzero(only).tolist():
            if seeds[index] is None and self._started[index]:
                actions[index] = batch.FOLLOW_ON
            else:
                self._books["key"][index] = case_id(self._cases.task, self._split, seeds[index]).key
                actions[index] = batch.RESTART
            self._started[index] = True
        return self._advance(actions)[0]

    def step(self, actions: ArrayLike) -> Step:
        """The observations, the rewards, and which episodes have ended."""
        chosen = np.asarray(actions)
        if chosen.shape != self._books.shape or chosen.dtype.kind not in "iu":
            raise UsageError(f"Expected whole numbers as actions, {len(self._books)} in all.")
        if chosen.min() < 0 or chosen.max() >= self.action_count:
            raise UsageError(f"An action must be from 0 to {self.action_count - 1}.")
        return self._advance(chosen.astype(np.int64))

    def score(self, index: int) -> float:
        """The score of an episode that has just ended."""
        book = self._books[index]
        if not book["ending"]:
            raise EpisodeStateError(f"Episode {index} has not ended, so it has no score.")
        episode = self._cases.deal(self._split, book["key"])
        return score_of(episode, book["total_reward"], self._cases.gap)

    def _advance(self, actions: NDArray[np.int64]) -> Step:
        if not self._started.all():
            raise EpisodeStateError("No episode has started. Call reset() first.")
        size = len(actions)
        # New arrays each time, since trainers keep the old ones.
        out = np.empty((size, DIMENSION_COUNT), np.float32), np.empty(size), np.empty(size, bool)
        source = self._cases.rules, *self._cases.pools(self._split)
        batch.step_all(*source, self._books, self._entries, self._firms, self._tools, actions, *out)
        return out
