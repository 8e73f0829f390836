"""Following a page of the manual as its reader would, but small and with nothing beyond loopback.

Bash runs each `sh` block as it is written. Its `khata` is a function that hands the arguments to
this process, which cuts them down and runs them without a new start of Python.
"""

import contextlib
import os
import re
import shutil
import socket
import subprocess
import sys
import textwrap
from pathlib import Path
from typing import NamedTuple
from unittest import mock

from support.command import clean_environ, khata, succeeds
from support.model_server import model_server, say
from support.servers import server_process
from support.transformers_server import free_port

ROOT = Path(__file__).parents[2]

_PARTS = re.compile(r"^ *```(\w*)\n(.*?)^ *```|^(\|[^\n]*)", re.MULTILINE | re.DOTALL)
_KHATA = """
set -eo pipefail
curl() { command curl --fail --silent "$@"; }
khata() {
  printf '%s\\0' "$@" > "$NOTES/arguments"
  PWD=$PWD env -0 > "$NOTES/environment"
  if [ -p /dev/stdin ]; then cat; fi > "$NOTES/input"
  echo >&"$LINE" && read -r status <&"$LINE" && cat "$NOTES/output" && return "$status"
}
"""
_MY_MODULE = """
class MyAgent:
    def reset(self, instructions, tools): ...
    def act(self, obs): return "Let me see."
"""
_PLACEHOLDERS = {
    "TASK": "credit/task1",
    "NAME": "name",
    "MODEL": "model",
    "DIR": "folder",
    "N": "2",
    "S": "1",
    "RUN": "runs/of-rules",
    "RUN_A": "runs/of-rules",
    "RUN_B": "runs/of-surface",
}


class Snippet(NamedTuple):
    kind: str
    """`sh`, `python`, or `table` for a command in a table."""
    code: str


def snippets(page):
    found = []
    for language, block, row in _PARTS.findall(page.read_text()):
        block = textwrap.dedent(block)
        if language == "python":
            found.append(Snippet("python", block))
        elif language in ("sh", "bash", "shell"):
            found.append(Snippet("sh", block.replace("\\\n", "")))
        elif typed := re.findall(r"^\$ (.*)", block.replace("\\\n", ""), re.MULTILINE):
            found.append(Snippet("sh", "\n".join(typed)))
        for command in re.findall(r"`(khata [^`]*)`", row):
            if command.count(" ") > 1 or f"| `{command}` |" in row:  # else a name in a sentence
                found.append(Snippet("table", re.sub(r"[][…]", "", command)))
    return list(dict.fromkeys(found))


def filled(command):
    names = "|".join(_PLACEHOLDERS)
    return re.sub(rf"(?<=[ =])({names})(?!\S)", lambda name: _PLACEHOLDERS[name[0]], command)


