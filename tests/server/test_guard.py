import base64

import pytest
from support.servers import ask, serving_coins
from websockets.exceptions import InvalidStatus

from khata.core.errors import UsageError
from khata.server.settings import Settings

TOKEN = "open-sesame"
BEARER = {"Authorization": f"Bearer {TOKEN}"}
PUBLIC = "0.0.0.0"  # only ever a setting: test servers listen on 127.0.0.1


@pytest.fixture(scope="module", params=["coins", None])
def locked(request):
    """The root of a server with a token, and its environment's path."""
    with serving_coins(environment=request.param, token=TOKEN) as server:
        yield server, "" if request.param else "/coins"


@pytest.mark.parametrize("host", [PUBLIC, "::", "", "192.0.2.1", "localhost.example"])
@pytest.mark.parametrize(
    "private", [{"options": {"cases": "pack"}}, {"options": {"judge_model": "m"}}, {"runs": "runs"}]
)
def test_private_data_goes_beyond_loopback_only_with_a_token(host, private):
    with pytest.raises(UsageError, match="KHATA_TOKEN"):
        Settings(host=host, **private)
    assert not Settings(host=host, token=TOKEN, **private).loopback
    assert all(Settings(host=own, **private).loopback for own in ("127.0.0.1", "::1", "localhost"))


def test_every_route_but_health_asks_for_the_token(locked):
    server, prefix = locked
    routes = {("GET", path) for path in ("/", "/web", "/docs", "/nowhere", "/health/../info")}
    for mount in {"", prefix}:
        routes |= {("GET", f"{mount}/openapi.json"), ("GET", f"{mount}/info?path=/health")}
        for path, methods in server.get(f"{mount}/openapi.json", BEARER).json()["paths"].items():
            routes |= {(method.upper(), mount + path) for method in methods}
    assert ("POST", f"{prefix}/step") in routes
    for method, path in routes:
        for offer in (
            None,
            "Bearer",
            "Bearer wrong",
            f"Bearer {TOKEN}x",
            TOKEN,
            "Basic ?",
            "Basic é",
        ):
            headers = {"Authorization": offer} if offer else {}
            status = server.pool.request(method, server.url + path, headers=headers).status
            assert status == (200 if path in ("/health", f"{prefix}/health") else 401), path
        assert server.pool.request(method, server.url + path, headers=BEARER).status != 401


@pytest.mark.parametrize("path", ["/ws", "/mcp"])
def test_every_socket_asks_for_the_token(locked, path):
    server, prefix = locked
    with pytest.raises(InvalidStatus, match="401"):
        server.socket(prefix + path)
    with server.socket(prefix + path, additional_headers=BEARER) as socket:
        assert ask(socket, "state")


def test_a_browser_gives_the_token_as_a_password(locked):
    server, _ = locked
    assert server.get("/info").headers["WWW-Authenticate"].startswith("Basic")
    basic = base64.b64encode(f"anyone:{TOKEN}".encode()).decode()
    response = server.get("/info", {"Authorization": f"Basic {basic}"})
    assert response.status == 200
    assert TOKEN.encode() not in response.data


@pytest.mark.parametrize("origin", ["https://other.example", "null", "http://127.0.0.1:1"])
def test_another_sites_page_can_neither_post_nor_open_a_socket(coin_server, locked, origin):
    for server, prefix in ((coin_server, ""), locked):
        response = server.post(f"{prefix}/reset", headers={"Origin": origin, **BEARER})
        assert response.status == 403
        assert "Access-Control-Allow-Origin" not in response.headers
        with pytest.raises(InvalidStatus, match="403"):
            server.socket(f"{prefix}/ws", origin=origin, additional_headers=BEARER)


def test_the_servers_own_page_can(coin_server):
    own = {"Origin": coin_server.url, "Sec-Fetch-Site": "same-origin"}
    assert coin_server.post("/reset", headers=own, episode_id="own").status == 200


@pytest.mark.parametrize(
    ("place", "status"), [("document", 200), ("iframe", 403), ("script", 403), ("image", 403)]
)
def test_another_site_may_only_link_here(coin_server, place, status):
    headers = {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": place}
    assert coin_server.get("/info", headers).status == status


def test_a_name_pointed_at_this_machine_is_refused(coin_server):
    assert coin_server.get("/info", {"Host": "rebound.example:7860"}).status == 403
    for host in ("localhost:7860", "[::1]:7860", "127.0.0.1"):
        assert coin_server.get("/info", {"Host": host}).status == 200


def test_a_public_server_takes_programs_under_any_name_and_browsers_under_its_own():
    with serving_coins(host=PUBLIC, allowed_hosts=("space.example",)) as server:
        assert server.post("/reset", headers={"Host": "khata.cluster.example"}).status == 200
        for name, status in (("space.example", 200), ("rebound.example", 403)):
            headers = {"Host": name, "Origin": f"https://{name}"}
            assert server.post("/reset", headers=headers).status == status
        framed = {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "iframe"}
        assert server.get("/info", framed).status == 200
