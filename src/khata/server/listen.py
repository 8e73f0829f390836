"""Running an app under Uvicorn."""

import gc
import socket
import sys
from collections.abc import Sequence

import uvicorn
from starlette.types import ASGIApp

from khata.core.errors import UsageError
from khata.server.wire import MAX_BODY_BYTES
from khata.server.writes import JoinedWrites

_OPEN_FILES = 10_240  # the most that macOS grants


def bind(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        raise UsageError(f"Cannot listen on {host} port {port}: {error.strerror}.") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # connections inherit it
    return listener


def address(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def uvicorn_server(app: ASGIApp) -> uvicorn.Server:
    config = uvicorn.Config(
        app,
        http=JoinedWrites,
        log_level="warning",
        access_log=False,
        proxy_headers=False,
        server_header=False,
        timeout_keep_alive=600,  # a model may think for minutes between two steps
        timeout_graceful_shutdown=5,
        ws_ping_timeout=None,  # and a client that is busy generating answers no pings
        ws_max_size=MAX_BODY_BYTES,
        ws_per_message_deflate=False,  # compressing a reply costs more than playing the step
    )
    return uvicorn.Server(config)


def run(app: ASGIApp, listeners: Sequence[socket.socket]) -> None:
    """Serve until interrupted."""
    _allow_many_connections()
    gc.freeze()  # or each full collection walks every imported module, and stalls all clients
    uvicorn_server(app).run(list(listeners))


def _allow_many_connections() -> None:
    """Shells allow as few as 256 open files, which one trainer's clients would use up."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        if 0 <= soft < _OPEN_FILES:
            resource.setrlimit(resource.RLIMIT_NOFILE, (min(hard, _OPEN_FILES), hard))
