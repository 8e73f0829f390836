"""A recipe: a model and a list of stages, read from TOML."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from khata.core.errors import UsageError
from khata.core.validation import clip, explain
from khata.evaluation.environments import chosen_options, make_envs

BUILT_IN = Path(__file__).with_name("recipes")

Count = Annotated[int, Field(gt=0, le=10**9, strict=True)]
Positive = Annotated[float, Field(gt=0)]
NotNegative = Annotated[float, Field(ge=0)]
Share = Annotated[float, Field(ge=0, le=1)]


class _Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class _Stage(_Settings):
    name: str = Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]{0,59}$")
    tasks: list[str] = Field(min_length=1)
    """Tasks, or environments, which stand for all of their tasks."""
    steps: Count
    """Of the optimiser; for PPO, rounds of play and update."""
    learning_rate: Positive
    schedule: Literal["constant", "linear"] = "linear"
    save_every: Count = 20


class _ModelStage(_Stage):
    batch: Count = 2
    """Replies in one forward pass of one process."""
    accumulation: Count = 1
    warmup_steps: int = Field(default=0, ge=0)
    optimizer: Literal["adamw", "muon"] = "adamw"
    max_grad_norm: Positive = 1.0


class Sft(_ModelStage):
    kind: Literal["sft"]
    format_only: bool = False
    """Teach replies that are well formed and owe nothing to the case."""


class Grpo(_ModelStage):
    generations: int = Field(default=8, ge=2)
    temperature: Positive = 0.9
    final_temperature: Positive | None = None
    kl_beta: NotNegative = 0.001
    scale_rewards: Literal["group", "batch", "none"] = "group"

    @property
    def groups(self) -> int:
        """In one step of one process."""
        return self.batch * self.accumulation // self.generations

    @model_validator(mode="after")
    def _whole_groups(self) -> Self:
        if self.batch * self.accumulation % self.generations:
            raise ValueError("batch times accumulation must be a multiple of generations")
        return self


class OfflineGrpo(Grpo):
    kind: Literal["offline-grpo"]
    natural: bool = False
    """Take states as play meets them, and not in the environment's own mix."""


class OnlineGrpo(Grpo):
    kind: Literal["online-grpo"]
    credit: Literal["fork", "episode"] | None = None
    """By default, the environment's choice."""
    reflect: bool = False


class Ppo(_Stage):
    kind: Literal["ppo"]
    tasks: list[str] = Field(min_length=1, max_length=1)
    envs: Count = 256
    horizon: int = Field(default=64, ge=2)
    batch: int = Field(default=2048, ge=2)
    epochs: Count = 4
    gamma: Share = 0.99
    gae_lambda: Share = 0.95
    entropy: NotNegative = 0.01
    reward_clip: Positive | None = None


LanguageStage = Sft | OfflineGrpo | OnlineGrpo
Stage = Annotated[LanguageStage | Ppo, Field(discriminator="kind")]


class Recipe(_Settings):
    seed: int = Field(default=0, ge=0, lt=2**20)
    options: dict[str, Any] = {}
    """Of the environments."""
    stages: list[Stage] = Field(min_length=1, max_length=99)

    model: str | None = None
    lora_rank: Count = 16
    load_in_4bit: bool = False
    bf16: bool = True
    activation_checkpointing: bool = False
    max_length: Count = 2048
    """Tokens in a whole conversation."""
    max_reply: Count = 256

    network: list[Count] = [64, 64]
    """PPO's hidden layers."""
    tools: bool = True
    blind: bool = False
    """Hide the case from PPO. Any score that it then earns is an exploit."""

    @property
    def is_ppo(self) -> bool:
        return isinstance(self.stages[0], Ppo)

    def first_seed(self, stage: int) -> int:
        """Each stage of each run has train cases of its own."""
        return (100 * self.seed + stage) * 10**9

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if any(isinstance(stage, Ppo) != self.is_ppo for stage in self.stages):
            raise ValueError("ppo stages cannot share a recipe with a language model's")
        if self.is_ppo == bool(self.model):
            raise ValueError("ppo takes no model" if self.is_ppo else "model: name one to train")
        if len({stage.name for stage in self.stages}) < len(self.stages):
            raise ValueError("each stage needs a name of its own")
        if self.max_reply >= self.max_length:
            raise ValueError("max_reply must be less than max_length")
        return self


def load_recipe(name: str, changes: Mapping[str, Any] | None = None) -> Recipe:
    """A built-in recipe or a file. Each of `changes` is keyed by a setting's name, or by
    `options.NAME`, `STAGE.NAME` or, for every stage, `stages.NAME`."""
    built_in = {path.stem: path for path in sorted(BUILT_IN.glob("*.toml"))}
    path = built_in.get(name, Path(name))
    try:
        data = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise UsageError(
            f"Cannot read {path}: {error.strerror}. The built-in recipes are:"
            f" {', '.join(built_in)}."
        ) from None
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{path} is not TOML in UTF-8: {clip(str(error), 200)}.") from None
    recipe = _checked(data, name)
    if not changes:
        return recipe
    data = recipe.model_dump()
    for key, value in changes.items():
        where, _, setting = key.rpartition(".")
        tables = {"": [data], "options": [data["options"]], "stages": data["stages"]}
        tables = {stage["name"]: [stage] for stage in data["stages"]} | tables
        if where not in tables or key == "stages" or key == "options":
            stages = ", ".join(stage.name for stage in recipe.stages)
            raise UsageError(f"Cannot set {clip(key)}. The stages are: {stages}.")
        for table in tables[where]:
            table[setting] = value
    return _checked(data, name)


def on_pack(path: str) -> dict[str, Any]:
    """The changes that make every stage play a user's own cases."""
    envs = make_envs([], {"cases": path})
    pinned = chosen_options(envs[0])["cases"]  # with its digest, so no other pack can resume a run
    return {"options.cases": pinned, "stages.tasks": [env.task.id for env in envs]}


def _checked(data: dict[str, Any], name: str) -> Recipe:
    try:
        return Recipe.model_validate(data)
    except ValidationError as error:
        raise UsageError(f"Bad recipe {name}: {explain(error)}.") from None
