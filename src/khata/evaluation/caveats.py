"""What a reader must know before trusting a figure. The terminal and the pages say the same."""

from collections.abc import Iterator, Mapping

from khata.evaluation.plan import Plan
from khata.evaluation.summary import Summary

_POOR_FORMAT = 0.5
_FEW_SEEDS = 20
_LUCKY_PROBE = 0.25


def of_run(plan: Plan, summary: Summary) -> Iterator[str]:
    yield from of_cases(plan, max(row.repeated_cases for row in summary.results))
    for agent in plan.agents:
        own = (row for row in summary.results if row.agent == agent and row.role is None)
        yield from of_format(agent, {row.task: row.metrics.get("format_rate", 1) for row in own})
    probes = (both.best_probe for both in summary.yardsticks.values())
    if plan.episodes < _FEW_SEEDS and any(p and (p.score or 0) > _LUCKY_PROBE for p in probes):
        yield f"On fewer than {_FEW_SEEDS} seeds, the best of many probes is often just lucky."


def of_cases(plan: Plan, repeated: int) -> Iterator[str]:
    if repeated:
        yield (
            "Seeds that repeat an earlier seed's case, so that the intervals are too narrow:"
            f" {repeated:,}."
        )
    if plan.on_own_cases:
        yield (
            f"The intervals hold for the cases in this pack's {plan.split} split. If those are few,"
            " others like them may give another result, however many episodes are played."
        )


def of_format(agent: str, rates: Mapping[str, float]) -> Iterator[str]:
    """`rates` are the agent's format rates, by task."""
    if tasks := [task for task, rate in rates.items() if rate < _POOR_FORMAT]:
        yield (
            f"Most replies of {agent} were not in the form asked for, on {', '.join(tasks)}."
            " Read its transcripts before you take that score for its skill."
        )
