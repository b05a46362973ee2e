"""What sensors send, and what comes back."""

import numpy as np
from apps.daemon.pipelines import centred, detector, echo, gain, recurrent, two_inputs
from support.offline import offline, offline_events, same_bits
from support.pipelines import write
from support.signals import noise
from support.waiting import until


def test_each_key_is_a_stream_with_the_bits_of_run(site, pulseline):
    daemon = site.serve(recurrent(), "--threads", "2")
    client = site.client()
    names = ["a", "hall 2/bay/7", "/", "../ü%"]
    signals = {name: noise(200, 1, seed=seed) for seed, name in enumerate(names)}
    for at in range(0, 200, 25):
        for name, x in signals.items():
            client.key(name).send(x[at : at + 25])
    until(
        lambda: (
            sorted((s["key"], s["source"]) for s in daemon.streams()) == [(n, "mqtt") for n in sorted(names)]
        )
    )
    for name, x in signals.items():
        assert same_bits(client.key(name).flush().frames(), offline(pulseline, recurrent(), x))
    assert daemon.metric("mqtt_messages_total", outcome="accepted") == 4 * 9
    until(lambda: daemon.metric("mqtt_published_total") == sum(map(len, client.messages.values())))


def test_shapes_of_message(site):
    matrix = echo(3) | {"inputs": {"x": {"shape": [2, 3], "rate": 100}}}
    others = {"mono": echo(1), "wide": echo(11), "matrix": matrix, "exact": echo(1, dtype="float64")}
    others["named"] = echo(["roll", "pitch", "yaw"])
    site.serve(echo(3), *(write(f"{name}.json", other) for name, other in others.items()))
    client = site.client()
    frame = [[1, 2, 3]]
    cases = [
        ("p", [[1, 2, 3], [4, 5, 6]], [[1, 2, 3], [4, 5, 6]]),
        ("p", [1, 2, 3], frame),
        ("p", b'{ "start" : 0 ,"frames":[ [1E0,0.2e+1 , 30e-1] ] }\n', frame),
        ("p", {"frames": frame, "battery": 90}, frame),
        ("p", b"\xef\xbb\xbf [[1, 2.0, 3e0]]\r\n\0", frame),
        ("p", {"z": 3, "x": 1, "y": 2}, frame),
        (
            "p",
            {"timestamp": 17e8, "id": 7, "seq": 1, "unit": "g", "ok": True, "az": 3, "ay": 2, "ax": 1},
            frame,
        ),
        ("p", {"x": 1, "y": 2, "z": 3, "battery": 90, "start": 0.0}, frame),
        ("p", {"ts": 5, "accel": {"z": 3, "y": 2, "x": 1}}, frame),
        ("p", {"t": 5, "values": [1, 2, 3]}, frame),
        ("p", [{"x": 1, "y": 2, "z": 3}, {"z": 6, "y": 5, "x": 4}], [[1, 2, 3], [4, 5, 6]]),
        ("p", {"z": [3, 6], "x": [1, 4], "y": [2, 5], "battery": 90}, [[1, 2, 3], [4, 5, 6]]),
        ("p", {"AccZ": 3, "AccX": 1, "AccY": 2, "battery": 90}, frame),
        ("p", b"[[1, 2, 3], [null, NaN, 0], [5, 4, 3]]", [[1, 2, 3], [3, 3, 0], [5, 4, 3]]),
        ("p", [[1, 2, 3], [None, 4, None]], [[1, 2, 3], [1, 4, 3]]),
        ("named", {"yaw": 3, "battery": 90, "Pitch": 2, "imu": {"roll": 1}}, frame),
        ("named", {"yaw": [3], "pitch": [2], "roll": [1]}, frame),
        ("mono", {"level": [1, 2], "rssi": -70}, [[1], [2]]),
        ("mono", [1, 2, 3], [[1], [2], [3]]),
        ("mono", [[1], [2]], [[1], [2]]),
        ("mono", 21.5, [[21.5]]),
        ("mono", {"value": 4, "rssi": -70}, [[4]]),
        ("wide", {f"ch{i}": i for i in reversed(range(11))}, [list(range(11))]),
        ("matrix", [[[1, 2, 3], [4, 5, 6]], [6, 5, 4, 3, 2, 1]], [[1, 2, 3, 4, 5, 6], [6, 5, 4, 3, 2, 1]]),
        ("exact", [0.1 + 0.2, 1e300], [[0.1 + 0.2], [1e300]]),
    ]
    for number, (name, message, frames) in enumerate(cases):
        key = client.key(number, name).send([], message).flush()
        assert (key.got("errors"), key.frames().tolist()) == ([], frames), message

    key = client.key("matrix", "matrix").send([[[1, 2], [3, 4], [5, 6]]])
    assert "each of shape [2, 3]" in key.wait_for("errors")["message"]


