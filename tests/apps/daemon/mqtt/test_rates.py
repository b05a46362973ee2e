"""With --resample, each key's rate is taken from its own times: over MQTT, on Spark and in an upload."""

import signal
from pathlib import Path

import numpy as np
import pytest
from apps.daemon.pipelines import echo
from python.spark.signals import channel_events, in_micro_batches
from support.machines import EPOCH, KNOCKS, RATE
from support.pipelines import pipeline, write
from support.waiting import until

import pulseline as pl
from pulseline.spark._rows import Block, GapPolicy, Notice
from pulseline.spark._runner import run_whole

ECHO = echo(rate=RATE)
ANY_RATE = GapPolicy("bridge", 10 * RATE, RATE, resamples=True)


def sway(seconds):
    return 9.81 + np.sin(2 * np.pi * 2 * seconds)


def rows_of(seconds, x):
    frames = np.asarray(x, np.float32).reshape(len(seconds), 1, -1)
    return [Block(EPOCH * 10**6 + round(1e6 * at), frame) for at, frame in zip(seconds, frames)]


def messages_of(rows):
    return [{"time_us": row.start - EPOCH * 10**6, "frames": row.frames} for row in rows]


def numbers_and_values(results):
    blocks = [each for each in results if isinstance(each, Block)]
    numbers = np.concatenate([np.arange(block.start, block.end) for block in blocks])
    return numbers, np.concatenate([block.frames for block in blocks]).ravel()


def on_spark(rows, policy=ANY_RATE):
    return numbers_and_values(run_whole(pl.load(ECHO), policy, rows))


@pytest.mark.parametrize("rate", [12.5, 70, 128, 400, 1000])
def test_any_rate_gives_what_the_resample_op_gives(rate):
    x = np.random.default_rng(0).normal(9.81, 1, 1000).astype(np.float32)
    numbers, y = on_spark(rows_of(np.arange(len(x)) / rate, x))
    expected = pl.load(pipeline([{"op": "resample", "rate": RATE, "edges": "hold"}], rate)).run(x).ravel()
    assert numbers.tolist() == list(range(len(expected)))
    np.testing.assert_allclose(y, expected, atol=1e-4)


def test_keys_at_several_rates_share_a_pipeline_and_none_aliases(site):
    site.serve(ECHO, "--resample")
    client = site.client()
    for rate in (25, 70, 100, 400):
        seconds = np.arange(4 * rate) / rate
        # Taking every fourth frame would turn this hum into one of 10 Hz.
        x = sway(seconds) + (rate == 400) * np.sin(2 * np.pi * 90 * seconds)
        rows = rows_of(seconds, x)
        key = client.key(rate).send(*messages_of(rows)).flush()
        y = key.frames(400).ravel().astype(np.float32)
        assert y[150:250] == pytest.approx(sway(np.arange(150, 250) / RATE), abs=1e-4)
        assert np.array_equal(y, on_spark(rows)[1]) and key.got("errors") == []
        assert np.array_equal(y, x.astype(np.float32)) == (rate == RATE)


