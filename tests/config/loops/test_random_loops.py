"""Random bodies, as a Scan and as a Loop, along time and in windows, against onnxruntime."""

import numpy as np
import pytest
from config.loops.bodies import C, build
from config.onnx.models import assert_same_frames, check_against_runtime, reference, stream

pytestmark = pytest.mark.slow


def random_layer(m, x):
    pick = m.random.integers
    is_linear = pick(2)
    states = [m.noise(1, C) for _ in range(pick(1, 4))]

    def step(*values):
        """Each op is a contraction, so that rounding does not grow from step to step."""
        *values, u = values
        ops = [
            lambda a, b: m.Mul(m.Add(a, b), 0.45),
            lambda a, b: m.Div(m.Sub(a, b), 2.5),
            lambda a, _: m.Add(m.Mul(m.Sigmoid(u), m.Mul(a, 0.9)), m.dense(u)),
            lambda a, _: m.Sub(u, m.Mul(m.noise(C, scale=0.9), m.Neg(a))),
            lambda a, _: m.Gather(a, m.random.permutation(C), axis=1),
            lambda a, b: m.Concat(m.Slice(a, [0], [1], [1]), m.Slice(b, [1], [C], [1]), axis=1),
            lambda a, _: m.Mul(m.Gather(a, [pick(C)], axis=1), m.Tanh(u)),
            lambda a, _: m.Reshape(m.Transpose(m.Reshape(a, [2, 2])), [1, C]),
            lambda _, __: u,
            lambda a, b: m.Max(a, m.Mul(b, 0.5)),
            lambda a, _: m.Tanh(m.Mul(m.dense(a), 0.5)),
        ]
        for _ in range(pick(2, 9)):
            op = ops[pick(len(ops) - 2 * is_linear)]
            values.append(op(values[-1 - pick(len(states))], values[pick(len(values))]))
        following = [values[-1 - pick(len(states) + 1)] for _ in states]
        return *following, m.Add(values[pick(len(values))], m.Add(following[0], u))

    x = m.Transpose(
        m.Conv(m.Transpose(x, perm=[0, 2, 1]), m.noise(C, C, 3), pads=[1, pick(2)]), perm=[0, 2, 1]
    )
    if pick(2):
        return m.scan(states, [x], step)[-1]
    return m.batch_first(m.loop(m.frames(x), states, lambda t, *h: step(*h, m.Gather(x, t, axis=1)))[-1])


@pytest.mark.parametrize("seed", range(24))
def test_a_random_loop(pulseline, seed):
    path = build(random_layer, seed)
    x = np.random.default_rng(seed).standard_normal((1, 40, C)).astype(np.float32)
    check_against_runtime(pulseline, path, x, 1, 1, pulses=(1 + seed % 9,))
    wanted = np.stack([reference(path, x=window)[0] for window in np.split(x, 2, axis=1)])
    assert_same_frames(stream(pulseline, path, x[0], "--window", 20), wanted)
