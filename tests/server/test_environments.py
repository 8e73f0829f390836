"""The real environments, through OpenEnv's own clients and validators."""

import contextlib
import json
import re
import runpy
from pathlib import Path
from types import SimpleNamespace

import pytest
from openenv.cli._cli_utils import validate_env_structure
from openenv.cli._validation import validate_running_environment
from openenv.core import GenericEnvClient, MCPToolClient
from openenv.validation.graders import runtime
from openenv.validation.parsers.openenv_yaml import OpenEnvYamlParser
from openenv.validation.runner import run_validation
from openenv.validation.runtime.collector import collect_runtime_evidence
from openenv.validation.runtime.contracts import load_runtime_plan
from openenv.validation.types import Level
from support.servers import ask, scripted, serving, wire_form

import khata
from khata.core.registry import suites

PROJECT = Path(__file__).parents[2]
ENVIRONMENTS = list(suites())


def mount(server, task_id):
    return server.at("/" + task_id.partition("/")[0])


def default_task(name):
    return f"{name}/{suites()[name].default_task}"


@pytest.mark.parametrize("name", ENVIRONMENTS)
def test_openenv_validates_the_running_server(khata_server, name):
    summary = validate_running_environment(f"{khata_server.url}/{name}", 60)["summary"]
    assert (summary["passed_count"], summary["total_count"]) == (6, 6)


def failed_graders(folder, url):
    """OpenEnv's three runtime graders, on a server that is already running."""
    manifest = OpenEnvYamlParser().parse(folder)
    plan = load_runtime_plan(folder, manifest.execution)
    evidence = collect_runtime_evidence(url, plan, episode_timeout_s=120)
    subject = SimpleNamespace(manifest=manifest, runtime_evidence=evidence)
    graders = runtime.RewardWellFormedGrader, runtime.ObservationSchemaGrader
    results = [grader().run(subject) for grader in (*graders, runtime.StateContractGrader)]
    return [result for result in results if result.status.value != "pass"]


def test_the_projects_manifest_passes_the_runtime_graders(khata_server):
    assert not failed_graders(PROJECT, f"{khata_server.url}/credit")
    declared = OpenEnvYamlParser().parse(PROJECT).reward.range
    assert declared == khata.make("credit/task3").reward_range


@pytest.mark.parametrize("name", ENVIRONMENTS)
def test_a_spaces_folder_can_be_pushed_and_passes_every_grader(khata_server, name, tmp_path):
    folder = tmp_path / "space"
    runpy.run_path(PROJECT / "deploy/space.py")["main"](name, folder)
    validate_env_structure(folder)
    assert f"KHATA_ENV={name}\n" in (folder / "Dockerfile").read_text()
    assert run_validation(folder, max_level=Level.STATIC).verdict.value == "pass"
    assert not failed_graders(folder, f"{khata_server.url}/{name}")


@pytest.mark.parametrize("task_id", khata.tasks())
def test_http_and_openenvs_client_give_the_episode_played_in_process(khata_server, task_id):
    server = mount(khata_server, task_id)
    actions, expected = scripted(khata.make(task_id), 11)
    start = {"episode_id": task_id, "task_id": task_id, "seed": 11, "split": "dev"}

    replies = [server.ok("/reset", **start)]
    replies += [server.ok("/step", episode_id=task_id, action=action) for action in actions]
    with GenericEnvClient(server.url).sync() as client:
        results = [client.reset(**start), *map(client.step, actions)]
        assert client.state()["step_count"] == len(actions)

    assert [wire_form(reply["observation"]) for reply in replies] == expected
    schemas = server.get("/schema").json()
    assert expected[0].keys() <= schemas["observation"]["properties"].keys()
    assert set().union(*actions) <= schemas["action"]["properties"].keys()
    assert [(r.observation, r.reward, r.done) for r in results] == [
        (reply["observation"], wire["reward"], wire["done"])
        for reply, wire in zip(replies, expected, strict=True)
    ]


def test_the_schema_has_credits_own_action_form(khata_server):
    decision = khata_server.get("/credit/schema").json()["action"]["properties"]["decision"]
    env = khata.make("credit/task1")
    env.reset(0)
    assert {0, 1, 2} <= set(decision["enum"])
    assert not any(env.fork().step({"decision": value}).error for value in decision["enum"])


@pytest.mark.parametrize("path", ["/docs", "/credit/docs"])
def test_the_docs_page_needs_nothing_from_another_host(khata_server, path):
    page = khata_server.get(path).data.decode()
    linked = re.findall(r'(?:src|href)="(.*?)"', page)
    assert "://" not in page and any(link.endswith(".js") for link in linked)
    assert {khata_server.get(link).status for link in linked} == {200}


@pytest.mark.parametrize("name", ENVIRONMENTS)
def test_mcp_lists_and_runs_every_tool(khata_server, name):
    with MCPToolClient(f"{khata_server.url}/{name}").sync() as client:
        listed = {tool.name for tool in client.list_tools()}
        for task in suites()[name].tasks:
            env = khata.make(task.id)
            assert env.toolbox.keys() <= listed
            for tool in env.toolbox:
                client.reset(task_id=task.id, seed=3)
                assert client.call_tool("get_current_case") == env.reset(3).text
                expected = env.step({"tool_name": tool, "arguments": {}})
                assert client.call_tool(tool) == expected.text


@pytest.mark.parametrize("name", ENVIRONMENTS)
def test_an_empty_reset_starts_the_default_task_on_a_fresh_seed(khata_server, name):
    server, results = khata_server.at(f"/{name}"), []
    for _ in range(2):
        episode_id = server.post("/reset", b"").json()["observation"]["episode_id"]
        server.ok("/settle", episode_id=episode_id)
        results.append(server.get("/result", episode_id=episode_id).json())
    assert results[0]["state"]["task_id"] == default_task(name)
    assert results[0]["seed"] != results[1]["seed"]
    assert (
        server.get("/info").json().items()
        >= json.loads(json.dumps(khata.make(default_task(name)).describe())).items()
    )


def test_the_two_curl_requests_of_the_docs():
    requests = {
        "reset": '{"episode_id": "demo-001", "seed": 42, "task_id": "task2"}',
        "step": '{"episode_id": "demo-001", "action": {"decision": 2}}',
    }
    env = khata.make("credit/task2")
    expected = env.reset(42), env.step({"decision": 2})
    with serving(environment="credit") as server:
        for (route, body), obs in zip(requests.items(), expected, strict=True):
            assert body in (PROJECT / "docs/server.md").read_text()
            # As `curl -d` sends it, with no word of JSON.
            form = {"Content-Type": "application/x-www-form-urlencoded"}
            assert server.post(f"/{route}", body, form).json() == {
                "observation": {**obs.to_dict(), "episode_id": "demo-001"},
                "reward": obs.reward,
                "done": False,
            }


def test_of_eight_connections_on_one_seed_only_the_lenders_book_changes(khata_server):
    server = khata_server.at("/credit")
    start = {"task_id": "task1", "seed": 5}
    with contextlib.ExitStack() as stack:
        lender, *others = [stack.enter_context(server.socket()) for _ in range(8)]
        for socket in (lender, *others):
            ask(socket, "reset", start)
        env = khata.make("credit/task1")
        env.reset(5)
        for _ in range(8):
            untouched = env.step({"decision": 2}).to_dict()
            lent = ask(lender, "step", {"decision": 0})["data"]["observation"]
            for socket in others:
                reply = ask(socket, "step", {"decision": 2})["data"]
                assert wire_form(reply["observation"]) == untouched
    assert lent["portfolio_state"] != untouched["portfolio_state"]
