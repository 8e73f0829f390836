"""One environment as every protocol sees it: its tasks, and the episodes being played."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any

from khata.core.env import Env
from khata.core.errors import UsageError
from khata.core.observation import Observation
from khata.core.registry import select
from khata.core.seeds import CaseId, case_id
from khata.core.task import Suite
from khata.core.validation import clip
from khata.server.episode import Episode, crashed
from khata.server.settings import Settings
from khata.server.store import Seat, Store, new_key
from khata.server.wire import Refusal, ResetRequest

_JUDGE_THREADS = 64


class Service:
    def __init__(self, suite: Suite, settings: Settings) -> None:
        self.suite = suite
        self.settings = settings
        self.store = Store(settings)
        env_class = suite.load()
        known = env_class.options_class.model_fields
        self.options = {name: value for name, value in settings.options.items() if name in known}
        cases = self.options.get("cases")
        tasks = select([suite.name], cases) if cases else suite.tasks
        self._default_task = tasks[0].name if cases else suite.default_task
        self.envs = {task.name: env_class(task, **self.options) for task in tasks}
        """One for each task, by name. They are never played: an episode gets a fork."""
        judged = self.options.get("judge_model")
        self._threads = ThreadPoolExecutor(_JUDGE_THREADS) if judged else None
        self.observation_fields: dict[str, None] = {}
        self.state_fields: dict[str, None] = {}

    def warm_up(self) -> None:
        """Compile and load now, so that the first client stalls nobody, and learn the fields."""
        for env in self.envs.values():
            trial = env.fork()
            seen = [trial.reset(0, env.task.splits[0]), trial.step("")]
            seen += [] if trial.done else [trial.settle()]
            self.observation_fields |= {name: None for obs in seen for name in obs.to_dict()}
            self.state_fields |= dict.fromkeys(trial.state())

    def env(self, task_id: str | None) -> Env[Any]:
        name = (task_id or self._default_task).removeprefix(f"{self.suite.name}/")
        if name not in self.envs:
            names = ", ".join(self.envs)
            raise Refusal(422, f"Unknown task '{clip(name)}'. The tasks here are: {names}.")
        return self.envs[name]

    def case(self, request: ResetRequest) -> tuple[Env[Any], CaseId]:
        """What a reset asks for, checked."""
        env = self.env(request.task_id)
        try:
            return env, case_id(env.task, clip(request.split or "train"), request.seed)
        except UsageError as error:
            raise Refusal(422, str(error)) from None

    def reset(self, request: ResetRequest, session: Seat | None = None) -> Episode:
        """Start an episode. In a session its id is only a label, which others may use too."""
        env, case = self.case(request)
        key = session.key if session else request.episode_id
        self.store.require_room(key)
        try:
            episode = Episode(request.episode_id or new_key(), env.fork(), case, self._threads)
        except UsageError as error:
            raise Refusal(422, str(error)) from None
        except Exception:
            raise Refusal(*crashed(env, "reset")) from None
        self.store.seat(key or episode.id, episode, unnamed=key is None)
        return episode

    async def step(self, seat: Seat, action: object, request_id: str | None = None) -> Observation:
        try:
            return await seat.playing().step(action, request_id)
        finally:
            self.store.retire(seat)

    async def settle(self, seat: Seat, request_id: str | None = None) -> Observation:
        try:
            return await seat.playing().settle(request_id)
        finally:
            self.store.retire(seat)
