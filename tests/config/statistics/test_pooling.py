"""Statistics over all of time, and running ones, against onnxruntime and against float64."""

import numpy as np
import pytest
from config.onnx.models import Model, assert_same_frames, check_against_runtime, stream
from onnx import TensorProto

C = 4


def build(layer):
    m = Model()
    return m.save(layer(m, m.input([1, C, "T"])))


def clip(frames=50):
    return np.random.default_rng(2).standard_normal((1, C, frames)).astype(np.float32)


def count(m, x):
    return m.Cast(m.length(x, 2), to=TensorProto.FLOAT)


def centred(m, x):
    return m.Sub(x, m.ReduceMean(x, [2]))


def pytorch_std(m, x):
    d = centred(m, x)
    return m.Sqrt(m.Div(m.Mul(m.ReduceMean(m.Mul(d, d), [2]), count(m, x)), m.Sub(count(m, x), 1.0)))


def x_vector(m, x):
    x = m.Relu(m.Conv(x, m.noise(6, C, 3), strides=[2]))
    pooled = m.Flatten(m.Concat(m.ReduceMean(x, [2]), pytorch_std(m, x), axis=1))
    return m.Softmax(m.Gemm(pooled, m.noise(12, 5)))


def kurtosis(m, x):
    return m.ReduceMean(m.Pow(m.Div(centred(m, x), pytorch_std(m, x)), 4.0), [2])


def attentive(m, x, heads=C):
    weights = m.Softmax(m.Conv(m.Tanh(x), m.noise(heads, C, 1, scale=3)), axis=2)
    mean = m.ReduceSum(m.Mul(weights, x), [2])
    variance = m.ReduceSum(m.Mul(weights, m.Pow(m.Sub(x, mean), 2.0)), [2])
    return m.Concat(mean, m.Sqrt(m.Clip(variance, 1e-12)), axis=1)


def softmax_spelt_out(m, x):
    powers = m.Exp(m.Sub(x, m.ReduceMax(x, [2])))
    return m.ReduceSum(m.Mul(m.Div(powers, m.ReduceSum(powers, [2])), m.Mul(x, x)), [2])


def masked(m, x):
    mask = m.Cast(m.Greater(x, -0.5), to=TensorProto.FLOAT)
    weights = m.Div(mask, m.ReduceSum(mask, [2]))
    return m.ReduceSum(m.Mul(weights, m.Pow(m.Sub(x, m.ReduceSum(m.Mul(weights, x), [2])), 2.0)), [2])


POOLS = {
    "x-vector": x_vector,
    "kurtosis": kurtosis,
    "attentive": attentive,
    "one weight a frame": lambda m, x: attentive(m, x, 1),
    "weights by a product": lambda m, x: m.MatMul(x, m.Transpose(m.Softmax(x, axis=2), perm=[0, 2, 1])),
    "einsum": lambda m, x: m.Einsum(m.Softmax(m.ReduceSum(x, [1], keepdims=0)), x, equation="bt, bct -> cb"),
    "heads": lambda m, x: m.ReduceSum(m.Mul(*(m.Reshape(y, [2, 2, -1]) for y in (m.Softmax(x), x))), [2]),
    "softmax spelt out": softmax_spelt_out,
    "masked": masked,
    "covariance": lambda m, x: m.MatMul(d := centred(m, x), m.Transpose(d, perm=[0, 2, 1])),
    "global pools": lambda m, x: m.GlobalAveragePool(m.Pow(m.Sub(m.GlobalAveragePool(x), x), 2.0)),
    "norm": lambda m, x: m.Div(m.ReduceL2(centred(m, x), [2]), m.Sqrt(count(m, x))),
    "all axes": lambda m, x: m.ReduceMean(m.Pow(m.Sub(x, m.ReduceMean(x)), 2.0)),
    "expanded mean": lambda m, x: m.ReduceSumSquare(
        m.Sub(x, m.Expand(m.ReduceMean(x, [2]), m.Shape(x))), [1, 2]
    ),
    "sum by length": lambda m, x: m.Mul(m.ReduceSum(x, [2]), m.Div(count(m, x), m.Sub(count(m, x), 1.0))),
    "all frames masked": lambda m, x: m.ReduceSum(
        m.Mul(m.Softmax(m.Where(m.Greater(x, 9.0), x, np.finfo(np.float32).min), axis=2), x), [2]
    ),
    "a gain of zero": lambda m, x: m.ReduceMean(m.Mul(m.Exp(m.Mul(centred(m, x), 0.0)), x), [2]),
    "length first": lambda m, x: m.ReduceSum(m.Div(x, count(m, x)), [2]),
}


