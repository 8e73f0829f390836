"""Any task as a verifiers taskset: `vf-eval khata-verifiers --env.taskset.task-id credit/task2`."""

import functools
from collections.abc import Iterator
from typing import Any

import openai

from khata.core import registry
from khata.core.errors import MissingExtraError

try:
    import verifiers.v1 as vf
    from verifiers.v1.dialects.chat import message_to_wire
except ModuleNotFoundError as missing:
    raise MissingExtraError("verifiers") from missing


class KhataConfig(vf.TasksetConfig):
    task_id: str = "credit/task3"
    split: str = "train"
    episodes: int = 1000
    options: dict[str, Any] = {}  # noqa: RUF012 - Pydantic copies defaults


class KhataData(vf.TaskData):
    task: str
    seed: int
    split: str
    options: dict[str, Any]


class KhataTask(vf.Task[KhataData]):
    pass


class KhataTaskset(vf.Taskset[KhataTask, KhataConfig]):
    def load(self) -> Iterator[KhataTask]:
        config = self.config
        instructions = registry.make(config.task_id, **config.options).instructions
        for seed in range(config.episodes):
            data = KhataData(
                name=f"{config.task_id}#{seed}",
                prompt=None,
                system_prompt=instructions,
                task=config.task_id,
                seed=seed,
                split=config.split,
                options=config.options,
            )
            yield KhataTask(data, config.task)


class PlayerConfig(vf.AgentConfig):
    runtime: vf.RuntimeConfig = vf.SubprocessConfig()  # the library's default is a hosted one


class KhataEnvConfig(vf.EnvConfig):
    player: PlayerConfig = PlayerConfig()


class KhataEnv(vf.Env[KhataEnvConfig]):
    """Each fresh conversation is one trace, and every trace gets the episode's score."""

    async def run(self, task: KhataTask, agents: vf.Agents) -> None:
        env = registry.make(task.data.task, **task.data.options)
        obs, traces = env.reset(task.data.seed, task.data.split), []
        while not obs.done:
            async with agents.player.interaction(task) as interaction:
                while True:
                    segment = await interaction.turn(obs.text)
                    obs = env.settle() if segment.terminated else env.step(segment.last_reply)
                    if obs.done or obs.fresh:
                        break
            traces.append(interaction.trace)
            if not interaction.trace.ok:
                return  # the model failed, so the episode is an error and has no score
        for trace in traces:
            trace.record_reward("score", obs.score)
            trace.record_metrics(env.metrics())


class ChatHarness(vf.Harness[vf.HarnessConfig]):
    """One chat request a turn, from this process. The stock harnesses start a program for each."""

    APPENDS_SYSTEM_PROMPT = SUPPORTS_RESUME = True
    EXECUTES_CODE = NEEDS_CONTAINER = False

    async def launch(
        self,
        ctx: Any,
        trace: vf.Trace,
        runtime: vf.Runtime,
        endpoint: str,
        secret: str,
        mcp_urls: dict[str, str],
        data: KhataData,
    ) -> vf.ProgramResult:
        system, conversation = self.resolve_prompt(data)
        messages = [{"role": "system", "content": system}, *map(message_to_wire, conversation)]
        client = self._client.with_options(base_url=endpoint, api_key=secret)
        try:
            body = {"model": ctx.model, "messages": messages}
            await client.post("/chat/completions", body=body, cast_to=str)
        except openai.APIError as error:  # verifiers has the cause, and knows a limit from a fault
            return vf.ProgramResult(1, "", str(error))
        return vf.ProgramResult(0, "", "")

    @functools.cached_property
    def _client(self) -> openai.AsyncOpenAI:
        return openai.AsyncOpenAI(api_key="set for each request", timeout=None)
