"""A fourth environment, which the server has never heard of: call three hidden coins."""

import random
import threading
from dataclasses import dataclass, replace
from typing import Literal

from khata.core.env import Env, Options
from khata.core.errors import GradingError
from khata.core.ladder import Ladder
from khata.core.lessons import Lesson
from khata.core.observation import Observation
from khata.core.task import Suite, Task
from khata.core.tools import toolbox

SUITE = Suite(
    "coins",
    "Call three hidden coins.",
    "support.coins:CoinEnv",
    (Task("coins/short", 1, "Three coins."), Task("coins/long", 2, "Forty coins.")),
    default_task="short",
)
JUDGE_IS_ASKED, JUDGE_MAY_ANSWER = threading.Event(), threading.Event()


@dataclass
class Table:
    coins: tuple[str, ...]
    called: int = 0
    right: int = 0

    def copy(self):
        return replace(self)


class CoinOptions(Options):
    stake: float = 1.0
    judge_model: str | None = None


class CoinEnv(Env):
    options_class = CoinOptions
    instructions = "Call each coin."

    def __init__(self, task, /, **options):
        super().__init__(task, **options)
        self.max_turns = 3 if task.name == "short" else 40

    def call(self, side: Literal["heads", "tails"], note: str = "") -> Observation:
        """Call the next coin."""
        if note == "crash":
            raise RuntimeError(f"the coins are {self.episode.coins}")
        if note == "judge fails":
            raise GradingError("The judge is down.")
        if note == "judge waits":
            JUDGE_IS_ASKED.set()
            JUDGE_MAY_ANSWER.wait(60)
        return self._next(self.episode.coins[self.episode.called] == side, note)

    toolbox = toolbox(call)

    def _next(self, right, note):
        table = self.episode
        table.called += 1
        table.right += right
        if table.called == self.max_turns:
            return replace(self._settle(), reward=right * self.options.stake)
        text = f"Coin {table.called + 1}. {note}"
        return Observation(text, right * self.options.stake, fresh=True)

    def _begin(self, case):
        coins = random.Random(case.key).choices(("heads", "tails"), k=self.max_turns)
        self.episode = Table(tuple(coins))
        return Observation("Coin 1.")

    def _on_mistake(self, message):
        return self._next(False, message)

    def _settle(self):
        return Observation("Done.", done=True, score=self.episode.right / self.max_turns)

    def describe(self):
        return {"limits": {"coins": self.max_turns}}

    def ladder(self):
        return Ladder(())

    def truth(self):
        return {"coins": list(self.episode.coins)}

    def secrets(self):
        return {"side": self.episode.coins[self.episode.called]}

    def lessons(self):
        return [Lesson("a wrong call", "medium", "Call better.")]
