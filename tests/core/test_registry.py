import subprocess
import sys

import pytest
from support.command import khata_process

import khata
from khata.core.contract import check_contract
from khata.core.errors import EpisodeStateError, UsageError
from khata.core.registry import select


@pytest.mark.parametrize("task", khata.tasks())
def test_every_task_keeps_the_contract(task):
    assert [finding for finding in check_contract(khata.make(task)) if not finding.passed] == []


@pytest.mark.parametrize("task", khata.tasks())
def test_every_tool_has_a_schema(task):
    for tool in khata.make(task).tools:
        parameters = tool["function"]["parameters"]
        assert tool["type"] == "function"
        assert set(parameters["required"]) <= set(parameters["properties"])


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


@pytest.mark.parametrize(
    ("suite", "cause"),
    [
        ("import no_such_module", "No module named 'no_such_module'"),
        ("SUITE = 'fourth'", "must name a khata.core.task.Suite"),
        ("SUITE = Suite('fourth', '', 'a:B', (Task('only', 1, ''),), 'only')", "'fourth/NAME'"),
        ("SUITE = Suite('fourth', '', 'a:B', (Task('fourth/a', 1, ''),), 'fourth/a')", "one of: a"),
    ],
)
def test_a_broken_package_is_named_in_one_line(tmp_path, suite, cause):
    (tmp_path / "fourth.py").write_text(f"from khata.core.task import Suite, Task\n{suite}\n")
    info = tmp_path / "khata_fourth-1.dist-info"
    info.mkdir()
    (info / "METADATA").write_text("Name: khata-fourth\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[khata.environments]\nfourth = fourth:SUITE\n")
    with khata_process("list", cwd=tmp_path) as process:
        (line,) = process.stdout.readlines()
        assert process.wait() == 1
    assert "package khata-fourth" in line and cause in line
