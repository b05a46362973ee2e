import json
import os
import signal
import threading
from pathlib import Path

import numpy as np
import pytest
from apps.daemon.pipelines import centred, conv, detector, gain, recurrent
from apps.daemon.serving import Daemon
from support.offline import offline, offline_events, same_bits
from support.pipelines import pipeline, write
from support.signals import noise
from support.waiting import until


def check_crossfade(y, old, new, fade, tolerance=0):
    """All is the old plan's before the fade and the new one's after, and moves evenly between."""
    start, end = fade["start"], fade["end"]
    y = y.reshape(new.shape)
    assert same_bits(y[:start], old[:start])
    assert end < len(y)
    np.testing.assert_allclose(y[end:], new[end:], rtol=0, atol=tolerance)
    weights = np.linspace(0, 1, end - start + 2)[1:-1, None]
    blend = old[start:end] + weights * (new[start:end] - old[start:end])
    np.testing.assert_allclose(y[start:end], blend, rtol=0, atol=1e-6 + tolerance)


def strided(seed):
    return pipeline([conv(7, [3, 3], seed, stride=3), {"op": "tanh"}, conv(4, "causal", seed, stride=2)])


def upsampling(seed):
    return pipeline([conv(9, [4, 4], seed), conv(4, [0, 1], seed, op="conv_transpose", stride=3)])


@pytest.mark.parametrize("make", [centred, strided, upsampling])
@pytest.mark.parametrize("cut", [5, 7001])
def test_a_live_stream_moves_to_the_new_plan_with_no_gap(pulseline, serve, make, cut):
    x = noise(9000)
    daemon = serve(write("p.json", make(0)))
    stream = daemon.open().send(x[:cut])
    until(lambda: daemon.streams()[0]["frames"] == cut)
    assert daemon.put("p", make(1))["revision"] == 2
    y = stream.send(x[cut:]).finish()

    (told,) = stream.of_type("reload")
    assert (told["revision"], told["frame"]) == (2, cut)
    check_crossfade(y, offline(pulseline, make(0), x), offline(pulseline, make(1), x), told["outputs"][0])


def test_a_plan_that_remembers_more_than_was_kept_runs_beside_the_old_until_it_is_exact(pulseline, serve):
    x = noise(60000)
    old, new = (pipeline([conv(2, "causal", dilation=dilation)]) for dilation in (1, 20000))
    daemon = serve(write("p.json", old))
    stream = daemon.open().send(x[:30000]).wait_for_values(30000)
    daemon.put("p", new)
    y = stream.send(x[30000:]).finish()
    (told,) = stream.of_type("reload")
    assert told["frame"] > 40000
    check_crossfade(y, offline(pulseline, old, x), offline(pulseline, new, x), told["outputs"][0])


def test_a_recurrent_plan_is_warmed_and_keeps_what_was_set(pulseline, serve):
    x = noise(12000)
    daemon = serve(write("p.json", recurrent(400)))
    stream = daemon.open().say("set", name="gain", value=3).send(x[:10000]).wait_for_values(9998)
    daemon.put("p", recurrent(50))
    y = stream.send(x[10000:]).finish()
    old, new = (offline(pulseline, recurrent(hz), x, "--set", "gain=3") for hz in (400, 50))
    check_crossfade(y, old, new, stream.wait_for("reload")["outputs"][0], tolerance=1e-6)


def test_a_new_first_value_reaches_streams_that_set_none(serve):
    daemon = serve(write("p.json", gain(1)))
    ones = np.ones(1000)
    streams = [
        daemon.open().send(ones),
        daemon.open().say("set", name="gain", value=5).send(ones),
        daemon.open(),
    ]
    until(lambda: [s["frames"] for s in daemon.streams()] == [1000, 1000, 0])
    daemon.put("p", gain(2))
    moved, chosen, fresh = (stream.send(ones).finish() for stream in streams)
    assert (moved[999], moved[-1]) == (1, 2) and set(chosen) == {5} and set(fresh) == {2}


def test_events_switch_at_one_frame(pulseline, serve):
    x = noise(16000)
    daemon = serve(write("p.json", detector(0.399)))
    stream = daemon.open().send(x[:8000]).wait_for_values(8000)
    daemon.put("p", detector(0.395))
    stream.send(x[8000:]).finish()
    switch = stream.wait_for("reload")["outputs"][2]
    assert switch["start"] == switch["end"] == 8000

    before = sum(event["at"] < 8000 for event in stream.of_type("event"))
    old, new = (offline_events(pulseline, detector(height), x, "peak") for height in (0.399, 0.395))
    early, late = stream.events()[:before], stream.events()[before:]
    assert early == old[:before] != new[:before] and late == new[-len(late) :]
    assert [event for event in new if event["frame"] >= 8000] == [e for e in late if e["frame"] >= 8000] != []


