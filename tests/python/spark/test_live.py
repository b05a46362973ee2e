"""A key of a streaming table, from micro-batch to micro-batch, without Spark."""

from pathlib import Path

import numpy as np
import pytest
from python.spark.signals import (
    BURSTS,
    CENTRED,
    LOWPASS,
    STRIDED,
    cut,
    events,
    in_micro_batches,
    joined,
    load,
    noise,
    notices,
    numbered,
    with_repeats,
)

import pulseline as pl
from pulseline.spark._joiner import SHARED_TIME
from pulseline.spark._live import ONLY_REPEATS, LiveKey
from pulseline.spark._restarts import LATE, RESTARTED
from pulseline.spark._rows import Block, GapPolicy, Notice
from pulseline.spark._runner import run_whole

SAMPLES = Path(__file__).parent / "samples"
HOLD = GapPolicy("hold", 100)
RAMP = np.arange(400, dtype=np.float32)[:, None]


class Key:
    """Lives only as bytes between calls."""

    def __init__(self, pipeline, reorder, policy=HOLD, state=None):
        self.arguments, self.state = (pipeline, policy, reorder), state

    def __call__(self, method, *args):
        live = LiveKey(*self.arguments, self.state)
        results = list(getattr(live, method)(*args))
        self.state = live.save()
        return results

    def add(self, *spans):
        return self("add", [Block(start, RAMP[start:end]) for start, end in spans])


def spans(results):
    return [(each.start, each.end) for each in results if isinstance(each, Block)]


@pytest.fixture
def key():
    return Key(load([{"op": "relu"}]), reorder=50)


@pytest.mark.parametrize("nodes, channels", [(LOWPASS, 2), (STRIDED, 2), (BURSTS, 1)])
@pytest.mark.parametrize("gap", ["zeros", "hold", "reset"])
@pytest.mark.parametrize("first", [0, 12_345])
def test_rows_that_are_late_within_the_bound_give_the_batch_result(nodes, channels, gap, first):
    pipeline, policy, rng = load(nodes, channels), GapPolicy(gap, 40), np.random.default_rng(first)
    rows = with_repeats(cut(noise(4000, channels), rng, first, longest=60), rng)
    rows = [row for row in rows if not any(row.start < first + at < row.end for at in (900, 2000, 3100))]
    expected = list(run_whole(pipeline, policy, rows))

    late = sorted(rows, key=lambda row: row.start + rng.integers(300))
    batches = []
    while late:
        count = rng.integers(1, 6)
        batches.append(late[:count])
        del late[:count]
    results = in_micro_batches(pipeline, policy, 300, batches)

    assert notices(expected) and (numbered(expected) or events(expected))
    assert (numbered(results), events(results)) == (numbered(expected), events(expected))
    assert notices(results) == notices(expected)


def test_missing_frames_are_waited_for_until_the_bound(key):
    assert spans(key.add((0, 10), (20, 30))) == [(0, 10)]
    assert key.add((69, 70)) == []
    results = key.add((70, 71))
    assert notices(results) == [(20, "a gap of 10 frames from frame 10; the frame before it stands in")]
    assert joined(results)[1].ravel().tolist() == [9] * 10 + list(range(20, 30))
    assert key.add((10, 20)) == []
    assert spans(key.add((25, 69))) == [(30, 69), (69, 70), (70, 71)]


def test_a_key_starts_at_its_first_row_and_tells_of_an_earlier_one(key):
    assert key.add((200, 210)) == []
    assert spans(key("stop_waiting")) == [(200, 210)]
    assert notices(key.add((190, 200))) == [(190, "the key had begun at frame 200; earlier ones are dropped")]


def test_repeats_of_held_rows_take_no_room(key):
    key.add((0, 10), (20, 30))
    state = key.state
    assert key.add((20, 30), (22, 25), (0, 10)) == []
    assert len(key.state) == len(state)


@pytest.mark.parametrize("version", [1, 2])
def test_the_stored_sample_carries_on(version):
    """It has had the frames 5 to 100, and holds 110 to 120."""
    pipeline = load([{"op": "fir", "taps": [1, 2, 3]}, *LOWPASS])
    key = Key(pipeline, 50, state=(SAMPLES / f"version-{version}.state").read_bytes())
    start, y = joined(key.add((100, 110), (120, 400)) + key("flush"))
    assert start == 100
    np.testing.assert_allclose(y, pipeline.run(RAMP[5:])[95:], rtol=1e-6)


