"""Playing a plan into a run folder: resuming, limits, reflection and when to stop."""

import contextlib
import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from khata.agents.reflection import MemoryBank
from khata.core.files import DiskFullError, write_document
from khata.core.registry import get_task
from khata.evaluation.lineup import baseline_plan
from khata.evaluation.plan import AgentSpec, Job, Plan
from khata.evaluation.player import Player
from khata.evaluation.records import Episode, Failure
from khata.evaluation.store import (
    BASELINES,
    MEMORY_BANK,
    SUMMARY,
    Run,
    RunWriter,
    discard,
    open_run,
)
from khata.evaluation.summary import Summary, Tally, summarise
from khata.evaluation.threads import as_finished
from khata.evaluation.workers import ProcessWorker, Worker, play_on

MOST_FAILURES_IN_A_ROW = 50
_EPISODES_A_WORKER = {"served": 16, "local": 8, "built-in": 1, "class": 1}


@dataclass(frozen=True)
class Limits:
    """How a run is played. None of it changes an episode."""

    concurrency: int | None = None
    """Episodes in play at once, over all workers. Each has at most one call open."""
    workers: int | None = None
    ray: str | None = None
    max_run_tokens: int | None = None
    """No episode starts once the run has used this many, earlier attempts included."""

    def episodes_at_once(self, agent: AgentSpec, workers: int) -> int:
        return self.concurrency or _EPISODES_A_WORKER[agent.kind] * workers


class Watcher:
    """Is told how a run goes. Override what you need."""

    def started(self, run: Run, finished: int) -> None:
        """`finished` episodes were already in the folder."""

    def turn(self) -> None:
        """An agent in this process has acted. Called from any thread."""

    def recorded(self, record: Episode | Failure) -> None:
        """An episode has ended and is stored."""

    def baselines_started(self) -> None:
        """The run's own episodes are over, and the probes and the reference begin."""


class Outcome(NamedTuple):
    summary: Summary
    halt: str | None
    """Why the run stopped before it had tried every episode."""


def evaluate(
    plan: Plan,
    folder: Path,
    limits: Limits | None = None,
    watcher: Watcher | None = None,
    baselines: bool = True,
) -> Outcome:
    """Play the episodes of `plan` that `folder` lacks, and write its summary.

    With `baselines`, the probes and the reference then play the same seeds.
    """
    limits, watcher = limits or Limits(), watcher or Watcher()
    with open_run(folder, plan) as run:
        tally = Tally.of(run)
        watcher.started(run, tally.finished)
        try:
            # The run closes first: stopping the workers breaks the episodes that are in play.
            with _workers(plan, limits, watcher) as workers, contextlib.closing(run):
                halt = _Session(plan, run, tally, workers, limits, watcher).play()
            if baselines and tally.finished and not halt:
                _play_baselines(run, watcher)
        except BaseException:
            with contextlib.suppress(DiskFullError):  # the first fault is the one to report
                write_document(folder / SUMMARY, summarise(run))
            raise
        # After a halt, threads may have stored episodes that the tally never got.
        summary = summarise(run) if halt else tally.summary(run.baselines())
        write_document(folder / SUMMARY, summary)
    return Outcome(summary, halt)


def _play_baselines(run: Run, watcher: Watcher) -> None:
    plan, stored = baseline_plan(run.plan), run.baselines()
    if stored and (plan is None or plan.differences(stored.plan)):
        discard(stored)  # the ladder has changed since, and they cost nothing
    if plan:
        watcher.baselines_started()
        evaluate(plan, run.folder / BASELINES, baselines=False)


@contextlib.contextmanager
def _workers(plan: Plan, limits: Limits, watcher: Watcher) -> Iterator[Sequence[Worker]]:
    with contextlib.ExitStack() as stack:
        workers: Sequence[Worker]
        if limits.ray:
            from khata.evaluation.cluster import ray_workers

            def most(count: int) -> int:
                return max(limits.episodes_at_once(spec, count) for spec in plan.agents.values())

            workers = stack.enter_context(ray_workers(plan, limits.ray, limits.workers, most))
        elif limits.workers and limits.workers > 1:
            workers = [ProcessWorker(plan) for _ in range(limits.workers)]
        else:
            workers = [Player(plan, watcher.turn)]
        for worker in workers:
            stack.callback(worker.close)
        yield workers


@dataclass
class _Session:
    plan: Plan
    run: RunWriter
    tally: Tally
    workers: Sequence[Worker]
    limits: Limits
    watcher: Watcher
    halt: str | None = None
    failures_in_a_row: int = 0

    def play(self) -> str | None:
        bank = (self.plan.memory or MemoryBank(lessons={})).model_copy(deep=True)
        for agent in self.plan.agents:
            if self.plan.reflect:
                self._reflect(agent, bank)
            else:
                for _ in self._play(agent, self.plan.jobs(agent), bank):
                    pass
        return self.halt

    def _reflect(self, agent: str, bank: MemoryBank) -> None:
        """The bank is rebuilt from the stored episodes in the plan's order, so however often the
        run is resumed, each prompt is the same and no lesson is counted twice."""
        lessons = {episode.job: episode.lessons for episode in self.run.episodes()}
        jobs = self.plan.jobs(agent)
        while not self.halt and (wave := list(itertools.islice(jobs, self.plan.reflect))):
            played = {episode.job: episode.lessons for episode in self._play(agent, wave, bank)}
            for job in wave:
                bank.learn(get_task(job.task).environment, played.get(job) or lessons.pop(job, []))
            if played:
                bank.save(self.run.folder / MEMORY_BANK)
        if not self.halt:
            bank.save(self.run.folder / MEMORY_BANK)

    def _play(self, agent: str, jobs: Iterable[Job], bank: MemoryBank) -> Iterator[Episode]:
        advice = {task: bank.advice(get_task(task).environment) for task in self.plan.tasks}

        def play_and_store(thread: int, job: Job) -> Episode | Failure:
            """Stored by the thread that played it, so that Ctrl-C finds none waiting in a queue."""
            record = play_on(self.workers, thread, job, advice[job.task])
            self.run.add(record)
            return record

        at_once = self.limits.episodes_at_once(self.plan.agents[agent], len(self.workers))
        records = as_finished(play_and_store, self._open_jobs(jobs), at_once)
        with contextlib.closing(records):
            for record in records:
                self.tally.add(record)
                self.watcher.recorded(record)
                if isinstance(record, Episode):
                    self.failures_in_a_row = 0
                    yield record
                    continue
                self.failures_in_a_row += 1
                if record.fatal:
                    self.halt = record.error
                    return
                if self.failures_in_a_row >= MOST_FAILURES_IN_A_ROW:
                    self.halt = f"{MOST_FAILURES_IN_A_ROW} episodes in a row failed."

    def _open_jobs(self, jobs: Iterable[Job]) -> Iterator[Job]:
        budget = self.limits.max_run_tokens
        for job in itertools.filterfalse(self.tally.has, jobs):
            if budget and self.tally.tokens >= budget:
                self.halt = f"The run has used {self.tally.tokens:,} of its {budget:,} tokens."
            if self.halt:
                return
            yield job
