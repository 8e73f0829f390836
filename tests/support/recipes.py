"""Recipes small enough to run in seconds."""

import json

from khata.training.folder import StageFolder
from khata.training.recipe import Recipe


def stage(kind, **settings):
    usual = {"name": kind, "kind": kind, "tasks": ["credit/task1"], "steps": 3}
    usual |= {"learning_rate": 1e-3, "batch": 8}
    return usual | ({"generations": 4} if "grpo" in kind else {}) | settings


def recipe(model, *stages, **settings):
    usual = {"model": model, "bf16": False, "max_reply": 40, "options": {"brief": True}}
    return Recipe(**usual | settings, stages=stages)


def train(chosen, out, say=str, env_url=None):
    from khata.training import run

    return run.train(chosen, out, env_url, say)


def write_toml(chosen, path):
    data = chosen.model_dump(exclude_none=True)
    tables = [("[options]", data.pop("options")), *(("[[stages]]", s) for s in data.pop("stages"))]
    lines = []
    for heading, table in [("", data), *tables]:
        lines += [heading, *(f"{name} = {json.dumps(value)}" for name, value in table.items())]
    path.write_text("\n".join(lines))
    return str(path)


def column(out, chosen, name, index=0):
    return [line[name] for line in StageFolder(out, chosen, index).log()]
