"""Helpers for the investigation's tests."""

import functools

import khata
from khata.core.agent import play

LEVELS = ("easy", "medium", "hard", "expert")


def make(level, **options):
    return khata.make(f"investigation/task_{level}", **options)


def act(env, action_type, **fields):
    return env.step({"action_type": action_type, **fields})


def peek(env, action_type, **fields):
    """An action's result, without spending a step."""
    return act(env.fork(), action_type, **fields).to_dict()["action_result"]


def statement(env, account_id):
    rows, page = [], 1
    while found := peek(env, "query_transactions", account_id=account_id, page=page):
        rows, page = rows + found, page + 1
    return rows


def actions_of(env, agent_name, seed):
    agent = env.ladder().rung(agent_name).agent(env)
    return [turn.action for turn in play(env, agent, seed, "dev")][1:]


@functools.cache
def _solved(level, seed, agent_name):
    env = make(level)
    *looks, report = actions_of(env, agent_name, seed)
    env.reset(seed, "dev")
    seen = []
    for action in looks:
        result = env.step(action).to_dict()["action_result"]
        seen += [row["txn_id"] for row in result] if isinstance(result, list) else []
    return env, report["arguments"], seen


def solved(level, seed, agent_name="reference"):
    """An episode one step from its end, the right report, and the transactions seen so far."""
    env, report, seen = _solved(level, seed, agent_name)
    return env.fork(), dict(report), list(seen)


def graded(env, report, **changes):
    return act(env.fork(), "submit_report", **{**report, **changes}).score


def seed_of(case_type):
    """The first dev seed of the expert task that has this type."""
    env = make("expert")
    for seed in range(500):
        env.reset(seed, "dev")
        if env.truth()["case_type"] == case_type:
            return seed
    raise LookupError(case_type)
