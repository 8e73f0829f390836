"""Write the folder that `openenv push` turns into a Hugging Face Space for one environment.

python deploy/space.py dispute /tmp/khata-dispute
"""

import json
import shutil
from pathlib import Path
from typing import Any

import typer
import yaml

from khata import make
from khata.core.agent import play
from khata.core.env import Env
from khata.core.registry import suites
from khata.core.task import Suite

PROJECT = Path(__file__).resolve().parents[1]
_MOST_PROBE_ACTIONS = 100  # OpenEnv's limit
_CARD = """\
---
title: Khata {name}
sdk: docker
app_port: 7860
base_path: /web
license: mit
tags:
  - openenv
---

# Khata: {name}

{summary}

Play it at `/web`, or connect any OpenEnv client. The routes are listed at `/docs`.
"""
_CLIENT = '''\
"""The typed client: `RemoteEnv(url, "{name}/{default_task}")`."""

from khata.core.remote import RemoteEnv

__all__ = ["RemoteEnv"]
'''


def main(environment: str, folder: Path) -> None:
    # The folder holds Khata's source alone, so another package's environment would not start.
    own = [name for name, suite in suites().items() if suite.env_class.startswith("khata.")]
    if environment not in own:
        raise typer.BadParameter(f"The environments are: {', '.join(own)}.")
    if folder.exists():
        raise typer.BadParameter(f"{folder} already exists.")
    suite = suites()[environment]
    env = make(f"{suite.name}/{suite.default_task}")
    shutil.copytree(PROJECT / "src", folder / "src", ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "LICENSE"):
        shutil.copy(PROJECT / name, folder)
    dockerfile = (PROJECT / "Dockerfile").read_text()
    files = {
        "Dockerfile": dockerfile.replace("KHATA_ENV=credit", f"KHATA_ENV={suite.name}"),
        "README.md": _CARD.format_map(vars(suite)),
        "__init__.py": "",
        "client.py": _CLIENT.format_map(vars(suite)),
        "openenv.yaml": yaml.safe_dump(_manifest(suite, env), sort_keys=False),
        "probe.json": json.dumps(_probe(env), indent=1),
    }
    for name, text in files.items():
        (folder / name).write_text(text, encoding="utf-8")
    typer.echo(f"Next: openenv push {folder} --repo-id YOUR_NAME/khata-{suite.name}")


def _manifest(suite: Suite, env: Env[Any]) -> dict[str, Any]:
    manifest: dict[str, Any] = yaml.safe_load((PROJECT / "openenv.yaml").read_text())
    manifest |= {"name": f"khata_{suite.name}", "variables": {"KHATA_ENV": suite.name}}
    manifest["validation"]["reward"]["range"] = list(env.reward_range)
    manifest["validation"]["execution"]["probe_path"] = "probe.json"
    return manifest


def _probe(env: Env[Any]) -> dict[str, Any]:
    """What OpenEnv's runtime graders will play: the reference's own episode."""
    _, *turns = play(env, env.ladder().rung("reference").agent(env), 0, "dev")
    actions = [{"llm_output": act} if isinstance(act, str) else act for act, _ in turns]
    return {
        "plan_schema_version": "1",
        "reset": {"episode_id": "probe", "seed": 0, "options": {"split": "dev"}},
        "actions": actions[:_MOST_PROBE_ACTIONS],
    }


if __name__ == "__main__":
    typer.run(main)