@pytest.mark.parametrize(
    "messages",
    [
        [{"ts": 5000 + 40 * i, "value": 3} for i in range(50)],
        [{"ts": 5000 + 1000 * i, "frames": [3] * 400} for i in range(2)],
        [{"timestamp": EPOCH + i // 25, "value": 3} for i in range(50)],
        [{"uptime_ms": [0, 500, 1000, 1500], "value": [3] * 4}],
    ],
    ids=["no unit", "two long messages", "whole seconds", "too short to measure fully"],
)
def test_two_seconds_are_two_seconds_on_any_clock(site, messages):
    site.serve(ECHO, "--resample")
    key = site.client().key().send(*messages).flush()
    assert key.frames(200).ravel().tolist() == [3] * 200 and key.got("errors") == []


@pytest.mark.parametrize("rate", [60, 250])
def test_events_keep_their_times_through_jitter_and_a_pause(site, rate):
    random = np.random.default_rng(rate)
    seconds = (np.arange(8 * rate) + random.uniform(-0.2, 0.2, 8 * rate)) / (1.013 * rate)
    seconds -= seconds[0]
    seconds[4 * rate :] += 3600
    knocks = seconds[[rate // 4, 3 * rate, 6 * rate]]
    x = 9.81 + sum(np.exp(-(((seconds - at) / 0.04) ** 2)) for at in knocks)
    rows = rows_of(seconds, np.stack([x, 0 * x], 1))

    site.serve(KNOCKS, "--resample")
    key = site.client().key().send(*messages_of(rows))
    until(lambda: len(key.ends()) == 1)
    key.flush().wait_for("events", 3)
    events = key.got("events")
    assert [event["time"] for event in events] == pytest.approx(knocks, abs=1 / RATE)
    (gap,) = key.got("errors")
    assert (gap["frame"], gap["missing"]) == pytest.approx((400 / 1.013, 3600 * RATE), abs=3)

    # On Spark, a streaming key's rows come late.
    order = np.argsort(np.arange(len(rows)) + random.uniform(0, 3, len(rows)))
    batches = [[rows[i] for i in batch] for batch in np.array_split(order, 100)]
    loaded = pl.load(KNOCKS)
    whole = channel_events(run_whole(loaded, ANY_RATE, rows))
    assert channel_events(in_micro_batches(loaded, ANY_RATE, 10, batches)) == whole
    assert [event.start for event in whole] == [event["frame"] for event in events]


@pytest.mark.parametrize(
    ("flags", "stop"),
    [
        (("--checkpoint-interval", 1000), signal.SIGKILL),
        (("--checkpoint-interval", 0.01, "--idle-timeout", 0.02), signal.SIGKILL),
        ((), signal.SIGTERM),
    ],
    ids=["from the log", "from checkpoints", "after a shutdown"],
)
def test_restarts_change_no_frame_even_while_the_rate_is_measured(site, flags, stop):
    seconds = np.r_[np.arange(200) / 70, 3 + np.arange(400) / 250]
    rows = rows_of(seconds, sway(seconds))
    daemon = site.serve(ECHO, "--resample", "--state", "state", *flags)
    key = site.client().key()
    for first, end in [(0, 10), (10, 120), (120, 300), (300, 450)]:
        # The answer to the last message shows that the daemon has had the others.
        key.send(*messages_of(rows[first:end]), {"type": "set", "name": f"after{end}", "value": 0})
        until(lambda end=end: any(f"after{end}" in error["message"] for error in key.got("errors")))
        if "--idle-timeout" in flags:
            until(lambda daemon=daemon: Path("state/p/k.state").exists() and daemon.streams() == [])
        daemon.stop(stop)
        daemon = site.serve(ECHO, "--resample", "--state", "state", *flags)
    key.send(*messages_of(rows[450:])).flush()
    expected = on_spark(rows)[1]
    until(lambda: len(dict(key.numbered())) == len(expected))
    assert np.array_equal(key.distinct_frames().ravel().astype(np.float32), expected)


@pytest.mark.parametrize(("before", "after"), [(25, 400), (400, 25), (100, 250), (250, 100)])
def test_a_rate_that_changes_is_measured_again(before, after):
    seconds = np.r_[np.arange(4 * before) / before, 4 + np.arange(16 * after) / after]
    numbers, y = on_spark(rows_of(seconds, sway(seconds) + (after > 200) * np.sin(2 * np.pi * 90 * seconds)))
    assert np.all(np.diff(numbers) > 0) and len(numbers) == pytest.approx(2000, abs=5)
    late = (numbers > 1600) & (numbers < 1800)
    assert y[late] == pytest.approx(sway(numbers[late] / RATE), abs=1e-4)


def test_a_key_that_was_refused_and_saved_goes_on_with_the_remedy(site):
    messages = [{"timestamp": EPOCH + i / 50, "value": 3} for i in range(200)]
    daemon = site.serve(ECHO, "--state", "state")
    key = site.client().key().send(*messages[:40])
    key.wait_for("errors")
    daemon.stop()
    site.serve(ECHO, "--state", "state", "--resample")
    key.send(*messages[40:])
    until(lambda: (300, [3]) in key.numbered())
    key.flush()
    assert key.numbered()[-320:] == [(number, [3]) for number in range(80, 400)]


@pytest.mark.parametrize(
    ("rate", "resamples", "remedy"),
    [(70, False, "load it with resample=True"), (5e5, True, "correct the times")],
)
def test_spark_names_the_remedy_for_a_rate_that_it_refuses(rate, resamples, remedy):
    count = round(rate / 50)
    rows = [Block(round(1e6 * i * count / rate), np.ones((count, 1), np.float32)) for i in range(40)]
    results = run_whole(pl.load(ECHO), GapPolicy("bridge", 1000, RATE, resamples), rows)
    (fault,) = [each.text for each in results if isinstance(each, Notice) and each.is_fault]
    assert f"{rate:.3g} Hz, and the pipeline takes 100 Hz; {remedy}" in fault


def test_an_uploaded_table_needs_no_rate(serve):
    daemon = serve(write("p.json", ECHO))
    table = "time,x\n" + "".join(f"{i / 70:.6f},{sway(i / 70)}\n" for i in range(280))
    route = "/v1/pipelines/p/run?output-format=csv"
    assert "resample" in daemon.json("POST", route, table, status=400)["message"]
    lines = daemon.request("POST", route + "&resample=true", table).body.split()
    y = [float(line) for line in lines if line[:1].isdigit()]
    assert len(y) == 400 and y[100:300] == pytest.approx(sway(np.arange(100, 300) / RATE), abs=1e-4)
