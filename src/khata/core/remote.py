"""An environment played through `khata serve`, with the same results as in process."""

import contextlib
import copy
import dataclasses
import secrets
from collections.abc import Hashable, Mapping
from typing import Any, Self

from pydantic import ConfigDict
from pydantic_core import to_jsonable_python

from khata.core.connection import Connection, RemoteError, UnreadableRequest, as_json
from khata.core.env import Env, Options
from khata.core.errors import EpisodeStateError, UsageError
from khata.core.ladder import Ladder
from khata.core.lessons import Lesson
from khata.core.observation import Observation
from khata.core.registry import make
from khata.core.replies import MAX_REPLY_CHARS
from khata.core.seeds import CaseId
from khata.core.task import Task

__all__ = ["RemoteEnv", "RemoteError", "served_tasks"]

_SERVER_FACTS = ("environment", "tasks", "task", "server")
_OVERLONG_REPLY = "." * (MAX_REPLY_CHARS + 1)


def served_tasks(url: str, token: str | None = None) -> list[str]:
    """The id of every task that the server at `url` plays."""
    server = Connection(url, token)
    try:
        return [task["id"] for task in server.get("/tasks")["tasks"]]
    except (KeyError, TypeError):
        raise RemoteError(f"{server} is not a Khata server.") from None


class _Play:
    """One episode on the server, and the actions that would rebuild it."""

    def __init__(self, server: Connection, task: Task, case: CaseId) -> None:
        self._server, self._task, self._case = server, task, case
        self.id = secrets.token_hex(16)
        self._requests: list[tuple[str, bytes]] = []
        self.result: dict[str, Any] | None = None
        """Fetched at the end, since the server soon forgets a finished episode."""

    def start(self) -> Observation:
        seed, split, _ = self._case
        body = as_json(episode_id=self.id, task_id=self._task.id, seed=seed, split=split)
        return self._observation(self._server.post("/reset", body))

    def send(self, route: str, **fields: object) -> Observation:
        return self._send(route, as_json(request_id=str(len(self._requests)), **fields))

    def _send(self, route: str, body: bytes) -> Observation:
        reply = self._server.post(f"{route}?episode_id={self.id}", body)
        self._requests.append((route, body))
        obs = self._observation(reply)
        if obs.done:
            self.result = self._server.get("/result", episode_id=self.id)
        return obs

    def copy(self) -> Self:
        """Played again from the seed. A server that forked would let a player try its luck."""
        if self.result is not None:
            return self
        twin = type(self)(self._server, self._task, self._case)
        twin.start()
        for route, body in self._requests:
            twin._send(route, body)
        return twin

    def _observation(self, reply: bytes) -> Observation:
        def fields() -> dict[str, Any]:
            wire: dict[str, Any] = self._server.read(reply)["observation"]
            del wire["episode_id"]
            return wire

        wire = fields()
        names = ("text", "reward", "done", "error", "score", "fresh")
        return Observation(**{name: wire[name] for name in names}, fields=fields)


class _ServedOptions(Options):
    model_config = ConfigDict(extra="allow")


class RemoteEnv(Env[_Play]):
    """One task on the server at `url`. The token is `KHATA_TOKEN` unless given.

    The server's options hold. Any given here are only checked against them.
    """

    options_class = _ServedOptions

    def __init__(self, url: str, task_id: str, /, token: str | None = None, **options: Any) -> None:
        self._server = Connection(url, token)
        self._info = _info(self._server, task_id)
        about = self._info["task"]
        for name, wanted in to_jsonable_python(options).items():
            if about["options"].get(name, NotImplemented) != wanted:
                served = about["options"].get(name)
                raise UsageError(
                    f"{self._server} plays {task_id} with {name}={served!r}, not {wanted!r}."
                    " Options are given to `khata serve`."
                )
        task = Task(about["id"], about["version"], about["summary"], tuple(about["splits"]))
        super().__init__(task, **about["options"])
        self.max_turns = about["max_turns"]
        self.reward_range = tuple(about["reward_range"])

    @property
    def instructions(self) -> str:
        return str(self._info["task"]["instructions"])

    @property
    def tools(self) -> list[dict[str, Any]]:
        return copy.deepcopy(list(self._info["task"]["tools"]))

    def describe(self) -> dict[str, Any]:
        facts = {name: value for name, value in self._info.items() if name not in _SERVER_FACTS}
        return copy.deepcopy(facts)

    def close(self) -> None:
        """Free the server's place for an unfinished episode, which would otherwise expire."""
        if self._started and not self.done:
            self._started = False
            with contextlib.suppress(RemoteError):  # then it is gone, or will expire
                self._server.post("/close", as_json(episode_id=self.episode.id))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def ladder(self) -> Ladder:
        """The local package's agents, without the oracle: a server does not show the truth."""
        # Text options name files and judges, which exist only on the server's side.
        options = {name: value for name, value in self.options if not isinstance(value, str)}
        ladder = make(self.task.id, **options).ladder()
        rungs = tuple(rung for rung in ladder.rungs if rung.role != "oracle")
        return dataclasses.replace(ladder, rungs=rungs, checks=())

    def truth(self) -> dict[str, Any]:
        return copy.deepcopy(dict(self._result()["truth"]))

    def secrets(self) -> dict[str, Hashable]:
        raise EpisodeStateError("A server does not show the labels of the case being played.")

    def lessons(self) -> list[Lesson]:
        return [Lesson(**lesson) for lesson in self._result()["lessons"]]

    def _result(self) -> dict[str, Any]:
        if not self._started or self.episode.result is None:
            raise EpisodeStateError("A server shows this only once the episode has ended.")
        return self.episode.result

    def _begin(self, case: CaseId) -> Observation:
        self.close()
        play = _Play(self._server, self.task, case)
        observation = play.start()
        self.episode = play
        return observation

    def _dispatch(self, action: object) -> Observation:
        """A model's mistake costs a turn and never raises, even one that cannot be sent."""
        if not isinstance(action, str | Mapping):
            action = None  # which gets the same error
        try:
            if len(as_json(action=action)) < self._info["server"]["max_body_bytes"]:
                return self.episode.send("/step", action=action, verbatim=True)
        except (UnreadableRequest, RecursionError):
            pass
        return self.episode.send("/step", action=_OVERLONG_REPLY)

    def _settle(self) -> Observation:
        return self.episode.send("/settle")

    def _metrics(self) -> dict[str, float]:
        return dict(self._result()["metrics"])

    def _public_state(self) -> dict[str, Any]:
        if self.episode.result is not None:
            return copy.deepcopy(dict(self.episode.result["state"]))
        state = self._server.get("/state", episode_id=self.episode.id)
        del state["episode_id"]
        return state


def _info(server: Connection, task_id: str) -> dict[str, Any]:
    """The server's facts about a task. This also points `server` at the task's environment."""
    info = server.get("/info", task_id=task_id)
    if "environments" in info:
        environment = task_id.partition("/")[0]
        if environment not in info["environments"]:
            names = ", ".join(info["environments"])
            raise UsageError(f"{server} does not serve {task_id!r}. It serves: {names}.")
        server.path += f"/{environment}"
        info = server.get("/info", task_id=task_id)
    if not all(name in info for name in _SERVER_FACTS):
        raise RemoteError(f"{server} is not a Khata server.")
    return info
