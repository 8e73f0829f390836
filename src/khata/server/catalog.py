"""The routes that describe an environment. None of them touches an episode."""

from collections.abc import Iterable
from importlib.metadata import version
from typing import Any

from fastapi import APIRouter
from openenv.core.env_server import types as openenv
from pydantic import BaseModel, ConfigDict, Field

from khata.core.env import Env
from khata.server.service import Service
from khata.server.wire import MAX_BODY_BYTES


class Action(openenv.Action):
    """A tool call, a model's text, or one tool's arguments alone. A mistake in it is no protocol
    error: it costs a turn and comes back in the observation's `error`."""

    model_config = ConfigDict(extra="allow")

    tool_name: str | None = None
    arguments: dict[str, Any] | str | None = None
    llm_output: str | None = Field(None, description="A model's reply, unparsed")


class Observation(openenv.Observation):
    """Each environment adds fields of its own."""

    model_config = ConfigDict(extra="allow")

    episode_id: str
    text: str = Field(description="What a model reads next")
    error: str | None = Field(description="What was wrong with the last action")
    score: float | None = Field(description="Null until done; 0 is doing nothing, 1 the oracle")
    fresh: bool = Field(description="Whether `text` opens a new conversation")


class State(openenv.State):
    """Progress so far, and never the truth. Each environment adds fields of its own."""

    task_id: str
    done: bool
    score: float | None


def task_rows(service: Service) -> list[dict[str, Any]]:
    return [_task_row(env) for env in service.envs.values()]


def _task_row(env: Env[Any]) -> dict[str, Any]:
    task = env.task
    return {
        "id": task.id,
        "name": task.name,
        "version": task.version,
        "summary": task.summary,
        "splits": task.splits,
        "max_turns": env.max_turns,
        "reward_range": env.reward_range,
    }


def _schema(model: type[BaseModel], own_fields: Iterable[str]) -> dict[str, Any]:
    """The shared fields with their types, and the environment's own by name."""
    schema = model.model_json_schema()
    for name in own_fields:
        schema["properties"].setdefault(name, {})
    return schema


async def health() -> openenv.HealthResponse:
    """Whether the server is up. It needs no token."""
    return openenv.HealthResponse()


def catalog_router(service: Service) -> APIRouter:
    router = APIRouter(tags=["About"])
    suite, settings = service.suite, service.settings
    router.get("/health")(health)

    @router.get("/metadata")
    async def metadata() -> openenv.EnvironmentMetadata:
        """The environment's name and purpose."""
        return openenv.EnvironmentMetadata(
            name=suite.name, description=suite.summary, version=version("khata")
        )

    @router.get("/schema")
    async def schema() -> dict[str, Any]:
        """JSON schemas of actions, observations and the state."""
        action = Action.model_json_schema()
        for env in service.envs.values():
            for tool in env.tools:
                action["properties"] |= tool["function"]["parameters"]["properties"]
            action["properties"] |= env.describe().get("action_fields", {})
        return {
            "action": action,
            "observation": _schema(Observation, service.observation_fields),
            "state": _schema(State, service.state_fields),
        }

    @router.get("/tasks")
    async def tasks() -> dict[str, Any]:
        """The tasks, with their versions and splits."""
        return {"tasks": task_rows(service)}

    @router.get("/info")
    async def info(task_id: str | None = None) -> dict[str, Any]:
        """The rules and limits, with the instructions, tools and options of one task."""
        env = service.env(task_id)
        return {
            **env.describe(),
            "environment": suite.name,
            "tasks": task_rows(service),
            "task": {
                **_task_row(env),
                "instructions": env.instructions,
                "tools": env.tools,
                "options": env.options.model_dump(mode="json"),
            },
            "server": {
                "version": version("khata"),
                "max_episodes": settings.max_episodes,
                "live_episodes": len(service.store),
                "idle_seconds": settings.idle_seconds,
                "max_body_bytes": MAX_BODY_BYTES,
            },
        }

    return router
