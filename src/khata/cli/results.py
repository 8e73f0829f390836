"""What `khata eval` prints: a forecast, a run's first lines and its results."""

import shlex
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import typer
from rich.table import Table

from khata.agents.model import ModelSettings, Usage
from khata.agents.reflection import MemoryBank
from khata.cli import terminal
from khata.cli.report import write_and_announce
from khata.cli.terminal import figure, interval
from khata.core.registry import get_task
from khata.evaluation import caveats
from khata.evaluation.forecast import forecast
from khata.evaluation.plan import Plan, Price
from khata.evaluation.store import FAILURES, MEMORY_BANK, PLAN, Run
from khata.evaluation.summary import Row, Summary


def print_opening(plan: Plan, folder: Path, stderr: bool) -> None:
    """Say which endpoint and which key the run uses, before it uses them."""
    places = [_place(spec.model) for spec in plan.agents.values() if spec.model]
    judges = {
        f"; judge: {task.options['judge_model']} at {task.options.get('judge_base_url')}"
        for task in plan.tasks.values()
        if task.judged
    }
    first = f"Model: {'; '.join(places)}" if places else "Khata calls no model"
    first += "".join(judges) + (f"; environments at {plan.env_url}" if plan.env_url else "")
    second = f"Playing {plan.size:,} episodes of the {plan.split} split into {folder}"
    if plan.on_own_cases and any(spec.kind == "served" for spec in plan.agents.values()):
        second += "\nThe prompts hold your own cases, and go to the model's server."
    for environment in dict.fromkeys(get_task(task).environment for task in plan.tasks):
        if plan.memory and not plan.memory.top(environment):
            second += f"\nThe memory bank has no lesson for {environment}."
    terminal.console(stderr).print(
        f"{first}.", second, *_moves(plan, folder), sep="\n", soft_wrap=True
    )


def print_forecast(plan: Plan) -> None:
    figures = "Episodes", "Calls", "Tokens read", "Tokens written", "Cost"
    table = terminal.table("Model and task", figures=figures)
    for agent, tasks in forecast(plan).items():
        price, episodes = plan.agents[agent].price, plan.episodes * plan.repeats
        total = sum(tasks.values(), Usage())
        table.add_row(agent, *_demand(episodes * len(tasks), total, price), style="bold")
        for task, usage in tasks.items():
            table.add_row(f"  {task}", *_demand(episodes, usage, price))
    out = terminal.console()
    out.print(table, "", sep="\n")
    out.print(
        "No model was called. These are rough figures for a model that plays as the reference agent"
        " does, with no cache and no judge. One that thinks aloud may write many times as much."
        "\nTo measure it, play --episodes 1, which a longer run then keeps. --price IN,OUT gives"
        " the cost, and --max-run-tokens sets a limit.",
        soft_wrap=True,
    )


def conclude(
    plan: Plan,
    summary: Summary,
    folder: Path,
    halt: str | None = None,
    fold_probes: bool = False,
    stderr: bool = False,
) -> None:
    """Print the scores and write the report, then exit with 1 if the run is incomplete.
    With `fold_probes`, the column for the best probe stands for all of them."""
    if summary.finished:
        out = terminal.console(stderr)
        rows = [row for row in summary.results if not (fold_probes and row.role == "probe")]
        out.print("", _table(summary, rows), "", sep="\n")
        lines = *_notes(summary), *caveats.of_run(plan, summary), *_next_steps(plan, folder)
        out.print("\n".join(lines), soft_wrap=True)
        write_and_announce(folder, stderr=stderr)
    if not summary.complete:
        terminal.console(stderr=True).print(_incomplete(summary, folder, halt), soft_wrap=True)
        raise typer.Exit(1)


def _demand(episodes: int, usage: Usage, price: Price | None) -> list[str]:
    counts = episodes, usage.calls, usage.prompt_tokens, usage.completion_tokens
    cost = figure(price.cost(usage) if price else None, decimals=4)
    return [*(f"{count:,}" for count in counts), cost]


def _place(model: ModelSettings) -> str:
    if not model.base_url:
        return f"{model.name}, loaded locally"
    key = f"the key in {model.key_variable}" if model.key_variable else "no key"
    return f"{model.name} at {model.base_url} with {key}"


def _moves(plan: Plan, folder: Path) -> Iterator[str]:
    """A server may move during a run. But the same name elsewhere may also be another model."""
    stored = Run(folder).plan.agents if (folder / PLAN).is_file() else {}
    for name in (name for name in plan.agents if name in stored):
        was, now = stored[name].model, plan.agents[name].model
        if was and now and was.base_url and was.base_url != now.base_url:
            yield (
                f"This run last reached {name} at {was.base_url}, and keeps those episodes."
                " To compare two servers, give each its own --out."
            )


def _next_steps(plan: Plan, folder: Path) -> Iterator[str]:
    if (folder / MEMORY_BANK).exists():
        learned = any(MemoryBank.load(folder / MEMORY_BANK).lessons.values())
        use = f"Use the lessons with --memory {folder / MEMORY_BANK}"
        yield use if learned else "These episodes gave no lesson."
    if len(plan.agents) == 2:
        yield f"To learn which is better: khata compare {shlex.quote(str(folder))}"
    yield f"The run is in {folder}"


def _incomplete(summary: Summary, folder: Path, halt: str | None) -> str:
    lines = [f"Stopped: {halt}"] if halt else []
    failed = [f"{n:,} failed: {error}" for error, n in summary.errors.items() if error != halt]
    lines += failed[:5]
    if summary.finished:
        lines.append(
            f"Incomplete: {summary.finished:,} of {summary.planned:,} finished, and the scores are"
            " of those alone. Repeat the command to play the rest."
        )
    elif failed:
        lines.append(f"Incomplete: 0 of {summary.planned:,} finished.")
    if failed:
        lines.append(f"Each failure is in {folder / FAILURES}")
    return "\n".join(lines)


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
        "Retries": summary.retries,
        "Calls whose tokens are estimated, as the server gave none": spent.estimated,
        "Replies cut off at the token limit": spent.truncated,
        **{f"Episodes settled early ({reason})": n for reason, n in stopped.most_common(5)},
    }
    return notes + [f"{what}: {count:,}." for what, count in counts.items() if count]
