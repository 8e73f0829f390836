import asyncio
import contextlib
import json
import time

import pytest
from mcp import ClientSession
from mcp.client.streamable_http import streamable_http_client
from openenv.core import GenericEnvClient, MCPToolClient
from openenv.core.env_server.mcp_types import CallToolAction, ListToolsAction
from support.servers import ask
from websockets.exceptions import ConnectionClosed

from khata.server.wire import MAX_BODY_BYTES

HEADS = {"side": "heads"}
TOOLS = ["call", "get_instructions", "get_current_case"]


def wait_until_live(server, count):
    for _ in range(3000):
        if server.get("/info").json()["server"]["live_episodes"] == count:
            return
        time.sleep(0.01)
    pytest.fail(f"the server never had {count} live episodes")


def test_sockets_that_share_a_seed_and_an_id_share_nothing_else(own_server):
    with contextlib.ExitStack() as stack:
        sockets = [stack.enter_context(own_server.socket()) for _ in range(3)]
        own_server.ok("/reset", episode_id="same", seed=1)
        for socket in sockets:
            ask(socket, "reset", {"episode_id": "same", "seed": 1})
        ask(sockets[0], "step", HEADS)
        assert [ask(socket, "state")["data"]["step_count"] for socket in sockets] == [1, 0, 0]
        assert own_server.get("/state", episode_id="same").json()["step_count"] == 0


def test_a_full_server_says_so_and_closing_frees_the_place(own_server):
    with contextlib.ExitStack() as stack:
        sockets = [stack.enter_context(own_server.socket()) for _ in range(4)]
        wait_until_live(own_server, 4)
        with own_server.socket() as extra:
            assert json.loads(extra.recv(60))["data"]["code"] == "CAPACITY_REACHED"
        sockets[0].send('{"type": "close"}')
        sockets[1].close()
        wait_until_live(own_server, 2)
        with own_server.socket() as extra:
            assert ask(extra, "reset")["type"] == "observation"


def test_after_a_dropped_socket_the_episode_is_reported_lost(coin_server):
    async def play():
        async with GenericEnvClient(coin_server.url) as client:
            await client.reset(seed=1)
            client._ws.transport.abort()
            await client._ws.wait_closed()
            with pytest.raises(RuntimeError, match="its episode is lost"):
                await client.step(HEADS)  # OpenEnv's client has silently connected again

    asyncio.run(play())


def test_an_episode_in_a_session_survives_a_dropped_socket(coin_server):
    session = coin_server.rpc("openenv/session/create")["result"]["session_id"]
    step = {**HEADS, "request_id": "1"}
    with coin_server.socket(f"/ws?session_id={session}") as socket:
        ask(socket, "reset")
        played = ask(socket, "step", step)
    with coin_server.socket(f"/ws?session_id={session}") as socket:
        assert ask(socket, "step", step) == played
        assert ask(socket, "state")["data"]["step_count"] == 1
    assert coin_server.rpc("openenv/session/close", session_id=session)["result"]["closed"]
    with coin_server.socket(f"/ws?session_id={session}") as socket:
        assert json.loads(socket.recv(60))["data"]["code"] == "SESSION_ERROR"


@pytest.mark.parametrize(
    ("message", "code"),
    [
        ("{", "INVALID_JSON"),
        ("[1]", "INVALID_JSON"),
        (b"\xff", "INVALID_JSON"),
        ("", "UNKNOWN_TYPE"),
        ('{"type": []}', "UNKNOWN_TYPE"),
        ('{"type": "step"}', "VALIDATION_ERROR"),
        ('{"type": "step", "data": {"request_id": []}}', "VALIDATION_ERROR"),
        ('{"type": "reset", "data": {"seed": "x"}}', "VALIDATION_ERROR"),
        ('{"type": "reset", "data": []}', "VALIDATION_ERROR"),
    ],
)
def test_a_bad_message_gets_an_error_and_the_episode_goes_on(coin_server, message, code):
    with coin_server.socket() as socket:
        ask(socket, "reset")
        socket.send(message)
        assert json.loads(socket.recv(60))["data"]["code"] == code
        ask(socket, "step", {})
        assert ask(socket, "state")["data"]["step_count"] == 1


