"""What the registry knows of an environment without importing its rules."""

from dataclasses import dataclass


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
