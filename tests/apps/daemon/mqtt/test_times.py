"""Messages that have times, and the one time base that they share with tables and Spark."""

import datetime

import numpy as np
import pytest
from apps.daemon.pipelines import echo
from python.spark.signals import channel_events, in_micro_batches
from support.machines import EPOCH, KNOCKS, RATE, events_from_table, logged
from support.waiting import until

import pulseline as pl
from pulseline.spark._rows import Block, GapPolicy
from pulseline.spark._runner import run_whole

ECHO = echo(rate=RATE)


def from_spark_tasks(microseconds, x, random):
    """A batch task's events, which a streaming key must match, though its rows come late and twice."""
    loaded, policy = pl.load(KNOCKS), GapPolicy("bridge", 10 * RATE, RATE)
    rows = [Block(int(time), frame[None]) for time, frame in zip(microseconds, x)]
    events = channel_events(run_whole(loaded, policy, rows))

    order = np.argsort(np.arange(len(rows)) + random.uniform(0, 5, len(rows)))
    batches = [[rows[i] for i in [*batch, batch[0]]] for batch in np.array_split(order, 30)]
    assert channel_events(in_micro_batches(loaded, policy, 10**8, batches)) == events
    return events


def test_a_table_messages_and_spark_give_the_same_events_at_the_right_times(site, pulseline):
    site.serve(KNOCKS)
    client = site.client()
    for seed in range(8):
        microseconds, x, knocks = logged(seed)
        table = events_from_table(pulseline, microseconds, x)
        assert [row["channel"] for row in table] == [channel for _, channel in knocks]
        assert [float(row["time"]) for row in table] == pytest.approx([at for at, _ in knocks], abs=1 / RATE)
        frames = [(int(row["frame"]), row["channel"]) for row in table]
        values = pytest.approx([float(row["value"]) for row in table], rel=1e-5)

        random, key = np.random.default_rng(seed), client.key(seed)
        for rows in np.split(np.arange(len(x)), np.unique(random.integers(1, len(x), 80))):
            message = {"ts": microseconds[rows], "y": x[rows, 1], "x": x[rows, 0]}
            key.send(*[message] * random.integers(1, 3))
        key.flush().wait_for("events", len(table))
        events = key.got("events")
        assert [(event["frame"], event["channel"]) for event in events] == frames
        assert [event["timestamp"] for event in events] == [row["timestamp"] for row in table]
        assert [event["value"] for event in events] == values

        events = from_spark_tasks(microseconds, x, random)
        assert [(event.start, event.channel) for event in events] == frames
        assert [event.value for event in events] == values


@pytest.mark.parametrize(
    ("name", "time_of", "has_date"),
    [
        ("timestamp", lambda frame: EPOCH + frame / RATE, True),
        (
            "time",
            lambda frame: datetime.datetime.fromtimestamp(EPOCH + frame / RATE, datetime.UTC).isoformat(),
            True,
        ),
        ("ts", lambda frame: 5000 + 10 * frame, False),
    ],
    ids=["Unix", "ISO", "no unit"],
)
def test_a_lost_message_is_bridged_by_its_time_across_a_save(site, name, time_of, has_date):
    daemon = site.serve(ECHO, "--state", "state", "--idle-timeout", "0.05")
    key = site.client().key()
    key.send(*({name: time_of(at), "frames": [at, at + 1]} for at in (0, 2))).frames(4)
    until(lambda: daemon.streams() == [])
    key.send(*({name: time_of(at), "frames": [at, at + 1]} for at in (2, 6)))
    assert key.frames(8).ravel().tolist() == list(range(8))
    assert [(error["frame"], error["missing"], error["policy"]) for error in key.got("errors")] == [
        (4, 2, "bridge")
    ]
    for block in key.got("out"):
        assert block.get("timestamp") == (
            f"2023-11-14T22:13:20.{10_000 * block['start']:06}Z" if has_date else None
        )


def test_of_a_messages_clocks_a_count_with_a_unit_comes_first(site):
    site.serve(ECHO)
    key = site.client().key()
    key.send(*({"timestamp": EPOCH + 60 * (i // 2), "uptime_ms": 10 * i, "value": i} for i in range(4)))
    assert key.flush().frames().ravel().tolist() == [0, 1, 2, 3]
    assert key.got("out")[0]["timestamp"] == "2023-11-14T22:13:20.000000Z"


JITTER = [0, 8, -7, 9, -9, 6, -8, 7]
UNSTEADY_CLOCKS = {
    "a counter that jitters": lambda i: {"uptime_ms": 10 * i + JITTER[i % 8], "timestamp": EPOCH + i / 100},
    "a counter that stands still": lambda i: {"uptime_ms": 77, "timestamp": EPOCH + i / 100},
    "a counter that wraps": lambda i: {"time_ms": 10 * i % 100, "timestamp": EPOCH + i / 100},
    "a wall clock in whole seconds": lambda i: {"timestamp": EPOCH + i // 100, "time": 10 * i},
    "a wall clock that is set": lambda i: {"timestamp": EPOCH + i / 100 + 60 * (i > 4), "time": 10 * i},
}


@pytest.mark.parametrize("clocks", UNSTEADY_CLOCKS.values(), ids=UNSTEADY_CLOCKS)
def test_the_steadiest_clock_places_the_frames(site, clocks):
    site.serve(ECHO)
    sent = [i for i in range(60) if i not in (20, 50, 51)]
    key = site.client().key().send(*(clocks(i) | {"value": i} for i in sent))
    assert key.flush().frames().ravel().tolist() == list(range(60))
    assert [(gap["frame"], gap["missing"]) for gap in key.got("errors")] == [(20, 1), (50, 2)]


def test_a_clock_that_starts_again_begins_a_new_signal(site):
    site.serve(ECHO)
    key = site.client().key().send(*({"uptime_ms": ms, "value": ms} for ms in (90_000, 90_010, 500, 510)))
    until(lambda: len(key.numbered()) == 4)
    assert key.numbered() == [(0, [90_000]), (1, [90_010]), (0, [500]), (1, [510])] and len(key.ends()) == 1


def test_times_at_another_rate_are_refused_with_a_remedy_that_works(site):
    messages = [{"timestamp": EPOCH + i / 70, "value": 9.81} for i in range(70)]
    daemon = site.serve(ECHO)
    error = site.client().key().send(*messages).wait_for("errors")
    assert (
        error["reason"] == "rate"
        and "70 Hz" in error["message"]
        and "100 Hz" in error["message"]
        and "with --resample" in error["message"]
    )
    daemon.stop()
    site.serve(ECHO, "--resample")
    key = site.client().key("other").send(*messages).flush()
    assert key.frames().ravel() == pytest.approx([9.81] * 100, rel=1e-4) and key.got("errors") == []