def test_a_step_after_the_end_changes_nothing_and_a_reset_starts_anew(coin_server):
    with coin_server.socket() as socket:
        ask(socket, "reset")
        assert [ask(socket, "step", HEADS)["data"]["done"] for _ in range(3)][-1]
        before = ask(socket, "state")
        assert ask(socket, "step", HEADS)["type"] == "error"
        assert ask(socket, "state") == before
        assert not ask(socket, "reset")["data"]["done"]


def test_an_oversized_message_closes_the_socket(coin_server):
    with coin_server.socket() as socket, pytest.raises(ConnectionClosed):
        socket.send(" " * (MAX_BODY_BYTES + 1))
        socket.recv(60)


def test_tools_are_listed_before_any_reset(coin_server):
    rpc = {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}
    with coin_server.socket() as socket, coin_server.socket("/mcp") as rpc_socket:
        rpc_socket.send(json.dumps(rpc))
        listings = [
            json.loads(rpc_socket.recv(60))["result"],
            coin_server.rpc("tools/list")["result"],
            coin_server.ok("/step", action={"type": "list_tools"})["observation"],
            ask(socket, "mcp", rpc)["data"]["result"],
            ask(socket, "step", {"type": "list_tools"})["data"]["observation"],
        ]
    for listing in listings:
        assert [tool["name"] for tool in listing["tools"]] == TOOLS


def test_openenvs_tool_client_reads_the_case_for_free_and_plays(coin_server):
    with MCPToolClient(coin_server.url).sync() as client:
        client.reset()
        assert [tool.name for tool in client.step(ListToolsAction()).observation.tools] == TOOLS
        assert client.call_tool("get_instructions") == "Call each coin."
        assert client.call_tool("call", side="heads", note="hi") == "Coin 2. hi"
        assert client.call_tool("get_current_case") == "Coin 2. hi"
        assert client.state().step_count == 1
        mistake = client.step(CallToolAction(tool_name="call", arguments={"side": "edge"}))
        assert "side" in mistake.observation.error.message
        assert client.step(CallToolAction(tool_name="call", arguments=HEADS)).done


def test_a_standard_mcp_client_plays(own_server):
    async def play():
        async with (
            streamable_http_client(f"{own_server.url}/mcp") as (read, write, _),
            ClientSession(read, write) as session,
        ):
            await session.initialize()
            assert [tool.name for tool in (await session.list_tools()).tools] == TOOLS
            assert (await session.call_tool("get_current_case")).content[0].text == "Coin 1."
            assert (await session.call_tool("call", {"side": "edge"})).isError
            assert (await session.call_tool("call", HEADS)).content[0].text == "Coin 3. "

    asyncio.run(play())
    wait_until_live(own_server, 0)


def test_a_session_may_choose_its_case(coin_server):
    session = coin_server.rpc("openenv/session/create", task_id="long", seed=3)["result"]
    coin_server.rpc("tools/call", name="call", arguments=HEADS, **session)
    coin_server.ok("/settle", episode_id=session["session_id"])
    result = coin_server.get("/result", episode_id=session["session_id"]).json()
    assert (result["seed"], result["state"]["task_id"]) == (3, "coins/long")


def test_a_json_rpc_socket_plays_one_episode_after_another(coin_server):
    with coin_server.socket("/mcp") as socket:

        def rpc(method, **params):
            socket.send(json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}))
            return json.loads(socket.recv(60))["result"]

        for seed in range(2):
            rpc("openenv/session/create", seed=seed)
            calls = [rpc("tools/call", name="call", arguments=HEADS) for _ in range(3)]
            assert [call["_meta"]["done"] for call in calls] == [False, False, True]


def test_a_tool_call_never_lands_in_a_fresh_environment(own_server):
    call = {"name": "call", "arguments": HEADS}
    assert "error" in own_server.rpc("tools/call", **call)
    assert "error" in own_server.rpc("tools/call", session_id="lost", **call)
    with own_server.socket("/mcp") as socket:
        socket.send(json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call}))
        assert "error" in json.loads(socket.recv(60))
