"""The server adds nothing to what an environment shows, which `khata check` searches for leaks."""

import json
import re

import pytest
from support.servers import ask

import khata
from khata.core.seeds import case_id

ID = "secret"
BAD_BODIES = [
    {"action": [1]},
    {"seed": "?"},
    {"seed": None, "split": "?"},
    {"dense_rewards": True},
    {"options": {"dense_rewards": True}},
]
PRYING = ["truth", "secrets", "fork", "result", "_begin", "__class__"]


def everything_but_play(server):
    """Every documented read and every refusal, while the episode is unfinished."""
    replies = {}
    for path, methods in server.get("/openapi.json").json()["paths"].items():
        if "get" in methods and path != "/state":
            replies[path] = server.get(path, episode_id=ID).data
    for number, body in enumerate(BAD_BODIES):
        replies[f"reset {number}"] = server.post("/reset", episode_id=ID, **body).data
    with server.socket(f"/ws?session_id={ID}") as socket:
        for name in PRYING:
            replies[name] = server.get(f"/{name}", episode_id=ID).data
            replies[f"rpc {name}"] = json.dumps(server.rpc(name, episode_id=ID)).encode()
            replies[f"socket {name}"] = json.dumps(ask(socket, name)).encode()
    replies["tools"] = json.dumps(server.rpc("tools/list", episode_id=ID)).encode()
    return {name: re.sub(rb'"live_episodes":\d+', b"", data) for name, data in replies.items()}


@pytest.mark.parametrize("task_id", khata.tasks())
def test_nothing_tells_the_seed_or_the_truth_before_the_end(khata_server, task_id):
    server = khata_server.at("/" + task_id.partition("/")[0])
    env = khata.make(task_id)
    aside = []
    for _ in range(2):
        played = [server.ok("/reset", episode_id=ID, task_id=task_id)["observation"]]
        aside.append(everything_but_play(server))
        assert server.get("/result", episode_id=ID).status == 409
        state = server.get("/state", episode_id=ID).json()
        called = server.rpc("tools/call", episode_id=ID, name="truth")["result"]
        played.append(called["_meta"]["observation"])
        server.post("/settle", episode_id=ID)
        result = server.get("/result", episode_id=ID).json()

        case = case_id(env.task, "train", result["seed"])
        expected = [env.reset(case.seed).to_dict(), env.state()]
        expected.append(env.step({"tool_name": "truth"}).to_dict())
        assert [played[0], state, played[1]] == [{**e, "episode_id": ID} for e in expected]
        shown = json.dumps([played[0], state]).encode() + b"".join(aside[-1].values())
        for number in (case.seed, case.key):
            assert b"%d" % number not in shown
            assert b"%x" % number not in shown
    assert aside[0] == aside[1], "a reply outside play depends on the case"
