"""No stream holds up the others, or takes more memory than it reserved."""

import http.client
import signal

import numpy as np
import pytest
from apps.daemon.pipelines import gain
from support.pipelines import pipeline, write
from support.waiting import until
from websockets.exceptions import InvalidStatus

MIB = 2**20


def long_pool(pulse):
    """After a flush, each of three million frames is the greatest of a million."""
    nodes = [{"op": "pad", "padding": [0, 4_000_000]}, {"op": "max_pool", "size": 1_000_000, "stride": 1}]
    return pipeline(nodes, rate=1, pulse=pulse)


def test_a_long_flush_takes_turns_and_stops_when_its_client_has_gone(serve):
    daemon = serve(write("p.json", gain()))
    daemon.put("big", long_pool(pulse=64), status=201)
    flushing = daemon.open("big").send([1]).say("flush").wait_for_values(1)
    assert daemon.open().send([7]).finish() == [7]
    assert "big" in [stream["pipeline"] for stream in daemon.streams()]
    flushing.cut()
    until(lambda: daemon.streams() == [])
    assert daemon.stop() == 0


def test_the_flush_of_a_key_goes_on_when_its_client_is_back(serve):
    daemon = serve(write("p.json", pipeline([{"op": "pad", "padding": [0, 3_000_000]}])))
    first = daemon.open(key="k", options={"max_queue": 1}).send([1]).say("flush").wait_for_values(1)
    first.cut()
    until(lambda: not daemon.streams()[0]["connected"])
    second = daemon.open(key="k")
    assert second.wait_for("end")["lengths"] == [3_000_001]
    assert second.wait_for("ready")["outputs"][0]["frame"] + len(second.values) == 3_000_001


def test_an_uploaded_pipeline_with_too_much_work_in_a_pulse_is_refused(serve):
    daemon = serve(write("p.json", gain()))
    message = daemon.put("big", long_pool(pulse=1000), status=400)["message"]
    assert "max_pool" in message and "the limit is 500 million" in message and "--max-pulse-work" in message
    serve("p.json", "--max-pulse-work", 1100).put("big", long_pool(pulse=1000), status=201)


def test_health_fails_while_the_workers_are_stuck_and_a_signal_still_ends_the_daemon(serve):
    daemon = serve(write("p.json", long_pool(pulse=1_000_000)), "--drain-timeout", 0.1)
    assert daemon.json("GET", "/healthz") == {"status": "ok"}
    daemon.open().send([1]).say("flush")

    def status():
        connection = http.client.HTTPConnection("127.0.0.1", daemon.port)
        connection.request("GET", "/healthz")
        return connection.getresponse().status

    until(lambda: status() != 200)
    assert daemon.json("GET", "/healthz", status=503)["reason"] == "stuck"
    assert daemon.stop(signal.SIGTERM) == 1 and "a worker is stuck" in daemon.log


def test_a_long_tail_waits_for_its_reader(serve):
    daemon = serve(write("p.json", pipeline([{"op": "pad", "padding": [0, 1_000_000]}], channels=64)))
    daemon.open(options={"max_queue": 1}).send(np.zeros(64)).say("flush")
    until(lambda: daemon.streams()[0]["queued_output_bytes"] >= MIB)
    assert daemon.streams()[0]["queued_output_bytes"] < 2 * MIB


def test_streams_that_fill_the_memory_are_reloaded_within_it(serve):
    def mean(value):
        return pipeline(
            [{"op": "moving_mean", "seconds": 30}, {"op": "mul", "value": value}], rate=1000, channels=8
        )

    daemon = serve(write("p.json", mean(1)), "--max-memory", 64)
    streams = []
    with pytest.raises(InvalidStatus):
        while True:
            streams.append(daemon.open().send(np.ones(8)).wait_for_values(8))
    full = daemon.peak_memory()
    daemon.put("p", mean(2))
    assert "stays on its plan" not in daemon.log and len(streams) > 4
    for stream in streams:
        assert stream.send(np.ones(8 * 20)).finish()[-1] == 2
    assert daemon.peak_memory() - full < 32 * MIB
