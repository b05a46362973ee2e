"""Functions that exporters spell out run as one step, however they are spelt."""

import numpy as np
import pytest
from config.onnx.models import Model, check_against_runtime, steps_of

CHANNELS = 21


def mean(m, x):
    return m.ReduceMean(x, [-1])


def variance(m, x):
    return m.Add(mean(m, m.Pow(x, 2.0)), 1e-5)


def centred(m, x):
    return m.Sub(x, mean(m, x))


def layer_norm(m, x):
    c = centred(m, x)
    return m.Add(
        m.Mul(m.Div(c, m.Sqrt(variance(m, c))), m.noise(CHANNELS, scale=1)), m.noise(CHANNELS, scale=1)
    )


def erf_gate(m, x, root=2**0.5):
    return m.Add(m.Erf(m.Div(x, root)), 1.0)


def tanh_gelu(m, x, cubic):
    return m.Mul(m.Mul(x, 0.5), m.Add(1.0, m.Tanh(cubic)))


def side_by_side(m, x, op, **attributes):
    """Two bidirectional layers that step over the 7 rows of a frame, with a first state that is not zero."""
    gates = {"GRU": 3, "LSTM": 4}[op]
    rows = m.Transpose(m.Reshape(x, [-1, 7, 3]), perm=[1, 0, 2])
    layers = []
    for size in (2, 5):
        weights = [m.noise(2, gates * size, depth, scale=1) for depth in (3, size)]
        first = m.Expand(m.noise(2, 1, size, scale=1), m.Concat([2], m.length(rows, 1), [size], axis=0))
        bias = m.noise(2, 2 * gates * size, scale=1)
        layers.append(
            getattr(m, op)(
                rows, *weights, bias, "", first, hidden_size=size, direction="bidirectional", **attributes
            )
        )
    return m.Reshape(m.Transpose(m.Concat(*layers, axis=3), perm=[2, 0, 1, 3]), [1, -1, 98])


SPELLINGS = {
    "LayerNormalization": (
        lambda m, x: m.LayerNormalization(x, m.noise(CHANNELS, scale=1), m.noise(CHANNELS, scale=1)),
        "layer_norm",
    ),
    "layer norm, spelt out": (layer_norm, "layer_norm"),
    "layer norm that centres twice": (
        lambda m, x: m.Div(centred(m, x), m.Sqrt(variance(m, centred(m, x)))),
        "layer_norm",
    ),
    "layer norm far from zero": (lambda m, x: layer_norm(m, m.Add(x, 20.0)), "add layer_norm"),
    "RMS norm, by 1 / root": (
        lambda m, x: m.Mul(m.noise(CHANNELS, scale=1), m.Mul(x, m.Div(1.0, m.Sqrt(variance(m, x))))),
        "rms_norm",
    ),
    "RMS norm, by a power": (lambda m, x: m.Mul(m.Pow(variance(m, x), -0.5), x), "rms_norm"),
    "a norm by another signal's power": (
        lambda m, x: m.Div(m.Abs(x), m.Sqrt(variance(m, x))),
        "abs square reduce elementwise div",
    ),
    "Softmax": (lambda m, x: m.Softmax(m.Mul(x, 30.0)), "mul softmax"),
    "LogSoftmax": (lambda m, x: m.LogSoftmax(x), "log_softmax"),
    "GELU, halved last": (lambda m, x: m.Mul(m.Mul(x, erf_gate(m, x)), 0.5), "gelu"),
    "GELU, halved first": (lambda m, x: m.Mul(erf_gate(m, x), m.Mul(0.5, x)), "gelu"),
    "GELU, with its gate halved": (lambda m, x: m.Mul(x, m.Div(erf_gate(m, x), 2.0)), "gelu"),
    "not quite a GELU": (lambda m, x: m.Mul(m.Mul(x, erf_gate(m, x, 1.41)), 0.5), "elementwise"),
    "GELU by tanh, with a cube": (
        lambda m, x: tanh_gelu(m, x, m.Mul(m.Add(x, m.Mul(m.Pow(x, 3.0), 0.044715)), (2 / np.pi) ** 0.5)),
        "function",
    ),
    "GELU by tanh, factored": (
        lambda m, x: tanh_gelu(
            m, x, m.Mul(m.Mul(x, (2 / np.pi) ** 0.5), m.Add(1.0, m.Mul(m.Mul(0.044715, x), x)))
        ),
        "function",
    ),
    "SiLU": (lambda m, x: m.Mul(x, m.Sigmoid(x)), "silu"),
    "Mish": (lambda m, x: m.Mul(m.Tanh(m.Softplus(x)), x), "mish"),
    "snake": (
        lambda m, x: m.Add(x, m.Mul(m.Pow(m.Sin(m.Mul(x, m.noise(CHANNELS, scale=3))), 2.0), 0.5)),
        "elementwise",
    ),
}


def check_and_list_steps(pulseline, spell):
    m = Model()
    path = m.save(spell(m, m.input([1, "T", CHANNELS])))
    check_against_runtime(
        pulseline, path, m.noise(1, 30, CHANNELS, scale=3), axis_in=1, axis_out=1, pulses=[7]
    )
    return steps_of(pulseline, path)


@pytest.mark.parametrize("name", SPELLINGS)
def test_a_spelt_out_function_is_one_step(pulseline, name):
    spell, steps = SPELLINGS[name]
    assert " ".join(check_and_list_steps(pulseline, spell)) == steps


@pytest.mark.parametrize(("op", "attributes"), [("GRU", {"linear_before_reset": 1}), ("LSTM", {})])
def test_small_cells_across_a_frame_run_as_one(pulseline, op, attributes):
    steps = check_and_list_steps(pulseline, lambda m, x: side_by_side(m, x, op, **attributes))
    assert steps.count(op.lower()) == 1
