"""Detectors on several channels, live thresholds, open segments, and what a dropout does to an alarm."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from ops.running import noise

import pulseline


def load(*nodes, channels=1, rate=100, **top):
    return pulseline.load({"inputs": {"x": {"channels": channels, "rate": rate}}, "nodes": list(nodes)} | top)


@pytest.mark.parametrize(("op", "key"), [("peaks", "height"), ("segments", "on")])
def test_each_channel_has_the_events_that_it_has_alone(op, key):
    x, levels, names = noise(500, 3), [0.2, 0.5, 0.9], ["walk", "run", "fall"]
    events = load({"op": "mul", "value": 1}, {"op": op, key: levels}, channels=names).run(x)
    for channel, level in enumerate(levels):
        own = events[events["channel"] == channel]
        assert set(own["label"]) == {names[channel]}
        assert (
            own[["start", "end", "value"]].tolist()
            == load({"op": op, key: level}).run(x[:, channel]).tolist()
        )


def test_a_threshold_may_be_live():
    stream = load({"op": "segments", "on": "$limit"}, parameters={"limit": 2}).stream()
    stream.push(np.ones(10))
    assert len(stream.active()) == 0
    stream.set("limit", 0.5)
    stream.push(np.ones(10))
    assert stream.active().tolist() == [(10, 20, 1)]
    stream.set("limit", 3)
    assert stream.push(np.ones(10)).tolist() == [(10, 20, 1)]


def test_a_segment_is_active_from_its_least_duration_and_through_saved_state():
    pipeline = load({"op": "segments", "on": 1, "min_duration": 0.05})
    stream = pipeline.stream()
    stream.push([0, 0, 1, 1, 2, 1])
    assert len(stream.active()) == 0
    stream.push([1])
    resumed = pipeline.stream()
    resumed.restore(stream.save())
    assert resumed.active().tolist() == [(2, 7, 2)]
    resumed.push([0])
    assert len(resumed.active()) == 0


def test_max_duration_ends_a_segment_and_begins_another():
    x = np.r_[np.zeros(5), np.ones(22), np.zeros(5)]
    events = load({"op": "segments", "on": 1, "min_duration": 0.05, "max_duration": 0.1}).run(x)
    assert events[["start", "end"]].tolist() == [(5, 15), (15, 25), (25, 27)]


@pytest.mark.parametrize(
    ("nodes", "labels"),
    [
        ([{"op": "moving_rms", "size": 3}, {"op": "abs"}], ("x", "y")),
        ([{"op": "select", "channels": [1]}], ("y",)),
        ([{"op": "mix", "matrix": [[1, 1], [1, -1]]}], ()),
        ([{"op": "peaks"}, {"op": "interval"}], ("x", "y")),
        ([{"op": "peaks"}, {"op": "abs"}], ()),
        ([{"op": "peaks"}, {"op": "greater", "value": 0}], ()),
        ([{"op": "select", "channels": [0]}, {"op": "peaks"}, {"op": "select", "channels": [3]}], ()),
        (
            [{"op": "norm", "labels": ["size"]}, {"op": "concat", "inputs": ["x", "norm#1"]}],
            ("x", "y", "size"),
        ),
    ],
)
def test_labels_follow_their_channels(nodes, labels):
    assert load(*nodes, channels=["x", "y"]).outputs["output"].labels == labels


@pytest.mark.parametrize(
    ("node", "channels", "message"),
    [
        ({"op": "abs", "labels": ["a"]}, 2, "one name for each channel"),
        ({"op": "abs"}, ["x", "X"], "'X' is there twice"),
        ({"op": "segments", "on": [1, 2, 3]}, 2, "one for each channel"),
        ({"op": "segments", "on": 1, "min_duration": 2, "max_duration": 1}, 1, "at least 'min_duration'"),
    ],
)
def test_names_and_thresholds_must_fit(node, channels, message):
    with pytest.raises(pulseline.Error, match=message):
        load(node, channels=channels)


@pytest.mark.parametrize("chunk", [1, 2, 100])
@pytest.mark.parametrize("history", [0, 200])
def test_a_nan_holds_the_last_finite_value_except_in_sound(chunk, history):
    x = np.array([[np.nan, 1], [2, np.inf], [np.nan, np.nan], [np.nan, 3], [4, np.nan]])
    nodes = [
        {"op": "delay", "frames": history},
        {"op": "mul", "value": 0},
        {"op": "add", "inputs": ["x", "mul#2"]},
    ]
    for rate, expected in [
        (100, [[0, 1], [2, 1], [2, 1], [2, 3], [4, 3]]),
        (4000, np.where(np.isfinite(x), x, 0)),
    ]:
        pipeline, found, state = load(*nodes, channels=2, rate=rate), [], None
        for start in range(0, len(x), chunk):
            stream = pipeline.stream()
            if state:
                stream.restore(state)
            found.append(stream.push(x[start : start + chunk]))
            state = stream.save()
        assert_array_equal(np.concatenate(found), expected)
