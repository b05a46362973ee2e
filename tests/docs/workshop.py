"""A folder with a small stand-in for each file that the docs suppose their reader to have."""

import shutil
from pathlib import Path

import numpy as np
from docs.pages import block_with
from examples.stand_ins import (
    LOUDNESS_AS_SPEECH,
    NEGATION_AS_DENOISER,
    copy_examples,
    save_linear_amp,
    save_model,
)
from pyedflib.highlevel import make_signal_headers, write_edf
from support.command import tool
from support.paths import ROOT
from support.pipelines import save_pipeline
from support.signals import noise, save

MODELS = {
    "model.onnx": """
        m (float[1, 1, T] x) => (float[1, 1, T] y) <float[1, 1, 3] w = {0.25, 0.5, 0.25}> {
            smooth = Conv<pads = [1, 1]>(x, w)
            y = Tanh(smooth)
        }""",
    "encoder.onnx": """
        m (float[1, T, 4] erb, float[1, T, 4] spec) => (float[1, T, 4] emb, float[1, T, 1] lsnr) {
            emb = Mul(erb, spec)
            lsnr = ReduceMax<axes = [2]>(emb)
        }""",
    "classifier.onnx": "m (float[1, 16000] x) => (float[1, 1] y) { y = ReduceMax<axes = [1]>(x) }",
    "vad.onnx": "m (float[1, T] x) => (float[1, 1] y) { y = ReduceMax<axes = [1]>(x) }",
    "pedal.onnx": """
        m (float[1, 1, T] x, float[2] knobs) => (float[1, 1, T] y) {
            drive = ReduceSum(knobs)
            y = Mul(x, drive)
        }""",
    "silero_vad.onnx": LOUDNESS_AS_SPEECH,
    "examples/models/silero_vad.onnx": LOUDNESS_AS_SPEECH,
    "examples/models/gtcrn.onnx": NEGATION_AS_DENOISER,
}

# Seconds and rates.
SOUNDS = {
    "guitar.wav song.wav in.wav first.wav second.wav room.wav examples/models/cabinet.wav": (0.4, 48000),
    "take.wav": (2.2, 48000),
    "talk.wav monday.wav tuesday.wav recordings/a.wav recordings/b.wav calls/a.wav": (0.5, 16000),
    "noisy.wav": (0.2, 44100),
}


def add_signals():
    for names, (seconds, rate) in SOUNDS.items():
        for name in names.split():
            save(name, noise(round(seconds * rate)), rate)
    save("heard.wav", np.roll(save("played.wav", noise(12_000), 48000), 30) / 2, 48000)
    tool("sox", "in.wav", "-b", 16, "in.flac")
    tool("ffmpeg", "-i", "talk.wav", "talk.mp4")
    for name, x in {"erb.npy": noise(50, 4), "spec.npy": noise(50, 4), "ecg-250hz.npy": noise(1000)}.items():
        save(name, x)
    save("stereo.wav", noise(20_000, 2), 48000)
    save("vibration.wav", noise(36_000), 12000)
    write_edf(
        "eeg.edf", noise(2, 2500).astype(float), make_signal_headers(["O1", "O2"], sample_frequency=250)
    )
    np.savetxt("ecg.csv", noise(1000))
    np.savetxt("walk.csv", noise(300, 3), delimiter=",", header="x,y,z", comments="")


def add_pipelines():
    for name, text in MODELS.items():
        save_model(text, name)
    for name in ["amp.nam", "examples/models/amp.nam"]:
        save_linear_amp(name)
    pedal = [{"op": "mul", "value": "$drive"}, {"op": "tanh"}, {"op": "mul", "value": "$gain"}]
    save_pipeline(pedal, "pedal.json", rate=48000, parameters={"drive": 0.2, "gain": 0.5})
    save_pipeline([{"op": "iir", "frequency": 3000}], "denoise.json", rate=16000)
    save_pipeline([{"op": "fir", "taps": {"shape": [32]}}], "room.json", rate=48000)
    Path("band.json").write_text(block_with('"arguments": {"low": 8').text)
    save_pipeline([{"op": "max_pool", "size": 512}], "vad.json", rate=None)
    save_pipeline([{"op": "peaks", "height": 0.9}], "alarm.json", rate=16000)


def furnish():
    """Fills the working directory."""
    copy_examples()
    Path("examples/models").mkdir()
    add_signals()
    add_pipelines()
    Path("token").write_text("a-secret-of-some-length\n")
    takes = shutil.copytree(ROOT / "tests/apps/daemon/samples/record/echo", Path("takes/pedal"))
    next(takes.glob("2*")).rename(takes / "20260301T101500.000000Z-7")
