"""Gaps, duplicates, idle keys, and the limit on keys."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from apps.daemon.pipelines import centred, gain, recurrent
from support.offline import offline, same_bits
from support.waiting import until

SAMPLES = Path(__file__).parent / "samples"
X = np.random.default_rng(0).normal(0, 0.3, (120, 1)).astype(np.float32)


def gaps(key):
    return [(e["reason"], e["frame"], e["missing"], e["policy"]) for e in key.got("errors")]


def test_duplicates_are_dropped_and_overlaps_trimmed(site, pulseline):
    daemon = site.serve(recurrent())
    key = site.client().key()
    for start, end in (0, 30), (0, 30), (30, 50), (10, 20), (40, 90), (89, 90), (0, 120):
        key.send_at(10**12 + start, X[start:end])
    key.send_at(5, X).flush()
    assert same_bits(key.frames(start=10**12), offline(pulseline, recurrent(), X))
    assert key.got("errors") == []
    assert daemon.metric("mqtt_messages_total", outcome="duplicate") == 4


@pytest.mark.parametrize("policy", ["bridge", "zeros", "hold"])
def test_a_gap_is_filled_and_reported(site, pulseline, policy):
    daemon = site.serve(recurrent(), *(["--gap", policy] if policy != "bridge" else []))
    key = site.client().key().send_at(7, X[:40]).send_at(10_047, X[40:]).send_at(47, X[:5]).flush()
    filler = np.full((10_000, 1), X[39] if policy == "hold" else 0, np.float32)
    if policy == "bridge":
        filler = np.float32(np.linspace(*np.float64(X[39:41]), 10_002)[1:-1])
    assert same_bits(
        key.frames(start=7), offline(pulseline, recurrent(), np.vstack([X[:40], filler, X[40:]]))
    )
    assert gaps(key) == [("gap", 47, 10_000, policy)]
    assert daemon.metric("mqtt_missing_frames_total") == 10_000
    assert daemon.metric("errors_total", reason="gap") == 1


@pytest.mark.parametrize(
    ("flags", "missing"),
    [
        (["--gap", "reset", "--state", "state"], 1),
        (["--gap", "hold", "--max-gap", "5"], 6),
        ([], 80_001),
        ([], 10**15),
    ],
)
def test_a_reset_ends_one_signal_and_begins_another(site, pulseline, flags, missing):
    site.serve(recurrent(), *flags)
    key = (
        site.client().key().send_at(0, X[:40]).send_at(40 + missing, X[40:80]).send(X[80:], {"type": "flush"})
    )
    key.wait_for("status", 2)
    numbers, frames = zip(*key.numbered())
    assert numbers == (*range(40), *range(40 + missing, 120 + missing))
    assert same_bits(frames, np.vstack([offline(pulseline, recurrent(), x) for x in (X[:40], X[40:])]))
    assert gaps(key) == [("gap", 40, missing, "reset")]


def test_a_set_outlives_a_gap_but_not_the_sensors_own_flush(site):
    site.serve(gain(), "--gap", "reset")
    key = site.client().key().send({"type": "set", "name": "gain", "value": 7})
    key.send_at(0, [1]).send_at(10, [1]).send_at(20, [1]).send({"type": "flush"}).send_at(30, [1])
    until(lambda: len(key.numbered()) == 4)
    assert key.numbered() == [(0, [7]), (10, [7]), (20, [7]), (30, [1])]


def test_a_sensor_that_reboots_begins_a_new_signal_and_loses_nothing(site):
    site.serve(gain())
    key = (
        site.client()
        .key()
        .send_at(0, [1, 2])
        .send_at(2, [3])
        .send_at(0, [1, 2])
        .send_at(0, [7, 8])
        .send_at(2, [9])
    )
    until(lambda: len(key.numbered()) == 6)
    assert key.numbered() == [(0, [1]), (1, [2]), (2, [3]), (0, [7]), (1, [8]), (2, [9])]
    assert [end["frame"] for end in key.ends()] == [3] and key.got("errors") == []


def test_a_reboot_whose_first_message_is_lost_is_reported_and_then_followed(site):
    site.serve(gain(), "--idle-timeout", "0.3")
    key = site.client().key().send_at(10**9, [1])
    counter = iter(range(1, 10**6))
    until(lambda: key.send(*({"start": next(counter), "value": 2} for _ in range(8))).ends())
    first, second = key.wait_for("errors"), key.wait_for("errors", 2)
    assert first["reason"] == second["reason"] == "duplicate"
    assert "32 messages in a row" in first["message"] and "starts again" in second["message"]
    last = next(counter) - 1
    until(lambda: key.numbered()[-1] == (last, [2]))


def test_a_reboot_is_reported_and_followed_though_the_stream_is_saved_between_messages(site):
    daemon = site.serve(gain(), "--state", "state", "--idle-timeout", "0.05")
    key = site.client().key().send_at(10**9, [1])
    key.send(*({"start": start, "value": 2} for start in range(1, 32)))
    until(lambda: daemon.metric("mqtt_messages_total", outcome="duplicate") == 31 and daemon.streams() == [])
    assert "32 messages in a row" in key.send({"start": 32, "value": 2}).wait_for("errors")["message"]
    until(lambda: daemon.streams() == [])
    key.send({"start": 33, "value": 3})
    until(lambda: key.numbered()[-1] == (33, [3]))


def test_an_idle_key_is_saved_with_its_numbers_and_its_last_frame(site, pulseline):
    daemon = site.serve(recurrent(), "--state", "state", "--idle-timeout", "0.05", "--gap", "hold")
    key = site.client().key("a/b")
    key.send_at(500, X[:40]).frames(38, start=500)
    until(lambda: daemon.streams() == [])
    assert Path("state/p/a%2Fb.state").exists()
    key.send_at(500, X[:40]).send_at(543, X[43:]).flush()
    held = np.vstack([X[:40], X[[39] * 3], X[43:]])
    assert same_bits(key.frames(start=500), offline(pulseline, recurrent(), held))
    assert gaps(key) == [("gap", 540, 3, "hold")]
    until(lambda: not Path("state/p/a%2Fb.state").exists())


def test_messages_that_meet_a_stream_on_its_way_out_are_not_lost(site, pulseline):
    site.serve(recurrent(), "--state", "state", "--idle-timeout", "0.000001")
    key = site.client().key()
    for count, frame in enumerate(X):
        key.send([frame]).frames(count - 1 if count % 2 else 0)
    assert same_bits(key.flush().frames(), offline(pulseline, recurrent(), X))


@pytest.mark.parametrize("state", [[], ["--state", "state"]])
def test_an_idle_key_is_flushed_if_that_is_the_policy(site, pulseline, state):
    daemon = site.serve(centred(), "--idle", "flush", "--idle-timeout", "0.05", *state)
    key = site.client().key().send(X)
    assert key.wait_for("status")["type"] == "end"
    assert same_bits(key.frames(), offline(pulseline, centred(), X))
    assert daemon.streams() == []


def test_with_nowhere_to_save_idle_keys_stay_until_their_place_is_needed(site, pulseline):
    site.serve(centred(), "--max-streams", "2", "--idle-timeout", "0.05")
    client = site.client()
    old, kept, new = (client.key(name) for name in ("old", "kept", "new"))
    old.send(X).frames(118)
    kept.send(X[:50]).frames(48)
    until(lambda: new.send_at(0, X).got("out"))
    expected = offline(pulseline, centred(), X)
    assert same_bits(old.frames(120), expected)
    assert same_bits(kept.send(X[50:]).flush().frames(), expected)


def test_a_key_over_the_limit_is_refused(site):
    site.serve(gain(), "--max-streams", "2")
    client = site.client()
    first, _, third = (client.key(name).send([1]) for name in "abc")
    error = third.wait_for("errors")
    assert error["reason"] == "limit" and "--max-streams" in error["message"]
    assert first.send([2]).flush().frames().ravel().tolist() == [1, 2]
    assert third.send([3]).frames(1).tolist() == [[3]]


def test_a_websocket_and_a_sensor_can_take_a_key_from_each_other(site):
    daemon = site.serve(gain())
    key = site.client().key().send_at(100, [1])
    key.frames(1, start=100)
    socket = daemon.open(key="k").send([2]).wait_for_values(1)
    assert key.wait_for("errors")["reason"] == "replaced"
    until(lambda: key.send_at(102, [3]).numbered() == [(100, [1]), (102, [3])])
    assert socket.wait_for("error")["reason"] == "replaced"


def test_the_state_folder_of_version_1_still_opens(site):
    """Its key had sent [1, 2] from frame 100, and the broker had not confirmed the result."""
    shutil.copytree(SAMPLES / "state", "state")
    key = site.client().key()
    site.serve(gain(), "--state", "state", "--gap", "hold")
    assert key.send_at(103, [4]).frames(4, start=100).ravel().tolist() == [1, 2, 2, 4]


def test_the_state_folder_of_version_2_still_opens(site):
    """It has an uploaded y[t] = x[t] + y[t - 1] / 2, and a key with two clocks that had sent 16, 0, 0 before
    its checkpoint. The log has one more frame, 1, whose result the broker had not confirmed."""
    shutil.copytree(SAMPLES / "state-2", "state")
    key = site.client().key(name="sum")
    site.serve(gain(), "--state", "state", "--gap", "zeros")
    key.send({"uptime_ms": 5050, "timestamp": 1_700_000_000.05, "value": 0})
    assert key.frames(3, start=3).ravel().tolist() == [3, 1.5, 0.75]
    assert key.got("out")[-1]["timestamp"].startswith("2023-11-14T22:13:20.0")
