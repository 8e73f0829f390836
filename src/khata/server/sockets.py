"""OpenEnv's two sockets, `/ws` and `/mcp`. Each holds one seat while it is open."""

import contextlib
from collections.abc import Awaitable, Callable
from typing import NamedTuple

from fastapi import WebSocket, WebSocketDisconnect
from openenv.core.env_server.mcp_types import JsonRpcErrorCode, JsonRpcResponse
from openenv.core.env_server.types import WSErrorCode
from starlette.types import Receive, Scope, Send

from khata.core.validation import clip
from khata.server.mcp import Conversation
from khata.server.service import Service
from khata.server.tools import play
from khata.server.wire import (
    EpisodeRequest,
    Refusal,
    Reply,
    ResetRequest,
    as_action,
    decode,
    encode,
    parse,
)

_CODES = {
    404: WSErrorCode.SESSION_ERROR,
    409: WSErrorCode.SESSION_ERROR,
    422: WSErrorCode.VALIDATION_ERROR,
    503: WSErrorCode.CAPACITY_REACHED,
}


class _Closed(Exception):
    """The client said goodbye."""


def _error(refusal: Refusal, code: WSErrorCode | None = None) -> Reply:
    code = code or _CODES.get(refusal.status, WSErrorCode.EXECUTION_ERROR)
    return {"type": "error", "data": {"message": str(refusal), "code": code.value}}


async def _answer(service: Service, key: str, text: str | bytes) -> Reply:
    try:
        message = decode(text)
    except Refusal as refusal:
        return _error(refusal, WSErrorCode.INVALID_JSON)
    kind, data = message.get("type"), message.get("data")
    if kind == "close":
        raise _Closed
    seat = service.store.find(key)
    if kind == "step":
        if not isinstance(data, dict):
            raise Refusal(422, 'A step\'s "data" must be its action, as a JSON object.')
        data.pop("episode_id", None)  # the socket already says which episode
        request_id = data.pop("request_id", None)
        if request_id is not None:
            parse(EpisodeRequest, {"request_id": request_id})
        return {
            "type": "observation",
            "data": await play(service, seat, as_action(data), request_id),
        }
    if kind == "reset":
        episode = service.reset(parse(ResetRequest, {} if data is None else data), seat)
        return {"type": "observation", "data": episode.reply(episode.opening)}
    if kind == "state":
        nothing = {"episode_id": None, "step_count": 0}
        return {"type": "state", "data": await seat.episode.state() if seat.episode else nothing}
    if kind == "mcp":
        return {"type": "mcp", "data": await Conversation(service, key).answer(data) or {}}
    unknown = Refusal(422, f"Unknown message type '{clip(str(kind))}'.")
    return _error(unknown, WSErrorCode.UNKNOWN_TYPE)


async def _answer_rpc(service: Service, key: str, text: str | bytes) -> Reply | None:
    return await Conversation(service, key).answer_text(text)


def _rpc_error(refusal: Refusal) -> Reply:
    return JsonRpcResponse.error_response(JsonRpcErrorCode.SERVER_ERROR, str(refusal)).model_dump()


class Protocol(NamedTuple):
    answer: Callable[[Service, str, str | bytes], Awaitable[Reply | None]]
    error: Callable[[Refusal], Reply]

    async def serve(self, service: Service, scope: Scope, receive: Receive, send: Send) -> None:
        """A socket has a seat of its own, freed when it closes. With `?session_id=` it joins
        one that outlives it."""
        socket = WebSocket(scope, receive, send)
        joined = socket.query_params.get("session_id")
        with contextlib.suppress(WebSocketDisconnect, OSError):
            await socket.accept()
            try:
                seat = service.store.find(joined) if joined else service.store.open_session()
            except Refusal as refusal:
                await socket.send_text(encode(self.error(refusal)).decode())
                return await socket.close()
            seat.sockets += 1
            try:
                await self._converse(service, seat.key, receive, send)
            except _Closed:
                await socket.close()
            finally:
                service.store.leave(seat, close=not joined)

    async def _converse(self, service: Service, key: str, receive: Receive, send: Send) -> None:
        while (message := await receive())["type"] == "websocket.receive":
            try:
                reply = await self.answer(
                    service, key, message.get("text") or message.get("bytes", "")
                )
            except Refusal as refusal:
                reply = self.error(refusal)
            if reply is not None:
                await send({"type": "websocket.send", "text": encode(reply).decode()})


PROTOCOLS = {"/ws": Protocol(_answer, _error), "/mcp": Protocol(_answer_rpc, _rpc_error)}
