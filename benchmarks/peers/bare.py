"""The least that a script could do for each command's result: no checks, pages or resuming."""

import json
import mailbox
import sqlite3
import warnings
from collections import defaultdict
from collections.abc import Iterator, Sequence
from email import message_from_binary_file, policy
from functools import cache, partial
from itertools import chain, count, islice, pairwise
from pathlib import Path
from typing import Any

import khata
from khata.core.agent import play, score


def scores(tasks: Sequence[str], seeds: range, agents: Sequence[str] = ()) -> list[float]:
    """Of the named agents, or of every one on the ladder."""
    found = []
    for env in map(khata.make, tasks):
        for rung in env.ladder().rungs:
            if rung.name in agents or not agents:
                agent = rung.agent(env)
                found += [score(env, agent, seed, "dev") for seed in seeds]
    return found


def _episodes(run: Path) -> Iterator[dict[str, Any]]:
    with (run / "episodes.jsonl").open() as lines:
        yield from map(json.loads, lines)


def replay(run: Path) -> None:
    make = cache(khata.make)
    for episode in _episodes(run):
        env = make(episode["task"])
        env.reset(episode["seed"], episode["split"])
        for action in episode["actions"]:
            env.step(action)


def compare(run: Path) -> list[float]:
    """SciPy's paired test on each task's scores."""
    from scipy.stats import ttest_rel

    warnings.filterwarnings("ignore", "Precision loss")  # two agents may score the same
    tasks = defaultdict(partial(defaultdict, dict))
    for episode in _episodes(run):
        tasks[episode["task"]][episode["agent"]][episode["seed"]] = episode["score"]
    sides = (task.values() for task in tasks.values())
    return [ttest_rel([a[seed] for seed in a], [b[seed] for seed in a]).pvalue for a, b in sides]


def dataset(task: str, first: int, rows: int, out: Path) -> None:
    """Every turn of the reference's play as a row, with no set mix and no truth."""
    env = khata.make(task)
    agent = env.ladder().rung("reference").agent(env)
    episodes = (pairwise(play(env, agent, seed, "train")) for seed in count(first))
    with out.open("w") as file:
        for shown, answer in islice(chain.from_iterable(episodes), rows):
            print(json.dumps([env.instructions, shown.obs.text, answer.action]), file=file)


def load(files: Sequence[Path], out: Path) -> None:
    """Tables through Polars and mail through the standard library, into SQLite."""
    import polars

    out.unlink(missing_ok=True)
    database = sqlite3.connect(out)
    for number, path in enumerate(files):
        if path.suffix == ".mbox":
            box = mailbox.mbox(path, partial(message_from_binary_file, policy=policy.default))
            rows = [(str(m["Date"]), str(m["Subject"]), m.get_content()) for m in box]
        else:
            rows = polars.read_csv(path).rows()
        columns = [f"c{index}" for index in range(len(rows[0]))]
        database.execute(f"CREATE TABLE t{number} ({', '.join(columns)})")
        database.executemany(
            f"INSERT INTO t{number} VALUES ({', '.join('?' * len(columns))})", rows
        )
        database.execute(f"CREATE INDEX i{number} ON t{number} (c0)")
    database.commit()
    database.close()
