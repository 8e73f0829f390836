import subprocess
import sys

import pytest

import khata
from khata.core.contract import check_contract
from khata.core.errors import EpisodeStateError, UsageError
from khata.core.registry import select


@pytest.mark.parametrize("task", khata.tasks())
def test_every_task_keeps_the_contract(task):
    assert [finding for finding in check_contract(khata.make(task)) if not finding.passed] == []


@pytest.mark.parametrize("task", khata.tasks())
def test_every_tool_has_a_schema_and_is_named_in_the_instructions(task):
    env = khata.make(task)
    for tool in env.tools:
        function = tool["function"]
        assert tool["type"] == "function" and function["description"]
        assert set(function["parameters"]["required"]) <= set(function["parameters"]["properties"])
        assert function["name"] in env.instructions


def test_an_environments_name_selects_its_tasks_once():
    chosen = [task.id for task in select(["credit/task2", "credit"])]
    assert chosen == [f"credit/task{number}" for number in (2, 1, 3, 4, 5)]
    assert [task.id for task in select([])] == khata.tasks()


def test_a_programmers_mistakes_raise_and_name_the_cause():
    with pytest.raises(UsageError, match="credit/task1"):
        khata.make("credit/task9")
    with pytest.raises(UsageError, match="breif: unknown name"):
        khata.make("credit/task1", breif=True)
    env = khata.make("credit/task1")
    with pytest.raises(EpisodeStateError, match="reset"):
        env.step("")
    with pytest.raises(UsageError, match="train, dev, test"):
        env.reset(split="validation")
    for seed in (-1, 1.5, "7", True, 2**64):
        with pytest.raises(UsageError, match="seed"):
            env.reset(seed=seed)


def test_listing_tasks_loads_nothing_heavy():
    heavy = {"numba", "torch", "openenv", "matplotlib", "sklearn", "openai"}
    code = f"import sys, khata; khata.tasks(); print(sorted({heavy} & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"


def test_another_package_adds_an_environment_by_entry_point(tmp_path):
    (tmp_path / "fourth.py").write_text(
        "from khata.core.task import Suite, Task\n"
        "SUITE = Suite('fourth', '', 'fourth:Env', (Task('fourth/only', 1, ''),), 'only')\n"
    )
    info = tmp_path / "fourth-1.dist-info"
    info.mkdir()
    (info / "METADATA").write_text("Name: fourth\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[khata.environments]\nfourth = fourth:SUITE\n")
    command = [sys.executable, "-c", "import khata; print(khata.tasks()[-1])"]
    assert subprocess.check_output(command, cwd=tmp_path, text=True).strip() == "fourth/only"
