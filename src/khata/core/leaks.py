"""The search for one field, word or reward that gives a hidden label away.

Skill combines several facts; a leak is a single one that nearly always tells. Shortcuts that
need more than one fact are the job of the ladder's probes.
"""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from khata.core.agent import play
from khata.core.env import Env
from khata.core.ladder import Band, Finding

LEAK_BAND = Band(high=0.97)
"""For the balanced accuracy of the best single clue. Chance is 0.5."""
_MOST_CASES = 2000
_FEWEST_EXAMPLES = 15  # with fewer, one of thousands of clues fits by chance
_WORD = re.compile(r"[^\W\d]+")

Clues = dict[str, float]


def check_leaks(env: Env[Any], seeds: Sequence[int]) -> Iterator[Finding]:
    clues, labels = _collect(env, seeds)
    columns: dict[str, NDArray[np.float64]] = defaultdict(lambda: np.zeros(len(clues)))
    for row, case in enumerate(clues):
        for name, value in case.items():
            columns[name][row] = value
    for secret in dict.fromkeys(name for case in labels for name in case):
        known = np.array([secret in case for case in labels])
        values = [case[secret] for case in labels if secret in case]
        targets = [np.array([v == value for v in values]) for value in dict.fromkeys(values)]
        fits = [
            (_best_cut(column[known], target), name)
            for target in targets
            if min(target.sum(), (~target).sum()) >= _FEWEST_EXAMPLES
            for name, column in columns.items()
        ]
        if fits:
            accuracy, clue = max(fits)
            yield Finding.measured(f"no single clue to '{secret}'", accuracy, LEAK_BAND, clue)


def _collect(env: Env[Any], seeds: Sequence[int]) -> tuple[list[Clues], list[dict[str, Hashable]]]:
    """Each newly shown case that the reference meets, with its secrets."""
    agent = env.ladder().rung("reference").agent(env)
    clues, labels = [], []
    for seed in seeds:
        for _, obs in play(env, agent, seed, "dev"):
            if obs.fresh and not obs.done:
                clues.append(dict(_clues({**env.state(), **obs.to_dict()}, "")))
                labels.append(env.secrets())
        if len(clues) >= _MOST_CASES:
            break
    return clues, labels


def _clues(value: object, path: str) -> Iterator[tuple[str, float]]:
    match value:
        case dict():
            for key, item in value.items():
                yield from _clues(item, f"{path}.{key}" if path else key)
        case list():
            yield f"length of {path}", len(value)
            for index, item in enumerate(value):
                yield from _clues(item, f"{path}[{index}]")
        case str():
            yield f"length of {path}", len(value)
            for word in set(_WORD.findall(value)):
                yield f"'{word}' in {path}", 1.0
        case int() | float():
            yield path, value


def _best_cut(column: NDArray[np.float64], target: NDArray[np.bool_]) -> float:
    """The best balanced accuracy of one threshold on `column`, in either direction."""
    order = np.argsort(column)
    hits = target[order]
    lead = np.cumsum(hits) / hits.sum() - np.cumsum(~hits) / (~hits).sum()
    cuts = np.flatnonzero(np.diff(column[order]))
    return 0.5 + float(np.abs(lead[cuts]).max(initial=0.0)) / 2
