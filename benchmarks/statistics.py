"""How often `khata compare` finds a false difference, and what pairing by seed saves."""

import random
from collections.abc import Iterator
from pathlib import Path
from statistics import variance

import khata
from benchmarks.timing import Result, amount, figure
from khata.core.agent import Stateless, score
from khata.core.ladder import Band
from khata.evaluation.compare import judge


class Slipping(Stateless):
    """The oracle, but one decision in ten is drawn at random."""

    def __init__(self, env, luck: int) -> None:
        self._oracle, self._random = env.ladder().rung("oracle").agent(env), random.Random(luck)

    def act(self, obs):
        slips = self._random.random() < 0.1
        return {"decision": self._random.randrange(3)} if slips else self._oracle.act(obs)


def results(seed: int, folder: Path) -> Iterator[Result]:
    env = khata.make("credit/task3")

    def scores(agent, seeds):
        return [score(env, agent, case, "test") for case in seeds]

    def gaps(a, b):
        return [of_b - of_a for of_a, of_b in zip(a, b, strict=True)]

    twins, declared = (Slipping(env, seed + 1), Slipping(env, seed + 2)), 0
    for first in range(seed, seed + 1000 * 20, 20):
        _, verdict = judge([gaps(*(scores(twin, range(first, first + 20)) for twin in twins))])
        declared += verdict.kind in ("a", "b")
    name = "equal credit agents called different, on 20 seeds"
    yield amount(name, declared, "comparisons", 1000, "", Band(high=0.06))

    rungs = (env.ladder().rung(name).agent(env) for name in ("reference", "oracle"))
    a, b = (scores(agent, range(seed, seed + 1000)) for agent in rungs)
    # The episodes that a comparison needs are in proportion to the variance of its difference.
    paired, unpaired = variance(gaps(a, b)), variance(a) + variance(b)
    name = "episodes saved by pairing: the variance of oracle minus reference"
    peer = f"unpaired, {figure(unpaired)}"
    yield Result(name, figure(paired), peer, unpaired / paired, Band(low=2))
