"""Dispute: its steps, the cost of grading a letter, and how that grows with the letter."""

from collections.abc import Iterator
from pathlib import Path

import khata
from benchmarks.peers import gym
from benchmarks.scripts import record, replaying
from benchmarks.timing import Result, Workload, cost, rates, speed, times
from khata.core.agent import play
from khata.core.ladder import Band
from khata.envs.dispute.ladder.samples import samples
from khata.envs.dispute.letter.grader import MAX_LETTER_CHARS

LETTER_TASK = "dispute/draft_demand_letter"
WORDS = 300
LINEAR = Band(high=1.25)
"""For the cost of a character at the size limit over its cost at a tenth of that."""
# Texts that could make a careless reader go back over the same ground.
AWKWARD = {
    "figures": "pay Rs. 5,00,001 or ",
    "number words": "two lakh forty thousand ",
    "dates": "due on 16/08/2025 not ",
    "sections": "section 15 and 16 ",
    "names": "to Orion Pumps Ltd Kaveri ",
    "short lines": "a\n",
    "one word": "a",
    "digits": "1,",
}


def grading(letters: list[tuple[int, str]], repeats: int = 1) -> Workload:
    """Whole steps, from raw text to feedback, each on a fork of its case."""
    plays = []
    for seed, letter in letters:
        env = khata.make(LETTER_TASK)
        env.reset(seed, "natural")
        plays.append((env, letter))

    def run() -> int:
        for env, letter in plays * repeats:
            env.fork().step(letter)
        return len(plays) * repeats

    return run


def stretched(text: str, chars: int) -> str:
    return (text * (chars // len(text) + 1))[:chars]


def of_length(text: str, words: int) -> str:
    """The letter, begun again until it has that many words, so that claims stay as dense."""
    chars = len(text)
    while len(stretched(text, chars).split()) < words:
        chars += 1
    return stretched(text, chars)


def steps(seed: int) -> Iterator[Result]:
    envs = [khata.make(task) for task in khata.tasks() if task.startswith("dispute/")]
    runs = (replaying(env, record(env, range(seed, seed + 50))) for env in envs)
    peer, *own = rates(gym.single(seed), *runs, rounds=5)
    for env, rate in zip(envs, own, strict=True):
        yield speed(f"{env.task.name}: steps", rate, "CartPole", peer)


def fresh_letters(seed: int) -> list[tuple[int, str]]:
    env = khata.make(LETTER_TASK)
    oracle = env.ladder().rung("oracle").agent(env)
    ends = {case: list(play(env, oracle, case, "natural"))[-1] for case in range(seed, seed + 30)}
    return [(case, end.action["arguments"]["letter"]) for case, end in ends.items()]


def refusing(seed: int) -> Workload:
    oversize, env = {"letter": "pay " * MAX_LETTER_CHARS}, khata.make(LETTER_TASK)
    env.reset(seed)
    return lambda: sum(env.fork().step(oversize).error is not None for _ in range(200))


def growth(seed: int, kind: str, text: str) -> Result:
    tenths, whole = times(
        grading([(seed, stretched(text, MAX_LETTER_CHARS // 10))], 10),
        grading([(seed, stretched(text, MAX_LETTER_CHARS))]),
        rounds=5,
    )
    name = f"a letter at the size limit, worst of nine kinds ({kind})"
    return cost(name, whole, "ten of a tenth", 10 * tenths, LINEAR)


def results(seed: int, folder: Path) -> Iterator[Result]:
    yield from steps(seed)
    written = [(sample.seed, sample.text) for sample in samples()]
    step, of_samples, of_fresh, refusal = times(
        gym.single(seed),
        *(
            grading([(case, of_length(text, WORDS)) for case, text in letters])
            for letters in (written, fresh_letters(seed))
        ),
        refusing(seed),
    )
    peer = "a CartPole step", step
    yield cost(f"grading {WORDS} words, the sample letters", of_samples, *peer, Band(high=500))
    yield cost(f"grading {WORDS} words, the oracle's letters", of_fresh, *peer, Band(high=500))
    yield cost("refusing a letter past the size limit", refusal, *peer, Band(high=20))
    case, sound = written[0]
    kinds = [growth(case, "a sound letter", sound)]
    kinds += [growth(seed, kind, text) for kind, text in AWKWARD.items()]
    yield max(kinds, key=lambda result: result.ratio)