def test_a_key_keeps_to_the_channels_of_its_first_object(site):
    site.serve(echo(2))
    key = site.client().key()
    key.send({"b": 2, "a": 1}, {"a": 3, "battery": 90, "b": 4}, {"a": 5, "c": 6}, {"b": 8, "a": 7}).flush()
    assert key.frames().tolist() == [[1, 2], [3, 4], [7, 8]]
    assert ["'b' is missing" in error["message"] for error in key.got("errors")] == [True]


def test_channels_and_topics_can_be_named(site):
    flags = [
        "--mqtt-channels",
        "roll,pitch,gyro.yaw",
        "--mqtt-channels",
        "mono=a.b",
        "--mqtt-prefix",
        "plant/7",
    ]
    site.serve(echo(3), write("mono.json", echo(1)), write("pair.json", echo(2)), *flags)
    client = site.client(prefix="plant/7")
    message = {"pitch": 2, "a.b": 9, "gyro": {"yaw": 3}, "roll": 1}
    assert client.key().send(message).frames(1).tolist() == [[1, 2, 3]]
    assert client.key("k", "mono").send(message).frames(1).tolist() == [[9]]
    assert client.key("k", "pair").send({"v": 2, "u": 1}).frames(1).tolist() == [[1, 2]]


def test_a_bad_message_is_reported_and_harms_nothing(site):
    daemon = site.serve(echo(3))
    client = site.client()
    cases = [
        (b"", "is empty"),
        (b"[[1, 2,", "not JSON at byte 8"),
        (b"\xff\xfe\x00", "not JSON"),
        *((b"[[1, %s, 3]]" % number, "not JSON") for number in (b"02", b"2.", b"-.2", b"2e", b"nan", b"inf")),
        (b"[[1, 2, 3]] 4", "not JSON at byte 13"),
        (b"[[1, 2, 3],]", "not JSON at byte 12"),
        (b"[[1, 1e999, 3]]", "too large"),
        (b"[" * 100_000, "nested over 16 deep"),
        (b" " * (4 << 20) + b"[]", "limit of 4 MiB"),
        ([[1, 1e39, 3]], "too large for float32"),
        ([[1, 2, 3], [4, 5]], "frame 1 of the message: there is an array of 2 values in place of 3 numbers"),
        ([1, 2, 3, 4, 5, 6], "an array of 6 values"),
        ({"roll": 1, "pitch": 2, "yaw": 3}, "nothing shows the order of 'pitch', 'roll', 'yaw'"),
        ({"x": 1, "y": 2, "battery": 90}, "nothing shows the order"),
        ({"x": [1, 2], "y": [1], "z": [1, 2]}, "'x' has 2 values, and 'y' has 1"),
        ({"t": [0, 1, 2], "frames": [[1, 2, 3]] * 2}, "3 times for 2 frames"),
        ([[1, "2", 3]], "there is a string"),
        ("hello", "there is a string"),
        ({"x": 1, "y": 2}, "2 channels ('x', 'y'), but a frame has 3"),
        (dict.fromkeys("abcd", 1), "--mqtt-channels"),
        ({"log": list(range(1000))}, "far more numbers"),
        ({"start": -1, "frames": [[1, 2, 3]]}, "'start'"),
        ({"start": 1.5, "frames": [[1, 2, 3]]}, "'start'"),
        ({"start": 2**53, "frames": [[1, 2, 3]]}, "'start'"),
        ({"start": 900, "frames": [[1]]}, "in place of 3 numbers"),
    ]
    good, bad = client.key("good"), client.key("bad")
    for number, (message, words) in enumerate(cases):
        good.send([[number] * 3], message)
        for key in good, bad.send(message):
            error = key.wait_for("errors", number + 1)
            assert error["reason"] == "bad_request" and words in error["message"], message
    assert good.frames(len(cases))[:, 0].tolist() == list(range(len(cases)))
    assert [stream["key"] for stream in daemon.streams()] == ["good"]
    assert daemon.metric("mqtt_messages_total", outcome="refused") == 2 * len(cases)
    assert daemon.log.count("pulseline/p/in/") == 1

    for name, key, words in ("q", "k", "no pipeline 'q'"), ("p", "", "no key"), ("p", "k" * 201, "over 200"):
        assert words in client.key(key, name).send([[1, 2, 3]]).wait_for("errors")["message"]


