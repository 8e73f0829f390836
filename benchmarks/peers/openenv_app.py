"""OpenEnv's own app around an environment that does nothing, with Khata's Uvicorn settings.

It has a plain `step`, as `openenv init` writes it. With `--async` it has `step_async`, which is
OpenEnv's fastest path. With `--mcp` it has one tool.
"""

import gc
import sys
from typing import Any

import khata.server.listen as listen  # first, since `khata.server` turns Gradio's telemetry off

# isort: split
from openenv.core.env_server import Action, Environment, Observation, State, create_fastapi_app
from openenv.core.env_server.mcp_environment import MCPEnvironment
from pydantic import ConfigDict


class Decision(Action):
    model_config = ConfigDict(extra="allow")

    decision: int = 0


class Nothing(Environment):
    SUPPORTS_CONCURRENT_SESSIONS = True
    state = State()

    def reset(self, *_: Any, **__: Any) -> Observation:
        return Observation(reward=0.0)

    step = reset


class AsyncNothing(Nothing):
    async def reset_async(self, *_: Any, **__: Any) -> Observation:
        return Observation(reward=0.0)

    step_async = reset_async


class NothingButATool(MCPEnvironment):
    SUPPORTS_CONCURRENT_SESSIONS = True
    state = State()
    reset = _step_impl = Nothing.reset

    def __init__(self) -> None:
        from fastmcp import FastMCP  # here, or the other kinds' start-up would be charged for it

        super().__init__(tools := FastMCP("nothing"))

        @tools.tool
        async def submit_decision(action: str, reasoning: str) -> str:
            return ""


KINDS = {"--async": AsyncNothing, "--mcp": NothingButATool}

if __name__ == "__main__":
    listener = listen.bind("127.0.0.1", 0)
    environment = KINDS.get(sys.argv[-1], Nothing)
    app = create_fastapi_app(environment, Decision, Observation, max_concurrent_envs=512)
    print(listen.address(listener), flush=True)
    server = listen.uvicorn_server(app)
    server.config.http = "auto"  # joining a reply's writes is Khata's own code, not a setting
    gc.freeze()
    server.run([listener])