@pytest.mark.parametrize("name", POOLS)
def test_statistics_come_at_flush(pulseline, name):
    check_against_runtime(pulseline, build(POOLS[name]), clip(), axis_out=None, pulses=(7,))


def test_a_deviation_keeps_its_digits_on_a_long_stream_with_an_offset(pulseline):
    x = clip(200_000)[0].T * np.float32([1, 1e-2, 1, 0]) + np.float32([0, 1e4, -1e6, 0.1])
    found = stream(pulseline, build(pytorch_std), x)[0]
    # The model's own mean is a float32, which is up to 0.03 from the true one at a million.
    mean = x.mean(axis=0, dtype=float).astype(np.float32)
    np.testing.assert_allclose(
        found, np.sqrt(((x - mean.astype(float)) ** 2).sum(axis=0) / (len(x) - 1)), 1e-6
    )
    assert found[3] == 0


def test_the_variance_of_one_frame_is_not_negative(pulseline):
    m = Model()
    path = m.save(m.Sqrt(masked(m, m.input([1, 256, "T"]))))
    x = m.noise(1, 256, 9, scale=1) - 2
    x[..., 4] += 3
    check_against_runtime(pulseline, path, x, axis_out=None, pulses=(7,))


def test_attention_weights_do_not_overflow(pulseline):
    x = clip() * 1000
    check_against_runtime(pulseline, build(POOLS["weights by a product"]), x, axis_out=None, pulses=(7,))


def test_statistics_save_and_resume(pulseline):
    path, x = build(lambda m, x: m.Concat(attentive(m, x), pytorch_std(m, x), axis=1)), clip()[0].T
    stream(pulseline, path, x[:23], "--save-state", "state")
    assert (
        stream(pulseline, path, x[23:], "--load-state", "state").tobytes()
        == stream(pulseline, path, x).tobytes()
    )


@pytest.mark.parametrize(
    "layer",
    [
        centred,
        lambda m, x: m.ReduceMean(m.Abs(centred(m, x)), [2]),
        lambda m, x: m.ReduceSum(centred(m, x), [1]),
        lambda m, x: m.Conv(centred(m, x), m.noise(2, C, 1)),
        lambda m, x: m.Softmax(x, axis=2),
    ],
)
def test_what_needs_a_statistic_at_every_frame_is_still_refused(pulseline, layer):
    assert "reduces over all of time" in pulseline("inspect", build(layer), status=2).stderr


def log_cum_sum_exp(m, x):
    """As PyTorch exports it."""
    greatest = m.ReduceMax(x, [2])
    return m.Add(m.Log(m.CumSum(m.Exp(m.Sub(x, greatest)), 2)), greatest)


def log_cum_sum_exp_in_parts(m, x):
    greatest = m.ReduceMax(x, keepdims=0)
    return m.Sub(m.Log(m.CumSum(m.Exp(m.Add(m.Neg(greatest), x)), -1)), m.Mul(greatest, -1.0))


@pytest.mark.parametrize(
    "layer", [log_cum_sum_exp, log_cum_sum_exp_in_parts, lambda m, x: m.LogCumSumExp(x, axis=2)]
)
def test_logcumsumexp_streams_over_any_range(pulseline, layer):
    x = clip(2000)[0].T + np.linspace(-2000, 2000, 2000, dtype=np.float32)[:, None]
    np.testing.assert_allclose(
        stream(pulseline, build(layer), x), np.logaddexp.accumulate(x.astype(float)), 1e-6, 1e-6
    )
    pulseline("verify", "model.onnx", "in.npy")


@pytest.mark.parametrize("starts_from_state", [False, True])
def test_a_parallel_scan_in_logarithms_keeps_its_digits(pulseline, starts_from_state):
    """minGRU, as its paper writes it. The running sum reaches -16,000, where a float32 has steps of 0.002."""

    def layer(m, x):
        kept, values = m.CumSum(m.Neg(m.Softplus(x)), 2), m.Sub(x, m.Softplus(m.Neg(x)))
        if starts_from_state:
            kept = m.Pad(kept, [0, 0, 1, 0, 0, 0])
            values = m.Concat(np.full((1, C, 1), np.log(0.5)), values, axis=2)
        y = m.Exp(m.Add(kept, log_cum_sum_exp(m, m.Sub(values, kept))))
        return m.Slice(y, [1], [2**62], [2]) if starts_from_state else y

    x = clip(20_000)[0].T
    gates = 1 / (1 + np.exp(-x.astype(float)))
    wanted = [np.full(C, 0.5 * starts_from_state)]
    for z, value in zip(gates, np.exp(x)):
        wanted.append((1 - z) * wanted[-1] + z * value)
    assert_same_frames(stream(pulseline, build(layer), x), np.stack(wanted[1:]), 1e-6)
