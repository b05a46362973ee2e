"""`pulseline fit`, run as a user would. Results are judged by what `run` makes of them."""

import json
import os
import pty
import re
import signal
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from scipy.signal import butter, lfilter
from support.paths import EXAMPLES
from support.pipelines import save_pipeline
from support.signals import files, noise, save
from support.waiting import PATIENCE
from train.devices import FILTER, SAMPLES, filtered, lagged, load_tensors, save_nam, save_onnx, shaped

FIR = [{"name": "eq", "op": "fir", "taps": shaped(16)}]
LOWPASS = {"op": "iir", "design": "butterworth", "type": "lowpass", "order": 2, "frequency": 2000}


@pytest.fixture
def fit(pulseline):
    """Trains on arrays or files, and returns what was printed, with the table as `.table`."""

    def call(pipeline, x, y, *flags, status=0):
        for name, given in (("x.npy", x), ("y.npy", y)):
            if not isinstance(given, str):
                save(name, np.asarray(given))
        x, y = (given if isinstance(given, str) else name for name, given in (("x.npy", x), ("y.npy", y)))
        output = [] if "-o" in flags else ["-o", "out.json"]
        done = pulseline("fit", pipeline, "--input", x, "--target", y, *output, *flags, status=status)
        done.table = dict(re.split(r"\s\s+", line, maxsplit=1) for line in done.stdout.splitlines())
        return done

    return call


@pytest.fixture
def run(pulseline):
    def call(pipeline, x):
        save("run-in.npy", x)
        pulseline("run", pipeline, "run-in.npy", "-o", "run-out.npy")
        return np.load("run-out.npy")

    return call


def distance(got, wanted):
    assert got.shape == wanted.shape
    return np.abs(got - wanted).max() / np.abs(wanted).max()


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


@pytest.mark.parametrize(
    ("flags", "trained"),
    [
        ([], {"a.weights", "a.bias", "b.weights", "gain.value"}),
        (["--train", "a"], {"a.weights", "a.bias"}),
        (["--train", "*.weights", "--freeze", "a"], {"b.weights"}),
        (["--freeze", "a.bias,gain"], {"a.weights", "b.weights"}),
    ],
)
def test_train_and_freeze_pick_nodes_and_tensors(fit, flags, trained):
    nodes = [
        {"name": "a", "op": "conv", "weights": [[[0.5, 1]]], "bias": [0.1], "padding": "causal"},
        {"name": "b", "op": "dense", "weights": [[2]]},
        {"name": "gain", "op": "mul", "value": 0.5},
    ]
    fit(save_pipeline(nodes), noise(1000), noise(1000), "--steps", 20, *flags)
    assert set(load_tensors("out.safetensors")) == trained
    for before, after in zip(nodes, json.loads(Path("out.json").read_text())["nodes"]):
        assert {f"{before['name']}.{key}" for key in before if before[key] != after[key]} <= trained


@pytest.mark.parametrize(
    ("save_model", "flags", "trained"),
    [
        (save_onnx, ["--train", "head"], ["head.bias", "head.weight"]),
        (save_onnx, ["--freeze", "front,*.bias"], ["head.weight"]),
        (save_nam, ["--train", "layers.0.head"], ["layers.0.head.bias", "layers.0.head.weights"]),
        (save_nam, ["--freeze", "layers.0.0,layers.0.1,*rechannel,*.bias"], ["layers.0.head.weights"]),
    ],
)
def test_a_layer_within_a_model_is_trained_and_the_model_left_alone(fit, run, save_model, flags, trained):
    Path("results").mkdir()
    model, device = save_model("model"), save_model("device", head=[0.9, -0.4])
    stored = Path(model).read_bytes()
    x, new = noise(3000), noise(500, seed=1)
    fit(model, x, run(device, x), *flags, "--learning-rate", 0.03, "--batch", 4, "-o", "results/tuned.json")
    assert sorted(load_tensors("results/tuned.safetensors")) == [f"model/{name}" for name in trained]
    assert distance(run("results/tuned.json", new), run(device, new)) < 1e-3
    assert Path(model).read_bytes() == stored


