"""Running the `khata` command, in this process or in another, and reading what it stored."""

import contextlib
import io
import json
import os
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple
from unittest import mock

from khata.cli import main

_AMBIENT = (
    "API_BASE_URL",
    "ENV_URL",
    "HF_TOKEN",
    "KHATA_API_KEY",
    "MODEL_NAME",
    "OPENAI_API_KEY",
    "OPENAI_BASE_URL",
)


class Result(NamedTuple):
    code: int
    out: str
    err: str


def clean_environ(extra):
    """The developer's own keys and endpoints must play no part in a test."""
    return {name: value for name, value in os.environ.items() if name not in _AMBIENT} | extra


def khata(*arguments, stdin="", env=None):
    out, err, code = io.StringIO(), io.StringIO(), 0
    with (
        mock.patch.dict(os.environ, clean_environ(env or {}), clear=True),
        mock.patch.object(sys, "stdin", io.StringIO(stdin)),
        contextlib.redirect_stdout(out),
        contextlib.redirect_stderr(err),
    ):
        try:
            main([str(argument) for argument in arguments])
        except SystemExit as end:
            code = end.code
    return Result(code, out.getvalue(), err.getvalue())


def succeeds(*arguments, **keywords):
    result = khata(*arguments, **keywords)
    assert result.code == 0, result.out + result.err
    return result


@contextlib.contextmanager
def khata_process(*arguments, cwd=None, env=None):
    """The command in a process of its own, which is killed on leaving."""
    tests = {"PYTHONPATH": str(Path(__file__).parents[1])}
    with subprocess.Popen(
        [sys.executable, "-m", "khata.cli", *map(str, arguments)],
        cwd=cwd,
        env=clean_environ(tests | (env or {})),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    ) as process:
        try:
            yield process
        finally:
            process.kill()


def served(server, task, folder, episodes=2, model="scripted"):
    """The arguments that evaluate a scripted model."""
    where = "--model", model, "--base-url", server.url, "--out", folder
    return "eval", task, *where, "--episodes", episodes, "--no-baselines"


def stored_episodes(folder):
    lines = Path(folder, "episodes.jsonl").read_text().splitlines()
    return sorted(
        map(json.loads, lines), key=lambda e: (e["task"], e["agent"], e["seed"], e["repeat"])
    )


def stored_summary(folder):
    return json.loads(Path(folder, "summary.json").read_text())


def wait_until(condition, patience=120):
    deadline = time.monotonic() + patience
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.01)
