"""The tools' arguments, and the forms in which models and older clients write them."""

import datetime
import math
import re
from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from khata.core.errors import ActionError
from khata.core.tools import Tool
from khata.core.validation import clip
from khata.envs.investigation.case import Filter, Ledger
from khata.envs.investigation.citations import cited
from khata.envs.investigation.grader import Report

MAX_SUMMARY_CHARS = 200_000
MAX_ASSOCIATES = 20_000
_NOBODY = frozenset({"", "none", "null", "nobody", "n/a", "na", "-", "and", "no_crime"})
_SEPARATORS = re.compile(r"""[\s,;\[\]"']+""")


def _as_list(value: object) -> object:
    return _SEPARATORS.split(value) if isinstance(value, str) else value


def _as_text(value: object) -> object:
    listed = isinstance(value, list) and all(isinstance(item, str) for item in value)
    return "\n".join(value) if listed else value  # type: ignore[arg-type]


AccountId = Annotated[str, Field(max_length=200)]
CaseType = Annotated[str, Field(max_length=200)]
Day = Annotated[str | None, Field(description="YYYY-MM-DD")]
Amount = Annotated[float | None, Field(ge=0)]
Page = Annotated[int | None, Field(ge=1, le=10**9)]
Reason = Annotated[str, Field(max_length=MAX_SUMMARY_CHARS)]
Associates = Annotated[
    list[str] | None, Field(max_length=MAX_ASSOCIATES), BeforeValidator(_as_list)
]
Summary = Annotated[str, Field(max_length=MAX_SUMMARY_CHARS), BeforeValidator(_as_text)]


def own_fields(fields: Mapping[str, Any], name: str, tools: Mapping[str, Tool]) -> dict[str, Any]:
    """The arguments in an `action_type` form. Clients with one class for all four actions send
    the other actions' fields too."""
    own = tools[name].parameters if name in tools else ()
    known = {"action_type", "metadata"}.union(*[tool.parameters for tool in tools.values()])
    return {k: v for k, v in fields.items() if v is not None and (k in own or k not in known)}


def read_filter(
    date_from: str | None, date_to: str | None, min_amount: float | None, max_amount: float | None
) -> Filter:
    only = Filter(
        _day("date_from", date_from) if date_from else datetime.date.min,
        _day("date_to", date_to) if date_to else datetime.date.max,
        min_amount or 0,
        math.inf if max_amount is None else max_amount,
    )
    if only.date_from > only.date_to:
        raise ActionError(f"date_from ({only.date_from}) is after date_to ({only.date_to}).")
    if only.min_amount > only.max_amount:
        raise ActionError(f"min_amount ({min_amount:g}) is above max_amount ({max_amount:g}).")
    return only


def _day(name: str, text: str) -> datetime.date:
    try:
        return datetime.date.fromisoformat(text.strip())
    except ValueError:
        raise ActionError(f"{name} '{clip(text)}' is not a date. Write it as YYYY-MM-DD.") from None


def read_report(
    ledger: Ledger, suspect: str | None, associates: list[str] | None, case_type: str, summary: str
) -> Report:
    """A report is graded whatever it says, so an unknown account stands as a false accusation."""

    def accused(text: str) -> str | None:
        return ledger.resolve(text) or (None if text.strip().lower() in _NOBODY else text)

    primary = accused(suspect or "")
    return Report(
        primary,
        frozenset(filter(None, map(accused, associates or ()))) - {primary},
        "_".join(case_type.lower().replace("-", " ").split()),
        cited(summary),
    )
