"""`khata list`: the tasks, their versions and their built-in agents."""

from khata.cli.options import Tasks
from khata.core import registry


def list_tasks(tasks: Tasks = None) -> None:
    """List the tasks, their versions and their built-in agents."""
    from khata.cli import terminal

    listed = terminal.table("Task", "Version", "Summary")
    ladders: dict[tuple[tuple[str, str], ...], list[str]] = {}
    for task in registry.select(tasks or ()):
        listed.add_row(task.id, str(task.version), task.summary)
        rungs = registry.make(task.id).ladder().rungs
        ladders.setdefault(tuple((rung.role, rung.name) for rung in rungs), []).append(task.id)

    agents = terminal.table("Tasks", "Role", "Built-in agents")
    for ladder, task_ids in ladders.items():
        roles = dict.fromkeys(role for role, _ in ladder)
        for index, role in enumerate(roles):
            names = ", ".join(name for own, name in ladder if own == role)
            agents.add_row("" if index else _shortened(task_ids), role, names)
        agents.add_section()
    terminal.console().print(listed, "", agents, sep="\n")


def _shortened(task_ids: list[str]) -> str:
    environment = registry.get_task(task_ids[0]).environment
    whole = [task.id for task in registry.select([environment])] == task_ids
    return environment if whole else ", ".join(task_ids)
