"""Steps for each second of server CPU, with 16 clients: credit beside a stock OpenEnv app.

The peer's environment does nothing. "Stock" has a plain `step`, as `openenv init` writes it;
"async" has `step_async`, which is OpenEnv's fastest path. All three servers run under Khata's
Uvicorn settings, in processes of their own, and take turns.
"""

import asyncio
import contextlib
import itertools
import json
import re
import subprocess
import sys
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from statistics import median
from typing import Any, NamedTuple

import psutil
from websockets.asyncio.client import connect

from benchmarks.timing import Result, report
from khata.core.ladder import Band

CLIENTS = 16
STEPS_EACH = 400
ROUNDS = 7

Ask = Callable[[str, dict[str, Any]], Awaitable[dict[str, Any]]]
"""Sends a reset or a step, and gives the reply."""


class Server(NamedTuple):
    port: int
    process: psutil.Process


@contextlib.contextmanager
def started(*command: str) -> Iterator[Server]:
    with subprocess.Popen([sys.executable, *command], stdout=subprocess.PIPE, text=True) as child:
        try:
            port = re.findall(r"127\.0\.0\.1:(\d+)", child.stdout.readline())[0]
            yield Server(int(port), psutil.Process(child.pid))
        finally:
            child.terminate()


@contextlib.asynccontextmanager
async def over_http(port: int, client: int) -> AsyncIterator[Ask]:
    """A bare client, since a library's would take most of a small machine."""
    reader, writer = await asyncio.open_connection("127.0.0.1", port)

    async def ask(kind: str, data: dict[str, Any]) -> dict[str, Any]:
        fields = data if kind == "reset" else {"action": data}
        body = json.dumps({"episode_id": f"client-{client}", **fields})
        writer.write(
            f"POST /{kind} HTTP/1.1\r\nHost: 127.0.0.1:{port}\r\nContent-Type: application/json\r\n"
            f"Content-Length: {len(body)}\r\n\r\n{body}".encode()
        )
        head = await reader.readuntil(b"\r\n\r\n")
        return json.loads(await reader.readexactly(int(re.findall(rb"length: (\d+)", head)[0])))

    with contextlib.closing(writer):
        yield ask


@contextlib.asynccontextmanager
async def over_socket(port: int, client: int) -> AsyncIterator[Ask]:
    async with connect(f"ws://127.0.0.1:{port}/ws", proxy=None) as socket:

        async def ask(kind: str, data: dict[str, Any]) -> dict[str, Any]:
            await socket.send(json.dumps({"type": kind, "data": data}))
            return json.loads(await socket.recv())["data"]

        yield ask


async def play(server: Server, transport: Callable[..., Any], client: int) -> None:
    """All three decisions in turn. Resets count against the steps, and an error raises."""
    seeds = itertools.count(client * STEPS_EACH)
    async with transport(server.port, client) as ask:
        done = True
        for step in range(STEPS_EACH):
            if done:
                await ask("reset", {"seed": next(seeds)})
            done = (await ask("step", {"decision": step % 3}))["done"]


async def rate(server: Server, transport: Callable[..., Any]) -> float:
    before = sum(server.process.cpu_times()[:2])
    await asyncio.gather(*(play(server, transport, client) for client in range(CLIENTS)))
    return CLIENTS * STEPS_EACH / (sum(server.process.cpu_times()[:2]) - before)


def compare(name: str, transport: Callable[..., Any], low: float, *servers: Server) -> list[Result]:
    rounds = [[asyncio.run(rate(each, transport)) for each in servers] for _ in range(ROUNDS + 1)]
    ours, stock, tuned = (median(own) for own in zip(*rounds[1:], strict=True))
    return [
        Result(name, f"{ours:,.0f}", f"{stock:,.0f} stock no-op", ours / stock, Band(low)),
        Result(name, f"{ours:,.0f}", f"{tuned:,.0f} async no-op", ours / tuned, Band()),
    ]


def main() -> None:
    serve = ("-c", "from khata.cli import main; main()", "serve", "credit", "--port", "0")
    peer = ("-m", "benchmarks.stock_openenv")
    with started(*serve) as khata, started(*peer) as stock, started(*peer, "--async") as tuned:
        results = compare("credit, HTTP", over_http, 2.0, khata, stock, tuned)
        results += compare("credit, socket", over_socket, 0.6, khata, stock, tuned)
    report(f"Steps for each second of server CPU, {CLIENTS} clients", results)


if __name__ == "__main__":
    main()
