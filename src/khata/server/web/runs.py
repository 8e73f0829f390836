"""Stored runs in the pages: the report, the list of episodes, and each episode turn by turn."""

import heapq
import itertools
from pathlib import Path
from typing import Annotated, Any, NamedTuple
from urllib.parse import urlencode

from fastapi import Query, Response
from markupsafe import Markup

from khata.core.env import Env
from khata.core.errors import KhataError
from khata.evaluation.pages.episode import Replayer, draw_episode
from khata.evaluation.pages.report import Report
from khata.evaluation.plan import Job, Plan
from khata.evaluation.records import Episode
from khata.evaluation.replay import replay
from khata.evaluation.store import PLAN, Run
from khata.server.web.site import Site
from khata.server.wire import Refusal

PAGE_ROWS = 100


class _Line(NamedTuple):
    """An episode in a list. These sort lowest score first."""

    score: float
    seed: int
    repeat: int
    turns: int
    mistakes: list[str]


def add_run_pages(site: Site, folder: Path) -> None:
    """The routes are not `async`, so that they read and draw away from the episodes' loop."""

    def opened(name: str) -> Run:
        """A name only picks from the runs that were found, and is never made into a path."""
        found = _find_runs(folder)
        if name not in found:
            raise Refusal(404, "There is no such run.")
        return Run(found[name])

    @site.router.get("/web/runs")
    def runs() -> Response:
        listed = {name: _plan_or_fault(path) for name, path in _find_runs(folder).items()}
        return site.page("runs.html", runs=listed)

    @site.router.get("/web/run")
    def report(run: str) -> Response:
        def episodes_at(task: str, agent: str) -> str:
            return f"/web/episodes?{urlencode({'run': run, 'task': task, 'agent': agent})}"

        made = Report(opened(run), transcripts=0)
        return site.page("run.html", made.views, **made.values(episodes_at))

    @site.router.get("/web/episodes")
    def episodes(
        run: str, task: str, agent: str, page: Annotated[int, Query(ge=1)] = 1
    ) -> Response:
        lines = (_line(one) for one in opened(run).episodes() if one.job[:2] == (task, agent))
        rest = heapq.nsmallest(page * PAGE_ROWS + 1, lines)[(page - 1) * PAGE_ROWS :]
        where = {"run": run, "task": task, "agent": agent}
        more = len(rest) > PAGE_ROWS
        return site.page("episodes.html", where=where, lines=rest[:PAGE_ROWS], page=page, more=more)

    @site.router.get("/web/episode")
    def episode(
        run: str, task: str, agent: str, seed: int, repeat: int = 0, turn: int = 0
    ) -> Response:
        stored, job = opened(run), Job(task, agent, seed, repeat)
        found = next((one for one in stored.episodes() if one.job == job), None)
        if found is None:
            raise Refusal(404, "The run has no such episode.")
        replayer = Replayer(stored.plan, task)
        played = replayer(found)
        last = len(played.turns) - 2
        turn = max(min(turn, last), 0)
        return site.page(
            "stored.html",
            [replayer.views] if replayer.views else [],
            where={"run": run, **job._asdict()},
            episode=found,
            turn=turn,
            last=last,
            scene=played.env and _scene(played.env.fork(), found, turn),
            action=played.env and played.turns[turn + 1].action,
            drawn=draw_episode(played, found),
        )


def _find_runs(folder: Path) -> dict[str, Path]:
    """`folder` itself if it is a run, else the runs in it, newest first."""
    if (folder / PLAN).is_file():
        return {folder.resolve().name: folder}
    plans = [plan for plan in folder.glob(f"*/{PLAN}") if plan.is_file()]
    plans.sort(key=lambda plan: -plan.stat().st_mtime)
    return {plan.parent.name: plan.parent for plan in plans}


def _plan_or_fault(folder: Path) -> Plan | str:
    try:
        return Run(folder).plan
    except KhataError as error:
        return str(error)


def _line(episode: Episode) -> _Line:
    mistakes = list(dict.fromkeys(lesson.trigger for lesson in episode.lessons))
    return _Line(episode.score, episode.seed, episode.repeat, len(episode.actions), mistakes)


def _scene(env: Env[Any], episode: Episode, turn: int) -> Markup:
    """What the agent had seen when it took its action number `turn`."""
    turns = list(itertools.islice(replay(env, episode), turn + 1))
    return env.views().scene(turns, env.state(), playable=False)