@pytest.mark.parametrize("reorder", [0, 1000])
def test_different_rows_with_one_time_are_a_fault_and_repeats_are_not(reorder):
    key = Key(load([{"op": "abs"}], rate=100), reorder, GapPolicy("bridge", 100, 100))
    rows = [
        Block(10_000 * t, RAMP[value : value + 1]) for t, value in [(0, 0), (1, 1), (1, 1), (2, 2), (2, 3)]
    ]
    results = [result for row in rows for result in key("add", [row])] + key("flush")
    faults = [each for each in results if isinstance(each, Notice)]
    assert faults == [Notice(2, SHARED_TIME, is_fault=True)]


def test_a_state_that_does_not_fit_is_refused(key):
    key.add((0, 10), (20, 30))
    pipeline, state = key.arguments[0], key.state
    for other, bad, cause in [
        (load(CENTRED), state, "another pipeline's; go back to that one"),
        (pipeline, state[:8] + b"\3" + state[9:], "version 3, and this pulseline reads up to 2"),
        (pipeline, state[:-1], "cut short"),
        (pipeline, b"", "not pulseline's"),
    ]:
        with pytest.raises(pl.Error, match=cause):
            LiveKey(other, HOLD, 50, bad)


def rows_from(x, *starts):
    return [Block(start, x[start : start + 10]) for start in starts]


@pytest.mark.parametrize(
    "micro_batches",
    [
        [(range(0, 300, 10), []), ([], range(0, 400, 10))],
        [(range(0, 280, 10), []), ([0, 270, 280, 290], [10, 0]), ([], [0, *range(20, 400, 10)])],
        [([*range(0, 280, 10), 290], []), ([280], [0, 20]), ([], [10, *range(30, 400, 10)])],
    ],
    ids=["apart", "together", "out of order"],
)
def test_a_counter_that_restarts_begins_a_new_signal(micro_batches):
    pipeline, old, new = load(CENTRED), noise(300), noise(400, seed=1)
    batches = [rows_from(new, *after) + rows_from(old, *before) for before, after in micro_batches]
    results = in_micro_batches(pipeline, HOLD, 50, batches)
    np.testing.assert_equal(joined(results), (0, np.concatenate([pipeline.run(old), pipeline.run(new)])))
    assert notices(results) == [(300, RESTARTED)]


def test_each_restart_follows_on_from_the_last(key):
    signals = [noise(30, seed=seed) for seed in range(4)]
    results = [result for x in signals for result in key("add", rows_from(x, 0, 10, 20))]
    np.testing.assert_equal(joined(results), (0, np.maximum(np.concatenate(signals), 0)))


def test_a_late_row_from_before_a_restart_is_no_gap(key):
    key.add((0, 300))
    assert spans(key("add", [Block(0, RAMP[7:17])])) == [(300, 310)]
    results = key.add((10, 20), (300, 310))
    assert (spans(results), notices(results)) == ([(310, 320)], [(300, LATE)])
    assert spans(key.add((20, 300), (300, 310))) == [(320, 600), (600, 610)]


def test_a_key_that_still_waits_for_its_first_rows_can_restart(key):
    assert key.add((200, 210)) == []
    assert spans(key.add((0, 10))) == [(200, 210), (210, 220)]


def test_a_key_that_version_1_stored_can_restart():
    pipeline = load([{"op": "fir", "taps": [1, 2, 3]}, *LOWPASS])
    key = Key(pipeline, 50, state=(SAMPLES / "version-1.state").read_bytes())
    start, y = joined(key.add((100, 110)) + key.add((0, 40)) + key("flush"))
    assert start == 100
    np.testing.assert_array_equal(y[20:], pipeline.run(RAMP[:40]))


def test_a_restart_whose_first_row_was_lost_is_reported(key):
    key.add((0, 400))
    results = [result for start in range(1, 100) for result in key.add((start, start + 1))]
    assert notices(results) == [(32, ONLY_REPEATS)]
