"""The HTTP routes that play an episode."""

from collections.abc import Awaitable, Callable
from typing import Any, NamedTuple
from urllib.parse import parse_qsl

from fastapi import APIRouter, Request, Response
from openenv.core.env_server.types import StepResponse
from pydantic import BaseModel
from starlette.types import Receive, Scope, Send

from khata.server.asgi import read_body, refuse, respond
from khata.server.catalog import State
from khata.server.service import Service
from khata.server.tools import play, tools_reply
from khata.server.wire import (
    EpisodeRequest,
    Refusal,
    Reply,
    ResetRequest,
    StepRequest,
    as_action,
    decode,
    encode,
    parse,
)


async def reset(service: Service, request: ResetRequest) -> Reply:
    """Start an episode. Resetting an `episode_id` again restarts it."""
    episode = service.reset(request)
    return episode.reply(episode.opening)


async def step(service: Service, request: StepRequest) -> Reply:
    """Play one action."""
    if request.verbatim:
        seat = service.store.find(request.episode_id)
        return seat.playing().reply(await service.step(seat, request.action, request.request_id))
    action = _action(request)
    if action == {"type": "list_tools"} and request.episode_id is None:
        return tools_reply(service, None)
    return await play(service, service.store.find(request.episode_id), action, request.request_id)


def _action(request: StepRequest) -> object:
    if isinstance(request.action, dict):
        return as_action(request.action)
    fields = as_action(request.model_extra or {})
    if request.action is not None:  # beside other fields, it is one of the action's own
        return {"action": request.action, **fields} if fields else request.action
    if not fields:
        raise Refusal(422, 'The body has no action. Send {"episode_id": ..., "action": {...}}.')
    return fields


async def settle(service: Service, request: EpisodeRequest) -> Reply:
    """End an unfinished episode and score it. Stopping early never pays."""
    seat = service.store.find(request.episode_id)
    return seat.playing().reply(await service.settle(seat, request.request_id))


async def close(service: Service, request: EpisodeRequest) -> Reply:
    """Forget an episode, which frees its place."""
    if request.episode_id is None:
        raise Refusal(422, 'Send the "episode_id" of the episode to close.')
    service.store.close(request.episode_id)
    return {"episode_id": request.episode_id}


async def state(service: Service, request: EpisodeRequest) -> Reply:
    """The steps and the public log, never the truth."""
    return await service.store.find(request.episode_id).playing().state()


async def result(service: Service, request: EpisodeRequest) -> Reply:
    """The score, metrics, lessons, seed and truth of a finished episode."""
    return service.store.find(request.episode_id).playing().result()


class Operation(NamedTuple):
    method: str
    handler: Callable[[Service, Any], Awaitable[Reply]]
    request: type[BaseModel]
    reply: type[BaseModel] | None = None

    @property
    def path(self) -> str:
        return f"/{self.handler.__name__}"

    async def answer(self, service: Service, query: bytes, body: bytes) -> bytes:
        fields = decode(body)
        if query:
            named = dict(parse_qsl(query.decode("latin-1"), keep_blank_values=True))
            if self.method == "POST" and named.keys() - {"episode_id"}:
                raise Refusal(422, 'Only "episode_id" may be in the query. Put the rest in JSON.')
            fields.setdefault("episode_id", named.get("episode_id"))
        return encode(await self.handler(service, parse(self.request, fields)))


OPERATIONS = (
    Operation("POST", reset, ResetRequest, StepResponse),
    Operation("POST", step, StepRequest, StepResponse),
    Operation("POST", settle, EpisodeRequest, StepResponse),
    Operation("POST", close, EpisodeRequest),
    Operation("GET", state, EpisodeRequest, State),
    Operation("GET", result, EpisodeRequest),
)
_REFUSALS = {
    404: "An unknown or expired `episode_id`",
    409: "The episode is in the wrong state, or the request could mean several",
    413: "The body is too large",
    422: "The body is malformed",
    502: "The judge failed, so the episode has no score",
    503: "The server is full",
}


def episode_router(service: Service) -> APIRouter:
    router = APIRouter(tags=["Episodes"])
    for operation in OPERATIONS:
        router.add_api_route(
            operation.path,
            _endpoint(service, operation),
            methods=[operation.method],
            name=operation.handler.__name__,
            description=operation.handler.__doc__,
            response_model=operation.reply,
            responses={status: {"description": text} for status, text in _REFUSALS.items()},
            openapi_extra=_documented_input(operation),
        )
    return router


def _endpoint(service: Service, operation: Operation) -> Callable[[Request], Awaitable[Response]]:
    async def endpoint(request: Request) -> Response:
        body = await read_body(request.receive)
        reply = await operation.answer(service, request.scope["query_string"], body)
        return Response(reply, media_type="application/json")

    return endpoint


def _documented_input(operation: Operation) -> dict[str, Any]:
    if operation.method == "GET":
        return {"parameters": [{"name": "episode_id", "in": "query", "schema": {"type": "string"}}]}
    schema = operation.request.model_json_schema()
    return {"requestBody": {"content": {"application/json": {"schema": schema}}}}


async def serve_directly(
    service: Service, operation: Operation, scope: Scope, receive: Receive, send: Send
) -> None:
    """The same route without FastAPI's layers, which cost more than most steps do."""
    try:
        reply = await operation.answer(service, scope["query_string"], await read_body(receive))
    except Refusal as refusal:
        await refuse(refusal, scope, receive, send)
    else:
        await respond(send, reply)
