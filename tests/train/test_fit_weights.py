"""Which weights `pulseline fit` trains, and how its result finds the others."""

import json
from pathlib import Path

import numpy as np
import pytest
from scipy.signal import lfilter
from support.pipelines import save_pipeline
from support.signals import noise, save
from train.devices import filtered, load_tensors, save_nam, save_onnx
from train.fitting import FIR, distance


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