def test_a_message_that_the_broker_had_retained_is_not_a_reading(site):
    key = site.client().key().send([1], retain=True)
    daemon = site.serve(echo(1))
    assert key.send([2], retain=True).flush().frames().tolist() == [[2]]
    assert daemon.metric("mqtt_messages_total", outcome="retained") == 1


def test_events_and_further_outputs_have_topics_and_count_from_start(site, pulseline):
    site.serve(detector())
    x = noise(900, 1)
    key = site.client().key().send_at(24_000, x[:400]).send(x[400:]).flush()
    assert same_bits(key.frames(start=24_000), x)
    slow = offline(pulseline, detector(), x, output="slow")
    assert same_bits(key.frames(start=8_000, kind="outputs/slow"), slow)
    expected = offline_events(pulseline, detector(), x, "peak")
    assert len(expected) > 3
    events = key.got("events")
    assert [(e["output"], e["frame"] - 24_000, e["value"]) for e in events] == [
        ("peak", e["frame"], e["value"]) for e in expected
    ]
    assert [e["time"] for e in events] == [e["frame"] / 8000 for e in events]
    assert key.ends()[0]["frame"] == 24_900


def test_several_inputs_lie_side_by_side(site):
    slow_first = two_inputs()
    slow_first["inputs"] = dict(reversed(slow_first["inputs"].items()))
    site.serve(slow_first, write("q.json", two_inputs()))
    client = site.client()
    assert client.key().send([[100, 1, 10, 2, 20, 3, 30]]).frames(1).tolist() == [[102, 120]]
    assert "slowest input first" in client.key("k", "q").send([[1, 2]]).wait_for("errors")["message"]


def test_a_parameter_is_set_between_frames(site):
    site.serve(gain())
    key = site.client().key().send_at(50, [1, 1])
    key.send({"type": "set", "name": "gain", "value": 3}, [1], {"type": "set", "name": "gain"}).flush()
    assert key.frames(start=50).ravel().tolist() == [1, 1, 3]
    assert key.got("status")[0] == {"type": "set", "name": "gain", "value": 3, "frame": 52, "ramp": 0}
    assert len(key.got("errors")) == 1


def test_pipelines_come_change_and_go(site, pulseline):
    daemon = site.serve(gain())
    key = site.client().key("k", "new")
    daemon.put("new", gain(2), status=201)
    assert key.send_at(100, [1] * 10).frames(10, start=100).ravel().tolist() == [2] * 10

    daemon.put("new", gain(3))
    assert key.send([1] * 1000).frames(1010, start=100)[-1] == 3
    reload = key.wait_for("status")
    assert (reload["type"], reload["frame"], reload["outputs"][0]["start"]) == ("reload", 110, 110)

    daemon.put("new", echo(2))
    assert key.send_at(1110, [[1, 2]]).wait_for("status", 2)["frame"] == 1110
    until(lambda: key.numbered()[-1] == (1110, [1, 2]))

    daemon.put("new", centred())
    x = noise(20, 1)
    until(lambda: key.send_at(2000, x).numbered()[-1][0] == 2017)
    daemon.request("DELETE", "/v1/pipelines/new", status=204)
    assert key.wait_for("status", 4)["frame"] == 2020
    assert same_bits([frame for _, frame in key.numbered()[-20:]], offline(pulseline, centred(), x))
    assert key.send([1]).wait_for("errors")["reason"] == "not_found"


def test_a_burst_beyond_a_streams_queue_is_kept_in_order(site):
    site.serve(echo(1))
    x = np.arange(400_000) % 1000
    key = site.client().key().send(*x.reshape(8, -1)).flush()
    assert np.array_equal(key.frames().ravel(), x)
