"""An environment's built-in agents, and the bands that prove only skill raises the score."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from khata.core.errors import UsageError

if TYPE_CHECKING:
    from khata.core.agent import Agent
    from khata.core.env import Env

Role = Literal["probe", "baseline", "reference", "oracle"]
"""A probe tries to score without doing the job, a baseline does part of it, the reference does it
through the public interface, and the oracle sees the hidden truth."""


class Band(NamedTuple):
    low: float = -math.inf
    high: float = math.inf

    def holds(self, value: float) -> bool:
        # Sums of floats miss an exact bound such as 1.0 by a hair.
        return self.low - 1e-9 <= value <= self.high + 1e-9

    def __str__(self) -> str:
        if self.low == -math.inf:
            return "any" if self.high == math.inf else f"<= {self.high:.2f}"
        if self.high == math.inf:
            return f">= {self.low:.2f}"
        return f"{self.low:.2f} to {self.high:.2f}"


class Finding(NamedTuple):
    """One line of the checker's result."""

    name: str
    passed: bool
    detail: str = ""
    value: float | None = None
    band: Band | None = None

    @classmethod
    def measured(cls, name: str, value: float, band: Band, detail: str = "") -> Finding:
        return cls(name, band.holds(value), detail, value, band)


@dataclass(frozen=True)
class Rung:
    name: str
    role: Role
    build: Callable[..., Agent]
    """Makes the agent. The oracle's is given the environment; the others are given nothing."""
    band: Band
    """For the mean score on the dev split."""
    metric_bands: Mapping[str, Band] = field(default_factory=dict)

    def agent(self, env: Env[Any]) -> Agent:
        return self.build(env) if self.role == "oracle" else self.build()


@dataclass(frozen=True)
class Ladder:
    rungs: tuple[Rung, ...]
    """Holds one rung named `reference` and one named `oracle`."""
    checks: tuple[Callable[[Env[Any], Sequence[int]], Finding], ...] = ()
    """Further tests that are not an agent's score. Each gets the environment and the dev seeds."""

    def rung(self, name: str) -> Rung:
        for rung in self.rungs:
            if rung.name == name:
                return rung
        names = ", ".join(rung.name for rung in self.rungs)
        raise UsageError(f"Unknown agent {name!r}. The built-in agents are: {names}.")
