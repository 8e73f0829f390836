"""An HTTP client that one thread may close while others wait on it."""

import contextlib
import socket
import threading
import weakref
from typing import Any

import httpx2

from khata.agents.model import StoppedError

_CONNECT_TIMEOUT = 3.0
_OPENINGS = ("connect_tcp.complete", "start_tls.complete")


class SharedClient:
    """httpx's own `close` neither wakes a thread that waits for a reply nor tells the server,
    which writes on. Worse, the thread is left waiting on whatever next gets the socket's number.
    So `close` hangs up, and the sockets are freed when the last call has left."""

    def __init__(self, headers: dict[str, str], timeout: float) -> None:
        # The `openai` client's own transport. Its layers on top would double the cost of a call,
        # and all of a run's calls share one core.
        self._client = httpx2.Client(
            headers=headers,
            timeout=httpx2.Timeout(timeout, connect=_CONNECT_TIMEOUT),
            limits=httpx2.Limits(max_connections=None, max_keepalive_connections=None),
            follow_redirects=True,
        )
        self._lock = threading.RLock()  # Ctrl-C may leave it held by the thread that then closes
        self._sockets: weakref.WeakSet[socket.socket] = weakref.WeakSet()
        self._open_calls = 0
        self._closed = False

    def post(self, url: httpx2.URL, body: dict[str, Any]) -> httpx2.Response:
        with self._lock:
            if self._closed:
                raise StoppedError
            self._open_calls += 1
        try:
            return self._client.post(url, json=body, extensions={"trace": self._note_socket})
        except httpx2.RequestError:
            if self._closed:
                raise StoppedError from None
            raise
        finally:
            with self._lock:
                self._open_calls -= 1
                if self._closed:
                    self.close()

    def close(self) -> None:
        with self._lock:
            self._closed = True
            while self._sockets:
                with contextlib.suppress(OSError, KeyError):  # it is closed, or gone, already
                    # A TLS socket's own `shutdown` first drops the encryption, under its writer.
                    socket.socket.shutdown(self._sockets.pop(), socket.SHUT_RDWR)
            if not self._open_calls:
                self._client.close()

    def _note_socket(self, event: str, info: dict[str, Any]) -> None:
        if event.endswith(_OPENINGS):
            with self._lock:
                self._sockets.add(info["return_value"].get_extra_info("socket"))
                if self._closed:
                    self.close()
