"""Which inputs are signals, and which axis is time, is not guessed."""

import json
from pathlib import Path

import numpy as np
import pytest
from config.onnx.models import Model, assert_same_frames, reference, stream
from onnx import TensorProto
from support.pipelines import save_pipeline

import pulseline as pl


def convolved(m, x):
    return m.ReduceMax(m.Conv(m.Transpose(x, perm=[0, 2, 1]), m.noise(4, 9, 3)), [2], keepdims=0)


def recurrent(m, x):
    return m.GRU(
        m.Transpose(x, perm=[1, 0, 2]), m.noise(1, 6, 9), m.noise(1, 6, 2), hidden_size=2, outputs=2
    )[1]


def dense(m, x):
    return m.MatMul(m.Reshape(x, [-1, 270]), m.noise(270, 3))


@pytest.mark.parametrize("build", [convolved, recurrent, dense])
def test_a_batch_is_not_taken_for_time(pulseline, build):
    m = Model()
    path, x = m.save(build(m, m.input(["unk__6", 30, 9]))), m.noise(70, 9, scale=1)
    windows = np.stack([x[at : at + 30] for at in (0, 20, 40)])
    wanted = reference(path, x=windows)[0].reshape(3, -1)
    flags = "--window", 30, "--hop", 20
    assert_same_frames(stream(pulseline, path, x, *flags), wanted)
    assert_same_frames(pl.load(path, window=30, hop=20).run(x), wanted)
    np.savetxt("in.csv", x, delimiter=",")
    for source in [path, save_pipeline([{"op": "model", "file": path}], channels=9)]:
        for file in ["in.npy", "in.csv"]:
            said = pulseline("run", source, file, "-o", "out.npy", status=2).stderr
            assert "not a batch" in said and "--window 30" in said
            assert "--window 9" not in said and "--axis 0" not in said and "the file has" not in said
    assert "--window 30" in pulseline("inspect", path, status=2).stderr
    assert "--window 30" in pulseline("run", path, "in.npy", "-o", "out.npy", "--window", 32, status=2).stderr

    # A file of whole windows bears out that the batch is time, in a folder too.
    assert_same_frames(stream(pulseline, path, windows), wanted)
    Path("takes").mkdir()
    np.save("takes/a.npy", windows)
    pulseline("run", path, "takes", "-o", "results/")


@pytest.mark.parametrize(
    ("shape", "build", "frame"),
    [
        (["batch", 9], lambda m, x: m.MatMul(x, m.noise(9, 2)), [9]),
        (["time", 3, 4], lambda m, x: m.Relu(x), [3, 4]),
        (["n", 3, 4], lambda m, x: m.CumSum(x, 0), [3, 4]),
        (["a", "b", 9], lambda m, x: m.RNN(x, m.noise(1, 2, 9), m.noise(1, 2, 2), hidden_size=2), [9]),
    ],
    ids=["rows of features", "by its name", "a sum along it", "before a batch"],
)
def test_a_leading_axis_is_time_where_the_model_bears_that_out(pulseline, shape, build, frame):
    m = Model()
    path = m.save(build(m, m.input(shape)))
    assert json.loads(pulseline("inspect", path, "--json").stdout)["inputs"][0]["shape"] == frame
    x = m.noise(7, *[1 if isinstance(size, str) else size for size in shape[1:]], scale=1)
    assert_same_frames(stream(pulseline, path, x), reference(path, x=x)[0])


def test_a_mono_file_shows_that_a_row_is_a_window(pulseline):
    m = Model()
    path = m.save(m.MatMul(m.input(["batch", 12]), m.noise(12, 2)))
    np.save("in.npy", m.noise(40))
    assert "--window 12" in pulseline("run", path, "in.npy", "-o", "out.npy", status=2).stderr


def test_a_window_leaves_a_symbolic_time_axis_alone(pulseline):
    m = Model()
    path = m.save(m.ReduceMax(m.input(["batch", 5, "T"]), [2]))
    assert stream(pulseline, path, m.noise(10, 5), "--window", 5).shape == (2, 5)


def with_speaker(m, x, shape):
    return m.Add(x, m.Unsqueeze(m.input(shape, "side"), [1]))


def with_speaker_number(m, x, shape):
    return m.Add(x, m.Gather(m.noise(3, 4), m.input(shape, "side", TensorProto.INT64)))


def with_start(m, x, shape):
    start = m.Slice(m.input(shape, "side"), [0], [1], [0])
    return m.GRU(
        m.Transpose(x, perm=[1, 0, 2]), m.noise(1, 6, 4), m.noise(1, 6, 2), "", "", start, hidden_size=2
    )


@pytest.mark.parametrize("flags", [(), ("--axis", 1), ("--window", 6)], ids=str)
@pytest.mark.parametrize(
    ("build", "shape"),
    [
        (with_speaker, ["batch", 4]),
        (with_speaker, ["other", 4]),
        (with_speaker, [1, 4]),
        (with_speaker_number, ["batch"]),
        (with_speaker_number, []),
        (with_start, [2, "batch", 2]),
        (with_start, [1, 1, 2]),
    ],
)
def test_an_input_that_is_no_signal_is_told_to_take_a_constant(pulseline, build, shape, flags):
    m = Model()
    path = m.save(build(m, m.input(["batch", "T", 4]), shape))
    np.save("in.npy", m.noise(12, 4))
    said = pulseline("run", path, "in.npy", "-o", "out.npy", *flags, status=2).stderr
    assert "input 'side': it is not a signal" in said and "add --constant side=0 (" in said
    pulseline("run", path, "in.npy", "-o", "out.npy", *flags, "--constant", "side=0")


def test_a_speaker_that_is_given_as_a_file_is_not_streamed_as_one_frame(pulseline):
    m = Model()
    path = m.save(with_speaker(m, m.input(["batch", "T", 4]), ["batch", 4]))
    np.save("in.npy", m.noise(12, 4))
    np.save("side.npy", m.noise(1, 4))
    assert (
        "--constant" in pulseline("run", path, "x=in.npy", "side=side.npy", "-o", "out.npy", status=2).stderr
    )


@pytest.mark.parametrize("name", ["T", "frames"])
def test_a_second_signal_with_time_first_stays_one(pulseline, name):
    m = Model()
    path = m.save(m.Mul(m.input(["batch", "T", 4]), m.input([name, 1], "gain")))
    assert list(pl.load(path).inputs) == ["x", "gain"]


@pytest.mark.parametrize("shape", [["T", "B", 4], ["s0", "s1", 4]])
@pytest.mark.parametrize(
    "build",
    [
        lambda m, x: m.CumSum(x, 0),
        lambda m, x: m.RNN(m.Add(x, m.Tanh(x)), m.noise(1, 2, 4), m.noise(1, 2, 2), hidden_size=2),
    ],
    ids=["a sum", "a recurrent layer behind a join"],
)
def test_time_may_come_before_the_batch(pulseline, shape, build):
    m = Model()
    path, x = m.save(build(m, m.input(shape))), m.noise(7, 1, 4, scale=1)
    assert_same_frames(stream(pulseline, path, x), reference(path, x=x)[0])
