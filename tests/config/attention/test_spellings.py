"""Softmaxes, caps, tables and padding masks, as published models write them."""

import numpy as np
import pytest
from config.attention.layers import WIDTH, attend, band, clip, frame_numbers, model_of
from config.onnx.models import END, Model, assert_same_frames, check_against_runtime, reference, stream
from onnx import TensorProto
from support.pipelines import save_pipeline

FLOAT, INT64 = TensorProto.FLOAT, TensorProto.INT64


def heads(m, x):
    """[1, 2, time, 4]"""
    return m.Transpose(m.Reshape(m.MatMul(x, m.noise(WIDTH, WIDTH)), [1, -1, 2, 4]), perm=[0, 2, 1, 3])


def joined(m, y):
    return m.Reshape(m.Transpose(y, perm=[0, 2, 1, 3]), [1, -1, WIDTH])


def product(m, queries, keys):
    return m.MatMul(queries, m.Transpose(keys, perm=[0, 1, 3, 2]))


def layer(weigh):
    """`weigh(m, x, scores, values)` does the rest of attention."""
    return model_of(lambda m, x: joined(m, weigh(m, x, product(m, heads(m, x), heads(m, x)), heads(m, x))))


def masked(m, x, scores):
    return m.Where(band(m, x, 4, 1), scores, -np.inf)


def centred(m, scores):
    return m.Sub(scores, m.ReduceMax(scores, [-1]))


def shares(m, powers):
    return m.Div(powers, m.ReduceSum(powers, [-1]))


def distance(m, x):
    frames = m.Cast(frame_numbers(m, x), to=FLOAT)
    return m.Sub(frames, m.Unsqueeze(frames, [1]))


def capped(m, scores):
    return m.Mul(m.Tanh(m.Div(scores, 1.5)), 1.5)


def alibi(m, x):
    return m.Mul(distance(m, x), [[[0.5]], [[0.125]]])


def by_query_and_distance(m, x):
    rows = m.Cast(m.Add(m.Clip(distance(m, x), -2.0, 2.0), 2.0), to=INT64)
    return m.Einsum(heads(m, x), m.Gather(m.noise(5, 4, scale=2), rows), equation="bhld,lrd->bhlr")


def without_kept_axes(m, x, scores):
    scores = masked(m, x, scores)
    powers = m.Exp(m.Sub(scores, m.Unsqueeze(m.ReduceMax(scores, [3], keepdims=0), [3])))
    return m.Div(powers, m.Unsqueeze(m.ReduceSum(powers, [3], keepdims=0), [3]))


WEIGHTS = {
    "exp and sum": lambda m, x, s: shares(m, m.Exp(masked(m, x, s))),
    "less the maximum": lambda m, x, s: shares(m, m.Exp(centred(m, masked(m, x, s)))),
    "without kept axes": without_kept_axes,
    "the maximum before a softmax": lambda m, x, s: m.Softmax(masked(m, x, m.Mul(centred(m, s), 3.0))),
    "powers times a mask": lambda m, x, s: shares(
        m, m.Mul(m.Exp(centred(m, s)), m.Cast(band(m, x, 3), to=FLOAT))
    ),
    "powers zeroed": lambda m, x, s: shares(m, m.Where(band(m, x, 1, chunk=3), m.Exp(s), 0.0)),
    "a cap after a bias": lambda m, x, s: m.Softmax(masked(m, x, capped(m, m.Add(s, alibi(m, x))))),
    "a cap between biases": lambda m, x, s: m.Softmax(
        masked(m, x, m.Add(m.Mul(capped(m, m.Add(s, by_query_and_distance(m, x))), -2.0), alibi(m, x)))
    ),
    "a cap between masks": lambda m, x, s: m.Softmax(
        masked(m, x, capped(m, m.Where(band(m, x, 2), s, -np.inf)))
    ),
}


def check(pulseline, path):
    check_against_runtime(pulseline, path, 3 * clip(19), axis_in=1, axis_out=1)


@pytest.mark.parametrize("spelling", WEIGHTS)
def test_weights_stream_however_they_are_written(pulseline, spelling):
    check(pulseline, layer(lambda m, x, scores, values: m.MatMul(WEIGHTS[spelling](m, x, scores), values)))


def test_the_sum_may_divide_the_weighted_values(pulseline):
    def weigh(m, x, scores, values):
        powers = m.Exp(centred(m, masked(m, x, scores)))
        return m.Div(m.MatMul(powers, values), m.ReduceSum(powers, [-1]))

    check(pulseline, layer(weigh))


