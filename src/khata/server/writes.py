"""One socket write for each reply.

Uvicorn writes a reply's head and body apart. The second write costs about as much as a credit
step, and wakes the client twice.
"""

import asyncio
from typing import Any

from uvicorn.protocols.http.auto import AutoHTTPProtocol

_MOST_HELD_BYTES = 1 << 16  # past this the real transport must see them, to slow a fast writer


class _JoiningTransport:
    """Holds what is written until the event loop's next turn."""

    def __init__(self, transport: asyncio.Transport) -> None:
        self._transport = transport
        self._call_soon = asyncio.get_running_loop().call_soon
        self._held = b""
        # These are called for each message, and `__getattr__` is slow.
        self.is_closing = transport.is_closing
        self.pause_reading, self.resume_reading = transport.pause_reading, transport.resume_reading

    def __getattr__(self, name: str) -> Any:
        return getattr(self._transport, name)

    def close(self) -> None:
        self._flush()
        self._transport.close()

    def write_eof(self) -> None:
        self._flush()
        self._transport.write_eof()

    def write(self, data: bytes) -> None:
        if not self._held:
            self._call_soon(self._flush)
        self._held += data
        if len(self._held) > _MOST_HELD_BYTES:
            self._flush()

    def _flush(self) -> None:
        held, self._held = self._held, b""
        if held and not self.is_closing():
            self._transport.write(held)


class JoinedWrites(AutoHTTPProtocol):  # type: ignore[misc,valid-type]
    """Uvicorn's own HTTP protocol. A connection keeps its transport when it becomes a socket."""

    def connection_made(self, transport: asyncio.Transport) -> None:
        super().connection_made(_JoiningTransport(transport))
