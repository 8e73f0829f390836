"""A verifiers environment that does nothing: the adapter's conversations, with no rules."""

import verifiers.v1 as vf

from khata.adapters.verifiers import ChatHarness, KhataEnvConfig

__all__ = ["ChatHarness", "NothingEnv", "NothingTaskset"]


class NothingConfig(vf.TasksetConfig):
    episodes: int = 1


class NothingTaskset(vf.Taskset[vf.Task, NothingConfig]):
    def load(self):
        for number in range(self.config.episodes):
            data = vf.TaskData(name=str(number), prompt=None, system_prompt="Reply.")
            yield vf.Task(data, self.config.task)


class NothingEnv(vf.Env[KhataEnvConfig]):
    async def run(self, task, agents) -> None:
        async with agents.player.interaction(task) as interaction:
            await interaction.turn("Nothing.")
        interaction.trace.record_reward("score", 0.0)