def test_reloads_under_a_running_stream_lose_no_frame(serve):
    daemon = serve(write("p.json", gain(1)), "--threads", 2)
    streams, stopping = [daemon.open() for _ in range(3)], threading.Event()

    def feed():
        while not stopping.is_set():
            for stream in streams:
                stream.send(np.ones(1000)).wait_for_values(len(stream.data) // 4 + 1)

    feeder = threading.Thread(target=feed, daemon=True)
    feeder.start()
    until(lambda: all(stream.data for stream in streams))
    for value in range(2, 12):
        daemon.put("p", gain(value))
    until(lambda: all(s["revision"] == 11 for s in daemon.streams()))
    stopping.set()
    feeder.join()
    for stream in streams:
        y = stream.send([1]).finish()
        assert len(y) == stream.wait_for("end")["frame"] and (y[0], y[-1]) == (1, 11)
        assert np.diff(y).min() >= 0 and np.diff(y).max() < 0.07


@pytest.mark.parametrize(
    "other",
    [
        pipeline([conv(5, [1, 3])]),
        pipeline([conv(5, [2, 2])], rate=16000),
        pipeline([{"op": "tanh"}], channels=2),
    ],
    ids=["lookahead", "rate", "shape"],
)
def test_old_streams_finish_on_the_old_plan_if_the_ports_changed(pulseline, serve, other):
    x = noise(4000)
    daemon = serve(write("p.json", centred()))
    stream = daemon.open().send(x[:2000]).wait_for_values(1998)
    daemon.put("p", other)
    assert same_bits(stream.send(x[2000:]).finish(), offline(pulseline, centred(), x))
    assert stream.of_type("reload") == []
    shaped = x.reshape(-1, other["inputs"]["x"]["channels"])
    assert same_bits(daemon.open().send(x).finish(), offline(pulseline, other, shaped))


def test_a_broken_or_unchanged_or_deleted_pipeline_disturbs_no_stream(pulseline, serve):
    x = noise(4000)
    daemon = serve(write("p.json", recurrent()))
    stream = daemon.open().send(x[:2000])
    assert "did you mean 'tanh'" in daemon.put("p", pipeline([{"op": "tahn"}]), status=400)["message"]
    daemon.put("p", b"{", status=400)
    assert daemon.put("p", recurrent())["revision"] == 1
    daemon.request("DELETE", "/v1/pipelines/p", status=204)
    daemon.request("GET", "/v1/pipelines/p", status=404)
    assert same_bits(stream.send(x[2000:]).finish(), offline(pulseline, recurrent(), x))
    assert daemon.put("p", gain(), status=201)["revision"] == 1


def test_sighup_reads_the_files_and_their_weights_again(serve):
    np.save("w.npy", np.float32([2]))
    daemon = serve(write("p.json", pipeline([{"op": "mul", "value": "w.npy"}])), write("q.json", gain()))
    stream = daemon.open().send(np.ones(500)).wait_for_values(500)
    np.save("w.npy", np.float32([3]))
    Path("q.json").write_text("{")
    daemon.process.send_signal(signal.SIGHUP)
    until(lambda: "pipeline 'q' stays as it was" in daemon.log)
    while not stream.of_type("reload"):
        stream.send(np.ones(100)).receive()
    y = stream.send(np.ones(500)).finish()
    assert (y[0], y[-1]) == (2, 3)
    assert daemon.open("q").send([7]).finish() == [7]
    assert daemon.metric("errors_total", reason="reload") == daemon.metric("reloads_total") == 1


def test_a_reload_sees_an_edit_to_an_inner_file(serve):
    write("inner.json", {"nodes": [{"op": "mul", "value": 2}]})
    daemon = serve(write("p.json", pipeline([{"op": "pipeline", "file": "inner.json"}])))
    stream = daemon.open().send(np.ones(500)).wait_for_values(500)
    write("inner.json", {"nodes": [{"op": "mul", "value": 3}]})
    daemon.process.send_signal(signal.SIGHUP)
    while not stream.of_type("reload"):
        stream.send(np.ones(100)).receive()
    y = stream.send(np.ones(500)).finish()
    assert (y[0], y[-1]) == (2, 3)


def test_a_sighup_during_the_first_load_waits_for_it(pulseline, tmp_path):
    os.mkfifo("p.json")
    daemon = Daemon(pulseline, tmp_path / "log", "p.json")
    try:
        with open("p.json", "w") as being_read:
            os.replace(write("edited.json", pipeline([{"op": "mul", "value": 3}])), "p.json")
            daemon.process.send_signal(signal.SIGHUP)
            json.dump(gain(), being_read)
        daemon.wait_until_serving()
        until(lambda: daemon.metric("reloads_total") == 1)
        assert daemon.open().send([7]).finish() == [21]
    finally:
        daemon.process.kill()