def over_swapped_heads(m, x, scores):
    powers = m.Exp(masked(m, x, scores))
    return m.Div(powers, m.Gather(m.ReduceSum(powers, [-1]), [1, 0], axis=1))


def over_one_more(m, x, scores):
    powers = m.Exp(masked(m, x, scores))
    return m.Div(powers, m.Add(m.ReduceSum(powers, [-1]), 1.0))


NO_SOFTMAX = {
    "no sum": lambda m, x, s: m.Exp(masked(m, x, s)),
    "the sum of other powers": lambda m, x, s: m.Div(m.Exp(masked(m, x, s)), m.ReduceSum(m.Exp(s), [-1])),
    "the sum of another head": over_swapped_heads,
    "the sum and one": over_one_more,
    "the maximum over queries": lambda m, x, s: m.Softmax(masked(m, x, m.Sub(s, m.ReduceMax(s, [2])))),
    "a cap after the maximum": lambda m, x, s: m.Softmax(masked(m, x, capped(m, centred(m, s)))),
    "a cap after the only mask": lambda m, x, s: m.Softmax(capped(m, masked(m, x, s))),
}


@pytest.mark.parametrize("spelling", NO_SOFTMAX)
def test_what_is_almost_a_softmax_over_a_band_is_refused(pulseline, spelling):
    path = layer(lambda m, x, scores, values: m.MatMul(NO_SOFTMAX[spelling](m, x, scores), values))
    assert "--window" in pulseline("inspect", path, status=2).stderr


def rotated(m, y, cosine, sine):
    first, second = m.Split(y, axis=-1, outputs=2, num_outputs=2)
    return m.Add(m.Mul(y, cosine), m.Mul(m.Concat(m.Neg(second), first, axis=-1), sine))


def with_stored_angles(frames, angles_of):
    """An export for one length, whose mask and tables are constants."""
    steps = np.arange(frames)
    angles = np.tile(angles_of(steps[:, None].astype(np.float32)), 2)
    seen = np.abs(steps[:, None] - steps - 2) <= 2

    def build(m, x):
        return attend(m, x, seen, rotate=lambda y: rotated(m, y, np.cos(angles), np.sin(angles)))

    return model_of(build, frames=frames)


def steady_angles(steps):
    return steps * np.float32([1, 0.0316, 1e-3, 1e-6])


def test_stored_rotary_tables_go_on_for_ever(pulseline):
    lap = 4 * clip(16)
    wanted = reference(with_stored_angles(32, steady_angles), x=np.tile(lap, (1, 2, 1)))[0][0]
    path = with_stored_angles(24, steady_angles)
    found = stream(pulseline, path, np.tile(lap[0], (2**14, 1)), "--axis", 1, "--pulse", 1024)
    assert_same_frames(found[:32], wanted)
    # Scores depend on distance alone, so every lap but the first is the same.
    assert_same_frames(found[-16:], wanted[16:])


def test_stored_tables_that_are_no_steady_rotation_bound_the_stream(pulseline):
    path = with_stored_angles(24, lambda steps: steady_angles(np.minimum(steps, 22)))
    check_against_runtime(pulseline, path, clip(24), axis_in=1, axis_out=1, flags=("--axis", 1))
    np.save("in.npy", clip(25)[0])
    said = pulseline("run", path, "in.npy", "-o", "out.npy", "--axis", 1, status=1).stderr
    assert "table of 24 positions" in said


def mimi(m, x, attention_mask):
    """Layer scale, a sliding window and a padding mask, with positions counted from that mask."""
    positions = m.Cast(m.Sub(m.CumSum(attention_mask, 1), 1), to=FLOAT)
    angles = m.Transpose(m.MatMul([[[1.0], [0.01]]], m.Unsqueeze(positions, [1])), perm=[0, 2, 1])
    cosine, sine = (m.Unsqueeze(f(m.Concat(angles, angles, axis=-1)), [1]) for f in (m.Cos, m.Sin))
    least = np.finfo(np.float32).min
    window = m.Unsqueeze(m.Where(band(m, x, 5), 0.0, least), [0, 1])
    padding = m.Equal(m.Add(window, m.Cast(m.Unsqueeze(attention_mask, [1, 2]), to=FLOAT)), 0.0)
    mask = m.Slice(m.Where(padding, least, window), [0], m.length(x, 1), [3])
    normed = m.LayerNormalization(x, m.noise(WIDTH))
    queries, keys = (rotated(m, heads(m, normed), cosine, sine) for _ in range(2))
    weights = m.Softmax(m.Add(m.Mul(product(m, queries, keys), 0.5), mask))
    return m.Add(x, m.Mul(m.noise(WIDTH), joined(m, m.MatMul(weights, heads(m, normed)))))


