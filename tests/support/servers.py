"""Real servers on loopback, and small clients for them."""

import contextlib
import json
import os
import subprocess
import sys
import threading

import urllib3
from websockets.sync.client import connect

from khata.server.app import create_app
from khata.server.listen import address, bind, uvicorn_server
from khata.server.settings import Settings
from support import coins


@contextlib.contextmanager
def serving(installed=None, **settings):
    """A server in a thread. It always listens on 127.0.0.1, whatever `host` it believes in."""
    server = uvicorn_server(create_app(Settings(**settings), installed))
    listener = bind("127.0.0.1", 0)
    thread = threading.Thread(target=server.run, args=([listener],))
    thread.start()
    client = Client(address(listener))
    try:
        client.get("/health")  # waits in the listener's backlog until the server has started
        yield client
    finally:
        client.pool.clear()
        server.should_exit = True
        thread.join()


def serving_coins(**settings):
    return serving({"coins": coins.SUITE}, **{"environment": "coins", **settings})


@contextlib.contextmanager
def server_process(*arguments, **variables):
    """`khata serve` itself, on a free port."""
    command = [sys.executable, "-c", "from khata.cli import main; main()", "serve", "--port", "0"]
    environment = {**os.environ, "KHATA_TOKEN": "", **variables}
    with subprocess.Popen(
        [*command, *arguments], env=environment, stdout=subprocess.PIPE, text=True
    ) as process:
        try:
            url = next(word for word in process.stdout.readline().split() if "://" in word)
            yield Client(url, process.pid)
        finally:
            process.terminate()


class Client:
    def __init__(self, url, pid=None):
        self.url, self.pid = url, pid
        self.pool = urllib3.PoolManager(retries=False, timeout=120, maxsize=8)

    def at(self, path):
        """The same server, under an environment's path."""
        mounted = Client(self.url + path, self.pid)
        mounted.pool = self.pool
        return mounted

    def get(self, path, headers=None, **query):
        return self.pool.request("GET", self.url + path, fields=query, headers=headers)

    def post(self, path, body=None, headers=None, **fields):
        """Sends `body` as it is, or else `fields` as JSON."""
        body = json.dumps(fields) if body is None else body
        return self.pool.request("POST", self.url + path, body=body, headers=headers)

    def ok(self, path, **fields):
        response = self.post(path, **fields)
        assert response.status == 200, response.data
        return response.json()

    def rpc(self, method, **params):
        return self.ok("/mcp", jsonrpc="2.0", id=1, method=method, params=params)

    def socket(self, path="/ws", **options):
        return connect(self.url.replace("http", "ws", 1) + path, proxy=None, **options)


def ask(socket, kind, data=None):
    socket.send(json.dumps({"type": kind} if data is None else {"type": kind, "data": data}))
    return json.loads(socket.recv(60))


def scripted(env, seed, split="dev"):
    """An episode in process: the reference's actions, and every wire form."""
    agent = env.ladder().rung("reference").agent(env)
    agent.reset(env.instructions, env.tools)
    actions, seen = [], [env.reset(seed, split)]
    while not env.done:
        action = agent.act(seen[-1])
        actions.append({"llm_output": action} if isinstance(action, str) else action)
        seen.append(env.step(actions[-1]))
    return actions, [obs.to_dict() for obs in seen]


def wire_form(observation):
    """A server's observation as `to_dict` would give it."""
    return {name: value for name, value in observation.items() if name != "episode_id"}
