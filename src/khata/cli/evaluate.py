"""`khata eval`: play, store and summarise."""

import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from khata.cli.interrupts import resumable
from khata.cli.options import (
    Cases,
    EnvOptions,
    JudgeBaseUrl,
    JudgeModel,
    Tasks,
    env_options,
    key_values,
)
from khata.core.errors import UsageError


class ToolCalls(StrEnum):
    native = "native"
    text = "text"


class LogFormat(StrEnum):
    table = "table"
    openenv = "openenv"


def _flag(metavar: str, text: str, **more: Any) -> Any:
    return Option(metavar=metavar, help=text, **more)


def _count(text: str, least: int = 1) -> Any:
    return _flag("N", text, min=least)


def evaluate(
    tasks: Tasks = None,
    agent: Annotated[
        list[str] | None,
        _flag("NAME", "A built-in agent, module:Class, or llm (from MODEL_NAME). Repeatable."),
    ] = None,
    model: Annotated[
        list[str] | None,
        _flag("NAME", "A Transformers model, or with --base-url a served one. Repeatable."),
    ] = None,
    base_url: Annotated[
        list[str] | None, _flag("URL", "An OpenAI-compatible server: one, or one for each model.")
    ] = None,
    api_key_var: Annotated[
        list[str] | None,
        _flag("NAME", "The variable with each server's key, or none. By default, KHATA_API_KEY."),
    ] = None,
    estimate: Annotated[
        bool, Option("--estimate", help="Only estimate the calls, tokens and cost.")
    ] = False,
    episodes: Annotated[int, _count("Seeds for each task and agent.")] = 20,
    seed: Annotated[int, _count("The first seed.", least=0)] = 0,
    split: Annotated[str | None, _flag("NAME", "test, or with --reflect train.")] = None,
    out: Annotated[
        Path | None, _flag("DIR", "The run's folder. By default, one in runs/ for this command.")
    ] = None,
    repeats: Annotated[int, _count("Play each seed this often, for pass^k.")] = 1,
    pass_score: Annotated[float, _flag("X", "The least score that passes.")] = 0.5,
    cases: Cases = None,
    option: EnvOptions = None,
    judge_model: JudgeModel = None,
    judge_base_url: JudgeBaseUrl = None,
    reflect: Annotated[
        bool, Option("--reflect", help="Learn lessons on train seeds, into memory_bank.json.")
    ] = False,
    memory: Annotated[Path | None, _flag("FILE", "Put this bank's lessons in the prompt.")] = None,
    tool_calls: Annotated[
        ToolCalls, Option(help="With text, the tools' schemas are not sent.")
    ] = ToolCalls.native,
    temperature: Annotated[float | None, _flag("X", "By default, the model's own.")] = None,
    model_option: Annotated[
        list[str] | None, _flag("KEY=VALUE", "Another field of each request. Repeatable.")
    ] = None,
    max_tokens: Annotated[int | None, _count("For one reply.")] = None,
    max_episode_tokens: Annotated[int | None, _count("An episode is settled after these.")] = None,
    max_run_tokens: Annotated[int | None, _count("No episode starts after these.")] = None,
    price: Annotated[
        list[str] | None, _flag("IN,OUT[,CACHED]", "For a million tokens; once for each model.")
    ] = None,
    concurrency: Annotated[
        int | None, _flag("N", "Episodes at once: 16 served or 8 local a worker.", min=1, max=1000)
    ] = None,
    retries: Annotated[int, _count("For one request.", least=0)] = 4,
    timeout: Annotated[float, _flag("SECONDS", "For one request.")] = 600,
    workers: Annotated[int | None, _flag("N", "Processes.", min=1, max=1000)] = None,
    ray: Annotated[str | None, _flag("ADDRESS", "Play on this Ray cluster.")] = None,
    env_url: Annotated[
        str | None, _flag("URL", "Play through this Khata server.", envvar="ENV_URL")
    ] = None,
    baselines: Annotated[
        bool | None,
        Option(help="Also play the probes and the reference. By default yes, unless judged."),
    ] = None,
    log_format: Annotated[
        LogFormat, Option(help="With openenv, standard output has only its log lines.")
    ] = LogFormat.table,
) -> None:
    """Play agents on tasks, store the run and print the scores.

    With no agent or model, the built-in agents play. Repeat a command to resume its run.
    """
    from pydantic import ValidationError

    from khata.agents.endpoints import checked_url
    from khata.agents.reflection import MemoryBank
    from khata.cli import models, progress, results
    from khata.core.validation import explain
    from khata.evaluation import runner
    from khata.evaluation.lineup import make_plan

    names = list(dict.fromkeys(agent or ()))
    try:
        settings = models.model_settings(
            model or [],
            base_url or [],
            api_key_var or [],
            from_environment="llm" in names,
            tool_calls=tool_calls.value,
            temperature=temperature,
            max_tokens=max_tokens,
            max_episode_tokens=max_episode_tokens,
            extra=key_values(model_option, "--model-option"),
            retries=retries,
            timeout=timeout,
        )
        plan = make_plan(
            tasks or (),
            [name for name in names if name != "llm"],
            settings,
            env_options(option, judge_model, judge_base_url, cases),
            [models.read_price(text) for text in price or ()],
            checked_url(env_url) if env_url else None,
            split=split or ("train" if reflect else "test"),
            seed=seed,
            episodes=episodes,
            repeats=repeats,
            pass_score=pass_score,
            memory=MemoryBank.load(memory) if memory else None,
            reflect=(concurrency or 1) if reflect else 0,
        )
    except ValidationError as error:
        raise UsageError(f"Bad value for {explain(error)}.") from None

    if estimate:
        results.print_forecast(plan)
        return
    models.require_extras(settings, on_ray=bool(ray))
    openenv = log_format == LogFormat.openenv
    if baselines is None:
        baselines = not (openenv or any(task.judged for task in plan.tasks.values()))
    folder = out or plan.default_folder()
    limits = runner.Limits(concurrency, workers, ray, max_run_tokens)
    results.print_opening(plan, folder, openenv)
    with resumable(folder):
        with progress.watch(sys.stdout if openenv else None) as watcher:
            summary, halt = runner.evaluate(plan, folder, limits, watcher, baselines)
        results.conclude(plan, summary, folder, halt, fold_probes=not names, stderr=openenv)
