"""Making a run's environments, here or on a server, and recording their options."""

from collections.abc import Mapping, Sequence
from typing import Any

from khata.agents.endpoints import checked_url
from khata.core import registry
from khata.core.env import Env, Options
from khata.core.errors import UsageError
from khata.core.remote import RemoteEnv, served_tasks

_JUDGE_OPTIONS = ("judge_model", "judge_base_url")


def make_env(task: str, options: Mapping[str, Any], env_url: str | None = None) -> Env[Any]:
    return RemoteEnv(env_url, task, **options) if env_url else registry.make(task, **options)


def make_envs(
    names: Sequence[str], options: Mapping[str, Any], env_url: str | None = None
) -> list[Env[Any]]:
    """An environment for each task that `names` mean, with those of `options` that it has."""
    names = served_tasks(env_url) if env_url and not names else names
    tasks = registry.select(names, options.get("cases"))
    if options.get("judge_base_url"):
        options = {**options, "judge_base_url": checked_url(options["judge_base_url"])}
    known = {task.id: options_class(task.id).model_fields for task in tasks}
    offered = dict.fromkeys(name for fields in known.values() for name in fields)
    if unknown := [name for name in options if name not in offered]:
        raise UsageError(
            f"None of these tasks has the option {unknown[0]!r}."
            f" They have: {', '.join(offered) or 'no options'}."
        )
    return [
        make_env(task, {name: options[name] for name in options if name in fields}, env_url)
        for task, fields in known.items()
    ]


def without_judge(options: Mapping[str, Any]) -> dict[str, Any]:
    """For play that must call no model, and so spend no key."""
    return {name: options[name] for name in options if name not in _JUDGE_OPTIONS}


def options_class(task: str) -> type[Options]:
    return registry.suites()[registry.get_task(task).environment].load().options_class


def chosen_options(env: Env[Any]) -> dict[str, Any]:
    """The options that differ from their defaults. On a server, they are the server's."""
    defaults = options_class(env.task.id).model_construct().model_dump(mode="json")
    options = env.options.model_dump(mode="json")
    return {name: value for name, value in options.items() if value != defaults.get(name)}
