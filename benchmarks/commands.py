"""Eval, compare, report, replay, check, dataset and play, from Python and from the command line.

The Python call stands beside a bare script, and the command beside the Python call.
"""

import json
import tempfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import khata
from benchmarks.peers import bare
from benchmarks.scripts import ONE_OF_EACH, SPLIT, record, replaying
from benchmarks.timing import KHATA, Result, command_usage, cost, once
from khata.core import checker
from khata.evaluation.compare import compare
from khata.evaluation.lineup import make_plan
from khata.evaluation.pages.comparison import draw_comparison
from khata.evaluation.pages.report import write_report
from khata.evaluation.replay import verify
from khata.evaluation.runner import evaluate
from khata.evaluation.store import Run
from khata.training.dataset import prompt_rows, write_rows

AGENTS = "reference", "oracle"
QUICKEST = "dispute/classify_dispute"


class Feature(NamedTuple):
    name: str
    python: Callable[[], object]
    peer_name: str
    peer: Callable[[], object]
    command: Sequence[object]
    statuses: Sequence[int] = (0,)


def timed(feature: Feature) -> Iterator[Result]:
    python, peer = once(feature.python), once(feature.peer)
    command = command_usage(KHATA, *feature.command, statuses=feature.statuses).cpu_seconds
    yield cost(f"{feature.name}: Python", python, feature.peer_name, peer)
    yield cost(f"{feature.name}: command", command, "from Python", python)


def of_a_run(seeds: range, folder: Path) -> list[Feature]:
    """The first makes the run that the others read."""
    folder = Path(tempfile.mkdtemp(dir=folder))
    run, size = folder / "run", f"{len(seeds)} seeds"

    def play() -> None:
        plan = make_plan(ONE_OF_EACH, AGENTS, seed=seeds[0], episodes=len(seeds), split="dev")
        assert evaluate(plan, run, baselines=False).summary.complete

    def replay() -> None:
        assert not any(verdict.fault for verdict in verify(Run(run)))

    cases = "--seed", seeds[0], "--episodes", len(seeds), "--split", "dev", "--no-baselines"
    agents = [word for agent in AGENTS for word in ("--agent", agent)]
    replayed = "a bare replay", lambda: bare.replay(run)
    return [
        Feature(
            f"eval, {size}",
            play,
            "bare play",
            lambda: bare.scores(ONE_OF_EACH, seeds, AGENTS),
            ["eval", *ONE_OF_EACH, *agents, *cases, "--out", folder / "other"],
        ),
        Feature(
            f"compare, {size}",
            lambda: draw_comparison(compare(Run(run), Run(run)), folder),
            "a t-test with no drawing",
            lambda: bare.compare(run),
            ["compare", run],
        ),
        Feature(f"report, {size}", lambda: write_report(Run(run)), *replayed, ["report", run]),
        Feature(f"replay, {size}", replay, *replayed, ["replay", run]),
    ]


def checking(task: str, episodes: int) -> Feature:
    return Feature(
        f"check {task}, {episodes:,} seeds",
        lambda: list(checker.check(khata.make(task), episodes)),
        "bare play of the ladder",
        lambda: bare.scores([task], range(episodes)),
        ["check", task, "--episodes", episodes],
        (0, 1),  # on few seeds a band may be missed by chance
    )


def dataset(task: str, seed: int, rows: int, folder: Path) -> Feature:
    out = folder / "rows.jsonl"
    return Feature(
        f"dataset of {task}, {rows:,} rows",
        lambda: write_rows(prompt_rows([khata.make(task)], rows, seed=seed), out),
        "each turn as a row",
        lambda: bare.dataset(task, seed, rows, out),
        ["dataset", task, "--rows", rows, "--seed", seed, "--out", out],
    )


def piped(task: str, seed: int) -> Result:
    """`khata play` on the reference's actions."""
    env = khata.make(task)
    scripts = record(env, [seed])
    typed = "".join(json.dumps(action) + "\n" for action in scripts[seed])
    command = command_usage(KHATA, "play", task, "--seed", seed, "--split", SPLIT, typed=typed)
    name = f"play {task}, {len(scripts[seed])} turns: command"
    return cost(name, command.cpu_seconds, "from Python", once(replaying(env, scripts)))


def results(seed: int, folder: Path) -> Iterator[Result]:
    def small() -> list[Feature]:
        checks = [checking(task, 20) for task in ONE_OF_EACH]
        datasets = [dataset(task, seed, 200, folder) for task in ONE_OF_EACH]
        return of_a_run(range(seed, seed + 2), folder) + checks + datasets

    for feature in small():  # so that no import or fitted baseline is charged to a Python call
        feature.python(), feature.peer()
    large = of_a_run(range(seed, seed + 200), folder)
    # On the quickest task, or these two would take longer than all the rest.
    large += checking(QUICKEST, 2000), dataset(QUICKEST, seed, 20_000, folder)
    for feature in small() + large:
        yield from timed(feature)
    for task in ONE_OF_EACH:
        yield piped(task, seed)
