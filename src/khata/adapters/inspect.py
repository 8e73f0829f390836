"""Each environment as an Inspect task: `inspect eval khata/credit -T task=task2`."""

from collections.abc import Callable
from typing import Any

import anyio
import anyio.from_thread
import anyio.to_thread

from khata.agents.chat import ChatAgent
from khata.agents.model import Completion, Message, ModelSettings, Usage
from khata.core import registry
from khata.core.agent import GiveUp, score
from khata.core.errors import MissingExtraError
from khata.core.task import Suite

try:
    import inspect_ai
    from inspect_ai.dataset import Sample
    from inspect_ai.model import get_model, messages_from_openai
    from inspect_ai.scorer import Score, Scorer, Target, mean, scorer, stderr
    from inspect_ai.solver import Generate, Solver, TaskState, solver
    from inspect_ai.tool import ToolInfo
    from inspect_ai.util import LimitExceededError
except ModuleNotFoundError as missing:
    raise MissingExtraError("inspect") from missing


class _InspectModel:
    """Inspect's active model, for Khata's chat agent to call from a worker thread."""

    settings = ModelSettings(name="inspect")

    def __init__(self, state: TaskState) -> None:
        self._state = state

    def complete(self, messages: list[Message], tools: list[dict[str, Any]]) -> Completion:
        return anyio.from_thread.run(self._complete, messages, tools)

    def close(self) -> None:
        """Inspect owns the model."""

    async def _complete(self, messages: list[Any], tools: list[dict[str, Any]]) -> Completion:
        history = await messages_from_openai(messages)
        try:
            output = await get_model().generate(
                history, [ToolInfo.model_validate(tool["function"]) for tool in tools]
            )
            self._state.output, self._state.messages = output, [*history, output.message]
        except LimitExceededError as limit:
            raise GiveUp(limit.message) from limit
        if output.stop_reason == "model_length":
            raise GiveUp("context length exceeded")
        calls = [
            # Inspect empties arguments that it cannot parse; they must stay the model's mistake.
            {
                "id": c.id,
                "function": {"name": c.function, "arguments": c.parse_error or c.arguments},
            }
            for c in output.message.tool_calls or ()
        ]
        return Completion(output.message.text, Usage(), calls)


@solver
def play(task: str, options: dict[str, Any]) -> Solver:
    async def solve(state: TaskState, generate: Generate) -> TaskState:
        env, agent = registry.make(task, **options), ChatAgent(_InspectModel(state))
        case = state.metadata["seed"], state.metadata["split"]
        # A limiter of its own, since the shared one would cap a run at 40 episodes at once.
        own = anyio.CapacityLimiter(1)
        final = await anyio.to_thread.run_sync(score, env, agent, *case, limiter=own)
        state.store.set("result", {"value": final, "metadata": env.metrics()})
        return state

    return solve


@scorer(metrics=[mean(), stderr()])
def episode_score() -> Scorer:
    async def read(state: TaskState, target: Target) -> Score:
        if (result := state.store.get("result")) is None:
            raise RuntimeError("The episode was stopped from outside, so it has no score.")
        return Score(**result)

    return read


def _register(suite: Suite) -> Callable[..., inspect_ai.Task]:
    def build(
        task: str = suite.default_task,
        episodes: int = 20,
        seed: int = 0,
        split: str = "test",
        **options: Any,
    ) -> inspect_ai.Task:
        env = registry.make(f"{suite.name}/{task.rpartition('/')[2]}", **options)
        samples = [
            Sample(
                env.reset(n, split).text, id=f"{split}-{n}", metadata={"seed": n, "split": split}
            )
            for n in range(seed, seed + episodes)
        ]
        return inspect_ai.Task(
            samples,
            solver=play(env.task.id, options),
            scorer=episode_score(),
            version=env.task.version,
        )

    return inspect_ai.task(name=suite.name)(build)


TASKS = {name: _register(suite) for name, suite in registry.suites().items()}
"""By environment. Call one for an `inspect_ai.Task`."""
