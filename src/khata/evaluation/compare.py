"""Two agents on the same seeds: the difference, its interval, and what it allows one to say."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from khata.core.errors import UsageError
from khata.evaluation import caveats, statistics
from khata.evaluation.plan import TaskPlan, differences
from khata.evaluation.statistics import ALPHA, Estimate, estimate, estimate_score, mean
from khata.evaluation.store import Run
from khata.evaluation.summary import Tally

HEADLINE = ("score", "cost", "tokens")
"""The metrics that decide between two models. They come first, and are always printed."""
NEGLIGIBLE = 0.02
"""Scores whose difference is surely below this are called level."""
FEWEST_DIFFERING = 6
"""With fewer seeds that differ, even a clean sweep comes by chance over 5% of the time."""
FEWEST_FOR_LEVEL = 30

Values = dict[str, dict[int, list[float]]]
"""By metric and seed, one value for each repeat."""


class Side(NamedTuple):
    run: Run
    agent: str
    label: str


class Verdict(NamedTuple):
    kind: Literal["a", "b", "level", "undecided"]
    """`a` and `b` name the better side."""
    needed: int | None = None
    """If undecided, about how many episodes a task would tell."""


class Difference(NamedTuple):
    """One metric, over the seeds on which both sides have it."""

    a: Estimate
    b: Estimate
    gap: Estimate
    """B minus A."""


@dataclass
class TaskComparison:
    task: str
    metrics: dict[str, Difference]
    """`score` comes first."""
    gaps: list[float]
    """B's score minus A's, seed by seed."""
    verdict: Verdict = field(init=False)


@dataclass
class Comparison:
    a: Side
    b: Side
    tasks: list[TaskComparison]
    overall: Estimate
    """B minus A in the mean score over the tasks."""
    verdict: Verdict
    repeated_cases: int
    """Seeds that open like an earlier one, as when a split runs out. They narrow the intervals."""
    unpaired: int
    """Seeds that both runs planned but one did not finish. They are left out."""
    unshared: list[str]
    """Tasks that only one side played."""

    def caveats(self) -> Iterator[str]:
        if self.unpaired:
            yield (
                f"Incomplete: {self.unpaired:,} seeds that only one side finished, or neither, are"
                " left out. They may be the harder ones, so resume the runs first."
            )
        if self.unshared:
            yield f"Left out, as only one side played them: {', '.join(self.unshared)}."
        yield from caveats.of_cases(self.a.run.plan, self.repeated_cases)
        for side, name in (self.a, "a"), (self.b, "b"):
            rates = {
                task.task: getattr(task.metrics["format_rate"], name).mean
                for task in self.tasks
                if "format_rate" in task.metrics
            }
            if side.run.plan.agents[side.agent].kind != "built-in":
                yield from caveats.of_format(side.label, rates)

    def words(self, verdict: Verdict) -> str:
        match verdict.kind:
            case "a" | "b":
                return f"{getattr(self, verdict.kind).label} is better"
            case "level":
                return f"level, to within {NEGLIGIBLE}"
        return f"too few episodes; about {verdict.needed:,} would tell"


def compare(
    a: Run,
    b: Run,
    agent_a: str | None = None,
    agent_b: str | None = None,
    repeats: int | None = None,
) -> Comparison:
    """Pair two agents by task and seed. `repeats` is the k of pass^k; by default, all there are."""
    side_a, side_b = _sides(a, b, agent_a, agent_b)
    tasks = _shared_tasks(side_a, side_b)
    most = min(a.plan.repeats, b.plan.repeats)
    if repeats and repeats > most:
        raise UsageError(f"pass^{repeats} needs runs made with --repeats {repeats} or more.")
    k = repeats or (most if most > 1 else None)
    values_a, values_b = (_values(side, k, a.plan.pass_score) for side in (side_a, side_b))
    repeated = max(row.repeated_cases for row in Tally.of(a).rows() if row.task in tasks)
    planned = len(range(max(a.plan.seed, b.plan.seed), min(a.plan.seeds.stop, b.plan.seeds.stop)))
    results = [
        _compare_task(task, values_a[task], values_b[task])
        for task in tasks
        if values_a[task]["score"].keys() & values_b[task]["score"].keys()
    ]
    if not results:
        raise UsageError("The runs have finished no seed in common. Use the same --seed for both.")
    verdicts, verdict = judge([result.gaps for result in results])
    for result, own in zip(results, verdicts, strict=True):
        result.verdict = own
    overall = estimate(*(result.gaps for result in results))
    unpaired = planned * len(tasks) - sum(len(result.gaps) for result in results)
    unshared = sorted(_tasks_of(side_a).keys() ^ _tasks_of(side_b).keys())
    return Comparison(side_a, side_b, results, overall, verdict, repeated, unpaired, unshared)


def judge(gaps: Sequence[Sequence[float]]) -> tuple[list[Verdict], Verdict]:
    """From each task's differences by seed, a verdict for each task and one for their mean.

    The tasks' verdicts are corrected for their number, so that many tasks bring no false winner.
    """
    p_values = statistics.holm([estimate(task).p_value for task in gaps])
    each = [_verdict([task], p_value) for task, p_value in zip(gaps, p_values, strict=True)]
    return each, _verdict(gaps, estimate(*gaps).p_value)


def _verdict(groups: Sequence[Sequence[float]], p_value: float) -> Verdict:
    gap, seeds = estimate(*groups), min(map(len, groups))
    differing = sum(abs(value) > 1e-9 for group in groups for value in group)
    if p_value < ALPHA and differing >= FEWEST_DIFFERING:
        return Verdict("b" if gap.mean > 0 else "a")
    if gap.low is None or gap.high is None:
        return Verdict("undecided", FEWEST_FOR_LEVEL)
    if max(-gap.low, gap.high) < NEGLIGIBLE:
        enough = seeds >= FEWEST_FOR_LEVEL
        return Verdict("level") if enough else Verdict("undecided", FEWEST_FOR_LEVEL)
    spread = sum(map(statistics.variance, groups)) / len(groups) ** 2
    needed = statistics.episodes_to_tell(max(abs(gap.mean), NEGLIGIBLE), spread)
    needed = max(needed, FEWEST_DIFFERING, seeds * 3 // 2)
    return Verdict("undecided", int(float(f"{needed:.2g}")))


def _sides(a: Run, b: Run, agent_a: str | None, agent_b: str | None) -> tuple[Side, Side]:
    one_run = a.folder.resolve() == b.folder.resolve()
    if one_run and len(a.plan.agents) == 2 and not (agent_a or agent_b):
        agent_a, agent_b = a.plan.agents
    agent_a, agent_b = _agent(a, agent_a, "--agent-a"), _agent(b, agent_b, "--agent-b")
    if one_run and agent_a == agent_b:
        raise UsageError(f"That compares {agent_a} with itself. Name another run or agent.")
    labels = (agent_a, agent_b) if agent_a != agent_b else (str(a.folder), str(b.folder))
    return Side(a, agent_a, labels[0]), Side(b, agent_b, labels[1])


def _agent(run: Run, name: str | None, flag: str) -> str:
    agents = list(run.plan.agents)
    if name in agents or (name is None and len(agents) == 1):
        return name or agents[0]
    raise UsageError(f"Pass {flag} with one of the agents in {run.folder}: {', '.join(agents)}.")


def _tasks_of(side: Side) -> dict[str, TaskPlan]:
    return {name: task for name, task in side.run.plan.tasks.items() if side.agent in task.agents}


def _shared_tasks(a: Side, b: Side) -> list[str]:
    tasks_a, tasks_b = _tasks_of(a), _tasks_of(b)
    shared = [task for task in tasks_a if task in tasks_b]
    if not shared:
        raise UsageError(f"{a.label} and {b.label} played no task in common.")
    faults = list(differences(a.run.plan.split, b.run.plan.split, "split"))
    for task in shared:
        terms_a, terms_b = (
            tasks[task].model_dump(exclude={"agents": True, "options": {"judge_base_url"}})
            for tasks in (tasks_a, tasks_b)
        )
        faults += differences(terms_a, terms_b, task)
    if faults:
        listed = "".join(f"\n  {fault}" for fault in faults[:10])
        raise UsageError(f"These runs cannot be compared. {a.run.folder} has{listed}")
    return shared


def _values(side: Side, k: int | None, pass_score: float) -> Mapping[str, Values]:
    tasks: dict[str, Values] = defaultdict(lambda: defaultdict(lambda: defaultdict(list)))
    price = side.run.plan.agents[side.agent].price
    for episode in side.run.episodes():
        if episode.agent == side.agent:
            figures = {"score": episode.score, **episode.metrics}
            figures |= {"tokens": episode.usage.tokens} if episode.usage.calls else {}
            figures |= {"cost": price.cost(episode.usage)} if price else {}
            for name, value in figures.items():
                tasks[episode.task][name][episode.seed].append(value)
    for values in tasks.values():
        for seed, scores in values["score"].items():
            if k and len(scores) >= k:
                values[f"pass^{k}"][seed] = [statistics.pass_k(scores, k, pass_score)]
    return tasks


def metric_order(name: str) -> tuple[int, str]:
    return HEADLINE.index(name) if name in HEADLINE else len(HEADLINE), name


def _compare_task(task: str, a: Values, b: Values) -> TaskComparison:
    metrics, gaps = {}, {}
    for name in sorted(a, key=metric_order):
        if seeds := sorted(a[name].keys() & b[name].keys()):
            own_a, own_b = ([mean(side[name][seed]) for seed in seeds] for side in (a, b))
            gaps[name] = [of_b - of_a for of_a, of_b in zip(own_a, own_b, strict=True)]
            metrics[name] = Difference(
                estimate_score(own_a), estimate_score(own_b), estimate(gaps[name])
            )
    return TaskComparison(task, metrics, gaps["score"])
