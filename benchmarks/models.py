"""Evaluating a served model: beside Inspect, with reflection, on a slow server, and at length."""

import os
import tempfile
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from inspect_ai.log import read_eval_log

import khata
from benchmarks import scripted_model as model
from benchmarks.peers import inspect_loop
from benchmarks.timing import KHATA, NO_TARGET, Result, Usage, amount, command_usage, rates, speed
from khata.adapters.inspect import TASKS
from khata.agents.model import ModelSettings
from khata.core.ladder import Band
from khata.evaluation.lineup import make_plan
from khata.evaluation.runner import Limits, evaluate

ROUNDS = {2: 3, 200: 1}
"""By the number of episodes: a small run, and ten times the usual one."""
SLOTS = 64


def play(
    url: str,
    seeds: range,
    name: str = model.INSTANT,
    task: str = model.TASK,
    concurrency: int = model.CONCURRENCY,
    **fields: object,
) -> int:
    """Returns the number of calls made."""
    models = [ModelSettings(name=name, base_url=url)]
    plan = make_plan([task], models=models, seed=seeds[0], episodes=len(seeds), **fields)
    with tempfile.TemporaryDirectory() as folder:
        summary, _ = evaluate(plan, Path(folder), Limits(concurrency), baselines=False)
    assert summary.complete
    return summary.spent.calls


def command(url: str, seeds: range, name: str, *more: str) -> Usage:
    with tempfile.TemporaryDirectory() as folder:
        cases = "--seed", seeds[0], "--episodes", len(seeds), "--out", folder
        served = "--model", name, "--base-url", url, "--concurrency", model.CONCURRENCY
        return command_usage(KHATA, "eval", model.TASK, *served, *cases, *more)


def inspect_command(url: str, seeds: range) -> Usage:
    suite, _, task = model.TASK.partition("/")
    cases = f"-Ttask={task}", f"-Tseed={seeds[0]}", f"-Tepisodes={len(seeds)}"
    served = "--model", f"openai-api/local/{model.INSTANT}", "--max-connections", model.CONCURRENCY
    words = "eval", f"khata/{suite}", *cases, *served, "--display", "none", "--no-log-realtime"
    variables = os.environ | {"LOCAL_BASE_URL": url, "LOCAL_API_KEY": "none"}
    with tempfile.TemporaryDirectory() as folder:
        inspect = KHATA.with_name("inspect")
        usage = command_usage(inspect, *words, "--log-dir", folder, variables=variables)
        (log,) = Path(folder).glob("*.eval")
        assert read_eval_log(log, header_only=True).status == "success"
    return usage


def calls(url: str, seeds: range) -> Iterator[Result]:
    def adapted() -> int:
        suite, _, task = model.TASK.partition("/")
        return inspect_loop.evaluate(TASKS[suite](task, len(seeds), seeds[0]), url)

    small = len(seeds) == min(ROUNDS)
    ours, reflecting, adapter, theirs = rates(
        partial(play, url, seeds),
        partial(play, url, seeds, reflect=model.CONCURRENCY, split="train"),
        adapted,
        lambda: inspect_loop.evaluate(inspect_loop.own_task(seeds), url),
        rounds=ROUNDS[len(seeds)],
        warm_up=small,
    )
    size, peer = f"{len(seeds)} episodes", "Inspect's own loop"
    yield speed(f"eval, {size}: Python", ours, peer, theirs, NO_TARGET if small else Band(low=2))
    yield speed(f"eval, {size}: the Inspect adapter", adapter, peer, theirs)
    yield speed(f"reflection, {size}: Python", reflecting, "with none", ours)
    made = play(url, seeds)
    plain, learning = (
        made / command(url, seeds, model.INSTANT, "--no-baselines", *flags).cpu_seconds
        for flags in ((), ("--reflect",))
    )
    inspects = made / inspect_command(url, seeds).cpu_seconds
    yield speed(f"eval, {size}: command", plain, "`inspect eval` with the adapter", inspects)
    yield speed(f"reflection, {size}: command", learning, "with none", plain)


def slots(url: str, seed: int) -> Result:
    """By the clock on the wall, from the start of the run to its summary."""
    khata.make("credit/task3").reset(seed)
    start = time.perf_counter()
    made = play(url, range(seed, seed + 2 * SLOTS), model.SLOW, "credit/task3", SLOTS)
    busy = made * model.SLOW_SECONDS / (time.perf_counter() - start)
    return amount("calls open at 200 ms a reply", busy, "allowed", SLOTS, "", Band(low=0.9))


def memory(url: str, seed: int) -> Result:
    """Of the whole command, its report included."""
    few, many = (command(url, range(seed, seed + n), model.SHORT).peak_mib for n in (1000, 10_000))
    name = "peak memory of 10,000 episodes"
    return amount(name, many, "1,000 episodes", few, " MiB", Band(high=1.1))


def results(seed: int, folder: Path) -> Iterator[Result]:
    with model.scripted_model() as url:
        for episodes in ROUNDS:
            yield from calls(url, range(seed, seed + episodes))
        yield slots(url, seed)
        yield memory(url, seed)
