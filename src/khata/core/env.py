"""The base of every environment. Illegal moves and steps after the end are handled here, once."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Hashable, Mapping
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Protocol, Self, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from khata.core.curriculum import Curriculum
from khata.core.errors import ActionError, EpisodeStateError, UsageError
from khata.core.observation import Observation
from khata.core.packs import Cases, open_pack
from khata.core.replies import Reply, as_call, read_reply
from khata.core.seeds import CaseId, case_id
from khata.core.tools import Call, Tool
from khata.core.validation import clip, explain

if TYPE_CHECKING:
    from khata.core.ladder import Ladder
    from khata.core.lessons import Lesson
    from khata.core.task import Task
    from khata.core.views import Views


class Options(BaseModel):
    """The keyword arguments of `make`. An environment subclasses this to add its own."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class PackOptions(Options):
    """For an environment that can play a user's own cases, which `Env.pack` then holds."""

    cases: Cases = None


class Copyable(Protocol):
    def copy(self) -> Self: ...


EpisodeT = TypeVar("EpisodeT", bound=Copyable)


class Env(ABC, Generic[EpisodeT]):
    """One task's environment.

    A subclass keeps all that changes during play in `self.episode`, whose `copy()` is the fork.
    Its tools are methods that return an `Observation`, or raise `ActionError` before they change
    anything.
    """

    options_class: ClassVar[type[Options]] = Options
    toolbox: Mapping[str, Tool]
    """Set on the class, or in `__init__` where it differs by task. See `tools.toolbox`."""
    episode: EpisodeT
    max_turns: int
    """Every episode ends within this many calls of `step`: the last one settles it if need be."""
    reward_range: tuple[float, float] = (0.0, 1.0)
    """Bounds on one step's reward."""
    return_orders_scores: bool = True
    """Whether, on one seed, a higher return never means a lower score."""

    def __init__(self, task: Task, /, **options: Any) -> None:
        self.task = task
        try:
            self.options = self.options_class(**options)
        except ValidationError as error:
            raise UsageError(f"Bad options for {task.id}: {explain(error)}.") from None
        cases = self.options.cases if isinstance(self.options, PackOptions) else None
        self.pack = open_pack(cases) if cases else None
        if self.pack:
            self.pack.require(task)
        self._started = False
        self._score: float | None = None
        self._turns = self._errors = 0
        self._return = 0.0

    # What callers use.

    @property
    @abstractmethod
    def instructions(self) -> str:
        """The fixed system prompt. It also says how to write each call as text."""

    @property
    def tools(self) -> list[dict[str, Any]]:
        """The tools' JSON schemas, in OpenAI's function format."""
        return [tool.schema for tool in self.toolbox.values()]

    @property
    def done(self) -> bool:
        return self._score is not None

    def reset(self, seed: int | None = None, split: str = "train") -> Observation:
        """Start an episode. With no seed, a fresh one is drawn."""
        observation = self._begin(case_id(self.task, split, seed))
        observation.fresh = True
        self._started, self._score = True, None
        self._turns = self._errors = 0
        self._return = 0.0
        return observation

    def step(self, action: object) -> Observation:
        """Play a tool call, the environment's own action form, or a model's raw text.

        A mistake in the action comes back in `obs.error` and costs a turn.
        """
        self._require_live()
        try:
            observation = self._dispatch(action)
        except ActionError as mistake:
            observation = self._on_mistake(str(mistake))
            observation.error = str(mistake)
        self._turns += 1
        self._errors += observation.error is not None
        if self._turns >= self.max_turns and not observation.done:
            observation = self._out_of_turns(observation)
        return self._book(observation)

    def settle(self) -> Observation:
        """End an unfinished episode. Stopping early never pays."""
        self._require_live()
        return self._book(self._settle())

    def fork(self) -> Self:
        """An independent copy that meets the same cases and the same luck."""
        twin = object.__new__(type(self))
        twin.__dict__.update(self.__dict__)
        if self._started:
            twin.episode = self.episode.copy()
        return twin

    def describe(self) -> dict[str, Any]:
        """Public facts of the task, such as its limits, as plain JSON values. `action_fields`
        maps each field of the own action form that no tool has to its JSON schema."""
        return {}

    def state(self) -> dict[str, Any]:
        """Progress so far, safe to show to the player."""
        return {
            **(self._public_state() if self._started else {}),
            "task_id": self.task.id,
            "step_count": self._turns,
            "done": self.done,
            "score": self._score,
        }

    def metrics(self) -> dict[str, float]:
        """Figures beside the score. One that has no meaning in this episode is left out."""
        if not self.done:
            raise EpisodeStateError("Metrics are known only once the episode has ended.")
        return {
            "total_reward": self._return,
            "turns": self._turns,
            "format_rate": 1 - self._errors / self._turns if self._turns else 0.0,
            **self._metrics(),
        }

    # What an environment supplies to the checker, to reports and to reflection. Agents other
    # than the oracle never see any of it.

    @abstractmethod
    def ladder(self) -> Ladder:
        """The built-in agents of this task and the bands that they must score in."""

    @abstractmethod
    def truth(self) -> dict[str, Any]:
        """The hidden facts of the episode, as plain JSON values."""

    @abstractmethod
    def secrets(self) -> dict[str, Hashable]:
        """Hidden labels of the case now shown, each with a few possible values. The checker
        fails if one field, word or reward gives one of them away."""

    def lessons(self) -> list[Lesson]:
        """One lesson for each mistake of the finished episode."""
        return []

    def views(self) -> Views:
        """How reports and web pages draw this environment. By default, as plain text."""
        from khata.core.views import Views  # only pages need Jinja

        return Views(self)

    def curriculum(self) -> Curriculum:
        """What datasets and training need beyond the public interface."""
        return Curriculum()

    # What an environment's rules fill in.

    @abstractmethod
    def _begin(self, case: CaseId) -> Observation:
        """Set `self.episode`, with all chance drawn from `case.key`, and show the case."""

    @abstractmethod
    def _settle(self) -> Observation:
        """End the episode now."""

    def _on_mistake(self, message: str) -> Observation:
        """Spend a turn on a bad action, and tell the model `message`."""
        return Observation(message)

    def _metrics(self) -> dict[str, float]:
        return {}

    def _public_state(self) -> dict[str, Any]:
        return {}

    def _on_fields(self, fields: Mapping[str, Any]) -> Observation:
        """Play the environment's own action form: by default, one tool's arguments alone."""
        if not fields:
            raise ActionError(f"The action is empty. {self._tool_hint()}")
        tool = max(self.toolbox.values(), key=lambda t: len(fields.keys() & set(t.parameters)))
        if fields.keys().isdisjoint(tool.parameters):
            raise ActionError(f"Unknown action. {self._tool_hint()}")
        return self._on_call(Call(tool.name, fields))

    def _on_reply(self, reply: Reply) -> Observation:
        """Play a model's text: its first call, else its last JSON object, else its prose."""
        if reply.calls:
            return self._on_call(reply.calls[0])
        if reply.unreadable:
            raise ActionError(
                f"Could not read the call of {self.toolbox[reply.unreadable[0]]}. Give plain"
                " values, put text in double quotes, and close every bracket."
            )
        if reply.objects:
            return self._on_fields(reply.objects[-1])
        if "<tool_call>" in reply.prose:
            raise ActionError(f"Could not read the tool call. {self._tool_hint()}")
        return self._on_prose(reply.prose)

    def _on_prose(self, prose: str) -> Observation:
        raise ActionError(f"The reply holds no action. {self._tool_hint()}")

    def _on_call(self, call: Call) -> Observation:
        tool = self.toolbox.get(call.name.strip().lower())
        if tool is None:
            raise ActionError(f"Unknown tool '{clip(call.name)}'. {self._tool_hint()}")
        observation: Observation = getattr(self, tool.name)(**tool.bind(call))
        return observation

    # Plumbing.

    def _dispatch(self, action: object) -> Observation:
        if isinstance(action, Mapping):
            if call := as_call(action):
                return self._on_call(call)
            if action.get("llm_output") is None:
                return self._on_fields(action)
            action = action["llm_output"]
        if not isinstance(action, str):
            raise ActionError("An action must be text or a JSON object.")
        if not action or action.isspace():
            raise ActionError(f"The reply is empty. {self._tool_hint()}")
        return self._on_reply(read_reply(action, self.toolbox))

    def _out_of_turns(self, last: Observation) -> Observation:
        end = self._settle()
        end.text = f"{last.text}\n\n{end.text}"
        end.reward += last.reward
        end.error = last.error
        return end

    def _tool_hint(self) -> str:
        return f"Call one of: {', '.join(map(str, self.toolbox.values()))}."

    def _require_live(self) -> None:
        if not self._started:
            raise EpisodeStateError("No episode has started. Call reset() first.")
        if self._score is not None:
            raise EpisodeStateError("The episode has ended. Call reset() to start another.")

    def _book(self, observation: Observation) -> Observation:
        self._return += observation.reward
        self._score = observation.score
        return observation
