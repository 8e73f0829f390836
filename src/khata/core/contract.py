"""The promises that every environment makes, each as a test of a few episodes."""

import itertools
import json
from collections.abc import Callable, Iterator
from typing import Any

from khata.core.agent import Turn, play
from khata.core.env import Env
from khata.core.errors import EpisodeStateError
from khata.core.ladder import Band, Finding
from khata.core.observation import Observation

_SEEDS = range(3)
_BAD_ACTIONS: tuple[object, ...] = (
    "",
    {},
    None,
    [1],
    {"no_such_field": 1},
    {"tool_name": "no_such_tool", "arguments": {}},
    "<tool_call>{}</tool_call>",
)


class _Broken(Exception):
    """A promise that does not hold."""


def check_contract(env: Env[Any]) -> Iterator[Finding]:
    for name, promise in _PROMISES.items():
        try:
            for seed in _SEEDS:
                promise(env, seed)
        except _Broken as broken:
            yield Finding(name, False, f"seed {seed}: {broken}")
        except Exception as crash:  # reported, so that one crash does not hide the other findings
            yield Finding(name, False, f"seed {seed}: raised {crash!r}")
        else:
            yield Finding(name, True)


def _expect(condition: bool, complaint: str) -> None:
    if not condition:
        raise _Broken(complaint)


def _reference_turns(env: Env[Any], seed: int) -> list[Turn]:
    agent = env.ladder().rung("reference").agent(env)
    turns = list(itertools.islice(play(env, agent, seed, "dev"), env.max_turns + 1))
    _expect(env.done, f"the reference did not finish in {env.max_turns} turns")
    return turns


def _wire_form(env: Env[Any], seed: int) -> None:
    for _, obs in _reference_turns(env, seed):
        wire = obs.to_dict()
        _expect(json.loads(json.dumps(wire, allow_nan=False)) == wire, "to_dict() is not JSON")
        _expect(bool(obs.text), "an observation has no text")
        _expect((obs.score is not None) == obs.done, "a score must come with done, and only then")
    json.dumps([env.state(), env.truth(), env.metrics(), env.tools], allow_nan=False)


def _declarations(env: Env[Any], seed: int) -> None:
    for name, tool in env.toolbox.items():
        _expect(name.islower(), f"the tool {name} needs a name in lower case")
        _expect(bool(tool.description), f"the tool {name} has no docstring")
        _expect(name in env.instructions, f"the instructions do not name the tool {name}")
    turns = _reference_turns(env, seed)[1:]
    env.reset(seed, "dev")
    rewards = [*(obs.reward for _, obs in turns), env.step("").reward]
    for reward in rewards:
        _expect(Band(*env.reward_range).holds(reward), f"{reward} is outside reward_range")


def _replays(env: Env[Any], seed: int) -> None:
    turns = _reference_turns(env, seed)
    expected = [json.dumps(obs.to_dict()) for _, obs in turns]
    obs = env.reset(seed, "dev")
    for index, wire in enumerate(expected):
        obs = env.step(turns[index].action) if index else obs
        _expect(json.dumps(obs.to_dict()) == wire, f"turn {index} differs when played again")
        _empty(obs.to_dict())


def _empty(value: object) -> None:
    """Do what a careless agent might, to show that it cannot reach the episode's own data."""
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            _empty(item)
        value.clear()


def _forks(env: Env[Any], seed: int) -> None:
    turns = _reference_turns(env, seed)[1:]
    env.reset(seed, "dev")
    for action, expected in turns:
        twin, stray = env.fork(), env.fork()
        stray.step("")
        if not stray.done:
            stray.settle()
        _expect(twin.step(action) == expected, "a fork plays differently")
        _expect(env.step(action) == expected, "playing a fork changed the original")


def _mistakes(env: Env[Any], seed: int) -> None:
    broken_calls = [{"tool_name": name, "arguments": '{"a": "b'} for name in env.toolbox]
    for action in (*_BAD_ACTIONS, *broken_calls):
        env.reset(seed, "dev")
        _expect(bool(env.step(action).error), f"{action!r} got no error")
    env.reset(seed, "dev")
    for _ in range(env.max_turns):
        if env.step("").done:
            return
    raise _Broken(f"empty replies did not end the episode in {env.max_turns} turns")


def _ends(env: Env[Any], seed: int) -> None:
    *_, (action, _) = _reference_turns(env, seed)
    after_the_end: tuple[Callable[[], Observation], ...] = (lambda: env.step(action), env.settle)
    for attempt in after_the_end:
        try:
            attempt()
        except EpisodeStateError:
            continue
        raise _Broken("an episode went on after its end")


def _splits(env: Env[Any], seed: int) -> None:
    texts = {env.reset(seed, split).text for split in env.task.splits}
    _expect(len(texts) == len(env.task.splits), "two splits open with the same case")


_PROMISES: dict[str, Callable[[Env[Any], int], None]] = {
    "observations are plain JSON": _wire_form,
    "tools and rewards are as declared": _declarations,
    "same seed and actions, same episode": _replays,
    "forks are independent": _forks,
    "mistakes get errors, and episodes end": _mistakes,
    "no step after the end": _ends,
    "splits differ": _splits,
}
