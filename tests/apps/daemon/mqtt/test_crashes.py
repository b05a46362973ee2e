"""With --state, kill -9 loses no input and gives no frame a second value."""

import contextlib
import shutil
import signal
from pathlib import Path

import numpy as np
import pytest
from apps.daemon.pipelines import echo, gain, recurrent
from support.offline import offline, same_bits
from support.pipelines import pipeline
from support.waiting import until

X = np.random.default_rng(0).normal(0, 0.3, (600, 1)).astype(np.float32)
NO_CHECKPOINTS = ("--state", "state", "--checkpoint-interval", 1000)


def logged_bytes():
    total = 0
    for path in Path("state/.mqtt-log").glob("*.log"):
        with contextlib.suppress(FileNotFoundError):  # A checkpoint has just made it needless.
            total += path.stat().st_size
    return total


@pytest.mark.parametrize("interval", [0.01, 1000])
def test_kills_in_mid_flow_change_no_result(site, pulseline, interval):
    """The messages have no `start`, so one that is lost or taken twice would shift all the rest."""
    flags = ("--state", "state", "--checkpoint-interval", interval)
    daemon = site.serve(recurrent(), *flags)
    key = site.client().key()
    for count, part in enumerate(np.split(X, 4)):
        key.send(*part[:100])
        until(lambda count=count: len(key.distinct_frames()) > 150 * count)
        key.send(*part[100:125])
        daemon.stop(signal.SIGKILL)
        key.send(*part[125:])
        daemon = site.serve(recurrent(), *flags)
    assert same_bits(key.flush().distinct_frames(), offline(pulseline, recurrent(), X))
    assert key.got("errors") == []


def test_published_frames_keep_their_values_though_the_pipeline_was_edited(site):
    daemon = site.serve(gain(1), *NO_CHECKPOINTS)
    key = site.client().key().send([1, 2])
    key.frames(2)
    daemon.stop(signal.SIGKILL)
    site.serve(gain(10), *NO_CHECKPOINTS)
    assert key.send([3]).flush().distinct_frames().ravel().tolist() == [1, 2, 30]


def test_unconfirmed_results_outlive_the_checkpoint_that_covers_their_input(site):
    cable = site.cable()
    daemon = site.serve(gain(), "--state", "state", "--checkpoint-interval", 0.01, via=cable.address)
    cable.loses_results = True
    key = site.client().key().send([1, 2])
    until(Path("state/p/k.state").exists)
    daemon.stop(signal.SIGKILL)
    site.serve(gain(), "--state", "state")
    assert key.send([3]).flush().frames().ravel().tolist() == [1, 2, 3]


def test_input_whose_acknowledgement_was_lost_is_taken_once(site):
    cable = site.cable()
    daemon = site.serve(gain(), *NO_CHECKPOINTS, via=cable.address)
    cable.loses_acknowledgements = True
    key = site.client().key().send([1], [1])
    key.frames(2)
    until(lambda: cable.lost)
    daemon.stop(signal.SIGKILL)
    site.serve(gain(), *NO_CHECKPOINTS)
    assert key.send([1], [2]).flush().distinct_frames().ravel().tolist() == [1, 1, 1, 2]


def test_a_signal_that_ended_stays_ended_and_a_set_outlives_gap_and_kill(site):
    flags = (*NO_CHECKPOINTS, "--gap", "reset")
    daemon = site.serve(gain(), *flags)
    key = site.client().key().send({"type": "set", "name": "gain", "value": 7}).send_at(0, [1])
    key.send(b"?").send_at(50, [2])
    until(lambda: (50, [14]) in key.numbered() and daemon.metric("mqtt_queue_bytes") == 0)
    daemon.stop(signal.SIGKILL)
    site.serve(gain(), *flags)
    key.send([3])
    until(lambda: (51, [21]) in key.numbered())
    assert dict(key.numbered()) == {0: [7], 50: [14], 51: [21]}


@pytest.mark.parametrize(
    "messages",
    [[[0, 1], [6000, 6001]], [[0, 1], [2, 6000, 6001]], [[0, 1, 3000, 3001, 3002, 6000, 6001]]],
    ids=["between messages", "within one", "two within one"],
)
def test_a_keys_clock_outlives_kills_just_after_a_long_gap(site, messages):
    def send(frames):
        key.send({"uptime_ms": [5000 + 10 * frame for frame in frames], "value": frames})
        until(lambda: any(value == [frames[-1]] for _, value in key.numbered()))

    daemon = site.serve(echo(), *NO_CHECKPOINTS)
    key = site.client().key()
    for frames in messages:
        send(frames)
    for frame in (6002, 6003):
        daemon.stop(signal.SIGKILL)
        daemon = site.serve(echo(), *NO_CHECKPOINTS)
        send([frame])
    sent = [frame for frames in messages for frame in frames] + [6002, 6003]
    assert {(number, value) for number, [value] in key.numbered()} == {(frame, frame) for frame in sent}


def test_a_replay_raises_no_alarm_again(site):
    watching = pipeline([{"name": "shaking", "op": "segments", "on": 1}], 100)
    daemon = site.serve(watching, *NO_CHECKPOINTS)
    key = site.client().key().send([0, 2, 0, 0], [2, 2])
    key.wait_for("active", 3)
    until(lambda: daemon.metric("mqtt_published_total") == 4)
    # This takes the note of the broker's confirmations to the disk.
    key.send(b"?").wait_for("errors")
    daemon.stop(signal.SIGKILL)
    site.serve(watching, *NO_CHECKPOINTS)
    key.send([2, 0]).flush()
    told = [(message["active"], message["frame"]) for message in key.got("active")]
    assert told == [(True, 1), (False, 2), (True, 4), (False, 7)]


def test_the_log_is_private_and_shrinks_once_checkpoints_cover_it(site):
    daemon = site.serve(gain(), *NO_CHECKPOINTS)
    key = site.client().key().send(X)
    key.frames(600)
    assert logged_bytes() > 10_000
    assert not any(path.stat().st_mode & 0o077 for path in Path("state").rglob("*.log"))
    assert daemon.stop() == 0 and logged_bytes() < 1000

    site.serve(gain(), "--state", "state", "--checkpoint-interval", 0.01)
    key.send(X).frames(1200)
    until(lambda: logged_bytes() < 1000)


def test_a_log_that_ends_in_mid_entry_is_read_up_to_there(site):
    daemon = site.serve(gain(), *NO_CHECKPOINTS)
    key = site.client().key().send([1, 2])
    key.frames(2)
    daemon.stop(signal.SIGKILL)
    with max(Path("state/.mqtt-log").iterdir()).open("ab") as segment:
        segment.write(b"pulseline m" if segment.tell() == 0 else b"\xff" * 50)
    daemon = site.serve(gain(), *NO_CHECKPOINTS)
    assert key.send([3]).flush().distinct_frames().ravel().tolist() == [1, 2, 3]
    assert "damaged" not in daemon.log


def test_a_log_that_cannot_be_written_is_reported_and_results_go_on(site):
    daemon = site.serve(gain(), *NO_CHECKPOINTS)
    shutil.rmtree("state/.mqtt-log")
    key = site.client().key().send([1])
    until(lambda: "cannot write the MQTT log" in daemon.log)
    assert key.send([2]).flush().frames().ravel().tolist() == [1, 2]
    until(lambda: daemon.metric("mqtt_queue_bytes") == 0)
