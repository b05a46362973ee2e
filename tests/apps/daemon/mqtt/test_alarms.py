"""Alarms are state: they are told as they begin, on every transport."""

import signal

import numpy as np
from support.pipelines import pipeline, write
from support.waiting import until

SHAKING = {"name": "shaking", "op": "segments", "on": "$limit", "min_duration": 0.03}


def watching(channels=1, **top):
    return pipeline([SHAKING], 100, channels, parameters={"limit": 1}) | top


def test_an_alarm_is_retained_from_its_onset_through_a_restart_to_its_end(site):
    daemon = site.serve(watching(), "--state", "state")
    key = site.client().key().send_at(500, [0, 2, 2, 0, 2, 2, 2])
    onset = {"type": "active", "output": "shaking", "active": True, "frame": 504, "time": 5.04}
    assert key.wait_for("active") == onset and key.got("events") == []
    assert site.client().key().wait_for("active") == onset
    assert daemon.stop() == 0

    site.serve(watching(), "--state", "state")
    key.send([2], {"type": "set", "name": "limit", "value": 5}, [2])
    assert key.wait_for("active", 2) == onset | {"active": False, "frame": 508, "time": 5.08}
    assert (key.wait_for("events")["time"], key.wait_for("events")["end"]) == (5.04, 5.08)
    assert site.client().key().wait_for("active")["active"] is False


def test_each_channel_and_each_output_has_its_alarms(site):
    nodes = [SHAKING, {"name": "hard", "op": "segments", "on": 5, "inputs": ["x"]}]
    site.serve(watching(["x", "y"], nodes=nodes, outputs=["shaking", "hard"]))
    key = site.client().key()
    for count, frame in enumerate([[2, 0], [2, 9], [0, 9]], 1):
        key.send([frame] * 3).wait_for("active", count)
    told = [(message["channel"], message["active"], message["channels"]) for message in key.got("active")]
    assert told == [("x", True, ["x"]), ("y", True, ["x", "y"]), ("x", False, ["y"])]
    assert key.wait_for("outputs/hard/active")["channels"] == ["y"]
    assert key.flush().wait_for("active", 4)["channels"] == []


def test_alarms_that_a_killed_daemon_left_are_corrected_when_their_key_is_heard(site):
    nodes = [SHAKING, {"name": "hard", "op": "segments", "on": 5, "inputs": ["x"]}]
    description = watching(["x", "y"], nodes=nodes, outputs=["shaking", "hard"])
    daemon = site.serve(description)
    client = site.client()
    names = {"calm/1": [[0, 0]] * 3, "loose": [[2, 0]] * 3, "brief": [[0, 0]]}
    for name in names:
        key = client.key(name).send([[9, 9]] * 3)
        assert (
            key.wait_for("active", 2)["channels"]
            == key.wait_for("outputs/hard/active", 2)["channels"]
            == ["x", "y"]
        )
    daemon.stop(signal.SIGKILL)

    site.serve(description)
    for name, frames in names.items():
        client.key(name).send(frames)
    client.key("brief").flush()
    client.key("new").send([[0, 0]]).flush()

    def states(observer):
        keys = [observer.key(name) for name in names]
        return [
            last["channels"]
            for key in keys
            for kind in ("active", "outputs/hard/active")
            for last in key.got(kind)[-1:]
        ]

    for observer in (client, site.client()):
        until(lambda observer=observer: states(observer) == [[], [], ["x"], [], [], []])
    assert client.key("calm/1").got("active")[-1]["active"] is False
    assert client.key("new").got("active") == []


def test_a_websocket_hears_of_every_segment_and_the_list_shows_the_open_ones(serve):
    daemon = serve(write("p.json", watching()))
    stream = daemon.open(key="k").send(np.r_[0, [2] * 3, 0, [3] * 4])
    stream.wait_for("active", 3)
    told = [(text["type"], text.get("active"), text["frame"]) for text in stream.texts[1:]]
    assert told == [("active", True, 1), ("event", None, 1), ("active", False, 4), ("active", True, 5)]

    [listed] = daemon.streams()
    assert listed["alarms"] == [{"output": "shaking", "frame": 5, "time": 0.05}]
    assert listed["last"]["values"] == [3] and listed["last_heard_seconds"] >= 0
    assert daemon.open(key="k").wait_for("ready")["alarms"] == listed["alarms"]


def test_a_sensor_that_falls_silent_is_reported_once_and_so_is_its_return(site):
    site.serve(watching(), "--idle-timeout", "0.1", "--state", "state")
    key = site.client().key().send([0])
    assert key.wait_for("status")["seconds"] > 0.1
    key.send([0]).wait_for("status", 3)
    assert [status["type"] for status in key.got("status")] == ["silent", "heard", "silent"]
