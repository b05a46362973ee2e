"""Scatters and gathers along time: PyTorch's exports, what they cost in delay, and what is refused."""

import json
from pathlib import Path

import numpy as np
import pytest
from config.onnx.models import END, Model, assert_same_frames, check_against_runtime, stream
from onnx import TensorProto


def count(m, x):
    return m.Squeeze(m.length(x, 2))


def numbers(m, x):
    return m.Range(0, count(m, x), 1)


def real(m, x):
    return m.Cast(x, to=TensorProto.FLOAT)


def write(m, x, at, updates, **attributes):
    return m.ScatterElements(x, m.Expand(at, m.Shape(updates)), updates, axis=2, **attributes)


def inverse_stft(m, spectra, window, hop):
    """As PyTorch's default exporter writes torch.istft, with the int32 indices that onnxruntime rejects."""
    size = len(window)
    frames = m.DFT(m.Transpose(spectra, perm=[0, 2, 1, 3]), size, 2, inverse=1, onesided=1)
    frames = m.Mul(m.Squeeze(frames, [-1]), window)
    length = m.Add(m.Mul(m.Sub(count(m, spectra), 1), hop), size)
    samples = m.Range(np.int32(0), m.Cast(length, to=TensorProto.INT32), np.int32(1))
    starts = m.Unsqueeze(m.Range(0, m.Sub(length, size - 1), hop), [1])
    at = m.Reshape(m.Gather(samples, m.Add(starts, np.arange(size))), [-1, 1])
    zeros = m.ConstantOfShape(m.Concat(m.Reshape(length, [1]), [2], axis=0))

    def added(x):
        total = m.ScatterND(zeros, at, m.Transpose(m.Reshape(x, [2, -1])), reduction="add")
        return m.Slice(total, [size // 2], m.Reshape(m.Sub(length, size // 2), [1]), [0])

    return m.Div(added(frames), added(m.Expand(window**2, m.Shape(frames))))


@pytest.mark.parametrize("exporter", ["torchscript", "dynamo"])
def test_exports_give_what_pytorch_does(pulseline, export, exporter):
    export(Path(__file__).with_name("torch_indexing.py"), exporter)
    for length, pulse in [(4, 1), (37, 5)]:
        wanted = dict(np.load(f"{length}.npz"))
        np.save("in.npy", wanted.pop("x")[0].T)
        outputs = (word for name in wanted for word in ("-o", f"{name}={name}.npy"))
        pulseline("run", "forms.onnx", "in.npy", *outputs, "--pulse", pulse)
        for name, whole in wanted.items():
            print(name, length)
            assert_same_frames(np.load(f"{name}.npy"), whole[0].T)

    case = np.load("istft.npz")
    m = Model(opset=20)
    path = m.save(inverse_stft(m, m.input([2, 9, "T", 2]), case["window"], 6))
    assert_same_frames(stream(pulseline, path, np.moveaxis(case["spectra"], 2, 0)), case["signal"].T)


def interpolated(m, x):
    outputs = real(m, m.Range(0, m.Mul(count(m, x), 3), 1))
    source = m.Max(m.Sub(m.Mul(m.Add(outputs, 0.5), 1 / 3), 0.5), 0.0)
    below = m.Cast(source, to=TensorProto.INT64)
    above = m.Min(m.Add(below, 1), m.Sub(count(m, x), 1))
    a, b = (m.Gather(x, at, axis=2) for at in (below, above))
    return m.Add(a, m.Mul(m.Sub(b, a), m.Sub(source, real(m, below))))


def last(m, x, frames, axis=2):
    return m.Slice(x, [-frames], [END], [axis])


LOOKAHEADS = {
    "a write of the past": (
        lambda m, x: write(m, x, m.Range(1, count(m, x), 1), m.Slice(x, [0], [-1], [2])),
        0,
    ),
    "a write of the future": (
        lambda m, x: write(m, x, m.Range(0, m.Sub(count(m, x), 2), 1), m.Slice(x, [2], [END], [2])),
        2,
    ),
    "an overlap-add": (
        lambda m, x: m.Col2Im(x, m.Add(m.Mul(m.length(x, 2), [2]), [2]), [4], strides=[2]),
        0,
    ),
    "a fade of the last frames": (
        lambda m, x: write(m, x, last(m, numbers(m, x), 3, 0), m.Mul(last(m, x, 3), [0.7, 0.4, 0.1])),
        3,
    ),
    "the last frame repeated": (lambda m, x: m.Concat(x, last(m, x, 1), axis=2), 0),
    "a mask of all but two frames": (
        lambda m, x: m.Where(m.Less(numbers(m, x), m.Sub(count(m, x), 2)), x, 0.0),
        2,
    ),
    "linear interpolation": (interpolated, 1),
}


@pytest.mark.parametrize("name", LOOKAHEADS)
def test_it_waits_no_longer_than_it_must(pulseline, name):
    build, lookahead = LOOKAHEADS[name]
    m = Model()
    path = m.save(build(m, m.input([1, 4, "T"])))
    check_against_runtime(pulseline, path, m.noise(1, 4, 23, scale=1))
    assert json.loads(pulseline("inspect", path, "--json").stdout)["outputs"][0]["lookahead"] == lookahead


def test_interpolation_keeps_its_phase_on_a_long_clip(pulseline):
    m = Model()
    x = np.resize(np.float32([0, 3]), 200_000)
    found = stream(pulseline, m.save(interpolated(m, m.input([1, 1, "T"]))), x)
    np.testing.assert_allclose(found.ravel()[-7:], [2, 1, 0, 1, 2, 3, 3], atol=1e-6)


def test_a_write_in_place_replaces_what_is_not_finite(pulseline):
    m = Model()
    x = m.input([1, 1, "T"])
    path = m.save(write(m, m.Log(x), m.Range(0, count(m, x), 2), m.Slice(x, [0], [END], [2], [2])))
    assert stream(pulseline, path, np.float32([0, 1, -1, 1, -2])).ravel().tolist() == [0, 0, -1, 0, -2]


def test_a_clip_too_short_for_its_last_frames_gives_none(pulseline):
    m = Model()
    x = m.input([1, 1, "T"])
    path = m.save(m.Concat(x, last(m, x, 3), axis=2))
    assert stream(pulseline, path, np.float32([1, 2, 3])).ravel().tolist() == [1, 2, 3, 1, 2, 3]
    assert stream(pulseline, path, np.float32([1, 2])).size == 0


def test_a_write_at_one_end_may_be_long(pulseline):
    m = Model()
    x = m.input([1, 1, "T"])
    ramp = np.linspace(0, 1, 5000, dtype=np.float32)[None, None]
    path = m.save(write(m, x, last(m, numbers(m, x), 5000, 0), ramp))
    check_against_runtime(pulseline, path, m.noise(1, 1, 5100, scale=1), pulses=(64,))


def halves(m, x):
    return m.Div(numbers(m, x), 2)


def twice(m, x):
    return m.Concat(*[m.Unsqueeze(x, [3])] * 2, axis=3)


def pairs(m, x):
    """Each frame twice, to go to its own place and to the next."""
    at = m.Reshape(m.Add(m.Unsqueeze(numbers(m, x), [1]), [0, 1]), [-1])
    return m.Pad(x, [0, 0, 0, 0, 0, 1]), at, m.Reshape(twice(m, x), [1, 4, -1])


REFUSED = {
    "a reversal": (
        lambda m, x: m.Gather(x, m.Sub(m.Sub(count(m, x), 1), numbers(m, x)), axis=2),
        "do not advance steadily",
    ),
    "the first half, slowed down": (lambda m, x: m.Gather(x, halves(m, x), axis=2), "a share of the clip"),
    "a shift that wraps round": (
        lambda m, x: m.Gather(x, m.Mod(m.Add(numbers(m, x), 1), count(m, x)), axis=2),
        "do not advance steadily",
    ),
    "a clamp short of the end": (
        lambda m, x: m.Gather(x, m.Min(numbers(m, x), m.Sub(count(m, x), 3)), axis=2),
        "not simply the last one",
    ),
    "a read past the end": (
        lambda m, x: m.Gather(x, m.Max(m.Add(numbers(m, x), 1), 3), axis=2),
        "past the end",
    ),
    "a write past the end": (lambda m, x: write(m, x, m.Add(numbers(m, x), 1), x), "past the end"),
    "a write from the end": (lambda m, x: write(m, x, m.Sub(numbers(m, x), 1), x), "counted from the end"),
    "writes that collide": (lambda m, x: write(m, *pairs(m, x)), "scatter_add"),
    "an overlap that multiplies": (lambda m, x: write(m, *pairs(m, x), reduction="mul"), "does not add"),
    "the last frames written first": (lambda m, x: write(m, x, [0, 1], last(m, x, 2)), "that end's frames"),
    "a mask of half the clip": (
        lambda m, x: m.Where(m.Less(numbers(m, x), m.Div(count(m, x), 2)), x, 0.0),
        "length of the clip",
    ),
    "a mask by whether the clip is long": (
        lambda m, x: m.Where(m.Less(m.Add(numbers(m, x), count(m, x)), 20), x, 0.0),
        "length of the clip",
    ),
    "a crop whose start goes round with the length": (
        lambda m, x: m.Slice(x, m.Mul(m.Div(m.length(x, 2), [2]), [-2]), [END], [2]),
        "depends on the length",
    ),
    "the last frames as an output": (lambda m, x: last(m, x, 3), "as a cache does"),
    "the last frames at every frame": (
        lambda m, x: m.Add(x, m.ReduceMean(last(m, x, 3), [2])),
        "needs the last frames",
    ),
    "a fold to a fixed size": (lambda m, x: m.Col2Im(x, [26], [4], strides=[2]), "fixes the length"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_what_cannot_stream_is_refused(pulseline, name):
    build, cause = REFUSED[name]
    m = Model()
    path = m.save(build(m, m.input([1, 4, "T"])))
    np.save("in.npy", np.zeros((12, 4)))
    assert cause in pulseline("run", path, "in.npy", "-o", "out.npy", status=2).stderr
