"""`/mcp`: JSON-RPC for OpenEnv's tool clients, and for any MCP client over HTTP."""

from importlib.metadata import version
from typing import Any

from fastapi import APIRouter, Request, Response
from openenv.core.env_server.mcp_types import JsonRpcErrorCode, JsonRpcRequest, JsonRpcResponse
from pydantic import BaseModel, ConfigDict

from khata.core.validation import clip
from khata.server.asgi import read_body
from khata.server.service import Service
from khata.server.store import Seat
from khata.server.tools import call_tool, list_tools, tool_result
from khata.server.wire import Refusal, ResetRequest, decode, encode, parse

_PROTOCOL_VERSIONS = ("2025-06-18", "2025-03-26")
_SESSION_HEADER = "Mcp-Session-Id"


class _Params(BaseModel):
    model_config = ConfigDict(strict=True)

    session_id: str | None = None
    episode_id: str | None = None
    name: str | None = None
    arguments: Any = None


class Conversation:
    """One client's calls. `key` is its session, if the socket or a header says so."""

    def __init__(self, service: Service, key: str | None = None) -> None:
        self._service = service
        self.key = key

    async def answer_text(self, text: bytes | str) -> dict[str, Any] | None:
        try:
            message = decode(text)
        except Refusal as refusal:
            return _error(JsonRpcErrorCode.PARSE_ERROR, str(refusal))
        return await self.answer(message)

    async def answer(self, message: object) -> dict[str, Any] | None:
        """The reply, or None to a notification."""
        try:
            request = parse(JsonRpcRequest, message)
        except Refusal as refusal:
            return _error(JsonRpcErrorCode.INVALID_REQUEST, str(refusal))
        if request.method.startswith("notifications/"):
            return None
        try:
            result = await self._run(request.method, request.params)
        except Refusal as refusal:
            mine = refusal.status >= 500
            code = JsonRpcErrorCode.SERVER_ERROR if mine else JsonRpcErrorCode.INVALID_PARAMS
            return _error(code, str(refusal), request.id)
        if result is None:
            complaint = f"Unknown method '{clip(request.method)}'."
            return _error(JsonRpcErrorCode.METHOD_NOT_FOUND, complaint, request.id)
        return JsonRpcResponse.success(result, request.id).model_dump()

    async def _run(self, method: str, raw: dict[str, Any]) -> dict[str, Any] | None:
        service, params = self._service, parse(_Params, raw)
        key = self.key or params.session_id or params.episode_id
        match method:
            case "initialize":
                return self._initialize(raw.get("protocolVersion"))
            case "ping":
                return {}
            case "openenv/session/create":
                return {"session_id": self._open(parse(ResetRequest, raw)).key}
            case "openenv/session/close":
                if params.session_id is None:
                    raise Refusal(422, 'Send the "session_id" of the session to close.')
                service.store.close(service.store.find(params.session_id).key)
                return {"session_id": params.session_id, "closed": True}
            case "tools/list":
                episode = service.store.find(key).episode if key else None
                return {"tools": list_tools(service, episode)}
            case "tools/call":
                if params.name is None:
                    raise Refusal(422, 'Send the "name" of the tool.')
                seat = service.store.find(key)
                reply = await call_tool(service, seat, params.name, params.arguments)
                return {**tool_result(reply), "_meta": reply}
        return None

    def _open(self, first_reset: ResetRequest) -> Seat:
        self._service.case(first_reset)
        store = self._service.store
        seat = store.find(self.key) if self.key else store.open_session()
        seat.first_reset, self.key = first_reset, seat.key
        if seat.episode and first_reset.model_fields_set:  # a bare JSON-RPC socket's way to reset
            self._service.reset(first_reset, seat)
        return seat

    def _initialize(self, asked: object) -> dict[str, Any]:
        self._open(ResetRequest.model_validate({}))
        return {
            "protocolVersion": asked if asked in _PROTOCOL_VERSIONS else _PROTOCOL_VERSIONS[0],
            "capabilities": {"tools": {}},
            "serverInfo": {
                "name": f"khata-{self._service.suite.name}",
                "version": version("khata"),
            },
            "instructions": "Call get_instructions and then get_current_case to begin.",
        }


def _error(
    code: JsonRpcErrorCode, message: str, request: str | int | None = None
) -> dict[str, Any]:
    return JsonRpcResponse.error_response(code, message, request_id=request).model_dump()


def mcp_router(service: Service) -> APIRouter:
    router = APIRouter(tags=["Tools"])
    body = {"content": {"application/json": {"schema": JsonRpcRequest.model_json_schema()}}}

    @router.post("/mcp", openapi_extra={"requestBody": body})
    async def mcp(request: Request) -> Response:
        """`tools/list`, `tools/call`, `initialize`, and OpenEnv's session methods."""
        conversation = Conversation(service, request.headers.get(_SESSION_HEADER))
        if conversation.key:
            service.store.find(conversation.key)  # MCP's clients expect a 404 for a lost session
        reply = await conversation.answer_text(await read_body(request.receive))
        if reply is None:
            return Response(status_code=202)
        headers = {_SESSION_HEADER: conversation.key} if conversation.key else None
        return Response(encode(reply), headers=headers, media_type="application/json")

    @router.delete("/mcp", status_code=204)
    async def end_session(request: Request) -> None:
        """Close the session that the `Mcp-Session-Id` header names."""
        service.store.close(request.headers.get(_SESSION_HEADER, ""))

    return router