@pytest.mark.parametrize("save_model", [save_onnx, save_nam])
def test_a_whole_model_is_trained_and_then_trained_again(fit, run, save_model):
    model, x = save_model("model"), noise(3000)
    y = np.tanh(3 * x) / 2
    ratios = []
    for start, result in ((model, "first.json"), ("first.json", "second.json")):
        table = fit(start, x, y, "--steps", 150, "--batch", 4, "--learning-rate", 0.02, "-o", result).table
        ratios.append([float(n) for n in table["held-out error-to-signal"].split(", from ")])
        error = run(result, x)[2700:] - y[2700:]
        assert np.sum(error**2) / np.sum(y[2700:] ** 2) == pytest.approx(ratios[-1][0], rel=0.03)
    assert ratios[1][0] < ratios[1][1] == ratios[0][0] < ratios[0][1] / 10


def test_a_result_in_another_folder_finds_the_files_that_were_not_trained(fit, run):
    save("source/cabinet.npy", np.array([1, 0.5], np.float32))
    Path("results").mkdir()
    source = save_pipeline([*FIR, {"name": "cabinet", "op": "fir", "taps": "cabinet.npy"}], "source/p.json")
    x = noise(3000)
    y = lfilter([1, 0.5], 1, filtered(x), axis=0)
    fit(source, x, y, "--freeze", "cabinet", "-o", "results/p.json")
    assert "../source/cabinet.npy" in Path("results/p.json").read_text()
    assert distance(run("results/p.json", x), y) < 1e-3


def test_named_inputs_and_a_named_output(pulseline):
    nodes = [
        {"name": "both", "op": "concat", "inputs": ["a", "b"]},
        {"name": "mix", "op": "dense", "weights": [[0, 0]]},
        {"name": "other", "op": "mul", "inputs": ["a"], "value": 3},
    ]
    ports = {"a": {"channels": 1}, "b": {"channels": 1}}
    pipeline = save_pipeline(nodes, inputs=ports, outputs={"first": "other", "second": "mix"})
    save("y.npy", save("a.npy", noise(2000)) / 2 - save("b.npy", noise(2000, seed=1)) / 4)
    inputs = ["--input", "b=b.npy", "--input", "a=a.npy"]
    pulseline("fit", pipeline, *inputs, "--target", "second=y.npy", "-o", "out.json")
    [(name, weights)] = load_tensors("out.safetensors").items()
    assert name == "mix.weights" and weights[0] == pytest.approx([0.5, -0.25], abs=1e-4)


def test_a_mono_pipeline_learns_from_each_channel_of_a_recording(fit):
    x = noise(3000, 2) * [0, 1]
    save("x.wav", x.astype(np.float32))
    save("y.wav", filtered(x))
    fit(save_pipeline(FIR), "x.wav", "y.wav")
    assert load_tensors("out.safetensors")["eq.taps"][: len(FILTER)] == pytest.approx(FILTER, abs=1e-4)


def test_two_columns_of_one_table(fit):
    x = noise(2000)
    np.savetxt("log.csv", np.hstack([x, filtered(x)]), delimiter=",", header="in,out", comments="")
    pipeline = save_pipeline(FIR)
    assert "--target-columns" in fit(pipeline, "log.csv", "log.csv", "--columns", "in", status=2).stderr
    fit(pipeline, "log.csv", "log.csv", "--columns", "in", "--target-columns", "out")
    assert load_tensors("out.safetensors")["eq.taps"][: len(FILTER)] == pytest.approx(FILTER, abs=1e-4)


@pytest.mark.parametrize(("latency", "polarity"), [(0, 1), (137, -1), (-90, 1), (2500, -1)])
def test_align_finds_the_latency_and_the_result_is_without_it(fit, run, latency, polarity):
    x = noise(8000)
    y = polarity * filtered(x)
    done = fit(save_pipeline(FIR), x, lagged(y, latency)[:7900], "--align")
    assert done.table["latency"] == f"{latency} frames"
    assert distance(run("out.json", x), y) < 1e-3
    fit(save_pipeline(FIR), x, lagged(y, latency), "--latency", latency)
    assert distance(run("out.json", x), y) < 1e-3


def test_with_a_dull_and_periodic_signal_align_keeps_the_response_in_the_receptive_field(fit):
    notes = lfilter([1], np.r_[1, np.zeros(150), -0.95], noise(30000), axis=0)
    x = lfilter(*butter(2, 0.05), notes, axis=0)

    def latency(nodes, y):
        table = fit(save_pipeline(nodes), x, lagged(y, 60), "--align", "--steps", 0).table
        return int(table["latency"].split()[0])

    # 16 taps can hold a response of 12 that begins up to 4 frames in.
    assert 56 <= latency(FIR, lfilter(np.random.default_rng(3).normal(size=12), 1, x, axis=0)) <= 60
    assert latency([{"op": "mul", "value": 1}], np.tanh(20 * x)) == 60


