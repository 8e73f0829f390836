"""Typed tools: a method's signature and docstring become its schema and its validation."""

import functools
import inspect
import json
import typing
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from pydantic import BaseModel, ConfigDict, ValidationError, create_model

from khata.core.errors import ActionError, UsageError
from khata.core.observation import Observation
from khata.core.validation import explain


class Call(NamedTuple):
    """A tool call as the model made it, not yet checked."""

    name: str
    arguments: object = None
    positional: tuple[object, ...] = ()


class Tool:
    """An environment's method that a model may call."""

    def __init__(self, method: Callable[..., Observation]) -> None:
        self.name = method.__name__
        self.description = " ".join((method.__doc__ or "").split())
        hints = typing.get_type_hints(method, include_extras=True)
        specs = list(inspect.signature(method).parameters.values())[1:]
        if untyped := [spec.name for spec in specs if spec.name not in hints]:
            raise UsageError(f"The tool {self.name} needs a type for {', '.join(untyped)}.")
        fields: dict[str, Any] = {
            spec.name: (hints[spec.name], ... if spec.default is spec.empty else spec.default)
            for spec in specs
        }
        self.parameters = tuple(fields)
        config = ConfigDict(extra="forbid", allow_inf_nan=False)
        self._model: type[BaseModel] = create_model(self.name, __config__=config, **fields)

    @property
    def schema(self) -> dict[str, Any]:
        """The tool in OpenAI's function format."""
        function = {
            "name": self.name,
            "description": self.description,
            "parameters": json.loads(self._parameters_json),
        }
        return {"type": "function", "function": function}

    @functools.cached_property
    def _parameters_json(self) -> str:
        full = self._model.model_json_schema()
        properties = {name: _trimmed(spec) for name, spec in full["properties"].items()}
        schema = {"type": "object", "properties": properties, "required": full.get("required", [])}
        if "$defs" in full:  # an Enum's or a model's schema, to which its property refers
            schema["$defs"] = full["$defs"]
        return json.dumps(schema)

    def bind(self, call: Call) -> dict[str, Any]:
        """The call's arguments, checked and converted."""
        named = self._named(call.arguments)
        by_position = dict(zip(self.parameters, call.positional, strict=False))
        if len(by_position) < len(call.positional) or by_position.keys() & named.keys():
            raise ActionError(f"Too many arguments for {self}.")
        try:
            return vars(self._model.model_validate({**by_position, **named}))
        except ValidationError as error:
            raise ActionError(f"Bad arguments for {self}: {explain(error)}.") from None

    def _named(self, arguments: object) -> Mapping[str, object]:
        if isinstance(arguments, str):
            try:
                arguments = json.loads(arguments, strict=False) if arguments.strip() else None
            except (ValueError, RecursionError):
                raise ActionError(f"The arguments of {self} are not valid JSON.") from None
        if arguments is None:
            return {}
        if not isinstance(arguments, Mapping):
            raise ActionError(f"The arguments of {self} must be a JSON object.")
        return arguments

    def __str__(self) -> str:
        return f"{self.name}({', '.join(self.parameters)})"


def toolbox(*methods: Callable[..., Observation]) -> dict[str, Tool]:
    """Tools by name, for `Env.toolbox`."""
    return {method.__name__: Tool(method) for method in methods}


def _trimmed(spec: dict[str, Any]) -> dict[str, Any]:
    """Drop titles and "or null" wrappers: they cost tokens on every request and say nothing."""
    kept = {key: value for key, value in spec.items() if key != "title" and value is not None}
    choices = [choice for choice in kept.get("anyOf", ()) if choice != {"type": "null"}]
    if len(choices) == 1:
        del kept["anyOf"]
        return choices[0] | kept  # type: ignore[no-any-return]
    return kept
