"""Random ops: their distributions, and that a value depends only on the seed, the node and the frame."""

import numpy as np
import pytest
from config.loops.bodies import C, Looping, build, twice, zeros
from config.onnx.models import stream
from onnx import TensorProto
from scipy import stats
from support.pipelines import save_pipeline

SILENCE = np.zeros((5000, C), np.float32)


@pytest.mark.parametrize(
    ("layer", "distribution"),
    [
        (lambda m, x: m.RandomNormalLike(x, mean=2.0, scale=3.0, seed=4.0), stats.norm(2, 3)),
        (
            lambda m, x: m.RandomUniformLike(m.ConstantOfShape(m.Shape(x)), low=-1.0, high=4.0),
            stats.uniform(-1, 5),
        ),
        (lambda m, x: m.Sub(m.RandomNormalLike(x), m.RandomNormalLike(x)), stats.norm(0, 2**0.5)),
        (
            lambda m, x: m.scan([zeros()], [x], lambda _, u: twice(m.RandomNormal(shape=[1, C])))[1],
            stats.norm(),
        ),
    ],
)
def test_draws_are_independent_and_have_their_distribution(pulseline, layer, distribution):
    y = stream(pulseline, build(layer), SILENCE)
    assert stats.kstest(y.ravel(), distribution.cdf).pvalue > 1e-3
    neighbours = np.hstack([y[1:], y[:-1]]).T
    assert np.abs(np.corrcoef(neighbours) - np.eye(2 * C)).max() < 0.06
    pulseline("verify", "model.onnx", "in.npy")


def multinomial(m, x):
    return m.Multinomial(m.Add(m.Squeeze(x, [0]), np.log([0.1, 0.2, 0.3, 0.4])), sample_size=3)


@pytest.mark.parametrize(
    ("layer", "chances"),
    [
        (lambda m, x: m.Bernoulli(m.Add(x, 0.3)), {0: 0.7, 1: 0.3}),
        (lambda m, x: m.Cast(m.RandomUniformLike(x, high=2.0), to=TensorProto.INT64), {0: 0.5, 1: 0.5}),
        (lambda m, x: m.Dropout(m.Add(x, 3.0), 0.25, True), {0: 0.25, 4: 0.75}),
        (multinomial, {0: 0.1, 1: 0.2, 2: 0.3, 3: 0.4}),
    ],
)
def test_choices_have_their_chances(pulseline, layer, chances):
    values, counts = np.unique(stream(pulseline, build(layer), SILENCE), return_counts=True)
    assert dict(zip(values, counts / counts.sum())) == pytest.approx(chances, abs=0.015)


def with_noise(**attributes):
    m = Looping()
    x = m.input([1, "T", C])
    y = m.Add(x, m.RandomNormalLike(x))
    if attributes.pop("in_loop", False):
        y = m.scan([zeros()], [x], lambda _, u: twice(m.Add(u, m.RandomNormalLike(u))))[1]
    if "state" in attributes:
        y = m.Add(y, m.Mul(m.input([1, 20, C], "h"), 0.0))
        attributes["state"] = {"h": y}
    return save_pipeline([{"op": "model", "file": m.save(y), **attributes}], inputs={"x": {"channels": C}})


@pytest.mark.parametrize(
    "attributes",
    [{}, {"window": 20, "hop": 5}, {"window": 20, "state": {}}, {"window": 20, "hop": 5, "in_loop": True}],
    ids=["along time", "in windows", "with state", "in a loop in windows"],
)
def test_only_the_seed_changes_a_draw(pulseline, attributes):
    x = SILENCE[:100]
    pipeline = with_noise(seed=3, **attributes)
    whole = stream(pulseline, pipeline, x)
    assert len(np.unique(whole)) > 0.99 * whole.size
    assert stream(pulseline, pipeline, x, "--pulse", 3, "--chunk", "random").tobytes() == whole.tobytes()
    first = stream(pulseline, pipeline, x[:47], "--save-state", "state")
    second = stream(pulseline, pipeline, x[47:], "--load-state", "state")
    assert np.concatenate([first, second]).tobytes() == whole.tobytes()
    assert np.isin(stream(pulseline, with_noise(seed=4, **attributes), x), whole).mean() <= 0.01


def test_a_tensor_without_time_is_drawn_once(pulseline):
    y = stream(pulseline, build(lambda m, x: m.Add(x, m.RandomUniform(shape=[C]))), SILENCE[:9], "--seed", 1)
    assert (y == y[0]).all()
    assert len(set(y[0])) == C