@pytest.mark.parametrize(
    ("nodes", "latency"),
    [
        ([{"op": "conv", "weights": shaped(1, 1, 9) | {"init": 0}}], 58),
        ([{"op": "delay", "frames": 20}, {"op": "fir", "taps": FILTER}], 30),
    ],
)
def test_align_allows_for_what_the_pipeline_does_to_time(fit, nodes, latency):
    x = noise(6000)
    table = fit(save_pipeline(nodes), x, lagged(filtered(x), 50), "--align").table
    assert table["latency"] == f"{latency} frames"
    assert float(table["held-out error-to-signal"].split(",")[0]) < 1e-8


def test_resample_takes_a_target_at_another_rate(fit, run):
    def tones(rate, frames):
        return np.sin(2 * np.pi * np.outer(np.arange(frames) / rate, [200, 710])).sum(1, keepdims=True) / 4

    save("y.wav", tones(11025, 5512).astype(np.float32) / 2, 11025)
    pipeline, x = save_pipeline([{"op": "mul", "value": 1}]), tones(8000, 3999)
    assert re.search("rates differ.*11025.*8000.*--resample", fit(pipeline, x, "y.wav", status=2).stderr)
    fit(pipeline, x, "y.wav", "--resample")
    assert distance(run("out.json", x), x / 2) < 1e-2


X = noise(2000)
REFUSALS = {
    "lengths": (FIR, X, X[:-5], [], "y.npy: the lengths differ: it has 1995 frames.* 2000 .*--align"),
    "no padding": ([{"op": "conv", "weights": shaped(1, 1, 3)}], X, X, [], "lengths differ.*causal"),
    "silent target": (FIR, X, 0 * X, [], "y.npy: it is silent"),
    "silent input": (FIR, 0 * X + 0.1, X, [], "x.npy: it is silent"),
    "empty": (FIR, X[:0], X, [], "x.npy: it is empty"),
    "channels": (FIR, X, noise(2000, 3), [], r"y.npy: its frames are \[3\]"),
    "unpaired": (FIR, noise(2000, 2), X, [], "y.npy: it has 1 channel.* 2 from x.npy"),
    "two takes": (FIR, X, X, ["--input", "x.npy"], "2 files for 1 input.*end to end"),
    "unrelated": (FIR, X, noise(2000, seed=5), ["--align"], "no latency stands out"),
    "all latency": (FIR, X, X, ["--latency", 2000], "no frame is left.*latency of 2000"),
    "all held out": (FIR, X, X, ["--held-out", 0.9999], "all of it is held out"),
    "no weights": ([{"op": "tanh"}], X, X, [], "no weights to train"),
    "all frozen": (FIR, X, X, ["--freeze", "eq"], "no weights are left"),
    "misspelt node": (FIR, X, X, ["--train", "qe"], "--train: 'qe'.*did you mean 'eq'"),
    "no gradient": (
        [*FIR, LOWPASS | {"name": "tone"}, {"name": "level", "op": "mul", "value": 1}],
        X,
        X,
        [],
        r"node 'tone' \(iir\): it has no gradient.*--train.*: 'level.value'$",
    ),
    "NaN at the start": ([*FIR, {"op": "log"}], X, X, [], "NaN or infinity before any training"),
    "loss": (FIR, X, X, ["--loss", "l1"], "'mse' or 'esr'"),
    "learning rate": (FIR, X, X, ["--learning-rate", "nan"], "--learning-rate.*above 0"),
    "two latencies": (FIR, X, X, ["--align", "--latency", 3], "one of the two"),
    "not JSON": (FIR, X, X, ["-o", "out.wav"], "ends in .json"),
    "not SVG": (FIR, X, X, ["--plot", "loss.png"], "a plot is an SVG"),
    "no folder": (FIR, X, X, ["-o", "nowhere/out.json"], "create its folder"),
}


@pytest.mark.parametrize("name", REFUSALS)
def test_a_bad_call_is_refused_and_writes_nothing(fit, name):
    nodes, x, y, flags, message = REFUSALS[name]
    assert re.search(message, fit(save_pipeline(nodes), x, y, *flags, status=2).stderr)
    assert files() == ["pipeline.json", "x.npy", "y.npy"]


