"""Shortcuts for playing credit in tests."""

import khata
from khata.core.agent import play

APPROVE, CONDITIONAL, REJECT = ({"decision": number} for number in range(3))
REASON = "The file and its records were read in full, and together they support this decision."
TASKS = [f"credit/task{number}" for number in range(1, 6)]


def started(task="credit/task3", seed=0, **options):
    env = khata.make(task, **options)
    return env, env.reset(seed=seed, split="dev")


def on_desk(env):
    """The hidden truth of the application now shown."""
    return env.truth()["applications"][-1]


def find(wanted, task="credit/task5", **options):
    """An episode, played by rejecting, up to the first application that `wanted` accepts."""
    env = khata.make(task, **options)
    for seed in range(300):
        obs = env.reset(seed=seed, split="dev")
        while not obs.done:
            if wanted(on_desk(env), obs.to_dict()):
                return env, obs
            obs = env.step(REJECT)
    raise AssertionError("no such application in 300 episodes")


def finish(env, choose):
    """Play to the end with `choose(env)`, and return the observations."""
    seen = []
    while not env.done:
        seen.append(env.step(choose(env)))
    return seen


def best(env):
    return {"decision": env.episode.foresee()[0]}


def turns_of(agent_name, task="credit/task3", seed=0, **options):
    env = khata.make(task, **options)
    return env, list(play(env, env.ladder().rung(agent_name).agent(env), seed, "dev"))


def records(env, obs):
    """The results of the three tools, for the application in `obs`."""
    sector = obs.to_dict()["application_summary"]["sector"]
    calls = "get_financial_report()", "check_compliance_status()"
    return [env.step(call) for call in (*calls, f"get_market_intelligence('{sector}')")]
