"""What every request and socket passes first: the token, the cross-site rules and the size."""

import base64
import ipaddress
import re
from collections.abc import Collection
from hmac import compare_digest

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from khata.server.asgi import read_body, refuse, too_large
from khata.server.settings import Settings
from khata.server.wire import MAX_BODY_BYTES, Refusal

Headers = dict[bytes, bytes]

_PORT = re.compile(rb":\d*$")
_MOST_KNOWN_HOSTS = 64


class Guard:
    def __init__(self, app: ASGIApp, settings: Settings, open_paths: Collection[str]) -> None:
        """`open_paths` need no token."""
        self._app = app
        self._open_paths = open_paths
        self._token = settings.token.encode() if settings.token else None
        self._loopback = settings.loopback
        self._names = {name.lower().encode() for name in settings.allowed_hosts}
        self._known_hosts: set[bytes] = set()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "lifespan":
            headers = dict(scope["headers"])
            try:
                self._check(scope, headers)
                if b"transfer-encoding" in headers and scope["type"] == "http":
                    receive = _replaying(await read_body(receive), receive)
            except Refusal as refusal:
                return await refuse(refusal, scope, receive, send)
        return await self._app(scope, receive, send)

    def _check(self, scope: Scope, headers: Headers) -> None:
        if self._from_another_site(scope, headers):
            raise Refusal(403, "Pages of other sites may not use this server.")
        if scope["path"] not in self._open_paths:
            if self._token is None:
                self._check_host(headers)
            elif not compare_digest(_offered_token(headers), self._token):
                raise Refusal(401, "Send this server's KHATA_TOKEN as `Authorization: Bearer`.")
        if int(headers.get(b"content-length", 0)) > MAX_BODY_BYTES:
            raise too_large()

    def _from_another_site(self, scope: Scope, headers: Headers) -> bool:
        if (origin := headers.get(b"origin")) is not None:
            site = origin.partition(b"://")[2].lower()
            return site != headers.get(b"host", b"?").lower() and site not in self._names
        if headers.get(b"sec-fetch-site") not in (b"cross-site", b"same-site"):
            return False
        # A link may open a page. Only a public server, such as a Space, may be put in a frame.
        public = self._token is None and not self._loopback
        places = (b"document", b"iframe") if public else (b"document",)
        return scope.get("method") != "GET" or headers.get(b"sec-fetch-dest") not in places

    def _check_host(self, headers: Headers) -> None:
        """A site can point its own name at this machine, and so pass as the same origin. Programs
        reach a public server under any name, but they send no `Origin`."""
        host = headers.get(b"host", b"localhost")
        if host in self._known_hosts or not (self._loopback or b"origin" in headers):
            return
        name = _PORT.sub(b"", host.lower())
        if name != b"localhost" and name not in self._names and not _is_address(name):
            raise Refusal(403, "This server does not know that host name. Give it --allow-host.")
        if len(self._known_hosts) < _MOST_KNOWN_HOSTS:
            self._known_hosts.add(host)


def _is_address(name: bytes) -> bool:
    try:
        ipaddress.ip_address(name.decode().strip("[]"))
    except ValueError:
        return False
    return True


def _offered_token(headers: Headers) -> bytes:
    scheme, _, value = headers.get(b"authorization", b"").partition(b" ")
    if scheme.lower() == b"basic":
        try:
            return base64.b64decode(value).partition(b":")[2]
        except ValueError:
            return b""
    return value.strip() if scheme.lower() == b"bearer" else b""


def _replaying(body: bytes, receive: Receive) -> Receive:
    """A body of no stated length was read to be measured. Hand it on as if it had not been."""
    waiting: list[Message] = [{"type": "http.request", "body": body}]

    async def again() -> Message:
        return waiting.pop() if waiting else await receive()

    return again
