"""Loading pipelines and running whole signals, from Python."""

import json
import pickle
import shutil
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from config.attention import layers
from config.onnx.models import assert_same_frames, reference
from scipy import signal
from support.paths import EXAMPLES
from support.pipelines import pipeline as described

import pulseline as pl

RANDOM = np.random.default_rng(6)
TAPS = RANDOM.normal(size=40)


def graph(*nodes, **options):
    return described(list(nodes), rate=100, **options)


def test_run_gives_the_bits_of_the_command(pulseline):
    x = RANDOM.normal(size=100_000).astype(np.float32)
    np.save("x.npy", x)
    pulseline("run", EXAMPLES / "overdrive.json", "x.npy", "-o", "y.npy", "--pulse", 256)
    y = pl.load(EXAMPLES / "overdrive.json", pulse=256).run(x)
    assert y.dtype == np.float32 and y.flags.writeable
    np.testing.assert_array_equal(y, np.load("y.npy"))


def test_a_pipeline_describes_itself():
    pipeline = pl.load(graph({"op": "conv", "weights": np.ones((3, 2, 5)), "stride": 2}, channels=2), pulse=8)
    assert pipeline.inputs["x"].shape == (2,)
    assert pipeline.outputs["output"] == pl.Port((3,), 50, Fraction(1, 2), lookahead=4, delay=2, events=False)
    assert (pipeline.pulse, pipeline.dtype) == (8, np.float32)
    assert pipeline.stream_bytes > 0
    assert repr(pipeline) == "<pulseline.Pipeline <dict>: x [2] -> output [3], pulse 8>"


def test_arrays_serve_as_weights_and_as_attributes():
    x = RANDOM.normal(size=500)
    sos = signal.butter(8, 0.2, output="sos")
    nodes = {"op": "fir", "taps": TAPS[::-2]}, {"op": "iir", "sos": sos}, {"op": "crop", "start": np.int64(3)}
    y = pl.load(graph(*nodes, dtype="float64")).run(x)
    np.testing.assert_allclose(y[:, 0], signal.sosfilt(sos, signal.lfilter(TAPS[::-2], 1, x))[3:], atol=1e-11)


LAYOUTS = {
    "fortran": np.asfortranarray,
    "strided": lambda x: np.repeat(x, 2, axis=0)[::2],
    "reversed": lambda x: x[::-1].copy()[::-1],
    "big-endian": lambda x: x.astype(">f4"),
    "unaligned": lambda x: np.frombuffer(b"." + x.tobytes(), x.dtype, offset=1).reshape(x.shape),
    "float64": lambda x: x.astype(np.float64),
    "float16": lambda x: x.astype(np.float16),
    "int16": lambda x: x.astype(np.int16),
    "unit axes": lambda x: x[:, None, :, None],
    "a batch of one": lambda x: x[None, None],
    "lists": lambda x: x.tolist(),
    "memoryview": memoryview,
}


@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
def test_any_array_layout_is_accepted(layout):
    x = RANDOM.integers(-99, 99, (50, 3)).astype(np.float32)
    pipeline = pl.load(graph({"op": "mul", "value": [1, 2, 3]}, channels=3))
    np.testing.assert_array_equal(pipeline.run(layout(x)), x * [1, 2, 3])
    np.testing.assert_array_equal(pipeline.stream().push(layout(x)), x * [1, 2, 3])


@pytest.mark.parametrize(
    ("x", "message"),
    [
        (
            np.ones((3, 50), np.float32),
            r"shape is \[3, 50\], and the input takes \[time, 3\]; put time first",
        ),
        (np.ones(3, np.float32), r"shape is \[3\]"),
        (np.ones((), np.float32), r"shape is \[\]"),
        (np.ones((5, 3), complex), "holds complex128"),
        ("x.wav", "give numbers"),
        ([[1, 2, 3], [1]], "differ in size"),
        ({"X": np.ones((5, 3))}, "there is no input 'X'; did you mean 'x'"),
    ],
)
def test_a_signal_that_does_not_fit_is_refused(x, message):
    pipeline = pl.load(graph({"op": "relu"}, channels=3))
    for call in pipeline.run, pipeline.stream().push:
        with pytest.raises(pl.Error, match=message):
            call(x)


def test_a_mono_pipeline_runs_once_for_each_channel():
    pipeline = pl.load(graph({"op": "fir", "taps": TAPS}))
    x = RANDOM.normal(size=(200, 2))
    np.testing.assert_allclose(pipeline.run(x), signal.lfilter(TAPS, 1, x, axis=0), atol=1e-5)
    with pytest.raises(pl.Error, match="put time first"):
        pipeline.run(x.T)


@pytest.mark.parametrize("frames", [0, 1, 2, 32, 500])
def test_axes_of_size_one_may_come_before_time(frames):
    pipeline = pl.load(graph({"op": "fir", "taps": TAPS}))
    x = RANDOM.normal(size=(frames, 2))
    wanted = pipeline.run(x[:, 0])
    for shape in (1, frames), (1, 1, frames), (1, frames, 1):
        for call in pipeline.run, pipeline.stream().push:
            np.testing.assert_array_equal(call(x[:, 0].reshape(shape)), wanted, strict=True)
    np.testing.assert_array_equal(pipeline.run(x[None]), pipeline.run(x), strict=True)


def test_one_frame_of_several_channels_is_no_batch():
    pipeline = pl.load(graph({"op": "mul", "value": [1, 2, 3]}, channels=3))
    assert pipeline.run([[1, 1, 1]]).tolist() == pipeline.run([[[1, 1, 1]]]).tolist() == [[1, 2, 3]]


