"""Steps for each second of server CPU, beside an OpenEnv app whose environment does nothing."""

import asyncio
import contextlib
import itertools
import json
import random
import re
import subprocess
import sys
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import psutil
from websockets.asyncio.client import connect

import khata
from benchmarks.scripts import ONE_OF_EACH, SPLIT, record, replaying
from benchmarks.timing import KHATA, NO_TARGET, Result, Workload, rates, speed
from khata.core.ladder import Band
from khata.core.remote import RemoteEnv
from khata.envs.credit.names import DECISIONS

SERVE = KHATA, "serve", "--port", "0"
OPENENV_APP = sys.executable, "-m", "benchmarks.peers.openenv_app"
USUAL_CLIENTS = 16

Ask = Callable[[str, dict[str, Any]], Awaitable[dict[str, Any]]]
"""Sends a reset or a step, and gives the reply."""
Episodes = Iterator[tuple[dict[str, Any], list[Any]]]
"""Each one's reset, and the actions to go round until it ends."""


class Server(NamedTuple):
    port: int
    process: psutil.Process
    path: str = ""

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.port}"

    def cpu_seconds(self) -> float:
        return sum(self.process.cpu_times()[:2])


@contextlib.contextmanager
def started(*command: str | Path) -> Iterator[Server]:
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as child:
        try:
            port = re.findall(r"127\.0\.0\.1:(\d+)", child.stdout.readline())[0]
            yield Server(int(port), psutil.Process(child.pid))
        finally:
            child.terminate()


@contextlib.asynccontextmanager
async def posting(server: Server) -> AsyncIterator[Ask]:
    """A bare client, since a library's would take most of a small machine."""
    reader, writer = await asyncio.open_connection("127.0.0.1", server.port)

    async def post(route: str, fields: dict[str, Any]) -> dict[str, Any]:
        body = json.dumps(fields)
        writer.write(
            f"POST {server.path}/{route} HTTP/1.1\r\nHost: 127.0.0.1:{server.port}\r\n"
            f"Content-Type: application/json\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode()
        )
        head = await reader.readuntil(b"\r\n\r\n")
        return json.loads(await reader.readexactly(int(re.findall(rb"length: (\d+)", head)[0])))

    with contextlib.closing(writer):
        yield post


@contextlib.asynccontextmanager
async def over_http(server: Server, client: int) -> AsyncIterator[Ask]:
    async with posting(server) as post:

        async def ask(kind: str, data: dict[str, Any]) -> dict[str, Any]:
            fields = data if kind == "reset" else {"action": data}
            return await post(kind, {"episode_id": f"client-{client}", **fields})

        yield ask


@contextlib.asynccontextmanager
async def over_mcp(server: Server, client: int) -> AsyncIterator[Ask]:
    """Each episode has a session. The peer's one episode never ends."""
    async with posting(server) as post:
        session: dict[str, Any] = {}

        async def call(method: str, **params: object) -> dict[str, Any]:
            request = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
            return (await post("mcp", request))["result"]

        async def ask(kind: str, data: dict[str, Any]) -> dict[str, Any]:
            if kind == "step":
                result = await call("tools/call", **session, **data)
                assert not result.get("isError") and not result.get("is_error"), result
                return result.get("_meta") or {"done": False}
            if session:
                await call("openenv/session/close", **session)
            session.update(await call("openenv/session/create", **data))
            return session

        yield ask
        await call("openenv/session/close", **session)


@contextlib.asynccontextmanager
async def over_socket(server: Server, client: int) -> AsyncIterator[Ask]:
    async with connect(f"ws://127.0.0.1:{server.port}{server.path}/ws", proxy=None) as socket:

        async def ask(kind: str, data: dict[str, Any]) -> dict[str, Any]:
            await socket.send(json.dumps({"type": kind, "data": data}))
            return json.loads(await socket.recv())["data"]

        yield ask


TRANSPORTS = {"HTTP": (over_http, Band(low=2)), "socket": (over_socket, Band(low=0.6))}
MCP = {"MCP": (over_mcp, NO_TARGET)}


