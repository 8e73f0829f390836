"""Online play: groups of sampled conversations, and the return that each one earned."""

import itertools
import random
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from khata.agents.reflection import MemoryBank, count_lessons
from khata.core.curriculum import Curriculum
from khata.core.env import Env
from khata.core.errors import UsageError
from khata.core.observation import Observation
from khata.core.registry import make
from khata.core.remote import RemoteEnv
from khata.training.dataset import opening
from khata.training.tokens import Chat

Writer = Callable[[list[list[int]]], list[list[int]]]
"""Samples a reply to each prompt."""


@dataclass
class Conversation:
    prompt: list[int]
    completion: list[int] = field(default_factory=list)
    written: list[int] = field(default_factory=list)
    """1 for each token of `completion` that the model wrote, and 0 for the environment's."""
    replies: list[str] = field(default_factory=list)
    mistakes: int = 0
    reward: float = 0.0
    """From the conversation's start, or the episode's, to the episode's end."""


@dataclass
class _Seat:
    env: Env[Any]
    obs: Observation
    reward: float = 0.0

    def fork(self) -> "_Seat":
        return _Seat(self.env.fork(), self.obs)

    def step(self, action: object) -> None:
        self._see(self.env.step(action))

    def settle(self) -> None:
        self._see(self.env.settle())

    def _see(self, obs: Observation) -> None:
        self.obs = obs
        self.reward += obs.reward


class Rollouts:
    """Each group of a step has a lane, in which one episode follows another."""

    def __init__(
        self,
        envs: Sequence[Callable[[], Env[Any]]],
        chat: Chat,
        generations: int,
        credit: str | None,
        bank: MemoryBank | None,
        first_seed: int,
    ) -> None:
        self._chat, self._generations, self._credit, self._bank = chat, generations, credit, bank
        self._chance = random.Random(first_seed)
        makers = self._chance.sample(envs, len(envs))
        self._cases: Iterator[tuple[Callable[[], Env[Any]], int]]
        self._cases = zip(itertools.cycle(makers), itertools.count(first_seed))
        self._lanes: dict[int, _Seat] = {}

    def play(self, groups: int, write: Writer) -> list[Conversation]:
        """`generations` conversations for each of `groups` states, group by group."""
        starts = [self._lanes.get(lane) or self._lead_in(self._begin()) for lane in range(groups)]
        forks = [[start.fork() for _ in range(self._generations)] for start in starts]
        seats = list(itertools.chain(*forks))
        talks = [[talk] for talk in self._converse(seats, write)]
        while going := [i for i, s in enumerate(seats) if not (s.env.done or self._forks(s.env))]:
            more = self._converse([seats[index] for index in going], write)
            for index, talk in zip(going, more, strict=True):
                talks[index].append(talk)
        played: list[Conversation] = []
        for lane, (start, group) in enumerate(zip(starts, forks, strict=True)):
            own = talks[lane * self._generations :][: self._generations]
            # An episode may hold many conversations, and a trainer takes one. Any will do.
            place = self._chance.random()
            chosen = [each[int(place * len(each))] for each in own]
            self._advance(lane, start, group[0], chosen[0])
            self._finish(group, chosen)
            played += chosen
        return played

    def close(self) -> None:
        for seat in self._lanes.values():
            _release(seat.env)

    def _forks(self, env: Env[Any]) -> bool:
        return self._credit == "fork" if self._credit else _curriculum(env).credit_by_forking

    def _begin(self) -> _Seat:
        maker, seed = next(self._cases)
        env = maker()
        return _Seat(env, env.reset(seed, "train"))

    def _lead_in(self, seat: _Seat) -> _Seat:
        """Let the teacher play to a random conversation, so that lanes do not move in step."""
        if not self._forks(seat.env):
            return seat
        ahead, teacher = seat.fork(), _curriculum(seat.env).teacher(seat.env)
        actions: list[object] = []
        openings = [0]
        while not ahead.env.done:
            actions.append(teacher.act(ahead.obs))
            ahead.step(actions[-1])
            openings += [len(actions)] * ahead.obs.fresh
        for action in actions[: self._chance.choice(openings)]:
            seat.step(action)
        return seat

    def _converse(self, seats: list[_Seat], write: Writer) -> list[Conversation]:
        """One conversation in each seat. One that runs out of room has its episode settled."""
        chat = self._chat
        talks = [Conversation(self._prompt(seat)) for seat in seats]
        going = list(zip(seats, talks, strict=True))
        while going:
            replies = write([talk.prompt + talk.completion for _, talk in going])
            turn, going = zip(going, replies, strict=True), []
            for (seat, talk), reply in turn:
                talk.completion += reply
                talk.written += [1] * len(reply)
                talk.replies.append(chat.text(reply))
                seat.step(talk.replies[-1])
                talk.mistakes += seat.obs.error is not None
                if seat.obs.done or seat.obs.fresh:
                    continue
                answer = chat.answer(reply, seat.obs.text)
                if chat.has_room(len(talk.prompt) + len(talk.completion) + len(answer)):
                    talk.completion += answer
                    talk.written += [0] * len(answer)
                    going.append((seat, talk))
                else:
                    seat.settle()
        return talks

    def _prompt(self, seat: _Seat) -> list[int]:
        task = seat.env.task
        advice = self._bank.advice(task.environment) if self._bank else ""
        prompt = self._chat.prompt(opening(seat.env.instructions + advice, seat.obs))
        if not self._chat.has_room(len(prompt)):
            raise UsageError(
                f"A prompt of {task.id} has {len(prompt):,} tokens, which leaves no room for a"
                f" reply of {self._chat.max_reply:,} in {self._chat.context:,}. Raise max_length."
            )
        return prompt

    def _advance(self, lane: int, start: _Seat, fork: _Seat, talk: Conversation) -> None:
        """The episode goes on from one sampled conversation, good or bad, as real play would."""
        if fork.env.done:
            if self._bank:
                self._bank.learn(fork.env.task.environment, count_lessons(fork.env.lessons()))
            _release(start.env)
            self._lanes[lane] = self._begin()
        else:
            for reply in talk.replies:
                start.step(reply)
            self._lanes[lane] = start

    def _finish(self, group: list[_Seat], talks: list[Conversation]) -> None:
        rests: dict[tuple[str, ...], float] = {}
        for seat, talk in zip(group, talks, strict=True):
            talk.reward = seat.reward
            if not seat.env.done:
                if (said := tuple(talk.replies)) not in rests:
                    rests[said] = _curriculum(seat.env).finish(seat.env, seat.obs)
                talk.reward += rests[said]
                _release(seat.env)


def _curriculum(env: Env[Any]) -> Curriculum:
    return (make(env.task.id) if isinstance(env, RemoteEnv) else env).curriculum()


def _release(env: Env[Any]) -> None:
    if isinstance(env, RemoteEnv):
        env.close()
