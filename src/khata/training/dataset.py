"""Training rows from real play: prompts to grade, and the teacher's conversations."""

import itertools
import json
import random
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from khata.agents.model import Message
from khata.core.env import Env
from khata.core.errors import UsageError
from khata.core.files import write_whole
from khata.core.observation import Observation
from khata.core.registry import make
from khata.core.replies import as_call
from khata.evaluation.environments import chosen_options

Row = dict[str, Any]

_ROWS_PER_EPISODE = 10
"""At most, so that a dataset spans many episodes."""
_MOST_BARREN_EPISODES = 200
_MOST_POSITIONAL = 2
_BLIND_REPLIES = 8
"""To each case, so that a batch shows every form and favours none."""


def prompt_rows(
    envs: Sequence[Env[Any]], count: int, split: str = "train", seed: int = 0, natural: bool = False
) -> Iterator[Row]:
    """States in which one reply can be graded, shared evenly among the tasks. With `natural`
    they come as play meets them, and otherwise in the environment's own mix."""
    shares = _shares(count, [1 / len(envs)] * len(envs))
    return _in_turn(
        _prompts(env, share, split, seed, natural) for env, share in zip(envs, shares, strict=True)
    )


def conversation_rows(
    envs: Sequence[Env[Any]], count: int, split: str = "train", seed: int = 0, blind: bool = False
) -> Iterator[Row]:
    """The teacher's conversations. With `blind`, each has one reply, which shows the format and
    owes nothing to the case."""
    streams = (_conversations(env, split, seed, blind) for env in envs)
    return itertools.islice(_in_turn(streams), count)


def rebuild(row: Mapping[str, Any]) -> Env[Any]:
    """An environment in the state that a row of `prompt_rows` shows."""
    env = make(row["task"], **json.loads(row["options"]))
    if env.task.version != row["version"]:
        raise UsageError(
            f"The row is from version {row['version']} of {env.task.id}, which is now at version"
            f" {env.task.version}. Write the dataset again."
        )
    env.reset(row["seed"], row["split"])
    for action in json.loads(row["actions"]):
        env.step(action)
    return env


def write_rows(rows: Iterable[Row], path: Path) -> None:
    """As JSON Lines. The file appears only once it is whole."""
    write_whole(path, (f"{json.dumps(row, ensure_ascii=False)}\n".encode() for row in rows))


def as_text(action: object, env: Env[Any]) -> str:
    """An action as a model would write it."""
    if isinstance(action, str):
        return action
    call = as_call(action) if isinstance(action, Mapping) else None
    if call is None or not isinstance(call.arguments, Mapping):
        return json.dumps(action, ensure_ascii=False)
    values = {name: json.dumps(v, ensure_ascii=False) for name, v in call.arguments.items()}
    if tuple(values) == env.toolbox[call.name].parameters[:_MOST_POSITIONAL]:
        return f"{call.name}({', '.join(values.values())})"
    return f"{call.name}({', '.join(f'{name}={value}' for name, value in values.items())})"


def opening(instructions: str, obs: Observation) -> list[Message]:
    return [{"role": "system", "content": instructions}, {"role": "user", "content": obs.text}]


class _Turn(NamedTuple):
    row: Row
    reply: str
    opened_by: Observation
    is_prompt: bool
    ends_conversation: bool


def _taught(env: Env[Any], split: str, seed: int) -> Iterator[_Turn]:
    """Each turn of the teacher's episode."""
    curriculum = env.curriculum()
    teacher, obs = curriculum.teacher(env), env.reset(seed, split)
    options = json.dumps(chosen_options(env))
    origin = {"task": env.task.id, "version": env.task.version, "options": options}
    actions: list[object] = []
    while not env.done:
        if obs.fresh:
            first, messages = obs, opening(env.instructions, obs)
        state = {**origin, "split": split, "seed": seed, "actions": tuple(actions)}
        row = {"prompt": messages, **state, "truth": curriculum.truth_columns(env)}
        reply = as_text(action := teacher.act(obs), env)
        before, obs = obs, env.step(action)
        yield _Turn(row, reply, first, curriculum.is_prompt(before, obs), obs.fresh or obs.done)
        actions.append(action)
        messages = [*_replied(messages, reply), {"role": "user", "content": obs.text}]


def _replied(messages: list[Message], reply: str) -> list[Message]:
    return [*messages, {"role": "assistant", "content": reply}]


def _prompts(env: Env[Any], count: int, split: str, first: int, natural: bool) -> Iterator[Row]:
    curriculum = env.curriculum()
    mix = {"any": 1.0} if natural else curriculum.mix()
    wanted = dict(zip(mix, _shares(count, list(mix.values())), strict=True))
    chance = random.Random(f"{env.task.id} {split} {first}")
    rows: list[Row] = []
    barren = 0
    for seed in itertools.count(first):
        if len(rows) == count:
            break
        states = [turn.row for turn in _taught(env, split, seed) if turn.is_prompt]
        chance.shuffle(states)
        before = len(rows)
        for row in states:
            kind = "any" if natural else curriculum.kind(row["truth"])
            if wanted[kind] and len(rows) - before < _ROWS_PER_EPISODE:
                wanted[kind] -= 1
                rows.append(row)
        barren = 0 if len(rows) > before else barren + 1
        if barren == _MOST_BARREN_EPISODES:
            kinds = ", ".join(kind for kind, left in wanted.items() if left)
            raise UsageError(
                f"With these options {env.task.id} has too few states of the kind: {kinds}."
                " Ask for the natural mix."
            )
    chance.shuffle(rows)
    for row in _spread(rows, lambda row: curriculum.label(row["truth"])):
        truth = row.pop("truth")
        yield row | {"actions": json.dumps(row["actions"], ensure_ascii=False)} | truth


def _conversations(env: Env[Any], split: str, first: int, blind: bool) -> Iterator[Row]:
    chance = random.Random(f"{env.task.id} {split} {first}")
    origin = {"task": env.task.id, "version": env.task.version, "split": split}
    for seed in itertools.count(first):
        ends = [turn for turn in _taught(env, split, seed) if turn.ends_conversation]
        for turn in chance.sample(ends, min(len(ends), _ROWS_PER_EPISODE)):
            prompt, reply = turn.row["prompt"], turn.reply
            for _ in range(_BLIND_REPLIES if blind else 1):
                if blind:
                    action = env.curriculum().blind_action(env, turn.opened_by, chance)
                    prompt, reply = prompt[:2], as_text(action, env)
                yield {"messages": _replied(prompt, reply), **origin, "seed": seed}


def _spread(rows: list[Row], label: Callable[[Row], str]) -> list[Row]:
    """An order in which every stretch has the labels in their overall shares. A batch that
    happens to favour one answer teaches that answer, and not how to tell the cases apart."""
    by_label = defaultdict(list)
    for row in rows:
        by_label[label(row)].append(row)
    placed = [
        ((at + 0.5) / len(own), row) for own in by_label.values() for at, row in enumerate(own)
    ]
    return [row for _, row in sorted(placed, key=lambda pair: pair[0])]


def _shares(count: int, weights: Sequence[float]) -> list[int]:
    """Whole numbers that add up to `count`."""
    edges = [0, *(round(count * edge) for edge in itertools.accumulate(weights))]
    return [high - low for low, high in itertools.pairwise(edges)]


def _in_turn(streams: Iterable[Iterator[Row]]) -> Iterator[Row]:
    for rows in itertools.zip_longest(*streams):
        yield from filter(None, rows)
