"""Any task as an `environment_factory` for TRL's GRPO trainer."""

import inspect
import logging
from collections.abc import Callable
from typing import Any, Literal

from khata.core.errors import KhataError
from khata.evaluation.environments import make_env

_PYTHON_TYPES = {"string": str, "integer": int, "number": float, "boolean": bool}
_OVER = "The episode has ended."

log = logging.getLogger(__name__)


def rows(task: str, count: int, split: str = "train", **options: Any) -> list[dict[str, Any]]:
    """Rows for `Dataset.from_list`. Each holds its seed, so that a group meets one case."""
    system = {"role": "system", "content": make_env(task, options).instructions}
    prompt = [system, {"role": "user", "content": ""}]  # TRL appends what `reset` returns
    return [{"prompt": prompt, "seed": seed, "split": split} for seed in range(count)]


def environment_factory(task: str, env_url: str | None = None, **options: Any) -> type["_Rollout"]:
    """A class whose public methods are the task's tools, and whose reward is the score."""
    tools = [tool["function"] for tool in make_env(task, options, env_url).tools]
    members: dict[str, object] = {tool["name"]: _method(tool) for tool in tools}
    return type(task.replace("/", "_"), (_Rollout,), {"_made": (task, options, env_url), **members})


class _Rollout:
    """TRL offers every other public method to the model as a tool, so there is none."""

    _made: tuple[str, dict[str, Any], str | None]

    def __init__(self) -> None:
        self._env = make_env(*self._made)
        self._failed = False

    def reset(self, seed: int, split: str = "train", **_: object) -> str:
        self._failed = False
        return self._env.reset(seed, split).text

    def get_reward(self) -> float | None:
        """The score. TRL ends a rollout whenever the model stops calling, so this settles it.
        After an outage it is None, which TRL leaves out of the group."""
        if not (self._failed or self._env.done):
            self._guarded(self._env.settle)
        return None if self._failed else float(self._env.state()["score"])

    def _call(self, name: str, arguments: dict[str, object]) -> str:
        if not (self._failed or self._env.done):
            action = {"tool_name": name, "arguments": arguments}
            if obs := self._guarded(lambda: self._env.step(action)):
                return str(obs.text)
        return _OVER

    def _guarded(self, move: Callable[[], Any]) -> Any:
        # TRL would show an exception to the model and train on what follows.
        try:
            return move()
        except KhataError as error:
            log.warning("A rollout failed and is masked: %s", error)
            self._failed = True
            return None


def _method(tool: dict[str, Any]) -> Callable[..., str]:
    """A method from whose signature and docstring TRL rebuilds the tool's schema."""

    def method(self: _Rollout, /, **arguments: object) -> str:
        return self._call(tool["name"], arguments)  # the environment checks them

    properties, required = tool["parameters"]["properties"], tool["parameters"]["required"]
    hints = {name: _hint(spec) for name, spec in properties.items()}
    parameters = [inspect.Parameter("self", inspect.Parameter.POSITIONAL_ONLY)]
    for name, hint in hints.items():
        default = inspect.Parameter.empty if name in required else None
        parameters.append(
            inspect.Parameter(
                name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=hint
            )
        )
    described = "".join(
        f"\n    {name}: {spec.get('description', name.replace('_', ' '))}"
        for name, spec in properties.items()
    )
    method.__name__ = tool["name"]
    method.__doc__ = tool["description"] + (described and f"\n\nArgs:{described}")
    method.__annotations__ = hints
    method.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    return method


def _hint(spec: dict[str, Any]) -> Any:
    if "enum" in spec:
        return Literal[tuple(spec["enum"])]
    if spec.get("type") == "array":
        return list[_hint(spec.get("items", {}))]  # type: ignore[misc]
    return _PYTHON_TYPES.get(spec.get("type", ""), str)
