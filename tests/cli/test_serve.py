import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from support.model_server import model_server, say
from support.servers import server_process, serving

from khata.cli import main
from khata.server.listen import bind

PROJECT = Path(__file__).parents[2]


def run(*arguments):
    with pytest.raises(SystemExit) as ending:
        main([str(argument) for argument in arguments])
    return ending.value.code


@pytest.fixture(autouse=True)
def plain_environment(monkeypatch):
    for name in ("KHATA_TOKEN", "KHATA_ENV", "ENV_URL"):
        monkeypatch.delenv(name, raising=False)


@pytest.mark.parametrize("private", [["--runs", "."], ["--judge-model", "m"]])
def test_it_refuses_to_put_private_data_on_the_network(capsys, monkeypatch, private):
    monkeypatch.setattr("khata.server.listen.bind", lambda *_: pytest.fail("it would listen"))
    assert run("serve", "--host", "0.0.0.0", *private) == 2
    assert "KHATA_TOKEN" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["loans"], "credit"),
        (["credit", "--option", "dense_rewards=true"], "dense_rewards"),
        (["credit", "--option", "brief=perhaps"], "brief"),
    ],
)
def test_a_wrong_command_names_the_cause(capsys, arguments, cause):
    assert run("serve", "--port", 0, *arguments) == 2
    assert cause in capsys.readouterr().err


def test_a_port_in_use_is_named(capsys):
    with bind("127.0.0.1", 0) as taken:
        port = taken.getsockname()[1]
        assert run("serve", "--port", port) == 2
    assert f"port {port}" in capsys.readouterr().err


def test_without_the_extra_it_names_the_install_command(capsys, monkeypatch):
    monkeypatch.setitem(sys.modules, "uvicorn", None)
    monkeypatch.delitem(sys.modules, "khata.server.listen")
    monkeypatch.delattr("khata.server.listen")
    assert run("serve") == 1
    assert "khata[serve]" in capsys.readouterr().err


def stored(folder):
    episodes = map(json.loads, (folder / "episodes.jsonl").read_text().splitlines())
    by_key = {(e["task"], e["agent"], e["seed"]): e | {"seconds": None} for e in episodes}
    return by_key, json.loads((folder / "summary.json").read_text())["results"]


def test_eval_through_a_server_stores_what_it_does_in_process(tmp_path):
    command = ["eval", "--agent", "reference", "--episodes", 2, "--no-baselines", "--workers", 1]
    assert run(*command, "--option", "brief=true", "--out", tmp_path / "here") == 0
    with serving(options={"brief": True}) as server:
        assert run(*command, "--env-url", server.url, "--out", tmp_path / "there") == 0
    assert stored(tmp_path / "there") == stored(tmp_path / "here")


@pytest.mark.slow
def test_inference_prints_only_openenvs_lines(tmp_path):
    answer = say('{"label": "partial_payment"}')
    with serving(environment="dispute") as server, model_server(lambda _: answer) as model:
        variables = {"MODEL_NAME": "m", "API_BASE_URL": model.url, "ENV_URL": server.url}
        for _ in range(2):  # a validator may run it again in the same folder
            lines = subprocess.run(
                [sys.executable, PROJECT / "inference.py"],
                env=os.environ | variables | {"HF_TOKEN": "not-a-key"},
                cwd=tmp_path,
                stdout=subprocess.PIPE,
                text=True,
                check=True,
            ).stdout
            episode = (
                r"\[START\] task=\w+ env=dispute model=m\n"
                r"(\[STEP\] step=\d+ action=.+ reward=\d\.\d\d done=(true|false) error=.+\n)+"
                r"\[END\] success=(true|false) steps=\d+ score=0\.\d{3} rewards=[\d.,]+\n"
            )
            assert re.fullmatch(f"({episode}){{4}}", lines), lines


@pytest.mark.slow
def test_another_packages_environment_is_served_and_nothing_calls_out(tmp_path):
    package = tmp_path / "coins-1.dist-info"
    package.mkdir()
    (package / "METADATA").write_text("Name: coins\nVersion: 1\n")
    (package / "entry_points.txt").write_text("[khata.environments]\ncoins = support.coins:SUITE\n")
    (tmp_path / "sitecustomize.py").write_text(
        "import os, sys\n"
        "calls = ('socket.connect', 'socket.getaddrinfo', 'socket.sendto')\n"
        "sys.addaudithook(lambda event, _: event in calls and os._exit(9))\n"
    )
    path = os.pathsep.join([str(tmp_path), str(PROJECT / "tests")])
    with server_process("--option", "stake=3", PYTHONPATH=path, KHATA_TOKEN="key") as server:
        token = {"Authorization": "Bearer key"}
        assert server.post("/coins/reset").status == 401
        assert server.post("/coins/reset", headers=token).json()["observation"]["text"] == "Coin 1."
        assert server.get("/coins/info", token).json()["task"]["options"]["stake"] == 3
