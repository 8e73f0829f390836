import asyncio
import json

import psutil
import pytest
from support.servers import scripted, server_process, wire_form
from websockets.asyncio.client import connect

import khata
from khata.server.settings import Settings

pytestmark = pytest.mark.slow

CLIENTS = 256
ABANDONED = 50_000


@pytest.fixture(scope="module")
def server():
    with server_process() as running:
        yield running


async def http_connection(server):
    reader, writer = await asyncio.open_connection("127.0.0.1", server.url.rpartition(":")[2])

    async def post(path, **fields):
        body = json.dumps(fields)
        head = f"POST {path} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(body)}\r\n\r\n"
        writer.write((head + body).encode())
        reply = await reader.readuntil(b"\r\n\r\n")
        length = int(reply.partition(b"content-length: ")[2].split()[0])
        return int(reply.split()[1]), json.loads(await reader.readexactly(length))

    return post, writer


async def over_http(server, everyone, start, actions):
    prefix = "/" + start["task_id"].partition("/")[0]
    post, writer = await http_connection(server)
    episode = {"episode_id": f"client-{start['seed']}"}
    replies = [await post(f"{prefix}/reset", **start, **episode)]
    await everyone.wait()
    replies += [await post(f"{prefix}/step", action=action, **episode) for action in actions]
    writer.close()
    return [reply for _, reply in replies]


async def over_socket(server, everyone, start, actions):
    prefix = "/" + start["task_id"].partition("/")[0]
    url = f"{server.url.replace('http', 'ws')}{prefix}/ws"
    async with connect(url, proxy=None, open_timeout=120, ping_interval=None) as socket:

        async def ask(kind, data):
            await socket.send(json.dumps({"type": kind, "data": data}))
            return json.loads(await socket.recv())["data"]

        replies = [await ask("reset", start)]
        await everyone.wait()
        return replies + [await ask("step", action) for action in actions]


def test_256_clients_over_http_and_256_over_sockets_get_the_in_process_results(server):
    envs = [khata.make(task_id) for task_id in khata.tasks()]
    plans = [(envs[seed % len(envs)], seed) for seed in range(CLIENTS)]
    scripts = [scripted(env, seed) for env, seed in plans]

    async def play_all():
        everyone = asyncio.Barrier(2 * CLIENTS)
        plays = [
            play(server, everyone, {"task_id": env.task.id, "seed": seed, "split": "dev"}, actions)
            for play in (over_http, over_socket)
            for (env, seed), (actions, _) in zip(plans, scripts, strict=True)
        ]
        return await asyncio.wait_for(asyncio.gather(*plays), 600)

    for replies, (_, expected) in zip(asyncio.run(play_all()), scripts * 2, strict=True):
        assert [wire_form(reply["observation"]) for reply in replies] == expected


def test_abandoned_resets_neither_grow_the_server_nor_touch_a_live_episode(server):
    credit = server.at("/credit")
    actions, expected = scripted(khata.make("credit/task3"), 1)
    replies = [credit.ok("/reset", episode_id="live", seed=1, split="dev")]
    replies.append(credit.ok("/step", episode_id="live", action=actions[0]))

    async def abandon(count):
        post, writer = await http_connection(server)
        statuses = [(await post("/credit/reset"))[0] for _ in range(count)]
        writer.close()
        return statuses

    statuses = asyncio.run(abandon(ABANDONED // 10))
    when_full = psutil.Process(server.pid).memory_info().rss
    statuses += asyncio.run(abandon(ABANDONED - len(statuses)))
    assert psutil.Process(server.pid).memory_info().rss < when_full + 5_000_000
    room = Settings.max_episodes - 1
    assert statuses == [200] * room + [503] * (ABANDONED - room)

    replies += [credit.ok("/step", episode_id="live", action=action) for action in actions[1:]]
    assert [wire_form(reply["observation"]) for reply in replies] == expected
