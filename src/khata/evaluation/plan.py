"""What a run plays. The plan is stored as run.json, and decides what may resume it."""

import hashlib
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal, NamedTuple

from pydantic import BaseModel, ConfigDict, Field, field_validator

from khata.agents.model import ModelSettings, Usage
from khata.agents.reflection import MemoryBank
from khata.core.ladder import Role
from khata.core.packs import pack_digest
from khata.core.validation import clip

FORMAT = 1
"""The version of a run's files. Raised by any change that an older Khata would misread."""

_FREE_TO_CHANGE: Any = {
    "episodes": True,
    "repeats": True,
    "pass_score": True,
    "env_url": True,
    "tasks": {"__all__": {"options": {"judge_base_url"}}},
    "agents": {"__all__": {"price": True, "model": {"base_url", "retries", "timeout"}}},
}
"""These move no episode's result, so a run may be resumed with other values."""


class _Frozen(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class Price(_Frozen):
    """For a million tokens, in any one currency."""

    prompt: float = Field(ge=0)
    completion: float = Field(ge=0)
    cached: float | None = Field(default=None, ge=0)

    def cost(self, usage: Usage) -> float:
        saving = 0 if self.cached is None else (self.prompt - self.cached) * usage.cached_tokens
        full = self.prompt * usage.prompt_tokens + self.completion * usage.completion_tokens
        return (full - saving) / 1e6


class AgentSpec(_Frozen):
    kind: Literal["built-in", "class", "local", "served"]
    model: ModelSettings | None = None
    fingerprint: str | None = None
    """Changes with a class's source file or a model folder's files."""
    price: Price | None = None


class TaskPlan(_Frozen):
    version: int
    options: dict[str, Any] = {}
    """The arguments of `make` that differ from their defaults."""
    agents: dict[str, Role | None]
    """Who plays this task, with the role of each built-in agent."""

    @property
    def judged(self) -> bool:
        return "judge_model" in self.options


class Job(NamedTuple):
    """One episode to play."""

    task: str
    agent: str
    seed: int
    repeat: int = 0


class Plan(_Frozen):
    format: int = FORMAT
    tasks: dict[str, TaskPlan]
    agents: dict[str, AgentSpec]
    split: str = "test"
    seed: int = Field(default=0, ge=0, lt=2**63)
    """The first seed. The others follow it."""
    episodes: int = Field(default=20, gt=0, le=10**7)
    repeats: int = Field(default=1, gt=0, le=10**4)
    pass_score: float = 0.5
    memory: MemoryBank | None = None
    """Lessons for the prompt: frozen, or with `reflect` the ones to start from."""
    reflect: int = Field(default=0, ge=0)
    """If not 0, lessons are learned after each wave of this many episodes."""
    env_url: str | None = None
    regraded: str | None = None
    """The run whose stored actions this one scores again."""

    @field_validator("format")
    @classmethod
    def _known_format(cls, value: int) -> int:
        if value != FORMAT:
            raise ValueError(f"the run has format {value}, and this Khata reads format {FORMAT}")
        return value

    @property
    def seeds(self) -> range:
        return range(self.seed, self.seed + self.episodes)

    @property
    def size(self) -> int:
        return sum(len(task.agents) for task in self.tasks.values()) * self.episodes * self.repeats

    @property
    def on_own_cases(self) -> bool:
        return any("cases" in task.options for task in self.tasks.values())

    def jobs(self, agent: str) -> Iterator[Job]:
        for task_id, task in self.tasks.items():
            for seed in self.seeds if agent in task.agents else ():
                for repeat in range(self.repeats):
                    yield Job(task_id, agent, seed, repeat)

    def includes(self, job: Job) -> bool:
        plays = job.task in self.tasks and job.agent in self.tasks[job.task].agents
        return plays and job.seed in self.seeds and job.repeat < self.repeats

    def differences(self, stored: "Plan") -> list[str]:
        """Why this plan cannot resume a run of `stored`. Empty if it can."""
        old, new = (
            plan.model_dump(mode="json", exclude=_FREE_TO_CHANGE) for plan in (stored, self)
        )
        for dump in old, new:
            dump["memory"] = dump["memory"] and f"bank {digest(json.dumps(dump['memory']))}"
        if old["agents"].keys() != new["agents"].keys():
            old, new = {"agents": old["agents"]}, {"agents": new["agents"]}
        return list(differences(old, new))

    def default_folder(self) -> Path:
        """The same for the same command, so that repeating it resumes the run."""
        prices: Any = {"__all__": {"price": True, "model": {"retries", "timeout"}}}
        identity = self.model_dump_json(
            exclude={"episodes": True, "repeats": True, "pass_score": True, "agents": prices}
        )
        own = [name for name, agent in self.agents.items() if agent.kind != "built-in"]
        label = own[0] if own else next(iter(self.agents)) if len(self.agents) == 1 else "built-in"
        label = re.sub(r"[^\w.]+", "-", Path(label).name).strip("-.")[:60]
        return Path("runs", f"{label}-{digest(identity)}")


def differences(old: object, new: object, path: str = "") -> Iterator[str]:
    """Each place where two JSON values differ, in words."""
    if path.endswith("options cases"):  # a pack that has moved is still the same pack
        old, new = (pack and f"pack {pack_digest(str(pack))}" for pack in (old, new))
    if isinstance(old, dict) and isinstance(new, dict):
        if path in ("agents", "tasks") and old.keys() != new.keys():
            yield f"{path}: {clip(', '.join(old), 200)}, not {clip(', '.join(new), 200)}"
            return
        for key in old | new:
            yield from differences(old.get(key), new.get(key), f"{path} {key}".strip())
    elif old != new:
        was, now = ("unset" if value is None else clip(str(value)) for value in (old, new))
        yield f"{path}: {was}, not {now}"


def digest(text: str) -> str:
    return hashlib.blake2b(text.encode(errors="replace"), digest_size=5).hexdigest()
