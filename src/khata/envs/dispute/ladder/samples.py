"""Freely written letters for given cases, which show that the grader is fair to any style."""

import tomllib
from collections.abc import Iterator, Sequence
from importlib.resources import files
from importlib.resources.abc import Traversable
from typing import Any, NamedTuple

from khata.core.env import Env
from khata.core.ladder import Band, Finding
from khata.envs.dispute.letter.faults import Fault

SOUND_BAND = Band(low=0.85)
_SHIPPED = files(__package__).joinpath("letters.toml")


class Sample(NamedTuple):
    style: str
    seed: int
    """Of the split `natural`."""
    text: str
    flawed: tuple[tuple[Fault, str], ...]
    """Twins of the text, each with one mistake."""


def samples(source: Traversable = _SHIPPED) -> Iterator[Sample]:
    for row in tomllib.loads(source.read_text(encoding="utf-8"))["letter"]:
        flawed = [(Fault[f["fault"]], _swapped(row["text"], f["swap"])) for f in row["flaws"]]
        yield Sample(row["style"], row["seed"], row["text"], tuple(flawed))


def _swapped(text: str, swaps: list[str]) -> str:
    for old, new in zip(swaps[::2], swaps[1::2], strict=True):
        text = text.replace(old, new)
    return text


def marked(env: Env[Any], seed: int, letter: str) -> tuple[float, list[str]]:
    """The score of one draft, and its feedback."""
    env.reset(seed, "natural")
    obs = env.step({"letter": letter})
    feedback = obs.to_dict()["feedback"]
    return (obs if obs.done else env.settle()).score or 0.0, feedback


def check_sound_letters(env: Env[Any], seeds: Sequence[int]) -> Finding:
    scores = [(marked(env, one.seed, one.text)[0], one.style) for one in samples()]
    lowest, style = min(scores)
    return Finding.measured(f"lowest of {len(scores)} sound letters", lowest, SOUND_BAND, style)


def check_flawed_letters(env: Env[Any], seeds: Sequence[int]) -> Finding:
    caught = []
    for sample in samples():
        sound, _ = marked(env, sample.seed, sample.text)
        for fault, text in sample.flawed:
            score, feedback = marked(env, sample.seed, text)
            caught.append(score < sound and fault.feedback in feedback)
    name = f"share of {len(caught)} flawed letters marked down, with the mistake named"
    return Finding.measured(name, sum(caught) / len(caught), Band(low=1.0))
