"""Devices that come and go. Stopping the server stands for pulling the plug."""

import signal

import numpy as np
import pytest
from apps.live.studio import BLOCK, RATE, STUDIO, Studio, card_streams, noise, watch
from support.pipelines import pipeline, write
from support.waiting import PATIENCE, until

HALF = pipeline([{"op": "mul", "value": 0.5}], RATE)


@pytest.fixture(autouse=True)
def fresh_server(jackd):
    yield
    jackd.restart()


def test_the_right_device_is_heard_when_an_earlier_client_has_left(jackd, live):
    earlier = jackd.client("earlier")
    for name in "ab":
        earlier.outports.register(name)
    studio = Studio(jackd)
    try:
        earlier.close()
        live(write("p.json", HALF), *STUDIO)
        x = noise(BLOCK)
        assert np.array_equal(studio.play(x).heard(2 * BLOCK)[BLOCK:, 0], x / 2)
    finally:
        studio.close()


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL])
def test_a_lost_device_is_a_clear_error(pulseline, jackd, live, how):
    session = live(write("p.json", HALF))
    jackd.stop(how)
    assert session.process.wait(PATIENCE) == 1
    assert "error: jack device 'system': the device was lost" in session.log
    assert "RtApiJack" not in session.log, "JACK may cancel the thread that writes this, which aborts"
    assert (
        "there is no free sound device" in pulseline("live", "p.json", "--backend", "jack", status=1).stderr
    )


def test_a_change_of_the_servers_period_is_a_clear_error(jackd, live):
    session = live(write("p.json", HALF))
    client = jackd.client("control")
    client.blocksize = 512
    client.close()
    assert session.process.wait(PATIENCE) == 1
    assert "buffer size has changed" in session.log


def test_the_daemon_waits_for_a_device_and_outlives_it(jackd, serve):
    jackd.stop()
    daemon = serve(write("p.json", HALF), "--capture", "p", "--backend", "jack")
    until(lambda: "there is no free sound device" in daemon.log)
    jackd.start()
    watcher = watch(daemon, card_streams(daemon)["p/card"])

    jackd.stop(signal.SIGKILL)
    error = watcher.wait_for("error")
    assert (error["reason"], error["fatal"]) == ("card", False)
    assert "the device was lost" in error["message"] and error["message"] in daemon.log
    assert daemon.metric("errors_total", reason="card") >= 2

    jackd.start(rate=44100)
    watcher.wait_for("end")
    until(lambda: card_streams(daemon)["p/card"]["frames"] > 0)
    assert "at 44100 Hz" in daemon.log


def test_a_pipeline_that_needs_a_rate_and_states_none_gets_each_cards(jackd, serve):
    filtered = write("p.json", pipeline([{"op": "iir", "frequency": 100}], None))
    daemon = serve(filtered, "--capture", "p/hall", "--backend", "jack")
    assert card_streams(daemon)["p/hall"]["rate"] == RATE
    jackd.stop(signal.SIGKILL)
    jackd.start(rate=44100)
    until(lambda: card_streams(daemon)["p/hall"]["rate"] == 44100)
