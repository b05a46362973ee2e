"""The ways in which exporters move time about, and those that cannot stream."""

import json

import numpy as np
import pytest
from config.lowering.whole_clip import REFUSED, zeros_like
from config.onnx.models import END, Model, assert_same_frames, check_against_runtime, reference, stream
from onnx import TensorProto


def frame_numbers(m, x):
    return m.Range(0, m.Squeeze(m.length(x, 2)), 1)


def unfolded(m, x):
    starts = m.Range(0, m.Sub(m.Squeeze(m.length(x, 2)), 4), 2)
    taps = m.Gather(x, m.Add(m.Unsqueeze(starts, [1]), [[0, 1, 4]]), axis=2)
    return m.MatMul(taps, m.noise(3))


def assigned_in_place(m, x):
    """x[:, 1:3] = 2 * x[:, :2], as PyTorch writes it."""
    shape = m.Concat([1, 2], m.length(x, 2), axis=0)
    axes = [np.zeros((1, 1, 1), np.int64), np.array([[1], [2]]), frame_numbers(m, x)]
    indices = m.Concat(*(m.Unsqueeze(m.Expand(axis, shape), [-1]) for axis in axes), axis=-1)
    return m.ScatterND(x, indices, m.Mul(m.Slice(x, [0], [2], [1]), 2.0))


def across_frequency(m, x):
    """A bidirectional LSTM over the channels, with time as its batch."""
    zeros = m.ConstantOfShape(m.Concat([2], m.length(x, 2), [3], axis=0))
    y = m.LSTM(
        m.Transpose(x, perm=[1, 2, 0]),
        m.noise(2, 12, 1),
        m.noise(2, 12, 3),
        m.noise(2, 24),
        "",
        zeros,
        zeros,
        direction="bidirectional",
        hidden_size=3,
    )
    return y


def same_padding_in_floats(m, x):
    """As neural codecs pad, so that the last window is whole."""
    length = m.Cast(m.length(x, 2), to=TensorProto.FLOAT)
    extra = m.Cast(m.Sub(m.Mul(m.Ceil(m.Div(length, 4.0)), 4.0), length), to=TensorProto.INT64)
    padded = m.Pad(x, m.Concat([0, 0, 4, 0, 0], extra, axis=0), mode="reflect")
    return m.Conv(padded, m.noise(2, 4, 8), strides=[4])


def last_state(m, x):
    weights = m.noise(1, 12, 4), m.noise(1, 12, 3)
    _, hidden, cell = m.LSTM(m.Transpose(x, perm=[2, 0, 1]), *weights, hidden_size=3, outputs=3)
    return m.Add(hidden, cell)


def custom_cell(m, x):
    settings = {
        "activations": ["HardSigmoid", "ScaledTanh", "Softsign"],
        "activation_alpha": [0.3, 0.9],
        "activation_beta": [0.4, 1.1],
    }
    y = m.LSTM(
        m.Transpose(x, perm=[2, 0, 1]),
        m.noise(1, 12, 4),
        m.noise(1, 12, 3),
        "",
        "",
        "",
        "",
        m.noise(1, 9),
        hidden_size=3,
        clip=0.5,
        input_forget=1,
        **settings,
    )
    return m.Transpose(y, perm=[1, 2, 0, 3])


def spectrum(m, x):
    signal = m.Unsqueeze(m.ReduceSum(x, [1], keepdims=0), [2])
    return m.Transpose(m.STFT(signal, 3, m.noise(10, scale=1), 10), perm=[0, 2, 1, 3])


def complex_spectrum(m, x):
    signal = m.Transpose(m.Slice(x, [0], [2], [1]), perm=[0, 2, 1])
    return m.Transpose(m.STFT(signal, 3, "", 8), perm=[0, 2, 1, 3])


def first(m, x, frames):
    return m.Slice(x, [0], [frames], [2])


