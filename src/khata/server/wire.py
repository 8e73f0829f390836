"""JSON in and out, and the refusal that every protocol turns into its own kind of error."""

import json
from typing import Any, TypeVar

import orjson
from openenv.core.env_server import types as openenv
from pydantic import BaseModel, ConfigDict, Field, ValidationError
from pydantic_core import from_json

from khata.core.validation import explain

MAX_BODY_BYTES = 1 << 20
MAX_NESTING = 64

Reply = dict[str, Any]
ModelT = TypeVar("ModelT", bound=BaseModel)


class Refusal(Exception):
    """A request that cannot be served, with its HTTP status. The message is safe to send."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


class ResetRequest(openenv.ResetRequest):
    """Every field is optional. An empty body starts the default task on a fresh seed."""

    model_config = ConfigDict(
        extra="forbid",
        strict=True,
        json_schema_extra={"examples": [{"episode_id": "demo-001", "seed": 42}]},
    )

    episode_id: str | None = Field(None, min_length=1, max_length=255)
    task_id: str | None = Field(None, description="A task's id, with or without its environment")
    split: str | None = Field(None, description="`train` unless given")


class EpisodeRequest(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)

    episode_id: str | None = Field(None, min_length=1, max_length=255)
    request_id: str | None = Field(
        None, max_length=255, description="Sent again, it is answered again and not played twice"
    )


class StepRequest(EpisodeRequest):
    """The action's fields may also stand at the top level."""

    model_config = ConfigDict(extra="allow")

    action: dict[str, Any] | str | None = Field(None, description="An action, or a model's text")
    verbatim: bool = Field(
        False, description="Play `action` as in process, even if it looks like one of OpenEnv's own"
    )
    timeout_s: float | None = Field(None, description="Accepted for OpenEnv's clients, and unused")


def decode(data: bytes | str) -> dict[str, Any]:
    """A message's JSON object. An empty message is an empty object."""
    try:
        value = _loads(data or "{}")
    except (ValueError, RecursionError):
        raise Refusal(422, "The message is not valid JSON.") from None
    if not isinstance(value, dict):
        raise Refusal(422, "The message must be a JSON object.")
    if len(data) > 2 * MAX_NESTING and _too_deep(value):
        raise Refusal(422, f"The message nests deeper than the limit of {MAX_NESTING}.")
    return value


def _loads(data: bytes | str) -> object:
    try:
        return from_json(data)
    except ValueError:  # the slower reader also takes half a surrogate pair, which models write
        return json.loads(data)


def _too_deep(value: dict[str, Any]) -> bool:
    level: list[Any] = [value]
    for _ in range(MAX_NESTING):
        inside = (outer.values() if isinstance(outer, dict) else outer for outer in level)
        level = [item for items in inside for item in items if isinstance(item, dict | list)]
        if not level:
            return False
    return True


def parse(model: type[ModelT], data: object) -> ModelT:
    try:
        return model.model_validate(data)
    except ValidationError as error:
        raise Refusal(422, f"Bad request: {explain(error)}.") from None


def encode(value: object) -> bytes:
    try:
        return orjson.dumps(value)
    except TypeError:  # half a surrogate pair echoed from a model's text, or a NumPy float
        return json.dumps(value).encode()


def as_action(fields: dict[str, Any]) -> dict[str, Any]:
    """Without the `metadata` that OpenEnv's typed clients add to every action."""
    if isinstance(fields.get("metadata"), dict):
        del fields["metadata"]
    return fields
