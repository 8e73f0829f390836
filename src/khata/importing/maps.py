"""The TOML map from a user's columns to Khata's fields, and the draft of one."""

import json
import re
import tomllib
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from khata.core.errors import UsageError
from khata.core.validation import explain

MAX_MAP_BYTES = 2**20

Unit = Literal["number", "fraction", "percent", "rupees", "thousand", "lakh", "million", "crore"]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class Column(Section):
    """A column by its header. In a map, `"Header"` is short for `{ column = "Header" }`."""

    column: str

    @model_validator(mode="before")
    @classmethod
    def _from_header(cls, value: object) -> object:
        return {"column": value} if isinstance(value, str) else value


class Measure(Column):
    unit: Unit | None = None
    """What a bare number in the column means. A cell that states its own unit keeps it."""


class Flag(Column):
    """A column of two values, each in any letter case."""

    yes: tuple[str | int, ...] = ("1", "yes", "y", "true", "t")
    no: tuple[str | int, ...] = ("0", "no", "n", "false", "f")


class Format(Section):
    """Needed only where a file is ambiguous."""

    encoding: str = "utf-8"
    sheet: str | None = None
    decimal: Literal[".", ","] | None = None
    dates: Literal["day-first", "month-first"] | None = None


class Map(Section):
    """An environment subclasses this with its own fields."""

    format: Format = Format()


MapT = TypeVar("MapT", bound=Map)


def read_map(path: Path, kind: type[MapT]) -> MapT:
    try:
        if path.stat().st_size > MAX_MAP_BYTES:
            raise UsageError(f"{path} is over the limit of 1 MiB for a map.")
        return kind.model_validate(tomllib.loads(path.read_text(encoding="utf-8-sig")))
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.") from None
    except ValidationError as error:
        raise UsageError(f"Bad map {path}: {explain(error)}.") from None
    except (UnicodeError, tomllib.TOMLDecodeError, RecursionError) as error:
        raise UsageError(f"{path} is not TOML in UTF-8: {error}.") from None


def headers_in(value: Any) -> list[str]:
    """Every header that a map, or a part of one, names."""
    if isinstance(value, BaseModel):
        own = [value.column] if isinstance(value, Column) else []
        return own + headers_in(vars(value))
    if isinstance(value, Mapping):
        return [header for item in value.values() for header in headers_in(item)]
    return []


def header_key(header: str) -> str:
    """A header without its letter case, spaces and punctuation."""
    return re.sub(r"[\W_]+", "", header).casefold()


def guess(headers: Iterable[str], names: Sequence[str]) -> str | None:
    """The header that is one of `names`, perhaps with a unit in brackets after it."""
    by_key = {header_key(re.sub(r"[(\[].*", "", header)): header for header in headers}
    return next((by_key[key] for key in map(header_key, names) if key in by_key), None)


def draft_line(field: str, header: str | None, more: str = "", note: str = "") -> str:
    """One line of a draft map, commented out if no header seems to fit."""
    name = json.dumps(header or "?", ensure_ascii=False).replace("\x7f", "\\u007f")
    line = f"{field} = {{ column = {name}, {more} }}" if more else f"{field} = {name}"
    return ("" if header else "# ") + line + (note and f"  # {note}")
