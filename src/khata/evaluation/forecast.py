"""What a run would ask of its models, worked out from the reference's play and with no call."""

import json
from typing import Any

from khata.agents.model import CHARACTERS_A_TOKEN, Usage
from khata.core.agent import play
from khata.core.env import Env
from khata.core.errors import UsageError
from khata.evaluation.plan import Plan
from khata.evaluation.replay import replay_env

_SAMPLE = 10
"""The plan's first seeds, which stand for the rest."""


def forecast(plan: Plan) -> dict[str, dict[str, Usage]]:
    """By model and task, for the whole plan."""
    models = {name: spec.model for name, spec in plan.agents.items() if spec.model}
    if not models:
        raise UsageError("--estimate needs --model. The other agents use no tokens.")
    envs = [replay_env(plan, task) for task in plan.tasks]
    return {
        name: {env.task.id: _usage(plan, env, model.tool_calls == "native") for env in envs}
        for name, model in models.items()
    }


def _usage(plan: Plan, env: Env[Any], native: bool) -> Usage:
    advice = plan.memory.advice(env.task.environment) if plan.memory else ""
    prefix = len(env.instructions + advice) + (len(json.dumps(env.tools)) if native else 0)
    seeds = plan.seeds[:_SAMPLE]
    calls = read = written = 0
    for seed in seeds:
        conversation = 0
        for action, obs in play(env, env.ladder().rung("reference").agent(env), seed, plan.split):
            if action is not None:
                reply = len(action if isinstance(action, str) else json.dumps(action, default=str))
                calls, read, written = calls + 1, read + prefix + conversation, written + reply
                conversation += reply
            conversation = len(obs.text) + (0 if obs.fresh else conversation)
    scale = plan.episodes * plan.repeats / len(seeds)
    tokens = scale / CHARACTERS_A_TOKEN
    return Usage(round(calls * scale), round(read * tokens), 0, round(written * tokens))
