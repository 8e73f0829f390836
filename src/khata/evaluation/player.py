"""Playing one episode into a record. The same code runs in a thread, a worker or on a cluster."""

import json
import threading
import traceback
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from khata.agents.chat import ChatAgent
from khata.agents.endpoints import redact
from khata.agents.model import ChatModel, ModelUnavailableError, StoppedError, load_model
from khata.agents.reflection import count_lessons
from khata.core.agent import Agent, GiveUp, Turn, play
from khata.core.env import Env
from khata.core.errors import KhataError
from khata.core.observation import Observation
from khata.core.remote import RemoteEnv
from khata.core.validation import clip
from khata.evaluation.environments import make_env
from khata.evaluation.lineup import load_class
from khata.evaluation.plan import Job, Plan, digest
from khata.evaluation.records import Episode, Failure


class Player:
    """Plays the jobs of one plan. Many threads may call `play` at once."""

    def __init__(self, plan: Plan, on_turn: Callable[[], None] = lambda: None) -> None:
        self._plan = plan
        self._on_turn = on_turn
        self._lock = threading.Lock()
        self._closed = False
        self._model: ChatModel | None = None
        self._idle_envs: dict[str, list[Env[Any]]] = defaultdict(list)
        self._idle_agents: dict[str, list[Agent]] = defaultdict(list)

    def play(self, job: Job, advice: str = "") -> Episode | Failure:
        """`advice` follows the environment's instructions."""
        try:
            with self._lock:
                self._end_if_closed()
                env = self._env(job.task)
                agent = self._agent(job.agent, env)
                self._end_if_closed()  # a model may take minutes to load
        except Exception as error:
            return _failure(job, error, fatal=True)
        try:
            turns = play(env, _Seat(agent, advice, self._after_turn), job.seed, self._plan.split)
            record: Episode | Failure = record_episode(job, self._plan.split, env, turns)
        except Exception as error:  # one crash must not cost the other episodes
            record = _failure(job, error, fatal=isinstance(error, ModelUnavailableError))
            if isinstance(env, RemoteEnv):
                env.close()
        else:
            self._idle_envs[job.task].append(env)
        if isinstance(agent, ChatAgent):
            record.usage, record.retries = agent.usage, agent.retries
            if isinstance(record, Episode):
                record.replies = agent.replies
        elif self._plan.agents[job.agent].kind == "class":
            self._idle_agents[job.agent].append(agent)
        return record

    def close(self) -> None:
        """Episodes in play fail, and no agent is asked again."""
        self._closed = True
        self._unload_model()

    def _after_turn(self) -> None:
        self._end_if_closed()
        self._on_turn()

    def _end_if_closed(self) -> None:
        if self._closed:
            self._unload_model()
            raise StoppedError

    def _unload_model(self) -> None:
        model, self._model = self._model, None
        if model:
            model.close()

    def _env(self, task: str) -> Env[Any]:
        if idle := self._idle_envs[task]:
            return idle.pop()
        return make_env(task, self._plan.tasks[task].options, self._plan.env_url)

    def _agent(self, name: str, env: Env[Any]) -> Agent:
        spec = self._plan.agents[name]
        if spec.kind == "built-in":
            return env.ladder().rung(name).agent(env)
        if spec.model is None:
            # A user's class may be slow to build, so each one plays many episodes.
            idle = self._idle_agents[name]
            return idle.pop() if idle else load_class(name)()
        if self._model is None or self._model.settings != spec.model:
            self._unload_model()  # agents take turns, so one model in memory is enough
            self._model = load_model(spec.model)
        return ChatAgent(self._model)


class _Seat:
    """Adds lessons to an agent's instructions, and plays its actions in the form that is stored,
    so that a replay gives the environment exactly the same."""

    def __init__(self, agent: Agent, advice: str, on_turn: Callable[[], None]) -> None:
        self._agent, self._advice, self._on_turn = agent, advice, on_turn

    def reset(self, instructions: str, tools: list[dict[str, Any]]) -> None:
        self._agent.reset(instructions + self._advice, tools)

    def act(self, obs: Observation) -> object:
        action = self._agent.act(obs)
        self._on_turn()
        return action if isinstance(action, str) else _decode(_encode(action))


def _plain(value: Any) -> object:
    if isinstance(value, Mapping):
        return dict(value)
    return value.tolist() if hasattr(value, "tolist") else str(value)


_encode = json.JSONEncoder(default=_plain).encode
_decode = json.JSONDecoder(parse_constant=str).decode


def record_episode(job: Job, split: str, env: Env[Any], turns: Iterable[Turn]) -> Episode:
    """Play out `turns`, which begin with the reset, and keep what a run stores."""
    turns = iter(turns)
    obs = next(turns).obs
    opening, stopped = digest(obs.text), None
    actions, rewards, errors = [], [], {}
    for index, (action, obs) in enumerate(turns):
        rewards.append(obs.reward)
        if isinstance(action, GiveUp):
            stopped = redact(str(action)) or "the agent gave up"
            continue
        actions.append(action)
        if obs.error:
            errors[index] = obs.error
    return Episode(
        **job._asdict(),
        version=env.task.version,
        split=split,
        score=env.state()["score"],
        metrics=env.metrics(),
        opening=opening,
        actions=actions,
        rewards=rewards,
        errors=errors,
        stopped=stopped,
        lessons=count_lessons(env.lessons()),
    )


def _failure(job: Job, error: Exception, fatal: bool) -> Failure:
    foreseen = isinstance(error, KhataError)
    message = str(error) if foreseen else f"{type(error).__name__}: {error}"
    trace = "" if foreseen else redact("".join(traceback.format_exception(error)))
    return Failure(**job._asdict(), error=clip(redact(message), 600), trace=trace, fatal=fatal)
