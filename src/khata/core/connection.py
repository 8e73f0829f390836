"""JSON over HTTP to a Khata server, with bounded retries and the server's errors as ours."""

import json
import os
from collections.abc import Mapping
from typing import Any
from urllib.parse import urlencode

import urllib3

from khata.core.errors import EpisodeStateError, GradingError, KhataError, UsageError
from khata.core.validation import clip

# Every request is safe to repeat: a reset restarts its own id, and a step carries a request id.
_RETRY = urllib3.Retry(
    total=30,
    connect=3,
    read=3,
    other=0,
    status_forcelist=(429, 503),
    allowed_methods=None,
    backoff_factor=0.25,
    backoff_max=2,
    raise_on_status=False,
)
_TIMEOUT = urllib3.Timeout(connect=10, read=600)  # a judge may take minutes


class RemoteError(KhataError):
    """The server is out of reach, refused the token, stayed full, or lost the episode."""


class UnreadableRequest(UsageError):
    """The server found a request malformed or too large, and did nothing."""


_ERRORS: dict[int, type[KhataError]] = {
    409: EpisodeStateError,
    413: UnreadableRequest,
    422: UnreadableRequest,
    502: GradingError,
}


class Connection:
    """Safe to share between threads."""

    def __init__(self, url: str, token: str | None = None) -> None:
        token = token or os.environ.get("KHATA_TOKEN")
        if token and not (token.isascii() and token.isprintable()):
            raise UsageError("KHATA_TOKEN must be printable ASCII, to fit in a header.")
        try:
            parts = urllib3.util.parse_url(url if "://" in url else f"http://{url}")
        except ValueError:
            parts = urllib3.util.Url()
        if parts.scheme not in ("http", "https") or not parts.host or parts.auth:
            raise UsageError(
                "A server's address looks like http://127.0.0.1:7860. A token goes in KHATA_TOKEN."
            )
        self._origin = f"{parts.scheme}://{parts.netloc}"
        self.path = (parts.path or "").rstrip("/")
        headers = {"Content-Type": "application/json"}
        headers |= {"Authorization": f"Bearer {token}"} if token else {}
        self._pool = urllib3.connection_from_url(
            self._origin, headers=headers, timeout=_TIMEOUT, retries=_RETRY, maxsize=64
        )

    def __str__(self) -> str:
        return self._origin + self.path

    def get(self, route: str, **query: str) -> dict[str, Any]:
        return self.read(self._request("GET", f"{route}?{urlencode(query)}", None))

    def post(self, route: str, body: bytes) -> bytes:
        return self._request("POST", route, body)

    def read(self, reply: bytes) -> dict[str, Any]:
        fields = _json_object(reply)
        if fields is None:
            raise RemoteError(f"{self} is not a Khata server: its reply is no JSON object.")
        return fields

    def _request(self, method: str, route: str, body: bytes | None) -> bytes:
        try:
            response = self._pool.urlopen(method, self.path + route, body, redirect=False)
        except urllib3.exceptions.MaxRetryError as error:
            cause = error.reason and (error.reason.__cause__ or error.reason)
            raise RemoteError(f"No answer from the server at {self}: {cause}") from None
        if response.status == 200:
            return response.data
        detail = (_json_object(response.data) or {}).get("detail")
        if not isinstance(detail, str):  # a proxy's page, say
            raise RemoteError(f"{self}{route.partition('?')[0]} gave HTTP {response.status}.")
        if response.status in _ERRORS:
            raise _ERRORS[response.status](clip(detail, 500))
        raise RemoteError(f"{self} gave HTTP {response.status}: {clip(detail, 500)}")


def as_json(**fields: object) -> bytes:
    """Whatever a model or an agent may produce: NaN, half a surrogate pair, NumPy's scalars."""
    text = json.dumps(fields, ensure_ascii=False, skipkeys=True, default=_plain)
    return text.encode(errors="surrogatepass")


def _plain(value: Any) -> object:
    if isinstance(value, Mapping):
        return dict(value)
    return value.tolist() if hasattr(value, "tolist") else str(value)


def _json_object(data: bytes) -> dict[str, Any] | None:
    try:
        value = json.loads(data)
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None
