import socket
from urllib.parse import urlsplit

from support.servers import ask


def exchange(server, request):
    """What each read brings, until the server closes."""
    address = urlsplit(server.url)
    with socket.create_connection((address.hostname, address.port), timeout=60) as connection:
        connection.sendall(request)
        return list(iter(lambda: connection.recv(1 << 16), b""))


def test_a_reply_arrives_whole_and_before_the_close(coin_server):
    (reply,) = exchange(coin_server, b"GET /health HTTP/1.1\r\nConnection: close\r\n\r\n")
    assert reply.startswith(b"HTTP/1.1 200") and reply.endswith(b'{"status":"healthy"}')


def test_pipelined_replies_keep_their_order(coin_server):
    names = [b"nobody-%d" % number for number in range(500)]
    requests = b"".join(b"GET /state?episode_id=%s HTTP/1.1\r\n\r\n" % name for name in names)
    last = b"GET /health HTTP/1.1\r\nConnection: close\r\n\r\n"
    assert b"".join(exchange(coin_server, requests + last)).split(b"'")[1::2] == names


def test_a_socket_answers_every_message_of_a_burst(coin_server):
    with coin_server.socket(max_queue=None) as connection:
        first = ask(connection, "reset", {"seed": 1, "episode_id": "burst"})
        for _ in range(1000):
            connection.send('{"type": "reset", "data": {"seed": 1, "episode_id": "burst"}}')
        texts = {connection.recv(60) for _ in range(1000)}
    assert len(texts) == 1 and first["data"]["observation"]["episode_id"] in texts.pop()
