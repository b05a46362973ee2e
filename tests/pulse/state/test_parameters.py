"""Live parameters through `run --set`."""

from pathlib import Path

import numpy as np
import pytest
from config.onnx.models import Model, assert_same_frames, reference
from support.pipelines import TAPS, save_pipeline, smoothed
from support.signals import noise, save

GAIN = {"op": "mul", "value": "$gain"}
SMOOTH = {"op": "conv", "weights": [[TAPS]], "bias": [0.01], "padding": [2, 2]}


def run(pulseline, pipeline, *flags):
    pulseline("run", pipeline, "x.npy", "-o", "y.npy", *flags)
    return np.load("y.npy")


def stepped(length, frame, before, after):
    return np.where(np.arange(length) < frame, before, after)[:, None]


@pytest.mark.parametrize("flags", [[], ["--pulse", 1], ["--pulse", 7, "--chunk", "random"]])
def test_a_change_lands_on_its_frame_whatever_the_lookahead(pulseline, flags):
    x = save("x.npy", noise(300))
    pipeline = save_pipeline([GAIN, SMOOTH, GAIN], parameters={"gain": 0.5})
    gain = stepped(300, 101, 0.5, 2)
    assert_same_frames(run(pulseline, pipeline, "--set", "gain=2@101", *flags), smoothed(x * gain) * gain)


def test_a_ramp_is_linear_and_changes_are_sorted(pulseline):
    save("x.npy", np.ones((10, 2), np.float32))
    pipeline = save_pipeline([GAIN], parameters={"gain": 9})
    y = run(pulseline, pipeline, "--set", "gain=0@8", "--set", "gain=5e+0@2+4", "--set", "gain=1")
    assert y.T.tolist() == [[1, 1, 2, 3, 4, 5, 5, 5, 0, 0]] * 2


def test_each_rate_reads_the_value_at_its_own_frames(pulseline):
    save("x.npy", np.ones((12, 1), np.float32))
    nodes = [
        {"op": "max_pool", "size": 3},
        GAIN | {"name": "slow"},
        {"op": "conv_transpose", "weights": [[[1] * 6]], "stride": 6},
        {"op": "pad", "padding": [0, 4], "mode": "edge"},
        {"op": "add", "value": "$gain", "name": "fast"},
        {"op": "global_max_pool", "inputs": ["x"]},
        GAIN | {"name": "last"},
    ]
    pipeline = save_pipeline(nodes, parameters={"gain": 1}, outputs=["slow", "fast", "last"])
    outputs = [word for name in ["slow", "fast", "last"] for word in ["-o", f"{name}={name}.npy"]]
    pulseline("run", pipeline, "x.npy", *outputs, "--set", "gain=10@4")
    assert np.load("slow.npy").ravel().tolist() == [1, 1, 10, 10]
    assert np.load("fast.npy").ravel().tolist() == [2] * 8 + [11] * 4 + [20] * 16
    assert np.load("last.npy").ravel().tolist() == [10]


def test_parameters_and_numbers_share_a_list(pulseline):
    x = save("x.npy", noise(20, 3))
    nodes = [{"op": "mul", "value": ["$left", 2, "$right"]}]
    pipeline = save_pipeline(nodes, channels=3, dtype="float64", parameters={"right": 0.1, "left": 0.2})
    assert (run(pulseline, pipeline, "--set", "left=0.3") == x * np.array([0.3, 2, 0.1])).all()


def conditioned_model():
    """Scales and shifts a conv by functions of two knobs, and also reads them as channels."""
    m = Model()
    x, knobs = m.input([1, 1, "T"]), m.input([1, 2], "knobs")
    film = m.Unsqueeze(m.Tanh(m.MatMul(knobs, m.noise(2, 8))), [2])
    scale, shift = m.Split(film, [4, 4], axis=1, outputs=2)
    hidden = m.Add(m.Mul(m.Conv(x, m.noise(4, 1, 3), pads=[1, 1]), scale), shift)
    tiled = m.Expand(m.Unsqueeze(knobs, [2]), m.Concat([1, 2], m.length(x, 2), axis=0))
    return m.save(m.Conv(m.Concat(hidden, tiled, axis=1), m.noise(1, 6, 1)))


