"""One finished episode: its transcript beside the truth."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from markupsafe import Markup

from khata.core.agent import Turn
from khata.core.env import Env
from khata.core.errors import KhataError
from khata.core.views import Views, render, spoken
from khata.evaluation.plan import Plan, digest
from khata.evaluation.records import Episode
from khata.evaluation.replay import replay, replay_env


class Exchange(NamedTuple):
    action: str
    reward: float
    answer: str
    error: str | None
    reply: Mapping[str, str]
    """What else a model wrote with the action."""


@dataclass
class Conversation:
    opening: str
    exchanges: list[Exchange] = field(default_factory=list)


class Replayed(NamedTuple):
    env: Env[Any] | None
    """The finished episode. None, with no `turns`, if its case cannot be rebuilt."""
    turns: Sequence[Turn] = ()
    caveat: str = ""


class Replayer:
    """Rebuilds the stored episodes of one task, and says where that cannot be trusted."""

    def __init__(self, plan: Plan, task: str) -> None:
        self.env: Env[Any] | None = None
        self.views: Views | None = None
        self._judged = plan.tasks[task].judged
        try:
            self.env = replay_env(plan, task)
            self.views = self.env.views()
        except KhataError as error:
            self._fault = str(error)

    def __call__(self, episode: Episode) -> Replayed:
        if self.env is None:
            return _unavailable(self._fault)
        if episode.version != (version := self.env.task.version):
            return _unavailable(f"It played version {episode.version}, and this is {version}.")
        env = self.env.fork()
        try:
            turns = list(replay(env, episode))
        except KhataError as error:
            return _unavailable(str(error))
        if digest(turns[0].obs.text) != episode.opening:
            return _unavailable("Its seed now opens with another case.")
        if abs((score := env.state()["score"]) - episode.score) < 1e-6:
            return Replayed(env, turns)
        why = "A judge model had a share in the stored score. " if self._judged else ""
        caveat = f"{why}The answers shown are those of today's rules alone, which give {score:.3f}."
        return Replayed(env, turns, caveat)


def _unavailable(why: str) -> Replayed:
    return Replayed(None, (), f"Only the stored actions can be shown. {why}")


def draw_episode(
    played: Replayed, stored: Episode | None = None, longest_text: int | None = None
) -> Markup:
    """`stored` adds a model's other words, and its rewards stand in place of the replay's."""
    env, turns, caveat = played
    exchanges = _stored_exchanges(stored, turns) if stored else _exchanges(turns)
    conversations = [Conversation(turns[0].obs.text if turns else "")]
    for index, exchange in enumerate(exchanges, 1):
        fresh = index < len(turns) and turns[index].obs.fresh
        conversations[-1].exchanges.append(exchange._replace(answer="") if fresh else exchange)
        if fresh:
            conversations.append(Conversation(exchange.answer))
    review: Markup | None = None
    headings: Sequence[Markup] = ()
    if env:
        views = env.views()
        review, headings = views.review(env, turns), views.headings(env)
    return render(
        f"{__package__}/episode.html",
        caveat=caveat,
        review=review,
        headings=headings,
        conversations=conversations,
        longest=longest_text,
    )


def _exchanges(turns: Sequence[Turn]) -> list[Exchange]:
    return [Exchange(spoken(act), obs.reward, obs.text, obs.error, {}) for act, obs in turns[1:]]


def _stored_exchanges(episode: Episode, turns: Sequence[Turn]) -> list[Exchange]:
    actions = [*map(spoken, episode.actions), f"Stopped: {episode.stopped}"]
    answers = dict(enumerate(turn.obs.text for turn in turns[1:]))
    return [
        Exchange(
            action, reward, answers.get(n, ""), episode.errors.get(n), episode.replies.get(n, {})
        )
        for n, (action, reward) in enumerate(zip(actions, episode.rewards, strict=False))
    ]