ALONG_TIME = {
    "a gather that slides a window": unfolded,
    "assignment to a slice": assigned_in_place,
    "a recurrence across the frame": across_frequency,
    "padding worked out in floats": same_padding_in_floats,
    "a branch on a shape": lambda m, x: m.either(m.Equal(m.length(x, 1), [4]), x, "Tanh", "Relu"),
    "a cell with every attribute": custom_cell,
    "a short-time transform": spectrum,
    "one side of a complex signal's transform": complex_spectrum,
    "zeros joined in front": lambda m, x: m.Conv(
        m.Concat(np.zeros((1, 4, 2), np.float32), x, axis=2), m.noise(2, 4, 3)
    ),
    "the first frame repeated in front": lambda m, x: m.Conv(
        m.Concat(m.Tile(first(m, x, 1), [1, 1, 4]), x, axis=2), m.noise(2, 4, 5)
    ),
    "the first frame before the differences": lambda m, x: m.Concat(
        first(m, x, 1), m.Sub(m.Slice(x, [1], [END], [2]), m.Slice(x, [0], [-1], [2])), axis=2
    ),
    "a cache of any values": lambda m, x: m.Conv(m.Concat(m.noise(1, 4, 2), x, axis=2), m.noise(2, 4, 3)),
    "zeros like the first frames": lambda m, x: m.Concat(zeros_like(m, first(m, x, 2)), x, axis=2),
    "a mirror made by hand": lambda m, x: m.Concat(
        m.Sub(m.Mul(first(m, x, 1), 2.0), m.Gather(m.Slice(x, [1], [4], [2]), [2, 1, 0], axis=2)), x, axis=2
    ),
    "the first frame taken off": lambda m, x: m.Sub(x, m.Unsqueeze(m.Gather(x, 0, axis=2), [2])),
    "a baseline taken off at another rate": lambda m, x: m.Sub(
        m.ConvTranspose(x, m.noise(4, 4, 7), strides=[3]), m.ReduceMean(first(m, x, 6), [2])
    ),
    "zeros like the input": lambda m, x: m.Concat(x, zeros_like(m, x), axis=1),
    "the first frame spread over zeros": lambda m, x: m.Add(zeros_like(m, x), first(m, x, 1)),
    "the first frame spread and filtered": lambda m, x: m.Conv(
        m.Add(zeros_like(m, x), first(m, x, 1)), m.noise(2, 4, 3), pads=[2, 0]
    ),
    "a position signal": lambda m, x: m.Mul(x, m.Sin(m.Cast(frame_numbers(m, x), to=TensorProto.FLOAT))),
    "resize to a computed size": lambda m, x: m.Resize(
        x, "", "", m.Mul(m.Shape(x), [1, 1, 3]), mode="linear"
    ),
    "cubic resize": lambda m, x: m.Resize(m.Unsqueeze(x, [3]), "", [1.0, 1.0, 2.0, 1.0], mode="cubic"),
    "depth to space": lambda m, x: m.DepthToSpace(m.Unsqueeze(x, [3]), blocksize=2, mode="CRD"),
    "the best channels": lambda m, x: m.TopK(x, [2], axis=1, outputs=2)[0],
    "an index that changes": lambda m, x: m.Transpose(
        m.Gather(m.noise(4, 5), m.ArgMax(x, axis=1, keepdims=0)), perm=[0, 2, 1]
    ),
    "a mask": lambda m, x: m.Where(m.Greater(x, 0.1), x, m.Neg(m.Slice(x, [0], [1], [1]))),
    "an outer product a frame": lambda m, x: m.Einsum(x, x, equation="bit,bjt->ijt"),
    "integers shrunk by a fraction": lambda m, x: m.Shrink(
        m.Cast(m.Mul(x, 9.0), to=TensorProto.INT64), bias=0.5
    ),
    "an Lp pool": lambda m, x: m.LpPool(x, kernel_shape=[3], strides=[2], p=3),
    "a split along time": lambda m, x: m.Split(
        x, m.Concat([3], m.Sub(m.length(x, 2), [3]), axis=0), axis=2, outputs=2
    )[1],
    "a tiled constant": lambda m, x: m.Add(
        x, m.Tile(m.noise(1, 4, 1), m.Concat([1, 1], m.length(x, 2), axis=0))
    ),
}

AT_FLUSH = {
    "a pooled classifier": lambda m, x: m.Gemm(m.Flatten(m.GlobalAveragePool(x)), m.noise(4, 3)),
    "an Lp norm": lambda m, x: m.GlobalLpPool(x, p=3),
    "the last frame": lambda m, x: m.Gather(x, -1, axis=2),
    "the last frame, by an index of two axes": lambda m, x: m.Softmax(m.Gather(x, [[-1]], axis=2), axis=-3),
    "the last state": last_state,
    "a sum of products": lambda m, x: m.MatMul(x, m.Transpose(x, perm=[0, 2, 1])),
    "a soft maximum": lambda m, x: m.ReduceLogSumExp(x, [2]),
}


@pytest.mark.parametrize("frames", [24, 37])
@pytest.mark.parametrize("name", [*ALONG_TIME, *AT_FLUSH])
def test_streams_as_the_whole_clip(pulseline, name, frames):
    m = Model()
    path = m.save((ALONG_TIME | AT_FLUSH)[name](m, m.input([1, 4, "T"])))
    check_against_runtime(
        pulseline, path, m.noise(1, 4, frames, scale=1), axis_out=2 if name in ALONG_TIME else None
    )


def test_repeating_the_first_frame_costs_no_lookahead(pulseline):
    m = Model()
    path = m.save(ALONG_TIME["the first frame repeated in front"](m, m.input([1, 4, "T"])))
    assert json.loads(pulseline("inspect", path, "--json").stdout)["outputs"][0]["lookahead"] == 0


def test_zeros_like_the_first_frames_are_all_there_for_a_shorter_clip(pulseline):
    m = Model()
    path = m.save(ALONG_TIME["zeros like the first frames"](m, m.input([1, 4, "T"])))
    assert stream(pulseline, path, np.ones((1, 4), np.float32)).tolist() == [[0] * 4, [0] * 4, [1] * 4]


@pytest.mark.parametrize("name", REFUSED)
def test_what_needs_the_whole_clip_is_refused_and_runs_in_a_window(pulseline, name):
    build, op = REFUSED[name]
    m = Model()
    path = m.save(build(m, m.Tanh(m.input([1, 4, "T"]), name="harmless")))
    x = m.noise(1, 4, 27, scale=1)
    np.save("in.npy", x[0].T)
    message = pulseline("run", path, "in.npy", "-o", "out.npy", status=2).stderr
    assert f"'culprit' ({op})" in message and "--window" in message and "--hop" in message
    report = pulseline("inspect", path, status=2)
    assert "harmless" in report.stdout and "culprit" in report.stdout + report.stderr

    wanted = np.stack([reference(path, x=x[..., start : start + 12])[0] for start in range(0, 16, 5)])
    assert_same_frames(stream(pulseline, path, x[0].T, "--window", 12, "--hop", 5), wanted)
