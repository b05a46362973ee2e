"""What `pulseline fit` learns, and the losses that it reports."""

from pathlib import Path

import numpy as np
import pytest
from scipy.signal import lfilter
from support.paths import EXAMPLES
from support.pipelines import save_pipeline
from support.signals import noise
from train.devices import SAMPLES, filtered, shaped
from train.fitting import FIR, LOWPASS, X, distance, held_out_ratio


def test_the_defaults_identify_a_filter_of_several_channels(fit, run):
    weights = np.random.default_rng(1).normal(size=(3, 2, 40))
    node = {"op": "conv", "weights": np.zeros_like(weights).tolist(), "padding": "causal"}
    device = save_pipeline([node | {"weights": weights.tolist()}], "device.json", channels=2)
    x, new = noise(48000, 2), noise(1000, 2, seed=1)
    done = fit(save_pipeline([node], channels=2), x, run(device, x))
    assert distance(run("out.json", new), run(device, new)) < 1e-4
    assert done.table["trained"] == "240 weights"
    assert "settled" in done.table["steps"] and done.stderr == ""


# In each, the device has the same nodes with other random weights.
NETWORKS = {
    "strided": ([2], [{"op": "conv", "weights": shaped(3, 2, 5), "bias": 0.1, "stride": 3, "padding": 2}]),
    "transposed": ([2], [{"op": "conv_transpose", "weights": shaped(2, 3, 6), "stride": 4, "padding": 1}]),
    "2-D": ([9, 2], [{"op": "conv", "weights": shaped(2, 2, 7, 7), "stride": 4, "padding": 3}]),
    "pooled": (
        [2],
        [
            {"op": "average_pool", "size": 2},
            {"op": "conv", "weights": shaped(2, 2, 3), "padding": "same_upper"},
            {"op": "max_pool", "size": 2, "stride": 1},
        ],
    ),
    "branches": (
        [2],
        [
            {"name": "wet", "op": "conv", "weights": shaped(2, 2, 3), "dilation": 4, "padding": "causal"},
            {"name": "bent", "op": "tanh"},
            {"name": "dry", "op": "dense", "inputs": ["x"], "weights": shaped(2, 2)},
            {"name": "mixed", "op": "add", "inputs": ["dry", "bent"]},
            {"op": "concat", "inputs": ["mixed", "wet"]},
        ],
    ),
    "after an op without a gradient": ([2], [LOWPASS, {"op": "dense", "weights": shaped(3, 2), "bias": 0.2}]),
    "before a fixed filter": (
        [2],
        [{"op": "dense", "weights": shaped(2, 2)}, {"op": "fir", "frequency": 2000, "size": 21}],
    ),
}


@pytest.mark.parametrize("name", NETWORKS)
def test_a_network_learns_to_be_its_twin(fit, run, name):
    frame, nodes = NETWORKS[name]
    network = save_pipeline(nodes, inputs={"x": {"shape": frame, "rate": 8000}})
    x, new = noise(4000, *frame), noise(500, *frame, seed=1)
    # With no steps, the result has the weights that the seed draws.
    fit(network, x, run(network, x), "--steps", 0, "--seed", 7, "-o", "device.json")
    assert distance(run(network, new), run("device.json", new)) > 0.1
    fit(network, x, run("device.json", x), "--batch", 4, "--segment", 64, "--learning-rate", 0.02)
    assert distance(run("out.json", new), run("device.json", new)) < 1e-3


@pytest.mark.parametrize("loss", ["mse", "esr"])
def test_the_reported_losses_are_those_of_the_last_tenth(fit, run, loss):
    x = noise(3000)
    y = filtered(x) + noise(3000, seed=2) / 4
    flags = ["--loss", loss, "--pre-emphasis", 0.9, "--steps", 100, "--learning-rate", 0.05]
    table = fit(save_pipeline(FIR), x, y, *flags).table
    error, wanted = (lfilter([1, -0.9], 1, s, axis=0)[2700:] for s in (run("out.json", x) - y, y))
    printed = {key: float(value.split(",")[0]) for key, value in table.items() if "held-out" in key}
    expected = {"held-out error-to-signal": np.sum(error**2) / np.sum(wanted**2)}
    if loss == "mse":
        expected["held-out mean square"] = np.mean(error**2)
    assert printed == pytest.approx(expected, rel=0.02)


def test_the_held_out_part_is_not_trained_on_and_stops_the_training(fit):
    x = noise(4000)
    y = np.concatenate([x[:2000], -x[2000:]])
    done = fit(save_pipeline(FIR), x, y, "--held-out", 0.5, "--patience", 2)
    assert done.table["steps"] == "200, until it settled; the best was 0"
    assert "no step improved" in done.stderr


def test_a_seed_gives_the_same_bytes_on_any_threads(fit):
    network = save_pipeline(NETWORKS["branches"][1], channels=2)

    def result(seed, threads):
        fit(network, noise(3000, 2), noise(3000, 2)[:, [0, 1, 1, 0]], "--steps", 40, "--seed", seed, *threads)
        return Path("out.safetensors").read_bytes()

    assert result(3, []) == result(3, ["--threads", 1]) == result(3, ["--threads", 5]) != result(4, [])


def test_the_example_wavenet_learns(fit):
    example = EXAMPLES / "wavenet.json"
    flags = ["--loss", "esr", "--learning-rate", 0.01, "--batch", 2, "--steps", 100]
    table = fit(example, X / 8, np.tanh(4 * X) / 2, *flags).table
    assert held_out_ratio(table) < 0.05


def test_a_stored_result_still_runs(run):
    x, y = np.load(SAMPLES / "trained-signals.npy")
    assert distance(run(SAMPLES / "trained.json", x), y) < 1e-5
