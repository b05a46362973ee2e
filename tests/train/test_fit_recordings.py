"""How `pulseline fit` pairs its inputs with its target: names, channels, latency and rates."""

import re

import numpy as np
import pytest
from scipy.signal import butter, lfilter
from support.pipelines import save_pipeline
from support.signals import noise, save
from train.devices import FILTER, filtered, lagged, load_tensors, shaped
from train.fitting import FIR, distance, held_out_ratio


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
    assert held_out_ratio(table) < 1e-8


def test_resample_takes_a_target_at_another_rate(fit, run):
    def tones(rate, frames):
        return np.sin(2 * np.pi * np.outer(np.arange(frames) / rate, [200, 710])).sum(1, keepdims=True) / 4

    save("y.wav", tones(11025, 5512).astype(np.float32) / 2, 11025)
    pipeline, x = save_pipeline([{"op": "mul", "value": 1}]), tones(8000, 3999)
    assert re.search("rates differ.*11025.*8000.*--resample", fit(pipeline, x, "y.wav", status=2).stderr)
    fit(pipeline, x, "y.wav", "--resample")
    assert distance(run("out.json", x), x / 2) < 1e-2


def test_a_sensors_target_is_resampled_with_its_edges_held(fit):
    def level(rate):
        return (1 + np.cos(2 * np.pi * np.arange(20 * rate) / rate) / 10).astype(np.float32)[:, None]

    save("y.wav", level(50) / 2, 50)
    pipeline = save_pipeline([{"op": "mul", "value": 1}], rate=100)
    table = fit(pipeline, level(100), "y.wav", "--resample", "--latency", 0).table
    assert held_out_ratio(table) < 1e-5
