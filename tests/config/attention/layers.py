"""Small attention layers, for the tests of any folder."""

import numpy as np
from config.onnx.models import Model

WIDTH = 8


def clip(frames):
    return np.random.default_rng(frames).normal(size=(1, frames, WIDTH)).astype(np.float32)


def frame_numbers(m, x):
    return m.Range(0, m.Squeeze(m.length(x, 1)), 1)


def band(m, x, back, ahead=0, chunk=1):
    chunks = m.Div(frame_numbers(m, x), chunk)
    distance = m.Sub(m.Unsqueeze(chunks, [1]), chunks)
    return m.And(m.LessOrEqual(distance, back), m.GreaterOrEqual(distance, -ahead))


def attend(m, x, seen, fill=-np.inf, rotate=lambda y: y):
    queries, keys, values = (m.MatMul(x, m.noise(WIDTH, WIDTH)) for _ in range(3))
    scores = m.MatMul(rotate(queries), m.Transpose(rotate(keys), perm=[0, 2, 1]))
    return m.MatMul(m.Softmax(scores if seen is None else m.Where(seen, scores, fill), axis=-1), values)


def model_of(build, opset=19, frames="time"):
    m = Model(opset=opset)
    return m.save(build(m, m.input([1, frames, WIDTH])))


def stack(layers, **reach):
    def build(m, x):
        seen = band(m, x, **reach)
        for _ in range(layers):
            x = m.Add(x, attend(m, x, seen))
        return x

    return build


def causal(m, x):
    frames = frame_numbers(m, x)
    return attend(m, x, m.LessOrEqual(frames, m.Unsqueeze(frames, [1])))
