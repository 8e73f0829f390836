"""A good episode as a model would write it, to replay through another library."""

import json

import khata
from khata.core.agent import play

ONE_OF_EACH = ["credit/task3", "investigation/task_medium", "dispute/chain"]


def scripted_episode(task, seed=0, split="dev"):
    """The reference's moves as (tool, arguments), the texts that led to them, and the score."""
    env = khata.make(task)
    turns = list(play(env, env.ladder().rung("reference").agent(env), seed, split))
    calls = [as_call(env, turn.action) for turn in turns[1:]]
    env.reset(seed, split)
    seen = [turns[0].obs] + [env.step(as_text(call)) for call in calls]
    assert seen[-1].score > 0.3
    return calls, [obs.text for obs in seen], seen[-1].score


def as_text(call):
    return json.dumps({"name": call[0], "arguments": call[1]})


def as_call(env, action):
    if "tool_name" in action:
        return action["tool_name"], action.get("arguments", {})
    fields = dict(action)
    name = fields.pop("action_type", None) or next(
        name for name, tool in env.toolbox.items() if fields.keys() <= set(tool.parameters)
    )
    return name, fields
