"""Seeded random attention layers from both of PyTorch's exporters, against onnxruntime."""

import json
import os
from pathlib import Path

import numpy as np
import pytest
from config.onnx.models import assert_same_frames, reference

SCRIPT = Path(__file__).with_name("torch_layers.py")
SEED = os.environ.get("PULSELINE_SEED", "1")


def run_outputs(pulseline, names, x, *flags):
    np.save("in.npy", x[0])
    wanted = (word for name in names for word in ("-o", f"{name}={name}.npy"))
    pulseline("run", "layers.onnx", "in.npy", *wanted, "--max-frames", 61, *flags)
    return {name: np.load(f"{name}.npy") for name in names}


def check_layers(pulseline):
    fates = json.loads(Path("layers.json").read_text())
    for name, fate in fates.items():
        if fate != "streams":
            said = pulseline("run", "layers.onnx", "in.npy", "-o", f"{name}=out.npy", status=2).stderr
            assert ("--max-frames" if fate == "needs a bound" else "--window") in said, name
    names = [name for name, fate in fates.items() if fate != "is refused"]
    for length, pulse in [(2, 1), (7, 3), (61, 1), (38, 16)]:
        x = np.random.default_rng(length).normal(size=(1, length, 12)).astype(np.float32)
        wanted = dict(zip(fates, reference("layers.onnx", x=x)))
        found = run_outputs(pulseline, names, x, "--pulse", pulse)
        for name in names:
            print(name, length)
            assert_same_frames(found[name], wanted[name][0])
    again = run_outputs(pulseline, names, x, "--pulse", pulse, "--chunk", "random")
    assert all(again[name].tobytes() == found[name].tobytes() for name in names)


@pytest.mark.parametrize(("exporter", "layers"), [("torchscript", 13), ("dynamo", 5)])
def test_random_layers_are_exact_or_refused(pulseline, export, exporter, layers):
    export(SCRIPT, exporter, SEED, layers)
    np.save("in.npy", np.zeros((3, 12)))
    check_layers(pulseline)
