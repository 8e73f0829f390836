"""Playing stored actions again with no model: for transcripts, to verify, and to re-grade."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from khata.core import registry
from khata.core.agent import GiveUp, Stateless, Turn, play
from khata.core.env import Env
from khata.core.errors import GradingError, UsageError
from khata.core.files import write_document
from khata.core.observation import Observation
from khata.evaluation.environments import chosen_options, make_envs, without_judge
from khata.evaluation.plan import Job, Plan, TaskPlan
from khata.evaluation.player import record_episode
from khata.evaluation.records import Episode, Failure
from khata.evaluation.store import SUMMARY, Run, open_run
from khata.evaluation.summary import Summary, Tally

_ROUNDING = 1e-6


class Verdict(NamedTuple):
    job: Job
    fault: str | None
    """How the replay differs from what is stored. None if it is the same."""


class _Recording(Stateless):
    def __init__(self, episode: Episode) -> None:
        self._actions = iter(episode.actions)
        self._reason = episode.stopped or "the stored actions ran out"

    def act(self, obs: Observation) -> object:
        for action in self._actions:
            return action
        raise GiveUp(self._reason)


def replay_env(plan: Plan, task: str) -> Env[Any]:
    """The environment in which `task` was played. It has no judge, even if the run had one:
    a URL in a stored file must never be sent the user's key."""
    return registry.make(task, **without_judge(plan.tasks[task].options))


def replay(env: Env[Any], episode: Episode) -> Iterator[Turn]:
    """The reset, then each stored action with its observation. `env` may be forked on the way."""
    return play(env, _Recording(episode), episode.seed, episode.split)


def verify(run: Run) -> Iterator[Verdict]:
    """Replay each episode, and say whether it gives the stored rewards, metrics and score."""
    for task_id, task in run.plan.tasks.items():
        if task.version != (version := registry.get_task(task_id).version):
            raise UsageError(
                f"The run played version {task.version} of {task_id}, and this is version"
                f" {version}. Pass --regrade to score its actions by today's rules."
            )
        if task.judged:
            raise UsageError(
                f"A judge model graded {task_id}, so its scores cannot be verified without a model."
                " Pass --regrade, with --judge-model or without."
            )
    envs = {task: replay_env(run.plan, task) for task in run.plan.tasks}
    for stored in run.episodes():
        yield Verdict(stored.job, _fault(stored, _again(envs[stored.task], stored)))


def regrade(run: Run, folder: Path, options: Mapping[str, Any] | None = None) -> Summary:
    """Score the run's actions by today's rules and `options`, into a new run in `folder`."""
    if folder.resolve() == run.folder.resolve():
        raise UsageError("A re-graded run needs a folder of its own.")
    envs = _regrading_envs(run.plan, options or {})
    tasks = {
        task: TaskPlan(
            version=env.task.version,
            options=chosen_options(env),
            agents=run.plan.tasks[task].agents,
        )
        for task, env in envs.items()
    }
    plan = run.plan.model_copy(update={"tasks": tasks, "regraded": str(run.folder.resolve())})
    with open_run(folder, plan) as new:
        tally = Tally.of(new)
        for stored in run.episodes():
            if not tally.has(stored.job):
                record = _regraded(envs[stored.task], stored)
                new.add(record)
                tally.add(record)
        summary = tally.summary(None)
        write_document(folder / SUMMARY, summary)
    return summary


def _regrading_envs(plan: Plan, options: Mapping[str, Any]) -> dict[str, Env[Any]]:
    envs = {}
    for env in make_envs(list(plan.tasks), options):
        given = env.options.model_dump(mode="json", exclude_unset=True)
        stored = without_judge(plan.tasks[env.task.id].options)
        envs[env.task.id] = registry.make(env.task.id, **stored | given)
    return envs


def _regraded(env: Env[Any], stored: Episode) -> Episode | Failure:
    try:
        episode = _again(env, stored)
    except GradingError as error:
        return Failure(**stored.job._asdict(), error=str(error))
    if episode.opening != stored.opening:
        return Failure(**stored.job._asdict(), error=_OTHER_CASE)
    return episode.model_copy(update={"usage": stored.usage, "replies": stored.replies})


_OTHER_CASE = "The seed now opens with another case than the agent saw."


def _again(env: Env[Any], stored: Episode) -> Episode:
    return record_episode(stored.job, stored.split, env, replay(env, stored))


def _fault(stored: Episode, again: Episode) -> str | None:
    if again.opening != stored.opening:
        return _OTHER_CASE
    if _differ([stored.score], [again.score]):
        return f"The stored score is {stored.score:.6g}, and the replay's is {again.score:.6g}."
    if len(stored.rewards) != len(again.rewards) or _differ(stored.rewards, again.rewards):
        return "The rewards differ."
    for name in stored.metrics.keys() & again.metrics.keys():
        if _differ([stored.metrics[name]], [again.metrics[name]]):
            return f"The metric {name} differs."
    return None


def _differ(stored: Iterable[float], again: Iterable[float]) -> bool:
    pairs = zip(stored, again, strict=True)
    return not all(abs(old - new) <= _ROUNDING * max(1, abs(new)) for old, new in pairs)
