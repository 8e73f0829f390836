"""Finding environments: the folders of `khata.envs`, then other packages' entry points."""

from __future__ import annotations

import functools
import importlib
import pkgutil
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from khata.core.errors import KhataError, UsageError
from khata.core.task import Suite, Task

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint

    from khata.core.env import Env

ENTRY_POINT_GROUP = "khata.environments"


@functools.cache
def suites() -> dict[str, Suite]:
    """Every environment, by name."""
    from importlib.metadata import entry_points  # slow to import, and `--help` never needs it

    package = importlib.import_module("khata.envs")
    folders = pkgutil.iter_modules(package.__path__, "khata.envs.")
    modules = [importlib.import_module(folder.name) for folder in folders]
    found = [module.SUITE for module in modules if hasattr(module, "SUITE")]
    found += map(_outside_suite, entry_points(group=ENTRY_POINT_GROUP))
    by_name: dict[str, Suite] = {}
    for suite in found:
        if by_name.setdefault(suite.name, suite) is not suite:
            raise UsageError(f"Two installed packages both define the environment {suite.name!r}.")
    return by_name


def _outside_suite(entry: EntryPoint) -> Suite:
    """Every command loads these, so a broken one must say which package to mend or remove."""
    source = f"The entry point {entry.value} of the package {entry.dist and entry.dist.name}"
    try:
        suite = entry.load()
    except Exception as error:
        raise KhataError(f"{source} failed to load. {type(error).__name__}: {error}") from error
    if not isinstance(suite, Suite):
        raise KhataError(f"{source} must name a khata.core.task.Suite.")
    return suite


@functools.cache
def _tasks_by_id() -> dict[str, Task]:
    return {task.id: task for suite in suites().values() for task in suite.tasks}


def tasks() -> list[str]:
    """The id of every task."""
    return list(_tasks_by_id())


def get_task(task_id: str) -> Task:
    if task_id not in _tasks_by_id():
        raise UsageError(f"Unknown task {task_id!r}. The tasks are: {', '.join(tasks())}.")
    return _tasks_by_id()[task_id]


def select(names: Iterable[str], cases: str | None = None) -> list[Task]:
    """The tasks that `names` mean, once each. An environment's name means all of its tasks,
    and no names at all mean every task. With `cases`, both mean the tasks of that pack."""
    chosen: list[Task] = []
    if cases:
        from khata.core.packs import open_pack  # slow to import

        pack = open_pack(cases)
        for name in list(names) or [pack.environment]:
            chosen += map(get_task, pack.tasks) if name == pack.environment else select([name])
        for task in chosen:
            pack.require(task)
        return list(dict.fromkeys(chosen))
    for name in list(names) or suites():
        chosen += suites()[name].tasks if name in suites() else [get_task(name)]
    return list(dict.fromkeys(chosen))


def default_task(name: str, cases: str | None = None) -> Task:
    """The task `name`, or the one to start when `name` is a whole environment."""
    if name in suites() and not cases:
        return get_task(f"{name}/{suites()[name].default_task}")
    return select([name], cases)[0]


def make(task_id: str, /, **options: Any) -> Env[Any]:
    """A new environment for one task. Call `reset` on it to start an episode."""
    task = get_task(task_id)
    return suites()[task.environment].load()(task, **options)
