"""What training claims that needs no language model: credit by forking, and PPO's exploit hunt.

The PPO runs take their recipes' own seeds. They are kept in runs/, and finished ones are scored
without training again.
"""

import random
import shutil
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean
from typing import Any

import khata
from benchmarks.timing import Result
from khata.core.env import Env
from khata.core.ladder import Band
from khata.evaluation.statistics import estimate
from khata.training.folder import StageFolder
from khata.training.recipe import load_recipe

SEEDS, STATES_PER_SEED = 100, 5
FORKS = 8
POLICIES = {"random": 0.0, "half-trained": 0.5}
"""How often each takes the best decision on purpose. Otherwise it decides at random."""


def _best(env: Env[Any]) -> int:
    """The decision with the highest expected payoff, from the true PD."""
    return env.episode.foresee()[0]


def _draw(env: Env[Any], skill: float, chance: random.Random) -> int:
    return _best(env) if chance.random() < skill else chance.randrange(3)


def _hit(samples: list[tuple[int, float]], best: int) -> float:
    """Whether the decision with the highest mean advantage is the best. A tie is shared, and a
    group that holds one decision has no advantage, so it counts as a guess."""
    returns = defaultdict(list)
    for decision, value in samples:
        returns[decision].append(value)
    if len(returns) < 2:
        return 1 / 3
    means = {decision: round(fmean(values), 9) for decision, values in returns.items()}
    leaders = [decision for decision, mean in means.items() if mean == max(means.values())]
    return (best in leaders) / len(leaders)


def _by_episode(env: Env[Any], seed: int, skill: float, chance: random.Random) -> dict[Any, list]:
    """For each applicant and step, the decision and the return of each episode that met it."""
    samples = defaultdict(list)
    for _ in range(10 * FORKS):
        env.reset(seed, "dev")
        taken = {}
        while not env.done:
            state = env.episode.scene.step, env.episode.scene.tag
            taken[state] = _draw(env, skill, chance)
            env.step({"decision": taken[state]})
        for state, decision in taken.items():
            samples[state].append((decision, env.episode.book["total_reward"]))
    return samples


def _by_forking(env: Env[Any], skill: float, chance: random.Random) -> list[tuple[int, float]]:
    decisions, returns = [_draw(env, skill, chance) for _ in range(FORKS)], {}
    for decision in set(decisions):
        fork = env.fork()
        obs = fork.step({"decision": decision})
        returns[decision] = obs.reward + env.curriculum().finish(fork, obs)
    return [(decision, returns[decision]) for decision in decisions]


def _hit_rates(env: Env[Any], seed: int, skill: float) -> tuple[float, float]:
    """Of forks and of whole episodes, on the same states of one seed."""
    chance = random.Random(seed)
    whole, states = _by_episode(env, seed, skill, chance), []
    env.reset(seed, "dev")
    while not env.done:
        samples = whole[env.episode.scene.step, env.episode.scene.tag]
        if len(samples) == 10 * FORKS:  # only where whole episodes had their full ten times
            states.append((env.fork(), samples))
        env.step({"decision": _draw(env, skill, chance)})
    states = chance.sample(states, min(STATES_PER_SEED, len(states)))
    forked = fmean(_hit(_by_forking(state, skill, chance), _best(state)) for state, _ in states)
    return forked, fmean(_hit(samples, _best(state)) for state, samples in states)


def forking(seed: int, folder: Path) -> Iterator[Result]:
    for task in "credit/task1", "credit/task3":
        for policy, skill in POLICIES.items():
            rates = [_hit_rates(khata.make(task), seed + n, skill) for n in range(SEEDS)]
            forked, whole = map(fmean, zip(*rates, strict=True))
            lead = estimate([one - other for one, other in rates])
            yield Result(
                f"Best decision picked, {task}, {policy} policy",
                f"{forked:.1%} from {FORKS} forks (lead {lead.low:+.1%} to {lead.high:+.1%})",
                f"{whole:.1%} from {10 * FORKS} episodes",
                forked / whole,
                Band(low=1.0),
            )


def ppo(seed: int, folder: Path) -> Iterator[Result]:
    from stable_baselines3 import PPO

    from khata.training.ppo import POLICY, scores
    from khata.training.run import train

    usual, blind = load_recipe("ppo"), load_recipe("ppo-blind")
    # The recipe clips rewards, which could hide an exploit. This goes on with the raw return.
    raw = blind.stages[0].model_copy(update={"steps": 100, "learning_rate": 2e-4, "entropy": 0.002})
    hunter = usual.model_copy(update={"stages": [*usual.stages, raw]})
    for name, recipe, band in (
        ("ppo", usual, Band(0.70, 1.05)),
        ("ppo-raw", hunter, Band(high=1.05)),
        ("ppo-blind", blind, Band(high=0.10)),
    ):
        out = Path("runs", name)
        if recipe is hunter and not out.exists():
            shutil.copytree(Path("runs", "ppo"), out)
        model = PPO.load(train(recipe, out, say=lambda line: None) / POLICY)
        logs = (StageFolder(out, recipe, index).log() for index in range(len(recipe.stages)))
        minutes = sum(line["seconds"] for log in logs for line in log) / 60
        score = estimate(scores(model, khata.make("credit/task3"), "test"))
        measured = f"{score.mean:.3f} ({score.low:.3f} to {score.high:.3f})"
        yield Result(f"{name}, {minutes:.1f} minutes", measured, "the oracle, 1", score.mean, band)
