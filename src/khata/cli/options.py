"""Arguments that several commands share."""

import json
from typing import Annotated, Any

import typer

from khata.core.errors import UsageError

Tasks = Annotated[
    list[str] | None,
    typer.Argument(metavar="[TASK]...", help="Tasks or environments. With none, every task."),
]
EnvOptions = Annotated[
    list[str] | None,
    typer.Option("--option", metavar="KEY=VALUE", help="An option of the environment. Repeatable."),
]
Cases = Annotated[
    str | None, typer.Option(metavar="PACK", help="Your own cases, from `khata import`.")
]
JudgeModel = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="A model that helps to grade, where a task can use one."),
]
JudgeBaseUrl = Annotated[
    str | None,
    typer.Option(metavar="URL", help="The judge's server. Its key is KHATA_JUDGE_API_KEY."),
]


def key_values(pairs: list[str] | None, flag: str) -> dict[str, Any]:
    """Each value is read as JSON, or else taken as text."""
    values = {}
    for pair in pairs or ():
        key, equals, text = pair.partition("=")
        if not (equals and key.strip()):
            raise UsageError(f"{flag} takes KEY=VALUE.")
        try:
            values[key.strip()] = json.loads(text, parse_constant=str)
        except (ValueError, RecursionError):
            values[key.strip()] = {"True": True, "False": False}.get(text, text)
    return values


def env_options(
    pairs: list[str] | None,
    judge_model: str | None = None,
    judge_base_url: str | None = None,
    cases: str | None = None,
) -> dict[str, Any]:
    """The keyword arguments of `make`."""
    flags = {"judge_model": judge_model, "judge_base_url": judge_base_url, "cases": cases}
    return key_values(pairs, "--option") | {key: value for key, value in flags.items() if value}
