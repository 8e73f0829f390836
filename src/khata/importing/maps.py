"""The TOML map from a user's columns to Khata's fields, and the draft of one."""

import codecs
import json
import re
import tomllib
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

from pydantic import AfterValidator, BaseModel, ConfigDict, ValidationError, model_validator

from khata.core.errors import UsageError
from khata.core.validation import clip, explain

MAX_MAP_BYTES = 2**20
MAX_KEY_PARTS = 16
"""The time and memory that `tomllib` takes grow with the square of a dotted key's length."""
_KEY_PART = r"""[ \t]*+(?:[\w-]++|"(?:[^"\\\n]++|\\.)*+"|'[^'\n]*+')[ \t]*+"""
_LONG_KEY = re.compile(rf"(?:\.{_KEY_PART}){{{MAX_KEY_PARTS}}}")
_NOT_FOR_FILES = ("idna", "punycode", "unicode-escape", "raw-unicode-escape")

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


def text_encoding(name: str) -> str:
    """`name`, if it is a character set. Python also knows codecs for other things."""
    try:
        "".encode(name)
        if codecs.lookup(name).name not in _NOT_FOR_FILES:
            return name
    except (LookupError, ValueError):
        pass
    raise ValueError('name a character set, such as "cp1252" or "utf-16"')


class Format(Section):
    """Needed only where a file is ambiguous."""

    encoding: Annotated[str, AfterValidator(text_encoding)] = "utf-8"
    sheet: str | None = None
    decimal: Literal[".", ","] | None = None
    dates: Literal["day-first", "month-first"] | None = None
    serial_dates: Literal[1900, 1904] | None = None
    """The date system of a spreadsheet that has left its dates as numbers, such as 45966."""


class Map(Section):
    """An environment subclasses this with its own fields."""

    format: Format = Format()


MapT = TypeVar("MapT", bound=Map)


def read_map(path: Path, kind: type[MapT]) -> MapT:
    try:
        with path.open("rb") as file:
            raw = file.read(MAX_MAP_BYTES + 1)
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.") from None
    if len(raw) > MAX_MAP_BYTES:
        raise UsageError(f"{path} is over the limit of 1 MiB for a map.")
    if _LONG_KEY.search(raw.decode(errors="replace")):
        raise UsageError(f"{path} has a dotted key over the limit of {MAX_KEY_PARTS} parts.")
    try:
        text = raw.decode("utf-8-sig").replace("\r\n", "\n").replace("\r", "\n")
        return kind.model_validate(tomllib.loads(text))
    except ValidationError as error:
        raise UsageError(f"Bad map {path}: {explain(error)}.") from None
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{path} is not TOML in UTF-8: {clip(str(error), 200)}.") from None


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