def test_no_original_is_overwritten(fit):
    fit(save_pipeline(FIR), X, X, "--steps", 5)
    os.rename("out.json", "start.json")
    os.symlink("start.json", "link.json")
    before = {name: Path(name).read_bytes() for name in files()}
    for output, original in (
        ("./start.json", "start"),
        ("link.json", "link"),
        ("out.json", "out.safetensors"),
    ):
        error = fit("start.json", X, X, "-o", output, status=2).stderr
        assert original in error and "would replace" in error
    assert {name: Path(name).read_bytes() for name in files()} == before


def test_a_loss_that_diverges_is_a_failure_with_a_remedy(fit):
    error = fit(save_pipeline(FIR), X, X, "--learning-rate", 1e6, status=1).stderr
    assert re.search(r"diverged at step \d+; lower --learning-rate", error)
    assert files() == ["pipeline.json", "x.npy", "y.npy"]


@pytest.mark.parametrize(
    ("x_scale", "x_offset", "y_scale", "y_offset"),
    [(500, 900, 0.01, 20), (10, 101_325, 3, 293), (1e-6, 0, 1e4, -5e4), (1e4, 0, 1e-5, 0)],
)
def test_the_defaults_match_least_squares_in_any_units(fit, run, x_scale, x_offset, y_scale, y_offset):
    u = lfilter([1], [1, -0.8], noise(3000), axis=0)
    y = y_offset + y_scale * (lfilter(0.7 ** np.arange(16), 1, u, axis=0) + 0.02 * noise(3000, seed=1))
    x, y = np.float32(x_offset + x_scale * u), np.float32(y)
    fit(save_pipeline([*FIR, {"op": "add", "value": shaped(1)}]), x, y)
    windows = np.lib.stride_tricks.sliding_window_view((np.float64(x[:, 0]) - x_offset) / x_scale, 16)
    least = np.linalg.lstsq(np.c_[windows, np.ones(len(windows))], np.float64(y[15:]))[1][0]
    assert np.sum((np.float64(run("out.json", x)) - y)[15:] ** 2) < 1.5 * least


WATTS, PASCALS, TINY, UNSHIFTED = (
    (500, 900, 0.01, 20),
    (10, 101_325, 3, 293),
    (1e-6, 0, 1e4, -5e4),
    (1e4, 0, 1e-5, 0),
)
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


def test_the_plot_has_both_curves(fit):
    fit(save_pipeline(FIR), X, filtered(X), "--steps", 100, "--plot", "loss.svg")
    lines = ElementTree.parse("loss.svg").findall(".//{*}polyline")
    training, held_out = ([float(p.split(",")[1]) for p in line.get("points").split()] for line in lines)
    assert (len(training), len(held_out)) == (20, 21)
    assert held_out == sorted(held_out) and held_out[0] < held_out[-1]


def test_a_terminal_shows_the_loss_and_ctrl_c_keeps_the_best_weights(pulseline, run):
    y = save("y.npy", filtered(save("x.npy", X)) + noise(2000, seed=3) / 100)
    ours, theirs = pty.openpty()
    endless = ["--steps", 2_000_000_000, "--patience", 2_000_000_000]
    words = ["fit", save_pipeline(FIR), "--input", "x.npy", "--target", "y.npy", "-o", "out.json", *endless]
    with pulseline.start(*words, stderr=theirs) as process:
        try:
            os.close(theirs)
            shown = b""
            while not re.search(rb"\[[# ]+\].*loss \S+, best \S+e-0[56]", shown):
                shown += os.read(ours, 1000)
            process.send_signal(signal.SIGINT)
            assert b"until interrupted" in process.stdout.read()
            assert process.wait(PATIENCE) == -signal.SIGINT
        finally:
            process.kill()
            os.close(ours)
    assert distance(run("out.json", X), y) < 0.05
    assert not [name for name in files() if name.startswith(".")]


def test_the_example_wavenet_learns(fit):
    example = EXAMPLES / "wavenet.json"
    flags = ["--loss", "esr", "--learning-rate", 0.01, "--batch", 2, "--steps", 100]
    table = fit(example, X / 8, np.tanh(4 * X) / 2, *flags).table
    assert float(table["held-out error-to-signal"].split(",")[0]) < 0.05


def test_a_stored_result_still_runs(run):
    x, y = np.load(SAMPLES / "trained-signals.npy")
    assert distance(run(SAMPLES / "trained.json", x), y) < 1e-5
