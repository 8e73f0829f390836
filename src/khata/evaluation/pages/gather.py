"""What a report keeps of one agent's episodes on one task, as they stream by."""

import bisect
import itertools
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import get_args

from khata.core.lessons import Severity
from khata.core.views import Overview
from khata.evaluation.pages.charts import Points
from khata.evaluation.plan import Plan
from khata.evaluation.records import Episode

_MOST_POINTS = 60
_MOST_ADVICE = 50
"""Different texts counted for one kind of mistake."""


class Curves:
    def __init__(self, plan: Plan) -> None:
        self._first_seed = plan.seed
        self._stride = -(-plan.episodes // _MOST_POINTS)
        self._episodes = 0
        self._rewards: list[float] = []
        self._scores: dict[int, float] = defaultdict(float)
        self._counts: Counter[int] = Counter()

    def add(self, episode: Episode) -> None:
        self._episodes += 1
        pairs = itertools.zip_longest(self._rewards, episode.rewards, fillvalue=0.0)
        self._rewards = [total + reward for total, reward in pairs]
        group = (episode.seed - self._first_seed) // self._stride
        self._scores[group] += episode.score
        self._counts[group] += 1

    def by_turn(self) -> Points:
        """The mean reward so far. An episode that has ended stays at its return."""
        totals = itertools.accumulate(self._rewards, initial=0.0)
        return [(turn, total / self._episodes) for turn, total in enumerate(totals)]

    def by_seed(self) -> Points:
        """The mean score of each run of seeds, numbered from 1."""
        return [
            (1 + group * self._stride, self._scores[group] / count)
            for group, count in sorted(self._counts.items())
        ]


@dataclass
class Mistake:
    trigger: str
    severity: Severity
    times: int = 0
    episodes: int = 0
    texts: Counter[str] = field(default_factory=Counter)

    @property
    def advice(self) -> str:
        return self.texts.most_common(1)[0][0]


class Play:
    def __init__(self, plan: Plan, transcripts: int, overview: Overview | None) -> None:
        self.curves = Curves(plan)
        self.overview = overview
        self.replayed = 0
        """The episodes in `overview`."""
        self.kept: list[Episode] = []
        """The lowest-scoring episodes and, last, the highest-scoring one."""
        self._transcripts = transcripts
        self._mistakes: dict[str, Mistake] = {}

    def add(self, episode: Episode) -> None:
        self.curves.add(episode)
        bisect.insort(self.kept, episode, key=lambda one: (one.score, one.seed, one.repeat))
        if len(self.kept) > self._transcripts:
            del self.kept[-2 if self._transcripts > 1 else -1]
        for lesson in episode.lessons:
            new = Mistake(lesson.trigger, lesson.severity)
            mistake = self._mistakes.setdefault(lesson.trigger, new)
            mistake.times += lesson.count
            if len(mistake.texts) < _MOST_ADVICE or lesson.text in mistake.texts:
                mistake.texts[lesson.text] += lesson.count
        for trigger in {lesson.trigger for lesson in episode.lessons}:
            self._mistakes[trigger].episodes += 1

    def mistakes(self) -> list[Mistake]:
        """Those made in the most episodes come first."""
        rank = get_args(Severity).index
        return sorted(
            self._mistakes.values(), key=lambda m: (-m.episodes, rank(m.severity), m.trigger)
        )
