"""A run's results by task and agent, as summary.json holds them."""

from array import array
from collections import Counter, defaultdict
from typing import Self

from pydantic import BaseModel

from khata.agents.model import Usage
from khata.core.ladder import Role
from khata.evaluation.plan import FORMAT, Job, Plan
from khata.evaluation.records import Episode, Failure
from khata.evaluation.statistics import estimate_score, mean, pass_k
from khata.evaluation.store import Run


class Row(BaseModel):
    task: str
    agent: str
    version: int
    role: Role | None
    episodes: int
    """The finished ones. All the figures below are of these alone."""
    failed: int
    pending: int
    """Not yet tried."""
    repeated_cases: int
    """Seeds that open like an earlier one, as when a split runs out. They narrow the interval."""
    score: float | None
    ci_low: float | None
    ci_high: float | None
    metrics: dict[str, float]
    """Means, each over the episodes that have it. With repeats, also `pass^k`."""
    stopped: dict[str, int]
    """Episodes that were settled early, by reason."""
    usage: Usage
    cost: float | None


class Yardsticks(BaseModel):
    best_probe: Row | None
    reference: Row | None


class Summary(BaseModel):
    format: int = FORMAT
    split: str
    complete: bool
    results: list[Row]
    yardsticks: dict[str, Yardsticks]
    """By task."""
    errors: dict[str, int]
    """Why the failed episodes failed."""
    spent: Usage
    """Failed attempts included, as in `cost` and `retries`."""
    cost: float | None
    retries: int

    @property
    def finished(self) -> int:
        return sum(row.episodes for row in self.results)

    @property
    def planned(self) -> int:
        return sum(row.episodes + row.failed + row.pending for row in self.results)


class _Cell:
    """What is kept of one agent's episodes on one task."""

    def __init__(self) -> None:
        self.scores: dict[int, dict[int, float]] = defaultdict(dict)
        self.metrics: dict[str, array[float]] = defaultdict(lambda: array("d"))
        self.openings: set[str] = set()
        self.stopped: Counter[str] = Counter()
        self.errors: dict[Job, str] = {}
        self.usage = self.lost = Usage()


class Tally:
    """Takes records one at a time and keeps only their numbers."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._cells: dict[tuple[str, str], _Cell] = defaultdict(_Cell)
        self.finished = self.tokens = self.retries = 0

    @classmethod
    def of(cls, run: Run) -> Self:
        tally = cls(run.plan)
        for failure in run.failures():
            tally.add(failure)
        for episode in run.episodes():
            tally.add(episode)
        return tally

    def add(self, record: Episode | Failure) -> None:
        cell = self._cells[record.task, record.agent]
        self.tokens += record.usage.tokens
        self.retries += record.retries
        if isinstance(record, Failure):
            cell.errors[record.job] = record.error
            cell.lost += record.usage
            return
        self.finished += 1
        cell.errors.pop(record.job, None)
        cell.scores[record.seed][record.repeat] = record.score
        cell.openings.add(record.opening)
        cell.usage += record.usage
        for name, value in record.metrics.items():
            cell.metrics[name].append(value)
        if record.stopped:
            cell.stopped[record.stopped.partition(":")[0]] += 1

    def has(self, job: Job) -> bool:
        return job.repeat in self._cells[job.task, job.agent].scores.get(job.seed, ())

    def rows(self) -> list[Row]:
        tasks = self._plan.tasks
        return [self._row(task, agent) for task in tasks for agent in tasks[task].agents]

    def summary(self, baselines: Run | None) -> Summary:
        rows = self.rows()
        rungs = rows + (Tally.of(baselines).rows() if baselines else [])
        cells = self._cells.values()
        costs = [
            price.cost(cell.usage + cell.lost)
            for (_, agent), cell in sorted(self._cells.items())
            if (price := self._plan.agents[agent].price)
        ]
        errors = Counter(error for cell in cells for error in cell.errors.values())
        return Summary(
            split=self._plan.split,
            complete=self.finished == self._plan.size,
            results=rows,
            yardsticks={task: _yardsticks(task, rungs) for task in self._plan.tasks},
            errors=dict(errors.most_common(20)),
            spent=sum((cell.usage + cell.lost for cell in cells), Usage()),
            cost=sum(costs) if costs else None,
            retries=self.retries,
        )

    def _row(self, task: str, agent: str) -> Row:
        plan, cell = self._plan, self._cells[task, agent]
        tries = [list(repeats.values()) for repeats in cell.scores.values()]
        score = estimate_score([mean(scores) for scores in tries]) if tries else None
        metrics = {name: mean(cell.metrics[name]) for name in sorted(cell.metrics)}
        k = plan.repeats
        if k > 1 and (whole := [scores for scores in tries if len(scores) == k]):
            metrics[f"pass^{k}"] = mean([pass_k(scores, k, plan.pass_score) for scores in whole])
        finished, price = sum(map(len, tries)), plan.agents[agent].price
        return Row(
            task=task,
            agent=agent,
            version=plan.tasks[task].version,
            role=plan.tasks[task].agents[agent],
            episodes=finished,
            failed=len(cell.errors),
            pending=plan.episodes * k - finished - len(cell.errors),
            repeated_cases=max(0, len(tries) - len(cell.openings)),
            score=score.mean if score else None,
            ci_low=score.low if score else None,
            ci_high=score.high if score else None,
            metrics=metrics,
            stopped=dict(sorted(cell.stopped.items())),
            usage=cell.usage,
            cost=price.cost(cell.usage) if price else None,
        )


def summarise(run: Run) -> Summary:
    """Computed from the episodes, so it is right also for a run that was killed."""
    return Tally.of(run).summary(run.baselines())


def _yardsticks(task: str, rows: list[Row]) -> Yardsticks:
    def best(role: Role) -> Row | None:
        scored = [row for row in rows if (row.task, row.role) == (task, role) and row.episodes]
        return max(scored, key=lambda row: row.score or 0.0, default=None)

    return Yardsticks(best_probe=best("probe"), reference=best("reference"))
