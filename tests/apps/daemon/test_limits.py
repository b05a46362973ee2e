import asyncio
import contextlib
import itertools
import json
import socket
import threading

import numpy as np
from apps.daemon.pipelines import conv, gain
from support.offline import same_bits
from support.pipelines import pipeline, write
from support.signals import noise
from support.waiting import PATIENCE, until
from websockets.asyncio.client import connect
from websockets.exceptions import ConnectionClosed

BLOCK = noise(16384)


class Flood(threading.Thread):
    """Sends as fast as the daemon lets it, until it is stopped or closed."""

    def __init__(self, stream):
        super().__init__(daemon=True)
        self.stream, self.stopping = stream, threading.Event()
        self.start()

    def run(self):
        with contextlib.suppress(ConnectionClosed):
            while not self.stopping.is_set():
                self.stream.send(BLOCK)


def test_a_client_that_never_reads_is_slowed_and_then_told_why_it_was_closed(serve):
    daemon = serve(write("p.json", gain()), "--stall-timeout", 2)
    deaf, bystander = daemon.open(options={"max_queue": 1}), daemon.open()
    flood = Flood(deaf)
    for count in itertools.count(1):
        assert bystander.send([count]).wait_for_values(count).values[-1] == count
        queued = [s["queued_input_bytes"] + s["queued_output_bytes"] for s in daemon.streams()]
        assert max(queued) < 2.5 * 2**20
        if len(queued) == 1:
            break
    flood.stopping.set()

    assert deaf.wait_for_close().reason == "stalled"
    error = deaf.wait_for("error")
    assert error["fatal"] and "--stall-timeout" in error["message"]
    assert 0 < error["frame"] < 2**23
    assert same_bits(deaf.values, np.resize(BLOCK, error["frame"]))
    assert daemon.metric("errors_total", reason="stalled") == 1


def test_a_client_that_reads_late_loses_nothing(serve):
    daemon = serve(write("p.json", gain()), "--stall-timeout", 600, "--pulse", 4096)
    x = np.resize(BLOCK, 2**21)

    def is_held_back():
        return min(daemon.streams()[0][f"queued_{end}_bytes"] for end in ("input", "output")) >= 2**20

    # The threaded client cannot read while a send is blocked.
    async def client():
        url = f"ws://127.0.0.1:{daemon.port}/v1/pipelines/p/stream"
        async with connect(url, max_queue=1, ping_interval=None, proxy=None) as link:

            async def send():
                for piece in np.split(x, 8):
                    await link.send(piece.tobytes())
                await link.send('{"type": "flush"}')

            sender = asyncio.create_task(send())
            await asyncio.to_thread(until, is_held_back)
            assert daemon.streams()[0]["frames"] < len(x)
            *frames, _ = [message async for message in link]
            await sender
            return b"".join(frames)

    assert asyncio.run(client()) == x.tobytes()


def test_greedy_streams_are_batched_and_starve_no_other(serve):
    wide = {"op": "conv", "weights": np.full((256, 1, 1), 0.1).tolist()}
    slow = pipeline([wide, conv(1, "causal") | {"weights": np.full((1, 256, 64), 0.01).tolist()}])
    daemon = serve(write("p.json", slow))
    floods = [Flood(daemon.open()) for _ in range(4)]
    modest = daemon.open()
    until(lambda: daemon.streams()[0]["queued_input_bytes"] >= 2**20)

    # Counted in a greedy stream's frames, not in time: the modest one never waits for its whole queue.
    passed = []
    for count in range(1, 21):
        before = daemon.streams()[0]["frames"]
        modest.send([1]).wait_for_values(count)
        passed.append(daemon.streams()[0]["frames"] - before)
    for flood in floods:
        flood.stopping.set()
    assert np.median(passed) < 2**20 / 4 / 2
    assert daemon.streams()[0]["load"] > daemon.streams()[-1]["load"] > 0
    assert daemon.metric("batch_size_count") < daemon.metric("batch_size_sum")


def test_an_idle_stream_is_closed_with_a_reason(serve):
    stream = serve(write("p.json", gain()), "--idle-timeout", 0.3).open()
    assert stream.wait_for_close().reason == "idle"
    assert "--idle-timeout" in stream.wait_for("error")["message"]


def test_the_limit_on_streams(serve):
    daemon = serve(write("p.json", gain()), "--max-streams", 2)
    first, _ = daemon.open(), daemon.open()
    status, message = daemon.refusal()
    assert status == 503 and "limit of 2 streams" in message and "--max-streams" in message
    first.finish()
    assert daemon.open().send([2]).finish() == [2]


def test_the_limit_on_memory(serve):
    echo = pipeline([conv(2, "causal", dilation=1_000_000)])
    daemon = serve(write("p.json", gain()), write("echo.json", echo), "--max-memory", 20)
    daemon.open("echo")
    status, message = daemon.refusal("echo")
    assert status == 503 and "20 MiB" in message and "--max-memory" in message
    assert daemon.open().send([2]).finish() == [2]


def test_a_reload_moves_only_the_streams_that_fit_in_memory(serve):
    daemon = serve(write("p.json", gain()), "--max-memory", 20)
    moved, left = daemon.open(), daemon.open()
    daemon.put("p", pipeline([conv(2, "causal", dilation=1_000_000)]))
    assert "stays on its plan" in daemon.log and "--max-memory" in daemon.log
    assert daemon.refusal()[0] == 503
    assert moved.send([2]).finish() != [2] and left.send([2]).finish() == [2]


def test_the_limit_on_connections(serve):
    daemon = serve(write("p.json", gain()), "--max-streams", 1)
    with contextlib.ExitStack() as stack:
        for _ in range(258):
            last = stack.enter_context(socket.create_connection(("127.0.0.1", daemon.port), PATIENCE))
        header, _, body = last.makefile().read().partition("\n\n")
    assert header.startswith("HTTP/1.1 503") and json.loads(body)["reason"] == "limit"


def test_the_limits_on_messages_and_bodies(serve):
    daemon = serve(write("p.json", gain()), "--max-message", 1, "--max-upload", 2)
    assert len(daemon.open().send(bytes(2**20)).send(bytes(2**20)).finish()) == 2**19
    for message, remedy in [(bytes(2**20 + 1), "--max-message"), (" " * 70000, "64 KiB")]:
        stream = daemon.open()
        stream.socket.send(message)
        assert stream.wait_for_close().code == 1009
        assert remedy in stream.wait_for("error")["message"]

    assert "--max-message" in daemon.put("p", b" " * (2**20 + 1), status=413)["message"]
    long = {"Cookie": "x" * 40000}
    assert daemon.json("GET", "/healthz", status=431, headers=long)["reason"] == "too_large"
    chunked = (bytes(2**20) for _ in range(3))
    assert "--max-upload" in daemon.json("POST", "/v1/pipelines/p/run", chunked, status=413)["message"]