def test_a_models_knob_gives_what_the_model_does_with_each_value(pulseline):
    x = save("x.npy", noise(200))
    path = conditioned_model()
    node = {"op": "model", "file": path, "constants": {"knobs": ["$drive", 0.25]}}
    pipeline = save_pipeline([node], parameters={"drive": 0.1})
    before, after = (reference(path, x=x.T[None], knobs=np.float32([[k, 0.25]]))[0][0].T for k in [0.1, 0.9])
    y = run(pulseline, pipeline, "--set", "drive=0.9@77")
    assert_same_frames(y, np.concatenate([before[:77], after[77:]]))
    pulseline("verify", pipeline)


@pytest.mark.parametrize("has_state", [False, True])
def test_a_windowed_model_sees_the_value_at_the_start_of_its_window(pulseline, has_state):
    save("x.npy", np.ones((10, 1), np.float32))
    m = Model()
    y = m.Mul(m.Conv(m.input([1, 1, "T"]), np.ones((1, 1, 4))), m.input([1], "knob"))
    node = {"op": "model", "window": 4, "hop": 2, "constants": {"knob": "$knob"}}
    if has_state:
        y = m.Add(y, m.input([1, 1, 1], "total"))
        node["state"] = {"total": y}
    pipeline = save_pipeline([node | {"file": m.save(y)}], parameters={"knob": 1})
    calls = np.array([4, 4, 40, 40])
    found = run(pulseline, pipeline, "--set", "knob=10@3").ravel()
    assert found.tolist() == (calls.cumsum() if has_state else calls).tolist()


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_a_file_of_changes_is_read_as_a_table_is(pulseline, encoding, newline):
    save("x.npy", np.ones((4, 1), np.float32))
    text = "gain = +2 @ 1\n\n# gain=7@2\n#1=10@2\n\tgain=3@3\u00a0"
    Path("changes.txt").write_text(text, encoding, newline=newline)
    pipeline = save_pipeline([GAIN, {"op": "add", "value": "$#1"}], parameters={"gain": 1, "#1": 0})
    assert run(pulseline, pipeline, "--set-file", "changes.txt").ravel().tolist() == [1, 2, 12, 13]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("gain=2".encode("utf-16"), "this is not UTF-8 text"),
        (b"gain=1\r\n\r\ngain=0,5", "line 3: '0,5' is not"),
    ],
)
def test_a_bad_file_of_changes_is_refused_with_the_place(pulseline, content, message):
    save("x.npy", noise(4))
    Path("changes.txt").write_bytes(content)
    words = ["run", save_pipeline([GAIN], parameters={"gain": 1}), "x.npy", "-o", "y.npy"]
    assert f"changes.txt: {message}" in pulseline(*words, "--set-file", "changes.txt", status=2).stderr


def test_a_change_after_the_end_is_reported(pulseline):
    save("x.npy", noise(10))
    pipeline = save_pipeline([GAIN], parameters={"gain": 1})
    done = pulseline("run", pipeline, "x.npy", "-o", "y.npy", "--set", "gain=2@11")
    assert "ends at frame 10, so 1 change came too late" in done.stderr


@pytest.mark.parametrize(
    ("node", "change", "message"),
    [
        (GAIN, "gian=1", "--set: there is no parameter 'gian'; did you mean 'gain'?"),
        (GAIN, "gain", "write NAME=VALUE"),
        (GAIN, "gain=nan", "'nan' is not a number"),
        (GAIN, "gain=1@-4", "'-4' is not a number of frames"),
        ({"op": "mul", "value": "$gan"}, "gain=1", "'value': there is no parameter 'gan'"),
        ({"op": "fir", "taps": ["$gain", 1]}, "gain=1", "'taps': a live parameter cannot stand here"),
    ],
)
def test_faults_are_named(pulseline, node, change, message):
    save("x.npy", noise(10))
    pipeline = save_pipeline([node], parameters={"gain": 1})
    assert message in pulseline("run", pipeline, "x.npy", "-o", "y.npy", "--set", change, status=2).stderr
