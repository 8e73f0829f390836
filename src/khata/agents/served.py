"""A model behind an OpenAI-compatible server."""

import json
import re
from typing import Any

import httpx2

from khata.agents.client import SharedClient
from khata.agents.endpoints import OPENAI_DOMAINS, hide, is_host
from khata.agents.model import (
    CHARACTERS_A_TOKEN,
    Completion,
    Message,
    ModelError,
    ModelSettings,
    ModelUnavailableError,
    Usage,
)
from khata.agents.retries import Kind, PassingFault, Retrier, seconds_to_wait
from khata.core.agent import GiveUp
from khata.core.validation import clip

_HOPELESS = {
    402: "The account is out of credit.",
    403: "The key may not use this model.",
    404: "Check the model's name, and that the URL ends as the server expects (often /v1).",
}
_NO_KEY = "No key was sent. Set KHATA_API_KEY, or name another variable with --api-key-var."
_CONTEXT_FULL = re.compile(
    r"context[ _-](length|window|size)|maximum (model|sequence) length|max_model_len"
    r"|(prompt|input) is too long|too many (input )?tokens|input token count|`inputs` tokens",
    re.IGNORECASE,
)
_THINKING_FIELDS = ("reasoning_content", "reasoning", "reasoning_details")
_SURROGATE = re.compile("[\ud800-\udfff]")


class ServedModel:
    def __init__(self, settings: ModelSettings) -> None:
        self.settings = settings
        self._url = str(settings.base_url)
        self._key = settings.api_key.get_secret_value() if settings.api_key else ""
        headers = {"Authorization": f"Bearer {self._key}"} if self._key else {}
        self._client = SharedClient(headers, settings.timeout)
        self._route = httpx2.URL(f"{self._url.rstrip('/')}/chat/completions")
        self._retrier = Retrier(settings.retries)
        refused = f"It refused the key in {settings.key_variable or 'these settings'}."
        self._hopeless = _HOPELESS | {401: refused if self._key else _NO_KEY}
        # OpenAI's newer models refuse the old name, and many other servers ignore the new one.
        renamed = is_host(self._url, *OPENAI_DOMAINS)
        limit = "max_completion_tokens" if renamed else "max_tokens"
        fields = {"temperature": settings.temperature, limit: settings.max_tokens, **settings.extra}
        self._fields = {name: value for name, value in fields.items() if value is not None}

    def complete(self, messages: list[Message], tools: list[dict[str, Any]]) -> Completion:
        body = {**self._fields, "model": self.settings.name, "messages": messages}
        if tools:
            body["tools"] = tools
        return self._retrier.complete(lambda: self._request(body))

    def close(self) -> None:
        self._client.close()
        self._retrier.close()

    def _request(self, body: dict[str, Any]) -> Completion:
        try:
            response = self._client.post(self._route, body)
        except (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.ProxyError) as error:
            cause = f"Cannot connect to {self._url} ({clip(str(error), 200)})"
            raise PassingFault(cause, "unreachable") from None
        except httpx2.RequestError as error:
            raise PassingFault(f"No answer from {self._url} ({type(error).__name__})") from None
        text = hide(response.text, self._key)
        if not response.is_success:
            raise self._sort(response.status_code, text, response.headers.get("retry-after", ""))
        try:
            return _read(text, body)
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            raise PassingFault(f"{self._url} sent no chat completion: {clip(text, 200)}") from None

    def _sort(self, status: int, text: str, retry_after: str) -> Exception:
        """The exception that says what to do about an HTTP error."""
        said = hide(_error_message(text), self._key)
        cause = f"HTTP {status} from {self._url} ({clip(said, 300)})"
        if status in self._hopeless:
            return ModelUnavailableError(f"{cause}. {self._hopeless[status]}")
        if "insufficient_quota" in text:
            return ModelUnavailableError(f"{cause}. {_HOPELESS[402]}")
        if status == 413 or (status != 429 and _CONTEXT_FULL.search(text)):
            return GiveUp(f"context length exceeded: {clip(said, 200)}")
        if status in (408, 409, 429) or status >= 500:
            kind: Kind = "rate limit" if status == 429 else "other"
            return PassingFault(cause, kind, seconds_to_wait(retry_after))
        hint = ". If the server has no tool calling, pass --tool-calls text."
        return ModelError(cause + (hint if "tool" in text.lower() else ""))


def _error_message(text: str) -> str:
    """The words of an error in OpenAI's form. Any other body is given whole."""
    try:
        error = json.loads(text)["error"]
        if not error.get("metadata"):  # where a router puts its provider's own words
            code = error.get("code")
            text = f"{code}: {error['message']}" if isinstance(code, str) else str(error["message"])
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        pass
    return " ".join(text.split())


def _read(text: str, body: dict[str, Any]) -> Completion:
    reply = json.loads(text)
    if "\\ud" in text.lower():  # half an emoji could not be sent back as UTF-8
        reply = json.loads(_SURROGATE.sub("\ufffd", json.dumps(reply, ensure_ascii=False)))
    choice = reply["choices"][0]
    message, finish_reason = choice["message"], str(choice.get("finish_reason") or "stop")
    if finish_reason == "error":
        raise ValueError("the server failed midway")
    content = message.get("content") or message.get("refusal") or ""
    if not isinstance(content, str):
        content = "".join(part.get("text", "") for part in content)
    usage = _usage(reply.get("usage") or {}, body, message)
    usage.truncated = int(finish_reason == "length")
    calls = [dict(call) for call in message.get("tool_calls") or ()]
    thinking = {name: message[name] for name in _THINKING_FIELDS if message.get(name)}
    return Completion(content, usage, calls, thinking, finish_reason)


def _usage(counts: dict[str, Any], body: dict[str, Any], message: Message) -> Usage:
    if not counts.get("prompt_tokens"):
        asked, answered = (len(json.dumps(part)) // CHARACTERS_A_TOKEN for part in (body, message))
        return Usage(1, asked, completion_tokens=answered, estimated=1)
    cached = (counts.get("prompt_tokens_details") or {}).get("cached_tokens") or 0
    written = counts.get("completion_tokens") or 0
    return Usage(1, int(counts["prompt_tokens"]), int(cached), int(written))
