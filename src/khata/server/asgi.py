"""The few pieces of bare ASGI that the hot routes and the guard share."""

from fastapi import Response
from starlette.types import Receive, Scope, Send

from khata.server.wire import MAX_BODY_BYTES, Refusal, encode

_EXTRA_HEADERS = {
    # A browser then asks for a password, which is the token.
    401: {"WWW-Authenticate": 'Basic realm="Khata: give KHATA_TOKEN as the password"'},
    503: {"Retry-After": "2"},
}


def too_large() -> Refusal:
    return Refusal(413, f"The body is over the limit of {MAX_BODY_BYTES:,} bytes.")


async def read_body(receive: Receive) -> bytes:
    body = bytearray()
    while True:
        message = await receive()
        if message["type"] == "http.disconnect":
            raise Refusal(400, "The request was cut short.")
        body += message.get("body", b"")
        if len(body) > MAX_BODY_BYTES:
            raise too_large()
        if not message.get("more_body"):
            return bytes(body)


async def respond(send: Send, body: bytes) -> None:
    headers = [(b"content-type", b"application/json"), (b"content-length", b"%d" % len(body))]
    await send({"type": "http.response.start", "status": 200, "headers": headers})
    await send({"type": "http.response.body", "body": body})


def refusal_response(refusal: Refusal) -> Response:
    headers = _EXTRA_HEADERS.get(refusal.status)
    return Response(encode({"detail": str(refusal)}), refusal.status, headers, "application/json")


async def refuse(refusal: Refusal, scope: Scope, receive: Receive, send: Send) -> None:
    """Answer a request, or a socket's handshake, with the refusal."""
    await refusal_response(refusal)(scope, receive, send)
