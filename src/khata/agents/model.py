"""What the chat agent needs from a language model, wherever it runs."""

from dataclasses import dataclass, field, fields
from typing import Any, Literal, Protocol

from pydantic import BaseModel, ConfigDict, Field, SecretStr

from khata.core.errors import KhataError

CHARACTERS_A_TOKEN = 4
"""For estimates, where no tokenizer has counted."""

Message = dict[str, Any]
"""One message of a conversation, in OpenAI's chat format."""


class ModelError(KhataError):
    """The model gave no reply. The episode has no score and counts as failed."""

    def __init__(self, message: str, retries: int = 0) -> None:
        super().__init__(message)
        self.retries = retries


class ModelUnavailableError(ModelError):
    """No later request will fare better either, so the run stops."""


class StoppedError(ModelError):
    def __init__(self, message: str = "The run has stopped.") -> None:
        super().__init__(message)


class ModelSettings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    name: str
    base_url: str | None = None
    """An OpenAI-compatible server. Without one, the model is loaded with Transformers."""
    api_key: SecretStr | None = Field(default=None, exclude=True)
    key_variable: str | None = Field(default=None, exclude=True)
    """Where `api_key` came from, for messages."""
    tool_calls: Literal["native", "text"] = "native"
    """Whether the tools' schemas are sent. Calls written as text are read either way."""
    temperature: float | None = Field(default=None, ge=0)
    max_tokens: int | None = Field(default=None, gt=0)
    max_episode_tokens: int | None = Field(default=None, gt=0)
    extra: dict[str, Any] = {}
    """More fields for the request's body, or arguments for a local model's `generate`."""
    retries: int = Field(default=4, ge=0)
    timeout: float = Field(default=600, gt=0)


@dataclass(slots=True)
class Usage:
    calls: int = 0
    prompt_tokens: int = 0
    cached_tokens: int = 0
    """The part of `prompt_tokens` that came from a cache."""
    completion_tokens: int = 0
    truncated: int = 0
    """Replies that were cut off at the token limit."""
    estimated: int = 0
    """Calls whose tokens the server did not report."""

    @property
    def tokens(self) -> int:
        return self.prompt_tokens + self.completion_tokens

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(*(getattr(self, name) + getattr(other, name) for name in _COUNTS))


_COUNTS = [count.name for count in fields(Usage)]


@dataclass(slots=True)
class Completion:
    content: str
    usage: Usage
    tool_calls: list[dict[str, Any]] = field(default_factory=list)
    """As the server sent them, however malformed."""
    thinking: dict[str, Any] = field(default_factory=dict)
    """The message's reasoning fields, under the server's own names."""
    finish_reason: str = "stop"
    retries: int = 0


class ChatModel(Protocol):
    settings: ModelSettings

    def complete(self, messages: list[Message], tools: list[dict[str, Any]]) -> Completion:
        """One reply. Many threads may call at once. Raises `GiveUp` if the context is full."""

    def close(self) -> None:
        """Calls that are open, and later ones, end without delay."""


def load_model(settings: ModelSettings) -> ChatModel:
    if settings.base_url:
        from khata.agents.served import ServedModel

        return ServedModel(settings)
    from khata.agents.local import LocalModel

    return LocalModel(settings)
