"""A stream that is billions of frames old gives what a young one does. long_run.py gets there in earnest."""

import json
from pathlib import Path

import numpy as np
import pytest
from pulse.state.state_files import Saved
from support.pipelines import save_pipeline
from support.signals import noise, save

import pulseline as pl

# A multiple of every stride, block and window below.
PERIOD = 76_800
# What follows the saved state is long enough to pass the age in question.
REST = 2 * PERIOD
AGES = [2**31, 2**32, 2**40]

CASES = {
    "strided": [
        {
            "op": "conv",
            "weights": noise(4, 1, 7).tolist(),
            "stride": 3,
            "dilation": 50,
            "padding": [100, 200],
        },
        {"op": "max_pool", "size": 5, "stride": 2},
        {"op": "conv_transpose", "weights": noise(4, 1, 9).tolist(), "stride": 5},
    ],
    "resampled": [{"op": "resample", "rate": 4410}, {"op": "resample", "rate": 22050}],
    "long fir": [{"op": "fir", "taps": noise(9000).ravel().tolist()}],
    "stft": [{"op": "stft", "size": 256, "hop": 96}, {"op": "tanh"}, {"op": "istft", "size": 256, "hop": 96}],
    "recurrent": [
        {"op": "iir", "type": "lowpass", "order": 4, "frequency": 900, "initial": "steady"},
        {"op": "moving_median", "size": 25},
        {"op": "moving_rms", "size": 60, "center": True},
    ],
}


def grow_old(pulseline, pipeline, age, x):
    """Writes young.state, after `x` twice, and old.state, which is as if the stream had begun long before.

    Returns by how many frames. The old one reaches `age` within REST frames.
    """
    save("x.npy", x)
    run = ["run", pipeline, "x.npy", "-o", "y.npy"]
    pulseline(*run, "--save-state", "first.state")
    pulseline(*run, "--load-state", "first.state", "--save-state", "young.state")
    first, state = Saved.read("first.state"), Saved.read("young.state")
    periods = (age - 1) // PERIOD - 2
    state.tick += periods * PERIOD
    for name, record in state.records.items():
        record.count += periods * (record.count - first.records[name].count)
    state.write("old.state")
    return periods * PERIOD


def events_in(path):
    return [json.loads(line) for line in Path(path).read_text().splitlines()]


@pytest.mark.parametrize("age", AGES)
@pytest.mark.parametrize("case", CASES)
def test_the_frames_do_not_depend_on_the_age(pulseline, case, age):
    pipeline, x = save_pipeline(CASES[case]), noise(PERIOD)
    grow_old(pulseline, pipeline, age, x)
    rest = save("rest.npy", noise(REST + 123, seed=1))
    for name in ["young", "old"]:
        pulseline("run", pipeline, "rest.npy", "-o", f"{name}.npy", "--load-state", f"{name}.state")
    old, whole = np.load("old.npy"), pl.load(pipeline).run(np.concatenate([x, x, rest]))
    assert old.shape == np.load("young.npy").shape
    assert old.tobytes() == whole[-len(old) :].tobytes()


@pytest.mark.parametrize("age", AGES)
@pytest.mark.parametrize(("op", "width"), [({"op": "peaks"}, 1), ({"op": "segments", "on": 0.5}, 40)])
def test_events_have_their_frames_and_times(pulseline, op, width, age):
    pipeline = save_pipeline([{"op": "max_pool", "size": 4}, op])
    start = grow_old(pulseline, pipeline, age, np.zeros(PERIOD, np.float32)) + 2 * PERIOD
    frames = [age - 400, age, age + 4000]
    x = np.zeros(REST, np.float32)
    for frame in frames:
        x[frame - start :][:width] = 1
    save("rest.npy", x)
    pulseline("run", pipeline, "rest.npy", "-o", "events.jsonl", "--load-state", "old.state")
    assert [(event["frame"], event["time"]) for event in events_in("events.jsonl")] == [
        (frame, frame / 8000) for frame in frames
    ]
    stream = pl.load(pipeline).stream()
    stream.restore("old.state")
    assert stream.push(x)["start"].tolist() == frames


def test_a_segment_may_last_for_all_that_time(pulseline):
    pipeline = save_pipeline([{"op": "segments", "on": 0.5}])
    x = np.ones(PERIOD, np.float32)
    x[:7] = 0
    stream = pl.load(pipeline).stream()
    stream.push(x)
    stream.save("young.state")
    state = Saved.read("young.state")
    state.tick += 2**32
    for record in state.records.values():
        record.count += 2**32
    state.write("old.state")
    stream.restore("old.state")
    assert stream.push([1, 1, 0]).tolist() == [(7, 2**32 + PERIOD + 2, 1)]


@pytest.mark.parametrize("age", AGES)
def test_a_parameter_changes_at_its_frame(pulseline, age):
    nodes = [{"op": "average_pool", "size": 2}, {"op": "mul", "value": "$gain"}]
    pipeline = save_pipeline(nodes, parameters={"gain": 1})
    start = grow_old(pulseline, pipeline, age, np.ones(PERIOD, np.float32)) + 2 * PERIOD
    save("rest.npy", np.ones(REST, np.float32))
    changes = ["--set", f"gain=9@{age - 4}+8", "--set", f"gain=0@{2 * age}"]
    done = pulseline("run", pipeline, "rest.npy", "-o", "y.npy", "--load-state", "old.state", *changes)
    assert np.load("y.npy")[(age - start) // 2 - 3 :][:6].ravel().tolist() == [1, 2, 4, 6, 8, 9]
    assert f"the input ends at frame {start + REST}," in done.stderr


def test_the_counters_pass_2_to_the_32(pulseline):
    pipeline = save_pipeline([{"op": "mul", "value": "$gain"}], parameters={"gain": 1})
    start = grow_old(pulseline, pipeline, 2**32, noise(PERIOD)) + 2 * PERIOD
    state = Saved.read("old.state")
    state.non_finite = 2**32 - 1
    state.write("old.state")
    stream = pl.load(pipeline).stream()
    stream.restore("old.state")
    stream.push(noise(REST))
    stream.set("gain", 2)
    stream.push([np.nan, np.inf])
    assert stream.changed_at("gain") == start + REST > 2**32
    assert (stream.position, stream.non_finite_count) == (start + REST + 2, 2**32 + 1)
    stream.save("later.state")
    assert Saved.read("later.state").tick == stream.position
