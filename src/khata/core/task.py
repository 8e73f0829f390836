"""What the registry knows of an environment without importing its rules."""

from __future__ import annotations

import pkgutil
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from khata.core.errors import UsageError

if TYPE_CHECKING:
    from khata.core.env import Env


@dataclass(frozen=True)
class Task:
    id: str
    """`environment/name`."""
    version: int
    """Raised by any change that moves the task's scores."""
    summary: str
    splits: tuple[str, ...] = ("train", "dev", "test")

    @property
    def environment(self) -> str:
        return self.id.partition("/")[0]

    @property
    def name(self) -> str:
        return self.id.partition("/")[2]


@dataclass(frozen=True)
class Suite:
    """An environment's entry in the registry."""

    name: str
    summary: str
    env_class: str
    """`module:Class`, imported by the first `make`."""
    tasks: tuple[Task, ...]
    default_task: str
    """The name of the task to start when a client names none."""
    check_seeds: int = 200
    """The number of dev seeds a task for which the ladder's bands are stated."""
    importer: str | None = None
    """`module:Class` of the `Importer` that makes case packs for this environment."""

    def __post_init__(self) -> None:
        for task in self.tasks:
            if task.environment != self.name or not task.name:
                raise UsageError(f"The task id {task.id!r} must look like '{self.name}/NAME'.")
        names = [task.name for task in self.tasks]
        if self.default_task not in names:
            raise UsageError(f"The default task of {self.name} must be one of: {', '.join(names)}.")

    def load(self) -> type[Env[Any]]:
        """The class that `env_class` names. This imports the environment's rules."""
        found: type[Env[Any]] = pkgutil.resolve_name(self.env_class)
        return found
