"""What RFC 9110 and RFC 3986 ask of a server, and URLs as people type them."""

import gzip
import socket
import struct
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

import numpy as np
import pytest
from apps.daemon.pipelines import gain
from support.pipelines import write
from support.waiting import PATIENCE, until

RUN = "/v1/pipelines/p/run?format=f32le"
ONES = np.ones(20, "<f4").tobytes()


@pytest.fixture
def daemon(serve):
    return serve(write("p.json", gain()), "--state", "state")


def ask(daemon, head, body=b""):
    """The status of a request that no library would send."""
    with socket.create_connection(("127.0.0.1", daemon.port), PATIENCE) as connection:
        connection.sendall(head + b"\r\nHost: localhost\r\n\r\n" + body)
        return int(connection.makefile("rb").readline().split()[1])


def test_a_plus_in_a_change_needs_no_escape(daemon):
    def result(change):
        return np.frombuffer(daemon.request("POST", f"{RUN}&set={change}", ONES).body, "<f4").tolist()

    ramp = result("gain=0@10%2B5")
    assert ramp[9] == 1 and 0 < ramp[12] < 1 and ramp[15] == 0
    assert result("gain=0@10+5") == result("gain+%3D+0+%40+10+%2B+5") == ramp
    assert result("gain=1e+2") == result("gain=+100") == [100] * 20


def test_targets_as_clients_write_them(daemon):
    assert ask(daemon, b"GET http://localhost/v1//pipelines/%70/?& HTTP/1.1") == 200
    assert ask(daemon, 'GET /healthz?a[0]={"é"|^} HTTP/1.1'.encode()) == 200
    assert "%25" in daemon.json("GET", "/v1/pipelines/100%", status=400)["message"]
    assert daemon.connect("/v1/pipelines/p/stream?key=a+b%2Bc").wait_for("ready")["key"] == "a b+c"


def test_keys_keep_their_names_on_disk(daemon):
    names = {"../é ~+%": "%2E.%2F%C3%A9%20%7E%2B%25", "a.b-C_9": "a.b-C_9"}
    for key in names:
        daemon.connect(f"/v1/pipelines/p/stream?key={quote(key)}").send([1]).wait_for_values(1).cut()
    assert daemon.stop() == 0
    assert {path.stem for path in Path("state/p").iterdir()} == set(names.values())


def test_a_body_that_is_not_the_plain_file_is_refused(daemon):
    for method, path in ("POST", RUN), ("POST", "/v1/pipelines/p/read"), ("PUT", "/v1/pipelines/p"):
        response = daemon.request(method, path, gzip.compress(ONES), 415, {"Content-Encoding": "GZip"})
        assert b"'gzip'" in response.body and response.headers["accept-encoding"] == "identity"
    head = f"POST {RUN} HTTP/1.1\r\nTransfer-Encoding: gzip, chunked".encode()
    assert ask(daemon, head, b"4\r\nabcd\r\n0\r\n\r\n") == 415
    daemon.request("POST", RUN, ONES, 400, {"Content-Range": "bytes 0-79/160"})
    assert daemon.request("POST", RUN, ONES, headers={"Content-Encoding": "identity"}).body == ONES


def test_preconditions(daemon):
    for method, name, header, value, status in [
        ("PUT", "p", "If-None-Match", "*", 412),
        ("PUT", "p", "If-Match", '"tag"', 412),
        ("DELETE", "p", "If-Match", '"tag"', 412),
        ("PUT", "q", "If-Match", "*", 412),
        ("PUT", "q", "If-None-Match", "*", 201),
        ("PUT", "q", "If-None-Match", '"tag"', 200),
        ("PUT", "q", "If-Match", "*", 200),
        ("DELETE", "q", "If-Match", "*", 204),
    ]:
        body = gain(2) if method == "PUT" else None
        daemon.request(method, f"/v1/pipelines/{name}", body, status, {header: value})
    assert [entry["revision"] for entry in daemon.json("GET", "/v1/pipelines")] == [1]


def test_only_one_of_several_clients_creates_a_pipeline(daemon):
    body = Path("p.json").read_bytes()
    head = f"PUT /v1/pipelines/q HTTP/1.1\r\nIf-None-Match: *\r\nContent-Length: {len(body)}".encode()
    with ThreadPoolExecutor(8) as clients:
        assert sorted(clients.map(lambda _: ask(daemon, head, body), range(8))) == [201] + [412] * 7


@pytest.mark.parametrize("route", ["run", "read"])
def test_warnings_fit_in_a_proxy_s_buffer(daemon, route):
    table = "v," + "é" * 50_000 + "\n1,abc\n2,def\n3,ghi\n"
    response = daemon.request("POST", f"/v1/pipelines/p/{route}", table.encode())
    warnings = [text.encode("latin-1").decode() for text in response.headers.get_all("pulseline-warning")]
    assert "éé" in warnings[0] and len(response.headers.as_string()) < 4096


@pytest.mark.slow
def test_a_client_that_reads_slowly_is_not_stalled_until_it_stops(serve):
    """At 20 KB/s it frees far too little of the socket's buffer in 2 s for a write to finish."""
    daemon = serve(write("p.json", gain()), "--stall-timeout", 2)

    def flood():
        with suppress(OSError):
            client.sendall((b"\x82\xfe" + struct.pack(">H", 40_000) + bytes(40_004)) * 100)

    with socket.socket() as client:
        client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
        client.connect(("127.0.0.1", daemon.port))
        client.sendall(
            b"GET /v1/pipelines/p/stream HTTP/1.1\r\nHost: localhost\r\nUpgrade: websocket\r\n"
            b"Connection: Upgrade\r\nSec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n"
            b"Sec-WebSocket-Version: 13\r\n\r\n"
        )
        assert b" 101 " in client.recv(100)
        threading.Thread(target=flood, daemon=True).start()
        until(lambda: daemon.streams()[0]["queued_output_bytes"] > 2**19)
        for _ in range(70):
            client.recv(1000)
            time.sleep(0.05)
        assert daemon.metric("errors_total", reason="stalled") == 0
        until(lambda: daemon.metric("errors_total", reason="stalled") == 1)
        client.shutdown(socket.SHUT_RDWR)
