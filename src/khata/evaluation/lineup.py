"""From the names that a user gives to the tasks and agents of a plan."""

import inspect
import pkgutil
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from khata.agents.model import ModelSettings
from khata.core import registry
from khata.core.agent import Agent
from khata.core.env import Env
from khata.core.errors import UsageError
from khata.core.ladder import Role
from khata.core.seeds import case_id
from khata.evaluation.environments import chosen_options, make_env, make_envs, options_class
from khata.evaluation.plan import AgentSpec, Plan, Price, TaskPlan, digest

MOST_BASELINE_SEEDS = 200

_BUILT_IN = AgentSpec(kind="built-in")


def make_plan(
    tasks: Sequence[str] = (),
    agents: Sequence[str] = (),
    models: Sequence[ModelSettings] = (),
    options: Mapping[str, Any] | None = None,
    prices: Sequence[Price] = (),
    env_url: str | None = None,
    **fields: Any,
) -> Plan:
    """A plan for built-in agents, `module:Class` agents and models; with none of them, for each
    task's whole ladder. `fields` are the other fields of `Plan`."""
    if prices and len(prices) != len(models):
        raise UsageError("Give one --price for each --model, in the same order.")
    specs = {name: _class_spec(name) if ":" in name else _BUILT_IN for name in agents}
    for index, model in enumerate(models):
        if model.name in specs:
            raise UsageError(f"Two agents are named {model.name!r}. Give each its own run.")
        specs[model.name] = _model_spec(model, prices[index] if prices else None)
    envs = make_envs(tasks, options or {}, env_url)
    planned = {env.task.id: _task_plan(env, specs) for env in envs}
    playing = dict.fromkeys(name for task in planned.values() for name in task.agents)
    if unknown := [name for name in specs if name not in playing]:
        if env_url and "oracle" in unknown:
            raise UsageError(
                "The oracle needs the hidden truth, which a server never shows."
                " Play it without --env-url and ENV_URL."
            )
        known = dict.fromkeys(rung.name for env in envs for rung in env.ladder().rungs)
        raise UsageError(
            f"Unknown agent {unknown[0]!r}. Give module:Class, llm, or one of: {', '.join(known)}."
        )
    plan = Plan(
        tasks={task_id: task for task_id, task in planned.items() if task.agents},
        agents=specs or dict.fromkeys(playing, _BUILT_IN),
        env_url=env_url,
        **fields,
    )
    for task_id in plan.tasks:
        case_id(registry.get_task(task_id), plan.split, plan.seed)
    if plan.reflect and plan.split != "train":
        raise UsageError("Lessons are learned on the train split only. Drop --split.")
    if plan.reflect and len(plan.agents) > 1:
        raise UsageError("A bank holds one agent's lessons. Name one agent or model.")
    return plan


def baseline_plan(plan: Plan) -> Plan | None:
    """The probes and the reference, where `plan` lacks them, on its own seeds."""
    tasks = {}
    for task_id, task in plan.tasks.items():
        missing: dict[str, Role | None] = {
            rung.name: rung.role
            for rung in make_env(task_id, task.options, plan.env_url).ladder().rungs
            if rung.role in ("probe", "reference") and rung.name not in task.agents
        }
        if missing:
            tasks[task_id] = task.model_copy(update={"agents": missing})
    agents = {name: _BUILT_IN for task in tasks.values() for name in task.agents}
    episodes = min(plan.episodes, MOST_BASELINE_SEEDS)
    seeds = plan.model_dump(include={"split", "seed", "env_url"})
    return Plan(tasks=tasks, agents=agents, episodes=episodes, **seeds) if tasks else None


def load_class(name: str) -> Callable[[], Agent]:
    """The class that `module:Class` names. The module may lie in the current folder."""
    if (here := str(Path.cwd())) not in sys.path:
        sys.path.append(here)
    try:
        found: Callable[[], Agent] = pkgutil.resolve_name(name)
    except (ImportError, AttributeError, ValueError) as error:
        raise UsageError(f"Cannot load the agent {name!r} as module:Class: {error}.") from None
    if not (callable(found) and hasattr(found, "reset") and hasattr(found, "act")):
        raise UsageError(f"{name} must be a class with reset(instructions, tools) and act(obs).")
    return found


def _task_plan(env: Env[Any], specs: Mapping[str, AgentSpec]) -> TaskPlan:
    options = chosen_options(env)
    for name in options:
        marks = options_class(env.task.id).model_fields[name].json_schema_extra
        if isinstance(marks, dict) and marks.get("training_only"):
            raise UsageError(f"The option {name!r} shows the truth, so it is for training only.")
    roles = {rung.name: rung.role for rung in env.ladder().rungs}
    agents: dict[str, Role | None] = {
        name: roles[name] if spec.kind == "built-in" else None
        for name, spec in (specs or dict.fromkeys(roles, _BUILT_IN)).items()
        if spec.kind != "built-in" or name in roles
    }
    return TaskPlan(version=env.task.version, options=options, agents=agents)


def _class_spec(name: str) -> AgentSpec:
    source = getattr(inspect.getmodule(load_class(name)), "__file__", None)
    return AgentSpec(kind="class", fingerprint=source and digest(Path(source).read_bytes().hex()))


def _model_spec(model: ModelSettings, price: Price | None) -> AgentSpec:
    if model.base_url:
        return AgentSpec(kind="served", model=model, price=price)
    files = sorted(path for path in Path(model.name).glob("*") if path.is_file())
    stamps = [(path.name, path.stat().st_size, path.stat().st_mtime_ns) for path in files]
    fingerprint = digest(str(stamps)) if stamps else None
    return AgentSpec(kind="local", model=model, fingerprint=fingerprint, price=price)