class Load(NamedTuple):
    name: str
    episodes: Episodes
    clients: int = USUAL_CLIENTS
    steps: int = 3200
    rounds: int = 3
    transports: dict[str, tuple[Callable[..., Any], Band]] = TRANSPORTS

    async def run(self, server: Server, transport: Callable[..., Any]) -> float:
        """The server's CPU seconds. Resets count against the steps, and an error raises."""

        async def play(client: int) -> None:
            async with transport(server, client) as ask:
                done = True
                for _ in range(self.steps // self.clients):
                    if done:
                        reset, script = next(self.episodes)
                        actions = itertools.cycle(script)
                        await ask("reset", reset)
                    done = (await ask("step", next(actions)))["done"]

        before = server.cpu_seconds()
        await asyncio.gather(*map(play, range(self.clients)))
        return server.cpu_seconds() - before

    def beside(self, ours: Server, peers: dict[str, Server], targets: bool) -> Iterator[Result]:
        """Rounds are summed, since the system counts another process's time only in 10 ms."""
        for way, (transport, target) in self.transports.items():
            _warm_up, *rounds = (
                [asyncio.run(self.run(server, transport)) for server in (ours, *peers.values())]
                for _ in range(1 + self.rounds)
            )
            own, *theirs = (
                self.steps * self.rounds / sum(one) for one in zip(*rounds, strict=True)
            )
            name = f"{self.name}, {way}, {self.clients} at once"
            for peer, rate in zip(peers, theirs, strict=True):
                yield speed(name, own, peer, rate, target if targets else NO_TARGET)


_REASONING = "The file shows a sound firm with room to serve the loan it asks for."
AS_NUMBERS = [{"decision": decision} for decision in range(3)]
AS_TOOL_CALLS = [
    {"name": "submit_decision", "arguments": {"action": action, "reasoning": _REASONING}}
    for action in DECISIONS
]


def decisions(seed: int, in_turn: list[Any] = AS_NUMBERS) -> Episodes:
    return (({"seed": number}, in_turn) for number in itertools.count(seed))


def references(task: str, seed: int) -> Episodes:
    scripts = record(khata.make(task), range(seed, seed + 100)).items()
    return itertools.cycle(
        ({"task_id": task, "seed": number, "split": SPLIT}, actions) for number, actions in scripts
    )


def clients(server: Server, seed: int) -> Result:
    """The client's own CPU, with both playing the same episodes on Khata's server."""
    from openenv.core import GenericEnvClient

    task = ONE_OF_EACH[0]
    scripts = record(khata.make(task), range(seed, seed + 4))

    def generic_play(env: Any) -> Workload:
        def run() -> int:
            for number, actions in scripts.items():
                env.reset(seed=number, split=SPLIT, task_id=task)
                assert [env.step(action) for action in actions][-1].done
            return sum(map(len, scripts.values()))

        return run

    remote = RemoteEnv(server.url, task)
    with GenericEnvClient(f"{server.url}/credit").sync() as generic:
        ours, theirs = rates(replaying(remote, scripts), generic_play(generic), rounds=3)
    return speed("credit, the CPU of `RemoteEnv`", ours, "OpenEnv's socket client", theirs)


def results(seed: int, folder: Path) -> Iterator[Result]:
    from benchmarks.importing import LOANS  # it loads Polars, and `startup` imports this module

    loans = LOANS.draw(random.Random(seed), 10 * LOANS.usual_size, folder)
    pack = LOANS.imported(loans, folder / "loans.khata")
    with started(*SERVE) as ours, started(*OPENENV_APP, "--async") as fastest:
        credit, peer = ours._replace(path="/credit"), {"async": fastest}
        with started(*OPENENV_APP) as stock:
            usual = Load("credit", decisions(seed), steps=6400, rounds=4)
            yield from usual.beside(credit, {"stock": stock, **peer}, targets=True)
        for count in 1, 10 * USUAL_CLIENTS:
            yield from Load("credit", decisions(seed), count).beside(credit, peer, False)
        with started(*OPENENV_APP, "--mcp") as tool:
            for count in 1, USUAL_CLIENTS, 10 * USUAL_CLIENTS:
                calls = decisions(seed, AS_TOOL_CALLS)
                load = Load("credit", calls, count, steps=1600, transports=MCP)
                yield from load.beside(credit, {"one tool": tool}, False)
        for task in ONE_OF_EACH[1:]:
            mounted = ours._replace(path=f"/{task.partition('/')[0]}")
            load = Load(task, references(task, seed), steps=1280)
            yield from load.beside(mounted, peer, False)
        with started(*SERVE, "--cases", pack) as packed:
            yield from Load("a pack of loans", decisions(seed)).beside(packed, peer, False)
        yield clients(ours, seed)