def test_tokens_come_back_as_integers_on_request():
    nodes = [{"name": "scores", "op": "mul", "value": 0.5}, {"name": "token", "op": "argmax"}]
    pipeline = pl.load(graph(*nodes, channels=3, outputs=["scores", "token"]))
    x = [[1, 5, 2], [0, 1, 3]]
    for result in pipeline.run(x, dtype={"token": int}), pipeline.stream(dtype={"token": int}).push(x):
        np.testing.assert_array_equal(result["token"], np.array([[1], [2]]), strict=True)
        assert result["scores"].dtype == np.float32
    assert pipeline.stream(dtype=np.uint8).flush()["token"].dtype == np.uint8


@pytest.mark.parametrize(
    ("value", "dtype", "message"),
    [
        (0.5, int, "output 'output': int64 cannot hold its value 0.5"),
        (300, np.uint8, "uint8 cannot hold its value 300"),
        (-1, np.uint64, "cannot hold its value -1"),
        (2, bool, "cannot hold its value 2"),
        (2**24 + 1, int, 'where float32 rounds integers; give the pipeline "dtype": "float64"'),
        (1, str, "ask for integers, floats or booleans"),
        (1, {"outptu": int}, "did you mean 'output'"),
    ],
)
def test_a_token_is_never_rounded_or_wrapped(value, dtype, message):
    with pytest.raises(pl.Error, match=message):
        pl.load(graph({"op": "mul", "value": 1})).run([1, value], dtype=dtype)


def test_several_inputs_and_outputs_are_dicts():
    description = {
        "inputs": {"a": {"channels": 1}, "b": {"channels": 1}},
        "nodes": [{"name": "sum", "op": "add"}, {"name": "peak", "op": "global_max_pool"}],
        "outputs": ["sum", "peak"],
    }
    pipeline = pl.load(description)
    result = pipeline.run({"b": [1, 2, 3], "a": [10, 40, 20, 99]})
    assert {name: y.ravel().tolist() for name, y in result.items()} == {"sum": [11, 42, 23], "peak": [42]}
    assert pl.load(description, outputs="peak").run({"a": [1], "b": [2]}).item() == 3
    with pytest.raises(pl.Error, match="give a dict"):
        pipeline.run([1, 2])
    with pytest.raises(pl.Error, match="input 'b' has no signal"):
        pipeline.run({"a": [1]})


def test_events_are_records():
    pipeline = pl.load(graph({"op": "segments", "on": 0.5}))
    x = np.array([0, 0, 1, 1, 1, 0, 0, 1, 1])
    assert pipeline.run(x)[["start", "end"]].tolist() == [(2, 5), (7, 9)]
    both = pipeline.run(np.stack([x, 1 - x], axis=1))
    assert both[["start", "channel"]].tolist() == [(0, 1), (2, 0), (5, 1), (7, 0)]
    stream = pipeline.stream()
    pieces = [*(stream.push([sample]) for sample in x), stream.flush()]
    np.testing.assert_array_equal(np.concatenate(pieces), pipeline.run(x))


def test_run_warns_of_what_it_mended():
    with pytest.warns(RuntimeWarning, match="2 samples are NaN or infinite"):
        assert pl.load(graph({"op": "relu"})).run([1, np.nan, np.inf]).ravel().tolist() == [1, 1, 1]
    with pytest.warns(RuntimeWarning, match="too short to pad by reflection"):
        pl.load(graph({"op": "pad", "padding": 5, "mode": "reflect"})).run([1, 2])


@pytest.mark.parametrize("node", [{"op": "conv", "weigths": 1}, {"op": "fir", "taps": "missing.npy"}])
def test_errors_have_the_messages_of_the_command(pulseline, node):
    Path("bad.json").write_text(json.dumps(graph(node)))
    with pytest.raises(pl.Error) as refusal:
        pl.load("bad.json")
    assert str(refusal.value) in pulseline("bench", "bad.json", status=2).stderr
    assert str(pickle.loads(pickle.dumps(refusal.value))) == str(refusal.value)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"pulse": 0}, pl.Error, "the pulse is 0"),
        ({"pulse": "64"}, TypeError, "pulse cannot be '64'"),
        ({"rate": -1}, pl.Error, "the rate is -1"),
        ({"rate": {"y": 100}}, pl.Error, "there is no input 'y'"),
    ],
)
def test_bad_options_are_refused(options, error, message):
    with pytest.raises(error, match=message):
        pl.load(graph({"op": "relu"}), **options)


def test_a_pickle_holds_the_files_that_were_read(tmp_path):
    folder = tmp_path / "gone"
    folder.mkdir()
    np.save(folder / "taps.npy", TAPS)
    (folder / "p.json").write_text(json.dumps(graph({"op": "fir", "taps": "taps.npy"})))
    files = {path.name: path.read_bytes() for path in folder.iterdir()}
    pipelines = [
        pl.load(folder / "p.json", pulse=7),
        pl.load("p.json", files=files, pulse=7),
        pl.load(graph({"op": "fir", "taps": folder / "taps.npy"}), pulse=7),
        pl.load(graph({"op": "fir", "taps": TAPS}), pulse=7),
    ]
    shutil.rmtree(folder)
    for pipeline in pipelines:
        copy = pickle.loads(pickle.dumps(pipeline))
        assert copy.pulse == 7
        np.testing.assert_allclose(copy.run(np.eye(40)[0])[:, 0], TAPS, atol=1e-6)


def test_max_frames_lets_attention_see_all_of_the_past(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    path, x = layers.model_of(layers.causal), layers.clip(21)
    with pytest.raises(pl.Error, match="max_frames"):
        pl.load(path)
    bounded = pl.load(path, max_frames=20)
    assert_same_frames(bounded.run(x[0, :20]), reference(path, x=x[:, :20])[0][0])
    with pytest.raises(pl.Error, match="longer than the 20 frames"):
        bounded.run(x[0])
