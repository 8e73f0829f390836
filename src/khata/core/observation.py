"""What an environment shows after a reset or a step."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any


@dataclass(slots=True, eq=False)
class Observation:
    """One turn's view. It holds public data only, and later steps never change it."""

    text: str
    """What a model reads next: a whole case when `fresh`, else the answer to its last action."""
    reward: float = 0.0
    done: bool = False
    error: str | None = None
    score: float | None = None
    """None until done; 0 is doing nothing and 1 is the oracle's level."""
    fresh: bool = False
    """True when `text` opens a new conversation, so that earlier turns can be dropped."""
    fields: Callable[[], dict[str, Any]] = field(default=dict, repr=False)
    """Builds the environment's own wire fields, anew on each call. Most steps never ask."""

    def to_dict(self) -> dict[str, Any]:
        """The wire form: plain JSON values that the caller may keep and change."""
        return {
            **self.fields(),
            "text": self.text,
            "reward": self.reward,
            "done": self.done,
            "error": self.error,
            "score": self.score,
            "fresh": self.fresh,
        }

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Observation) and self.to_dict() == other.to_dict()