class Reader:
    """`tiny_model` is called for a model's folder only when a command needs one."""

    def __init__(self, folder, model_url, stack, tiny_model):
        self._folder, self._model_url, self._tiny_model = folder, model_url, tiny_model
        self._port = str(free_port())
        self._serving = stack.enter_context(contextlib.ExitStack())
        self._variables = {}

    def follow(self, snippet):
        code = snippet.code.replace("7860", self._port).replace("/tmp/", f"{self._folder}/")
        if snippet.kind == "python":
            exec(code, self._variables)
            return
        for name, agent in (r"RUN(_A)?", "rules"), ("RUN_B", "surface"):
            if re.search(rf" {name}\b", code):
                played = "--agent", agent, "--episodes", 2, "--no-baselines"
                succeeds("eval", "credit/task1", *played, "--out", f"runs/of-{agent}")
        code = re.sub(r"(?<=[ .]episodes[ =])\d+", "1", code)  # in Inspect's and verifiers' words
        self._bash(filled(re.sub(r"(?<=[ =])URL(_[A-Z])?\b", self._model_url, code)))

    def _bash(self, script):
        notes = self._folder / ".notes"
        notes.mkdir(exist_ok=True)
        ours, theirs = socket.socketpair()
        env = os.environ | {"NOTES": str(notes), "LINE": str(theirs.fileno())}
        command, line = ["bash", "-c", _KHATA + script], [theirs.fileno()]
        with subprocess.Popen(command, env=env, stdin=subprocess.DEVNULL, pass_fds=line) as bash:
            theirs.close()
            with ours:
                while ours.recv(1):
                    arguments, variables = (
                        (notes / name).read_text().split("\0")[:-1]
                        for name in ("arguments", "environment")
                    )
                    variables = dict(pair.split("=", 1) for pair in variables)
                    with contextlib.chdir(variables["PWD"]):
                        said = self._khata(arguments, variables, (notes / "input").read_text())
                    (notes / "output").write_text(said)
                    ours.sendall(b"0\n")
        assert bash.returncode == 0, script

    def _khata(self, arguments, variables, typed):
        command = arguments[0]
        if command == "serve" and "--help" not in arguments:
            self._serve(arguments[1:], variables)
            return ""
        for index, flag in enumerate(arguments[:-1]):
            if flag in ("--base-url", "--judge-base-url"):
                arguments[index + 1] = self._model_url
            elif flag == "--api-key-var":
                variables.setdefault(arguments[index + 1], "a-key")
        result = khata(*self._cut_down(arguments), stdin=typed, env=variables)
        # The bands are stated for hundreds of seeds, so on a few some are missed.
        checked = command == "check" and "checks missed:" in result.out
        assert result.code == 0 or checked, f"khata {' '.join(arguments)}\n{result.out}{result.err}"
        return result.out

    def _serve(self, arguments, variables):
        self._serving.close()
        port = [] if "--port" in arguments else ["--port", self._port]
        server = self._serving.enter_context(server_process(*arguments, *port, **variables))
        assert server.get("/health").status == 200

    def _cut_down(self, arguments):
        """Of a flag given twice, the last counts."""
        match arguments:
            case ["eval", *rest] if "--model" in rest and "--base-url" not in rest:
                for index, flag in enumerate(arguments):
                    if flag == "--model" and not Path(arguments[index + 1]).is_dir():
                        arguments[index + 1] = self._tiny_model()
                return *arguments, "--episodes", 1, "--max-tokens", 2
            case ["eval" | "check", *_]:
                return *arguments, "--episodes", 2
            case ["dataset", *_]:
                return *arguments, "--rows", 20
            case ["train", recipe, *_]:
                return *arguments, *(f"--set={change}" for change in self._little_training(recipe))
        return arguments

    def _little_training(self, recipe):
        from khata.training.recipe import load_recipe

        chosen = load_recipe(recipe)
        if chosen.is_ppo:
            return "stages.steps=2", "stages.envs=16", "stages.batch=256"
        groups = (f"{one.name}.generations=2" for one in chosen.stages if "grpo" in one.kind)
        sizes = "stages.steps=1", "stages.batch=4", "max_reply=4", "max_length=4096"
        return f"model={self._tiny_model()}", "bf16=false", *sizes, *groups


@contextlib.contextmanager
def reader(folder, tiny_model):
    """A reader in `folder`, which gets the checkout's examples and the files that pages assume."""
    shutil.copytree(ROOT / "examples", folder / "examples")
    (folder / "deploy").symlink_to(ROOT / "deploy")
    shutil.copy(ROOT / "examples/cases/credit/loans.csv", folder)
    (folder / "my_module.py").write_text(_MY_MODULE)
    with contextlib.ExitStack() as stack:
        server = stack.enter_context(model_server(lambda _: say('{"score": 0.7}'), False))
        tools = Path(sys.executable).parent, ROOT / ".venv/verifiers/bin"
        variables = {
            "PATH": os.pathsep.join(map(str, [*tools, os.environ["PATH"]])),
            "HF_HUB_OFFLINE": "1",
            "KHATA_TOKEN": "",
            "MODEL_NAME": "name",
            **dict.fromkeys(["KHATA_API_KEY", "OPENAI_API_KEY"], "a-key"),
            **dict.fromkeys(["API_BASE_URL", "OPENAI_BASE_URL"], server.url),
            # A page that names an outside host fails here, and never reaches it.
            **dict.fromkeys(["http_proxy", "https_proxy"], server.url.removesuffix("/v1")),
            "no_proxy": "127.0.0.1,localhost",
        }
        stack.enter_context(mock.patch.dict(os.environ, clean_environ(variables), clear=True))
        stack.enter_context(contextlib.chdir(folder))
        yield Reader(folder, server.url, stack, tiny_model)
