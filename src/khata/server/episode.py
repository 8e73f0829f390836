"""One episode on the server: its steps in order, each played once."""

import asyncio
import logging
from collections.abc import Callable
from concurrent.futures import Executor
from typing import Any, TypeVar

from khata.core.agent import GiveUp, Turn
from khata.core.env import Env
from khata.core.errors import GradingError
from khata.core.observation import Observation
from khata.core.seeds import CaseId
from khata.server.wire import Refusal

KEPT_REPLIES = 16
"""How many of the latest `request_id`s can be answered again. Older ones are refused."""

T = TypeVar("T")

_STOP = GiveUp("stopped by the player")
_log = logging.getLogger(__name__)


def crashed(env: Env[Any], doing: str) -> tuple[int, str]:
    """The exception now handled may quote the truth, so only the server's log gets it."""
    _log.exception("%s crashed in a %s", env.task.id, doing)
    return 500, "The environment crashed. The server's log has the cause."


class Episode:
    def __init__(
        self, episode_id: str, env: Env[Any], case: CaseId, threads: Executor | None
    ) -> None:
        """With `threads`, steps run there, because they wait on the network."""
        self.id = episode_id
        self.env = env
        self._case = case
        self._threads = threads
        self._lock = asyncio.Lock() if threads else None
        self._failure: tuple[int, str] | None = None
        self._actions_by_request: dict[str, int] = {}
        self._replies: dict[str, Observation] = {}
        self.opening = env.reset(case.seed, case.split)
        """The observation that opened the case now being decided."""
        self.turns: list[Turn] | None = None
        """Every turn so far, once `keep_turns` is called."""

    def keep_turns(self) -> None:
        self.turns = [Turn(None, self.opening)]

    @property
    def over(self) -> bool:
        return self.env.done or self._failure is not None

    async def step(self, action: object, request_id: str | None = None) -> Observation:
        if self._lock is None:
            return self._play(action, request_id)
        return await self._in_turn(self._play, action, request_id)

    async def settle(self, request_id: str | None = None) -> Observation:
        return await self.step(_STOP, request_id)

    async def state(self) -> dict[str, Any]:
        state = self.env.state() if self._lock is None else await self._in_turn(self.env.state)
        return {**state, "episode_id": self.id}

    def result(self) -> dict[str, Any]:
        """All that was hidden. This is the only way to the seed and the truth."""
        if self._failure:
            raise Refusal(*self._failure)
        if not self.env.done:
            raise Refusal(409, "The result is known only once the episode has ended.")
        return {
            "episode_id": self.id,
            "version": self.env.task.version,
            "seed": self._case.seed,
            "split": self._case.split,
            "state": self.env.state(),
            "metrics": self.env.metrics(),
            "lessons": [lesson._asdict() for lesson in self.env.lessons()],
            "truth": self.env.truth(),
        }

    def reply(self, obs: Observation) -> dict[str, Any]:
        """An observation in OpenEnv's envelope."""
        fields = obs.to_dict()
        fields["episode_id"] = self.id
        return {"observation": fields, "reward": obs.reward, "done": obs.done}

    async def _in_turn(self, work: Callable[..., T], *arguments: object) -> T:
        assert self._lock is not None
        async with self._lock:
            return await asyncio.get_running_loop().run_in_executor(self._threads, work, *arguments)

    def _play(self, action: object, request_id: str | None) -> Observation:
        if request_id in self._actions_by_request:
            return self._again(action, request_id)
        if self._failure:
            raise Refusal(*self._failure)
        if self.env.done:
            raise Refusal(409, "The episode has ended. Reset to start another.")
        obs = self._apply(action)
        if obs.fresh:
            self.opening = obs
        if self.turns is not None:
            self.turns.append(Turn(action, obs))
        if request_id:
            self._actions_by_request[request_id] = hash(repr(action))
            self._replies[request_id] = obs
            if len(self._replies) > KEPT_REPLIES:
                del self._replies[next(iter(self._replies))]
        return obs

    def _apply(self, action: object) -> Observation:
        try:
            return self.env.settle() if action is _STOP else self.env.step(action)
        except GradingError as error:
            self._failure = 502, str(error)
        except Exception:
            self._failure = crashed(self.env, "step")
        raise Refusal(*self._failure)

    def _again(self, action: object, request_id: str) -> Observation:
        if self._actions_by_request[request_id] != hash(repr(action)):
            raise Refusal(409, "This request_id was used for another action. Send a new one.")
        if request_id not in self._replies:
            raise Refusal(409, f"This request_id was played over {KEPT_REPLIES} requests ago.")
        return self._replies[request_id]
