"""The peer of benchmarks/server.py: OpenEnv's own app around an environment that does nothing."""

import sys
from typing import Any

import khata.server.listen as listen  # first, since `khata.server` turns Gradio's telemetry off

# isort: split
from openenv.core.env_server import Action, Environment, Observation, State, create_fastapi_app


class Decision(Action):
    decision: int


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


if __name__ == "__main__":
    listener = listen.bind("127.0.0.1", 0)
    print(listen.address(listener), flush=True)
    environment = AsyncNothing if "--async" in sys.argv else Nothing
    app = create_fastapi_app(environment, Decision, Observation, max_concurrent_envs=64)
    listen.run(app, [listener])
