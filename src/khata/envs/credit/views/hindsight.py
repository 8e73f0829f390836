"""Decisions against the right ones, and what each wrong one cost."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

from markupsafe import Markup

from khata.core.views import render
from khata.envs.credit import names
from khata.envs.credit.env import CreditEnv
from khata.envs.credit.episode import Episode
from khata.envs.credit.kernel import layout as k
from khata.envs.credit.kernel import single
from khata.envs.credit.review import RUPEES_PER_CRORE


class Cost(NamedTuple):
    """It is below zero where luck favoured the wrong decision."""

    rupees: float = 0.0
    score: float = 0.0


class Mistake(NamedTuple):
    cost: Cost
    application: dict[str, Any]
    """As `truth()` has it."""
    seed: int | None = None


def mistakes(env: CreditEnv) -> Iterator[Mistake]:
    """The episode is forked at each wrong decision. One fork takes that decision and the other the
    right one, and the oracle plays both to the end, so that later mistakes are not charged here."""
    ended, unit = env.episode, env.cases.gap
    book = Episode(ended.rules, ended.firms, ended.key)
    for application in _decided(env):
        taken, best = (names.DECISIONS.index(application[name]) for name in ("decision", "best"))
        if taken != best:
            (profit, reward), (due_profit, due_reward) = (_outcome(book, d) for d in (taken, best))
            cost = Cost(
                round((due_profit - profit) * RUPEES_PER_CRORE), (due_reward - reward) / unit
            )
            yield Mistake(cost, application)
        book.move(single.DECIDE, taken, k.BARE)


def _decided(env: CreditEnv) -> list[dict[str, Any]]:
    """Without those that a settlement rejected unseen."""
    applications: list[dict[str, Any]] = env.truth()["applications"]
    return applications[: env.episode.decisions]


def _outcome(before: Episode, decision: int) -> tuple[float, float]:
    fork = before.copy()
    fork.move(single.DECIDE, decision, k.BARE)
    fork.move(single.PLAY_ORACLE)
    book = fork.book
    return float(book["income"] - book["losses"]), float(book["total_reward"])


class Decisions:
    """The decisions of one episode or many, with the `most_kept` costliest mistakes."""

    labels = names.DECISIONS

    def __init__(self, most_kept: int) -> None:
        self._most_kept = most_kept
        self.episodes = 0
        self.loss = self.profit = 0.0
        self.counts: Counter[tuple[str, str]] = Counter()
        """By the right decision and the one taken, like `costs`."""
        self.costs: dict[tuple[str, str], Cost] = defaultdict(Cost)
        self.costliest: list[Mistake] = []

    def add(self, env: CreditEnv, seed: int | None = None) -> None:
        metrics = env.metrics()
        self.episodes += 1
        self.loss += metrics["loss_rupees"]
        self.profit += metrics["profit_rupees"]
        self.counts.update((one["best"], one["decision"]) for one in _decided(env))
        for mistake in mistakes(env):
            kind = mistake.application["best"], mistake.application["decision"]
            so_far, cost = self.costs[kind], mistake.cost
            self.costs[kind] = Cost(so_far.rupees + cost.rupees, so_far.score + cost.score)
            self.costliest.append(mistake._replace(seed=seed))
        self.costliest.sort(key=lambda mistake: (-mistake.cost.score, mistake.seed))
        del self.costliest[self._most_kept :]

    @property
    def approval_rate(self) -> float | None:
        return self._share(n for (_, taken), n in self.counts.items() if taken != "REJECT")

    @property
    def right_approval_rate(self) -> float | None:
        return self._share(n for (best, _), n in self.counts.items() if best != "REJECT")

    @property
    def accuracy(self) -> float | None:
        return self._share(n for (best, taken), n in self.counts.items() if best == taken)

    def _share(self, counts: Iterator[int]) -> float | None:
        return sum(counts) / self.counts.total() if self.counts else None

    def draw(self) -> Markup:
        return render(f"{__package__}/overview.html", tally=self)
