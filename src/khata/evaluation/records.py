"""What is kept of an episode: one line of episodes.jsonl, or of failures.jsonl."""

from typing import Any

from pydantic import BaseModel, Field

from khata.agents.model import Usage
from khata.agents.reflection import CountedLesson
from khata.evaluation.plan import Job


class Attempt(BaseModel):
    task: str
    agent: str
    seed: int
    repeat: int
    usage: Usage = Field(default_factory=Usage)
    retries: int = 0

    @property
    def job(self) -> Job:
        return Job(self.task, self.agent, self.seed, self.repeat)


class Episode(Attempt):
    """A finished episode. Its observations are not kept: replaying `actions` rebuilds them."""

    version: int
    split: str
    score: float
    metrics: dict[str, float]
    opening: str
    """A digest of the first observation, by which a replay knows that it has the same case."""
    actions: list[Any]
    """What `step` was given. A model's reply without a native call is its own action."""
    rewards: list[float]
    """One for each action, and a last one for the settlement if the episode was `stopped`."""
    errors: dict[int, str] = {}
    """`obs.error`, by the index of the action that caused it."""
    replies: dict[int, dict[str, str]] = {}
    """By action index, the rest of a model's reply: `text`, `reasoning` and `finish_reason`."""
    stopped: str | None = None
    """Why the agent could not go on, if the episode was settled early."""
    lessons: list[CountedLesson] = []


class Failure(Attempt):
    """An attempt that ended with no score. Repeating the command plays it again."""

    error: str
    trace: str = ""
    """Where an agent's or an environment's own code crashed."""
    fatal: bool = Field(default=False, exclude=True)
    """Whether the run must stop."""
