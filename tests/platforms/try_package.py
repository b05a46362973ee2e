"""Tries an installed package with nothing but NumPy, for scripts/test-wheel and scripts/test-windows."""

import json
import shutil
import subprocess
import sys
import tempfile
import wave
from pathlib import Path

import numpy as np

import pulseline

ROOT = Path(__file__).resolve().parents[2]
MODELS = [ROOT / "fuzz/inputs/onnx/conv.onnx", ROOT / "fuzz/inputs/nam/gated.nam"]
NAME = "größe-音-🎸"


def noise(pipeline, frames=3000):
    (port,) = pipeline.inputs.values()
    return np.random.default_rng(1).uniform(-1, 1, (frames, *port.shape)).astype(np.float32)


def filter_of(node):
    return pulseline.load({"inputs": {"x": {"channels": 1}}, "nodes": [node]})


def check_against_numpy():
    taps = np.hanning(31)
    pipeline = filter_of({"op": "fir", "taps": taps})
    x = noise(pipeline).ravel()
    np.testing.assert_allclose(pipeline.run(x).ravel(), np.convolve(x, taps)[: len(x)], atol=1e-5)


def check_denormals_are_flushed_only_within_a_push():
    tiny = np.float32([1e-20])
    assert filter_of({"op": "mul", "value": 1e-20}).run(tiny).item() == 0
    assert (tiny * tiny).item() > 0


def check_a_stream_resumes_from_a_file(model, folder):
    pipeline = pulseline.load(shutil.copy(model, folder / f"{NAME}{model.suffix}"), pulse=64)
    x, state = noise(pipeline), folder / f"{NAME}.state"
    first, second = pipeline.stream(), pipeline.stream()
    first.save(state)
    start = first.push(x[:1001])
    first.save(state)
    second.restore(state)
    whole = pipeline.run(x)
    assert np.abs(whole).max() > 0
    np.testing.assert_array_equal(np.concatenate([start, second.push(x[1001:]), second.flush()]), whole)


def check_errors_reach_python():
    try:
        filter_of({"op": "no such op"})
    except pulseline.Error as error:
        assert "no such op" in str(error)
    else:
        raise AssertionError("the pipeline was not refused")


def command(*words):
    return subprocess.run(["pulseline", *map(str, words)], stdout=subprocess.PIPE, check=True).stdout


def check_the_command(model, folder):
    pipeline = pulseline.load(model, pulse=64)
    np.save(folder / "x.npy", noise(pipeline))
    wanted = pipeline.run(noise(pipeline)).ravel()
    command("run", model, folder / "x.npy", "-o", folder / "y.npy", "--pulse", 64)
    np.testing.assert_array_equal(np.load(folder / "y.npy").ravel(), wanted)
    command("run", model, folder / "x.npy", "-o", folder / "y.csv", "--pulse", 64)
    table = np.loadtxt(folder / "y.csv", np.float32, delimiter=",", skiprows=1)
    np.testing.assert_array_equal(table.ravel(), wanted)
    command("verify", model)
    assert json.loads(command("inspect", model, "--json"))
    assert json.loads(command("bench", model, "--json", "--seconds", 0.05))
    assert b"conv" in command("ops")


def check_the_codecs(folder):
    samples = np.random.default_rng(2).integers(-30000, 30000, 5000, dtype=np.int16)
    with wave.open(str(folder / "x.wav"), "wb") as file:
        file.setparams((1, 2, 8000, 0, "NONE", ""))
        file.writeframes(samples.tobytes())
    same = folder / "same.json"
    same.write_text('{"inputs": {"x": {"channels": 1}}, "nodes": [{"op": "mul", "value": 1}]}')
    command("run", same, folder / "x.wav", "-o", folder / "x.flac")
    assert (folder / "x.flac").read_bytes().startswith(b"fLaC")
    command("run", same, folder / "x.flac", "-o", folder / "x.npy")
    np.testing.assert_array_equal(np.load(folder / "x.npy").ravel() * 32768, samples)


def main():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        check_against_numpy()
        check_denormals_are_flushed_only_within_a_push()
        check_errors_reach_python()
        for model in MODELS:
            check_a_stream_resumes_from_a_file(model, folder)
            if "--with-command" in sys.argv:
                check_the_command(model, folder)
        if "--with-codecs" in sys.argv:
            check_the_codecs(folder)
    print(f"pulseline {pulseline.__version__} works on {sys.platform}")


if __name__ == "__main__":
    main()
