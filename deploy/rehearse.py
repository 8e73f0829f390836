"""Run the Dockerfile's own commands without a Docker engine, and play one step against the result.

Run it as root, with a Python that other users can run: /usr/bin/python3 deploy/rehearse.py
A virtual environment stands in for the image, and the server listens on 127.0.0.1 only.
"""

import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
from pathlib import Path

PROJECT = Path(__file__).resolve().parents[1]
_MOST_SECONDS_TO_START = 120


def instructions(name: str, root: Path) -> list[str]:
    """The Dockerfile's lines of one kind, with the image's folders moved under `root`."""
    text = (PROJECT / "Dockerfile").read_text().replace("0.0.0.0", "127.0.0.1")
    text = text.replace("/tmp", f"{root}/tmp").replace("/wheels", f"{root}/wheels")
    return [line.partition(" ")[2] for line in text.splitlines() if line.startswith(f"{name} ")]


def build(root: Path) -> str:
    """Install as the image does, and give the PATH to run with."""
    source = root / "project"
    shutil.copytree(PROJECT / "src", source / "src", ignore=shutil.ignore_patterns("__pycache__"))
    for name in instructions("COPY", root)[0].split()[:-1]:
        shutil.copy(PROJECT / name, source)
    subprocess.run([sys.executable, "-m", "venv", root / "venv"], check=True)
    path = f"{root}/venv/bin:/usr/bin:/bin"
    for command in instructions("RUN", root):
        quiet = os.environ | {"PATH": path, "PIP_QUIET": "1"}
        subprocess.run(command, shell=True, check=True, cwd=source, env=quiet)
    shutil.rmtree(source)
    subprocess.run(["chmod", "-R", "a+rX,a-w", root], check=True)
    (root / "tmp").mkdir()
    (root / "tmp").chmod(0o1777)
    return path


def start_and_play(root: Path, path: str) -> None:
    pairs = " ".join(instructions("ENV", root)).split()
    variables = {"PATH": path} | dict(pair.split("=", 1) for pair in pairs)
    user, group = map(int, instructions("USER", root)[0].split(":"))
    inside = {"env": variables, "user": user, "group": group, "extra_groups": [], "cwd": root}
    health_check = json.loads(instructions("HEALTHCHECK", root)[0].partition("CMD ")[2])
    for port in instructions("EXPOSE", root)[0].split():
        socket.create_server(("127.0.0.1", int(port))).close()  # or another server would answer
    began = time.monotonic()
    with subprocess.Popen(json.loads(instructions("CMD", root)[0]), **inside) as server:
        try:
            while subprocess.run(health_check, stderr=subprocess.DEVNULL, **inside).returncode:
                if server.poll() is not None or time.monotonic() - began > _MOST_SECONDS_TO_START:
                    sys.exit("The server never became healthy.")
                time.sleep(1)
            print(f"Healthy after {time.monotonic() - began:.0f} s, as user {user}.")
            local = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            local.open("http://127.0.0.1:7860/reset", b"{}")
            reply = json.load(local.open("http://127.0.0.1:8000/step", b'{"decision": 2}'))
            print(f"Played a step: {reply['observation']['text'].splitlines()[0]}")
        finally:
            server.terminate()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        start_and_play(Path(folder), build(Path(folder)))
