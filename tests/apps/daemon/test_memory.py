"""--max-memory counts what clients cause, and the memory comes back."""

import contextlib
import io
import socket

import numpy as np
import pytest
from apps.daemon.pipelines import conv, gain
from scipy.io import wavfile
from support.pipelines import pipeline, write
from support.signals import npy_bytes
from support.waiting import PATIENCE, until
from websockets.exceptions import InvalidStatus

MIB = 2**20
# Each of its streams holds about a mebibyte.
LONG_DELAY = pipeline([conv(2, "causal", dilation=120_000)])


def wav(channels):
    file = io.BytesIO()
    wavfile.write(file, 8000, np.zeros((1, channels), np.int16))
    return file.getvalue()


def assert_all_comes_back(daemon, resident):
    until(lambda: daemon.metric("reserved_bytes") == 0)
    if not daemon.is_sanitized():
        until(lambda: daemon.memory() < resident + 12 * MIB)


@pytest.mark.parametrize(
    ("route", "body"),
    [
        ("run", lambda: wav(1024)),
        ("read", lambda: npy_bytes(np.zeros((1, 12_000_000), np.int8))),
        ("run", lambda: b"1," * 2_000_000 + b"1\n"),
    ],
    ids=["many channels", "one huge frame", "one huge row"],
)
def test_a_posted_file_that_needs_too_much_is_refused(serve, route, body):
    daemon = serve(write("p.json", LONG_DELAY), "--max-memory", 32)
    resident = daemon.memory()
    assert "--max-memory" in daemon.json("POST", f"/v1/pipelines/p/{route}", body(), status=503)["message"]
    assert daemon.is_sanitized() or daemon.peak_memory() < resident + 48 * MIB
    assert_all_comes_back(daemon, resident)
    daemon.request("POST", "/v1/pipelines/p/run", wav(2))


def test_the_memory_of_a_posted_file_that_fits_comes_back(serve):
    daemon = serve(write("p.json", LONG_DELAY), "--max-memory", 256)
    resident = daemon.memory()
    daemon.request("POST", "/v1/pipelines/p/run", wav(64))
    assert daemon.peak_memory() > resident + 24 * MIB
    assert_all_comes_back(daemon, resident)


def test_pipelines_that_are_put_count_until_their_last_stream_ends(serve):
    daemon = serve(write("p.json", gain()), "--max-memory", 16)
    resident = daemon.memory()
    spectrum = pipeline([{"op": "stft", "size": 16384, "hop": 16384}])
    names = ["first"]
    daemon.put("first", spectrum, status=201)
    stream = daemon.open("first")
    with pytest.raises(AssertionError, match="the pipeline would pass the limit of 16 MiB"):
        for name in map(str, range(200)):
            daemon.put(name, spectrum, status=201)
            names.append(name)
    for name in names:
        daemon.request("DELETE", f"/v1/pipelines/{name}", status=204)
    assert daemon.metric("reserved_bytes") > 16 * MIB / (len(names) + 2)
    stream.finish()
    assert_all_comes_back(daemon, resident)


def test_a_body_counts_while_it_arrives(serve):
    daemon = serve(write("p.json", gain()), "--max-memory", 4)
    assert "the body would pass" in daemon.put("p", b" " * 8 * MIB, status=503)["message"]


def test_watchers_and_connections_count_and_an_operator_still_gets_in(serve):
    daemon = serve(write("p.json", gain()), "--max-memory", 2)
    number = daemon.open(ready="true").wait_for("ready")["id"]
    with pytest.raises(InvalidStatus, match="503"):
        for _ in range(4):
            daemon.connect(f"/v1/streams/{number}/watch")
    assert len(daemon.streams()) == 1
    with contextlib.ExitStack() as stack:
        for _ in range(64):
            last = stack.enter_context(socket.create_connection(("127.0.0.1", daemon.port), PATIENCE))
        assert "another connection would pass" in last.makefile().read()
