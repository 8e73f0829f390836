"""A run's report: one page, written in one pass over its episodes."""

import itertools
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from markupsafe import Markup

from khata.core.files import write_whole
from khata.evaluation import caveats
from khata.evaluation.pages.charts import Chart, Scale, line_chart
from khata.evaluation.pages.episode import Replayer, draw_episode
from khata.evaluation.pages.gather import Curves, Play
from khata.evaluation.pages.page import page
from khata.evaluation.plan import TaskPlan
from khata.evaluation.records import Episode
from khata.evaluation.store import Run
from khata.evaluation.summary import Row, Tally

REPORT = "report.html"
TRANSCRIPTS = 100
"""For the whole page, shared out among its agents and tasks."""
REPLAYS = 200
"""Likewise, for the environments' overviews."""
FEW_PROBES = 3
"""A task with more than these is a whole ladder, whose probes get their scores and no more."""
_SERIES = 6
_TRANSCRIPT_CHARS, _SHORTEST_CUT = 100_000, 700


class Section(NamedTuple):
    """One task."""

    task: str
    replayer: Replayer
    rows: list[Row]
    """Best first, with those of the run's baselines."""
    scale: Scale
    plays: list[tuple[Row, Play]]
    rewards: Chart
    scores: Chart

    @property
    def tones(self) -> dict[str, str]:
        """The style of each agent that has a line."""
        series = itertools.cycle(f"s{n}" for n in range(_SERIES))
        return {
            agent: "good" if agent == "reference" else next(series) for agent in self.rewards.lines
        }


def write_report(run: Run, path: Path | None = None, transcripts: int | None = None) -> Path:
    """Write the report, by default into the run's folder. `transcripts` is for each agent and
    task; without it, the page holds about `TRANSCRIPTS` in all."""
    report = Report(run, transcripts)
    html = page(f"{__package__}/report.html", report.views, **report.values())
    return write_whole(path or run.folder / REPORT, html)


class Report:
    def __init__(self, run: Run, transcripts: int | None = None) -> None:
        self.run, plan = run, run.plan
        pairs = [
            (task, agent)
            for task, planned in plan.tasks.items()
            for agent in (planned.agents if transcripts else _featured(planned))
        ]
        among = max(len(pairs), 1)
        self.transcripts = max(TRANSCRIPTS // among, 2) if transcripts is None else transcripts
        self._replays = max(REPLAYS // among, 20, self.transcripts)
        self._replayers = {task: Replayer(plan, task) for task in plan.tasks}
        self.views = [replayer.views for replayer in self._replayers.values() if replayer.views]
        self._plays: dict[tuple[str, str], Play] = {}
        for task, agent in pairs:
            views = self._replayers[task].views
            overview = views.overview() if views else None
            self._plays[task, agent] = Play(plan, self.transcripts, overview)

        tally = Tally(plan)
        for failure in run.failures():
            tally.add(failure)
        for episode in run.episodes():
            tally.add(episode)
            self._add(episode)
        self.summary = tally.summary(run.baselines())
        self._baselines, self._references = self._read_baselines()

    def values(self, episodes_at: Callable[[str, str], str] | None = None) -> dict[str, object]:
        """The variables of run.html. `episodes_at` links to a task's and an agent's episodes."""
        yardsticks = [row for both in self.summary.yardsticks.values() for _, row in both if row]
        return {
            "name": self.run.folder.resolve().name,
            "plan": self.run.plan,
            "summary": self.summary,
            "caveats": list(caveats.of_run(self.run.plan, self.summary)),
            "scale": _scale([*yardsticks, *(row for row in self.summary.results if not row.role)]),
            "sections": [self._section(task) for task in self.run.plan.tasks],
            "transcript": self._transcript,
            "episodes_at": episodes_at,
        }

    def _add(self, episode: Episode) -> None:
        play = self._plays.get((episode.task, episode.agent))
        if play is None:
            return
        play.add(episode)
        plan = self.run.plan
        # By place in the plan, not in the file, so that the order of finishing changes nothing.
        place = (episode.seed - plan.seed) * plan.repeats + episode.repeat
        if play.overview and place < self._replays:
            env, _, caveat = self._replayers[episode.task](episode)
            if env and not caveat:
                play.overview.add(env, episode.seed)
                play.replayed += 1

    def _read_baselines(self) -> tuple[list[Row], dict[str, Curves]]:
        """Their rows, and the reference's curves by task."""
        baselines = self.run.baselines()
        if baselines is None:
            return [], {}
        tally, curves = Tally(baselines.plan), dict[str, Curves]()
        for episode in baselines.episodes():
            tally.add(episode)
            if episode.agent == "reference":
                curves.setdefault(episode.task, Curves(self.run.plan)).add(episode)
        return tally.rows(), curves

    def _section(self, task: str) -> Section:
        own = [row for row in self.summary.results if row.task == task]
        rows = own + [row for row in self._baselines if row.task == task and row.episodes]
        rows.sort(key=lambda row: (row.score is None, -(row.score or 0)))
        plays = [
            (row, self._plays[task, row.agent])
            for row in own
            if row.episodes and (task, row.agent) in self._plays
        ]
        curves = {row.agent: play.curves for row, play in plays}
        if task in self._references:
            curves["reference"] = self._references[task]
        return Section(
            task,
            self._replayers[task],
            rows,
            _scale(rows),
            plays,
            line_chart({agent: one.by_turn() for agent, one in curves.items()}),
            line_chart({agent: one.by_seed() for agent, one in curves.items()}, 0, 1),
        )

    def _transcript(self, episode: Episode) -> Markup:
        longest = max(_TRANSCRIPT_CHARS // (1 + len(episode.actions)), _SHORTEST_CUT)
        return draw_episode(self._replayers[episode.task](episode), episode, longest)


def _featured(task: TaskPlan) -> list[str]:
    skilled = [agent for agent, role in task.agents.items() if role != "probe"]
    return skilled if len(task.agents) - len(skilled) > FEW_PROBES else list(task.agents)


def _scale(rows: list[Row]) -> Scale:
    return Scale([0, 1, *(end for row in rows for end in (row.score, row.ci_low, row.ci_high))])
