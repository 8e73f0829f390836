"""A run's first line and its table of results."""

from collections import Counter
from pathlib import Path

from rich.table import Table

from khata.agents.reflection import MemoryBank
from khata.cli import terminal
from khata.cli.terminal import figure, interval
from khata.core.registry import get_task
from khata.evaluation.plan import Plan
from khata.evaluation.store import FAILURES, MEMORY_BANK
from khata.evaluation.summary import Row, Summary

REPEATED_CASES = "Seeds that repeat an earlier seed's case, so that the intervals are too narrow"


def print_opening(plan: Plan, folder: Path, stderr: bool) -> None:
    """Say which endpoint the run uses, before it uses it."""
    models = [spec.model for spec in plan.agents.values() if spec.model]
    places = [
        f"{model.name} at {model.base_url}" if model.base_url else f"{model.name}, loaded locally"
        for model in models
    ]
    judges = {
        f"; judge: {options['judge_model']} at {options.get('judge_base_url')}"
        for task in plan.tasks.values()
        if "judge_model" in (options := task.options)
    }
    first = f"Model: {'; '.join(places)}" if places else "Khata calls no model"
    first += "".join(judges) + (f"; environments at {plan.env_url}" if plan.env_url else "")
    second = f"Playing {plan.size:,} episodes of the {plan.split} split into {folder}"
    for environment in dict.fromkeys(get_task(task).environment for task in plan.tasks):
        if plan.memory and not plan.memory.top(environment):
            second += f"\nThe memory bank has no lesson for {environment}."
    terminal.console(stderr).print(f"{first}.\n{second}", soft_wrap=True)


def print_summary(
    summary: Summary, folder: Path, fold_probes: bool = False, stderr: bool = False
) -> None:
    """With `fold_probes`, the column for the best probe stands for all of them."""
    out = terminal.console(stderr)
    rows = [row for row in summary.results if not (fold_probes and row.role == "probe")]
    out.print("", _table(summary, rows), "", sep="\n")
    for note in _notes(summary):
        out.print(note, soft_wrap=True)
    if (folder / MEMORY_BANK).exists():
        learned = any(MemoryBank.load(folder / MEMORY_BANK).lessons.values())
        use = f"Use the lessons with --memory {folder / MEMORY_BANK}"
        out.print(use if learned else "These episodes gave no lesson.", soft_wrap=True)
    out.print(f"The run is in {folder}", soft_wrap=True)


def print_incomplete(summary: Summary, folder: Path, halt: str | None = None) -> None:
    lines = [f"Stopped: {halt}"] if halt else []
    lines += [f"{n:,} failed: {error}" for error, n in summary.errors.items() if error != halt][:5]
    lines.append(
        f"Incomplete: {summary.finished:,} of {summary.planned:,} finished, and the scores are of"
        " those alone. Repeat the command to play the rest."
    )
    if summary.errors:
        lines.append(f"Each failure is in {folder / FAILURES}")
    terminal.console(stderr=True).print("\n".join(lines), soft_wrap=True)


def _table(summary: Summary, rows: list[Row]) -> Table:
    passes = sorted({name for row in rows for name in row.metrics if name.startswith("pass^")})
    extras = {name: name for name in passes}
    if any(row.role is None for row in rows):
        extras["Format"] = "format_rate"
    headers = ("N", "Score", "95% interval", *extras, "Best\nprobe", "Reference")
    table = terminal.table("Task and agent", figures=headers)
    for task, yardsticks in summary.yardsticks.items():
        table.add_row(task, style="bold")
        beside = [figure(rung and rung.score) for _, rung in yardsticks]
        for row in (row for row in rows if row.task == task):
            planned = row.episodes + row.failed + row.pending
            table.add_row(
                f"  {row.agent}",
                f"{row.episodes:,}" + (f" of {planned:,}" if planned > row.episodes else ""),
                figure(row.score),
                interval(row.ci_low, row.ci_high),
                *(figure(row.metrics.get(name)) for name in extras.values()),
                *beside,
            )
    return table


def _notes(summary: Summary) -> list[str]:
    spent, notes = summary.spent, []
    if spent.calls:
        cached = f" ({spent.cached_tokens:,} cached)" if spent.cached_tokens else ""
        cost = "" if summary.cost is None else f", at a cost of {summary.cost:,.4f}"
        notes.append(
            f"{spent.calls:,} model calls read {spent.prompt_tokens:,} tokens{cached} and wrote"
            f" {spent.completion_tokens:,}{cost}."
        )
    own = [row for row in summary.results if row.role is None]
    stopped = sum((Counter(row.stopped) for row in own), Counter[str]())
    counts = {
        REPEATED_CASES: max(row.repeated_cases for row in summary.results),
        "Retries": summary.retries,
        "Calls whose tokens are estimated, as the server gave none": spent.estimated,
        "Replies cut off at the token limit": spent.truncated,
        **{f"Episodes settled early ({reason})": n for reason, n in stopped.most_common(5)},
    }
    return notes + [f"{what}: {count:,}." for what, count in counts.items() if count]
