"""`khata check`: the contract, the leak search and the ladder, on the dev split."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from statistics import fmean
from typing import Any

from khata.core.agent import score
from khata.core.contract import check_contract
from khata.core.env import Env
from khata.core.ladder import Band, Finding, Rung
from khata.core.leaks import check_leaks

ORACLE_MARGIN = 0.05
IDLE_BAND = Band(high=0.10)
_ROUNDING = 1e-6


def check(env: Env[Any], episodes: int = 200) -> Iterator[Finding]:
    """Yield each finding on `env` as it is made, playing `episodes` dev seeds for each agent."""
    seeds, rungs = range(episodes), env.ladder().rungs
    lacking = {"reference", "oracle"} - {rung.name for rung in rungs}
    if lacking:
        yield Finding("the ladder is whole", False, f"no rung is named {min(lacking)!r}")
        return
    yield from check_contract(env)
    yield from check_leaks(env, seeds)
    yield _idle(env, seeds)
    yield from _ladder(env, seeds)
    for extra_check in env.ladder().checks:
        yield extra_check(env, seeds)


def _idle(env: Env[Any], seeds: Sequence[int]) -> Finding:
    scores = []
    for seed in seeds:
        env.reset(seed, "dev")
        scores.append(env.settle().score or 0.0)
    return Finding.measured("stopping at once", fmean(scores), IDLE_BAND)


def _ladder(env: Env[Any], seeds: Sequence[int]) -> Iterator[Finding]:
    rungs = env.ladder().rungs
    means: dict[str, float] = {}
    outcomes: dict[int, list[tuple[float, float]]] = defaultdict(list)
    for rung in rungs:
        scores, metrics = _climb(env, rung, seeds)
        for seed, final, figures in zip(seeds, scores, metrics, strict=True):
            outcomes[seed].append((figures["total_reward"], final))
        means[rung.name] = fmean(scores)
        yield Finding.measured(rung.name, means[rung.name], rung.band, rung.role)
        for name, band in rung.metric_bands.items():
            values = [figures[name] for figures in metrics if name in figures]
            yield Finding.measured(f"{rung.name}: {name}", fmean(values or [math.nan]), band)

    lead = max(means.values()) - means["oracle"]
    yield Finding.measured("best lead over the oracle", lead, Band(high=ORACLE_MARGIN))
    if probes := [means[rung.name] for rung in rungs if rung.role == "probe"]:
        margin = means["reference"] - max(probes)
        yield Finding("reference above every probe", margin > 0, value=margin)
    else:
        yield Finding("reference above every probe", False, "the ladder has no probe")
    if env.return_orders_scores:
        crossed = [seed for seed, pairs in outcomes.items() if _order_differs(pairs)]
        detail = f"a higher return scored lower on seed {crossed[0]}" if crossed else ""
        yield Finding("reward and score agree", not crossed, detail)


def _climb(
    env: Env[Any], rung: Rung, seeds: Sequence[int]
) -> tuple[list[float], list[dict[str, float]]]:
    agent = rung.agent(env)
    scores, metrics = [], []
    for seed in seeds:
        scores.append(score(env, agent, seed, "dev"))
        metrics.append(env.metrics())
    return scores, metrics


def _order_differs(outcomes: list[tuple[float, float]]) -> bool:
    return any(
        high_return > low_return + _ROUNDING and its_score < other_score - _ROUNDING
        for high_return, its_score in outcomes
        for low_return, other_score in outcomes
    )