def fastconformer(m, x, length):
    """As in NeMo: subsampling, a chunked_limited mask, rel_shift, and fills around the softmax."""
    x = m.Conv(m.Transpose(x, perm=[0, 2, 1]), m.noise(WIDTH, WIDTH, 3), strides=[2], pads=[2, 1])
    x = m.Transpose(x, perm=[0, 2, 1])
    length = m.Cast(m.Floor(m.Add(m.Div(m.Add(m.Cast(length, to=FLOAT), 0.0), 2.0), 1.0)), to=INT64)
    count = m.length(x, 1)
    valid = m.Less(m.Expand(frame_numbers(m, x), [1, 1]), m.Unsqueeze(length, [-1]))
    pairs = m.Tile(m.Unsqueeze(valid, [1]), m.Concat([1], count, [1], axis=0))
    pairs = m.And(pairs, m.Transpose(pairs, perm=[0, 2, 1]))
    hidden = m.Unsqueeze(m.Not(m.And(pairs, m.Unsqueeze(band(m, x, 2, chunk=3), [0]))), [1])

    last = m.Sub(m.Squeeze(count), 1)
    offsets = m.Cast(m.Range(last, m.Sub(m.Neg(last), 1), -1), to=FLOAT)
    angles = m.Mul(m.Unsqueeze(offsets, [1]), [1.0, 0.1, 0.01, 0.001])
    table = heads(m, m.Unsqueeze(m.Concat(m.Sin(angles), m.Cos(angles), axis=1), [0]))
    queries = heads(m, x)
    by_row = product(m, m.Add(queries, m.noise(2, 1, 4)), table)
    padded = m.Reshape(m.Pad(by_row, [0, 0, 0, 1, 0, 0, 0, 0]), m.Concat([1, 2, -1], count, axis=0))
    shifted = m.Slice(m.Reshape(m.Slice(padded, [1], [END], [2]), m.Shape(by_row)), [0], count, [3])
    scores = m.Div(m.Add(product(m, m.Add(queries, m.noise(2, 1, 4)), heads(m, x)), shifted), 2.0)
    weights = m.Where(hidden, 0.0, m.Softmax(m.Where(hidden, -10000.0, scores)))
    x = m.Add(x, joined(m, m.MatMul(weights, heads(m, x))))

    y = m.Where(m.Unsqueeze(m.Not(valid), [1]), 0.0, m.Transpose(x, perm=[0, 2, 1]))
    y = m.Conv(y, m.noise(WIDTH, 1, 3), group=WIDTH, pads=[2, 0])
    return m.Add(x, m.Transpose(y, perm=[0, 2, 1]))


@pytest.mark.parametrize(
    ("build", "name", "shape", "remedy", "words"),
    [
        (
            mimi,
            "attention_mask",
            ["batch", "time"],
            {"constants": {"attention_mask": 1}},
            '{"attention_mask": 1}',
        ),
        (mimi, "attention_mask", [1, "total"], {"constants": {"attention_mask": 1}}, '{"attention_mask": 1}'),
        (fastconformer, "length", ["batch"], {"lengths": ["length"]}, '"lengths": ["length"]'),
        (fastconformer, "length", [1], {"lengths": ["length"]}, '"lengths"'),
    ],
)
def test_a_padding_input_is_refused_with_a_remedy_that_works(pulseline, build, name, shape, remedy, words):
    m = Model()
    path = m.save(build(m, m.input(["batch", "time", WIDTH]), m.input(shape, name, INT64)))
    assert words in pulseline("inspect", path, status=2).stderr
    mended = save_pipeline([{"op": "model", "file": path} | remedy], inputs={"x": {"channels": WIDTH}})
    for frames in (4, 31):
        padding = np.array([frames]) if name == "length" else np.ones((1, frames), np.int64)
        wanted = reference(path, x=clip(frames), **{name: padding})[0][0]
        assert_same_frames(stream(pulseline, mended, clip(frames)[0], "--pulse", 2), wanted)
