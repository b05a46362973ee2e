"""`pulseline fit` on signals of any scale and offset."""

import numpy as np
import pytest
from scipy.signal import lfilter
from support.pipelines import save_pipeline
from support.signals import noise
from train.devices import filtered, save_onnx, shaped
from train.fitting import FIR

# The input's scale and offset, and then the target's.
WATTS = 500, 900, 0.01, 20
PASCALS = 10, 101_325, 3, 293
TINY = 1e-6, 0, 1e4, -5e4
UNSHIFTED = 1e4, 0, 1e-5, 0


@pytest.mark.parametrize(("x_scale", "x_offset", "y_scale", "y_offset"), [WATTS, PASCALS, TINY, UNSHIFTED])
def test_the_defaults_match_least_squares_in_any_units(fit, run, x_scale, x_offset, y_scale, y_offset):
    u = lfilter([1], [1, -0.8], noise(3000), axis=0)
    y = y_offset + y_scale * (lfilter(0.7 ** np.arange(16), 1, u, axis=0) + 0.02 * noise(3000, seed=1))
    x, y = np.float32(x_offset + x_scale * u), np.float32(y)
    fit(save_pipeline([*FIR, {"op": "add", "value": shaped(1)}]), x, y)
    windows = np.lib.stride_tricks.sliding_window_view((np.float64(x[:, 0]) - x_offset) / x_scale, 16)
    least = np.linalg.lstsq(np.c_[windows, np.ones(len(windows))], np.float64(y[15:]))[1][0]
    assert np.sum((np.float64(run("out.json", x)) - y)[15:] ** 2) < 1.5 * least


BRIEFLY = ["--steps", 600, "--batch", 4, "--segment", 64, "--learning-rate", 0.02]


def two_layers(activation="tanh", **bias):
    first = {"name": "first", "op": "conv", "weights": shaped(6, 1, 4), "padding": "causal"}
    return [
        first | bias,
        {"op": activation},
        {"name": "last", "op": "conv", "weights": shaped(1, 6, 1)} | bias,
    ]


def saturating_device(units, drive=1):
    x_scale, x_offset, y_scale, y_offset = units
    u = 3 * noise(3000)
    y = np.tanh(drive * lfilter([0.9, 0.6, -0.4], 1, u, axis=0))
    return np.float32(x_offset + x_scale * u), np.float32(y_offset + y_scale * y)


def unexplained(found, y):
    return np.mean((np.float64(found) - y)[16:] ** 2) / np.var(np.float64(y))


@pytest.mark.parametrize(
    ("nodes", "units", "flags"),
    [
        *((two_layers(bias=0), units, []) for units in (WATTS, PASCALS, TINY, UNSHIFTED)),
        (two_layers("relu", bias=0), PASCALS, []),
        (two_layers(), UNSHIFTED, []),
        (two_layers(bias=0), PASCALS, ["--pre-emphasis", 0.99]),
        (two_layers(bias=0), WATTS, ["--pre-emphasis", 0.9, "--loss", "esr"]),
        (
            [
                *FIR,
                {"op": "add", "value": 0},
                {"op": "tanh"},
                {"op": "mul", "value": 1},
                {"op": "add", "value": 0},
            ],
            WATTS,
            [],
        ),
    ],
)
def test_a_network_trains_in_any_units(fit, run, nodes, units, flags):
    x, y = saturating_device(units)
    assert fit(save_pipeline(nodes), x, y, *BRIEFLY, *flags).stderr == ""
    assert unexplained(run("out.json", x), y) < 0.005


def test_a_model_with_given_weights_trains_in_any_units(fit, run):
    x = np.float32(101_325 + 30 * noise(3000))
    y = np.float32(293 + 3 * np.tanh(lfilter([0.09, 0.06], 1, x - 101_325, axis=0)))
    fit(save_onnx("model"), x, y, *BRIEFLY)
    assert unexplained(run("out.json", x), y) < 0.005


@pytest.mark.parametrize("is_linear", [True, False])
def test_each_channel_may_have_units_of_its_own(fit, run, is_linear):
    u = 3 * noise(3000, 2)
    v = lfilter([0.9, 0.6, -0.4], 1, u, axis=0)
    x, y = (
        np.float32(u * [1e-3, 50] + [0, 1e4]),
        np.float32((v if is_linear else np.tanh(v)) * [1e3, 0.1] + [5, 293]),
    )
    first = {"op": "conv", "weights": shaped(2 if is_linear else 8, 2, 4), "bias": 0, "padding": "causal"}
    rest = [] if is_linear else [{"op": "tanh"}, {"op": "dense", "weights": shaped(2, 8), "bias": 0}]
    fit(save_pipeline([first, *rest], channels=2), x, y, *BRIEFLY)
    for found, wanted in zip(run("out.json", x).T, y.T):
        assert unexplained(found, wanted) < 0.005


def test_weights_in_physical_units_are_tuned_and_not_thrown_away(fit, run):
    fit(save_pipeline(two_layers(bias=0)), *saturating_device(PASCALS), *BRIEFLY, "-o", "first.json")
    x, y = saturating_device((10, 101_325, 3, 310), drive=1.3)
    shifted = unexplained(run("first.json", x) + 17, y)
    fit("first.json", x, y, "--steps", 100, "--batch", 4, "--segment", 64)
    assert unexplained(run("out.json", x), y) < shifted / 3


@pytest.mark.parametrize("emphasis", [0.9, 0.99, 1])
def test_a_pre_emphasis_keeps_the_offset_of_a_linear_model(fit, run, emphasis):
    u = noise(3000)
    x, y = np.float32(900 + 500 * u), np.float32(20 + filtered(u) + noise(3000, seed=1) / 50)
    fit(save_pipeline([*FIR, {"op": "add", "value": 0}]), x, y, "--pre-emphasis", emphasis)
    assert unexplained(run("out.json", x), y) < 0.002


@pytest.mark.parametrize(
    ("nodes", "remedy"),
    [
        (two_layers(), 'give the last layer a "bias"'),
        ([*two_layers(bias=0), {"op": "tanh"}], "'mul' and 'add'"),
    ],
)
def test_a_pipeline_that_cannot_take_up_the_units_is_not_said_to_settle(fit, nodes, remedy):
    done = fit(
        save_pipeline(nodes),
        *saturating_device((10, 0, 3, 293)),
        "--batch",
        2,
        "--segment",
        32,
        "--patience",
        2,
    )
    assert "settled" not in done.table["steps"] and remedy in done.stderr
