"""A scripted OpenAI-compatible server on loopback.

    with model_server(lambda request: say("Decision: REJECT")) as server:
        ...  # point a client at server.url; server.requests holds what it sent

A script takes a `Request` and returns `say(...)`, `call(...)` or `fail(...)`. Like the real API,
the server answers 400 to a malformed history.
"""

import contextlib
import json
import re
import socket
import ssl
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

USAGE = {"prompt_tokens": 100, "completion_tokens": 10}


@dataclass
class Request:
    body: dict
    headers: dict
    number: int
    """0 for the server's first request."""
    connection: socket.socket

    @property
    def messages(self):
        return self.body["messages"]


@dataclass
class Response:
    body: object
    status: int = 200
    headers: dict = field(default_factory=dict)


def say(content, finish_reason="stop", usage=USAGE, **fields):
    message = {"role": "assistant", "content": content, **fields}
    choice = {"index": 0, "message": message, "finish_reason": finish_reason}
    head = {"id": "reply", "object": "chat.completion", "created": 0, "model": "scripted"}
    totals = usage and {"total_tokens": usage["prompt_tokens"] + usage["completion_tokens"]} | usage
    return Response({**head, "choices": [choice], "usage": totals})


def call(*calls, content=None, finish_reason="tool_calls"):
    """Native calls, each a pair of a name and arguments (a dict, or text sent as it is)."""
    tool_calls = [
        {
            "id": f"call_{index}",
            "type": "function",
            "function": {"name": name, "arguments": json.dumps(a) if isinstance(a, dict) else a},
        }
        for index, (name, a) in enumerate(calls)
    ]
    return say(content, finish_reason, tool_calls=tool_calls)


def fail(status, message="failed", code=None, headers=None):
    return Response({"error": {"message": message, "code": code}}, status, headers or {})


def history_fault(messages):
    """What a strict server would hold against `messages`, or None."""
    unanswered, previous = [], None
    for message in messages:
        role = message["role"]
        if role == "tool":
            if message["tool_call_id"] not in unanswered:
                return "a tool message answers no call"
            unanswered.remove(message["tool_call_id"])
        elif unanswered:
            return "a tool call has no answer"
        elif role == previous:
            return "roles must alternate"
        if not message.get("content") and not message.get("tool_calls"):
            return f"an empty {role} message"
        for made in message.get("tool_calls", ()):
            if not made["id"] or made["id"] in unanswered:
                return "a missing or repeated call id"
            if not re.fullmatch(r"[\w-]{1,64}", made["function"]["name"], re.ASCII):
                return "a malformed tool name"
            try:
                json.loads(made["function"]["arguments"]).keys()
            except (ValueError, TypeError, AttributeError):
                return "arguments are not a JSON object"
            unanswered.append(made["id"])
        previous = role
    return "a tool call has no answer" if unanswered else None


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    wbufsize = -1

    def do_POST(self):
        sent = self.rfile.read(length := int(self.headers["Content-Length"]))
        if len(sent) < length:
            raise ConnectionError("the client left midway")
        body = json.loads(sent)
        headers = {name.lower(): value for name, value in self.headers.items()}
        response = self.server.answer(body, headers, self.connection)
        text = response.body if isinstance(response.body, str) else json.dumps(response.body)
        payload = text.encode()
        self.send_response(response.status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(payload)))
        for name, value in response.headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(payload)

    def log_message(self, *args):
        pass


class ModelServer(ThreadingHTTPServer):
    request_queue_size = 256

    def __init__(self, script, keep, tls):
        super().__init__(("127.0.0.1", 0), _Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}/v1"
        self.script = script
        self.requests = []
        self.count = self.busy = self.most_busy = 0
        self._keep = keep
        self._lock = threading.Lock()

    def answer(self, body, headers, connection):
        with self._lock:
            request = Request(body, headers, self.count, connection)
            self.count += 1
            self.busy += 1
            self.most_busy = max(self.most_busy, self.busy)
            if self._keep:
                self.requests.append(request)
        try:
            fault = history_fault(request.messages)
            return fail(400, fault) if fault else self.script(request)
        finally:
            with self._lock:
                self.busy -= 1

    def handle_error(self, request, client_address):
        """A client that is killed midway is no fault of the server's."""
        with contextlib.suppress(ConnectionError, ssl.SSLEOFError):
            raise


@contextlib.contextmanager
def model_server(script, keep_requests=True, tls=None):
    with ModelServer(script, keep_requests, tls) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
