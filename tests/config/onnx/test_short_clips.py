"""Numbers that a model works out from the clip's length, on both sides of the length at which they change."""

import numpy as np
import pytest
from config.onnx.models import Model, assert_same_frames, check_against_runtime, reference, stream
from onnx import TensorProto

C = 4


def build(layer):
    m = Model()
    x = m.input([1, C, "T"])
    return m.save(layer(m, x, m.length(x, 2)))


def clip(frames):
    return np.random.default_rng(frames).standard_normal((1, C, frames)).astype(np.float32)


def real(m, number):
    return m.Cast(number, to=TensorProto.FLOAT)


def capped(m, length):
    return real(m, m.Min(length, [6]))


NUMBERS = {
    "a minimum": capped,
    "a maximum": lambda m, t: real(m, m.Max(m.Sub(t, [5]), [1])),
    "a clamp": lambda m, t: m.Clip(real(m, t), 3.0, 6.0),
    "a distance": lambda m, t: real(m, m.Abs(m.Sub(t, [6]))),
    "a rectifier": lambda m, t: m.Relu(m.Sub(6.0, real(m, t))),
    "a sign": lambda m, t: m.Sign(m.Sub(real(m, t), 1.0)),
    "a comparison": lambda m, t: real(m, m.Greater(t, [1])),
    "one length": lambda m, t: real(m, m.Equal(t, [6])),
    "a choice": lambda m, t: m.Where(m.Less(t, [6]), 2.0, 3.0),
    "a truncated quotient": lambda m, t: real(m, m.Div(m.Sub(t, [6]), [2])),
    "a root of a constant": lambda m, t: m.Sqrt(capped(m, t)),
    "a root of a length": lambda m, t: m.Sqrt(real(m, m.Max(t, [6]))),
    "a ratio of lengths": lambda m, t: m.Div(real(m, t), real(m, m.Max(m.Sub(t, [1]), [1]))),
    "one of several": lambda m, t: m.Gather(m.Concat([1.0], capped(m, t), axis=0), 1),
    "a table's entry": lambda m, t: m.Gather(m.noise(7), m.Min(t, [6])),
}

USES = {
    "joined to a mean": lambda m, x, t: m.Concat(
        m.ReduceMean(x, [2]), m.Reshape(capped(m, t), [1, 1, 1]), axis=1
    ),
    "within a sum": lambda m, x, t: m.ReduceSum(m.Div(x, capped(m, t)), [2]),
}


def check_lengths(pulseline, path):
    for frames in (1, 5, 6, 20):
        x = clip(frames)
        assert_same_frames(
            stream(pulseline, path, x[0].T, "--pulse", 7), reference(path, x=x)[0].reshape(1, -1)
        )


@pytest.mark.parametrize("name", NUMBERS)
def test_a_result_at_flush_gets_the_number_for_its_own_clip(pulseline, name):
    check_lengths(pulseline, build(lambda m, x, t: m.Mul(m.ReduceSum(x, [2]), NUMBERS[name](m, t))))


@pytest.mark.parametrize("name", USES)
def test_so_do_other_uses_of_it(pulseline, name):
    check_lengths(pulseline, build(USES[name]))


def test_such_a_number_at_every_frame_is_refused(pulseline):
    path = build(lambda m, x, t: m.Div(x, capped(m, t), name="scale"))
    message = pulseline("inspect", path, status=2).stderr
    assert "node 'scale' (Div): at every frame it needs" in message and "--window" in message


@pytest.mark.parametrize(
    "number",
    [lambda m, t: m.Min(t, [1]), lambda m, t: m.GreaterOrEqual(t, [1]), lambda m, t: m.Greater(t, [0])],
    ids=["minimum", "at_least", "more_than"],
)
def test_a_number_that_is_the_same_for_every_clip_streams(pulseline, number):
    check_against_runtime(
        pulseline, build(lambda m, x, t: m.Mul(x, real(m, number(m, t)))), clip(20), pulses=(7,)
    )
