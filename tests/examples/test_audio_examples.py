"""The examples that need a published model. Small models with the same inputs and outputs stand in for those,
and the real ones run too where the corpus is there."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from examples.stand_ins import LOUDNESS_AS_SPEECH, NEGATION_AS_DENOISER, save_linear_amp, save_model
from ops.running import assert_close, noise, read_events
from scipy import signal
from support.paths import CORPUS, EXAMPLES, needs_corpus
from support.signals import load_wav, save


def example(name):
    """A copy in the test's folder, with a place for its models."""
    Path("models").mkdir()
    return shutil.copy(EXAMPLES / name, name)


def find_speech(pulseline, pipeline, x, rate):
    save("talk.wav", x.astype(np.float32), rate)
    pulseline("run", pipeline, "talk.wav", "-o", "speech.csv")
    events = read_events("speech.csv")
    assert [event["frame"] for event in events] == pytest.approx(
        [event["time"] * rate for event in events], abs=1
    )
    return np.array([[event["time"], event["end"]] for event in events])


@pytest.mark.parametrize("rate", [8000, 16000, 44100])
def test_speech_segments_bridge_pauses_and_drop_clicks(pulseline, rate):
    pipeline = example("speech-segments.json")
    save_model(LOUDNESS_AS_SPEECH, "models/silero_vad.onnx")
    t = np.arange(5 * rate) / rate
    sounds = sum((start <= t) & (t < end) for start, end in [(0.5, 1), (1.08, 2), (3, 3.05), (4, 5)])
    found = find_speech(pulseline, pipeline, 0.8 * sounds * np.sin(2000 * t), rate)
    np.testing.assert_allclose(found, [[0.5, 2], [4, 5]], atol=0.04)


@needs_corpus
def test_silero_finds_the_same_speech_at_any_rate(pulseline):
    pipeline = example("speech-segments.json")
    shutil.copy(CORPUS / "models/silero.onnx", "models/silero_vad.onnx")
    x = np.pad(load_wav(CORPUS / "signals/speech.wav")[1][:, 0] / 32768, 32000)
    found = find_speech(pulseline, pipeline, x, 16000)
    assert found.min() >= 2 - 0.04 and np.diff(found).sum() > 10
    np.testing.assert_allclose(
        find_speech(pulseline, pipeline, signal.resample_poly(x, 441, 160), 44100), found, atol=0.07
    )


def test_denoise_gives_the_models_spectra_back_as_audio(pulseline):
    pipeline = example("denoise.json")
    save_model(NEGATION_AS_DENOISER, "models/gtcrn.onnx")
    x = save("noisy.wav", noise(4096).astype(np.float32), 16000)
    pulseline("run", pipeline, "noisy.wav", "-o", "clean.wav")
    assert_close(load_wav("clean.wav")[1], -x, 1e-5)


@needs_corpus
def test_gtcrn_gives_its_published_result(pulseline):
    pipeline = example("denoise.json")
    shutil.copy(CORPUS / "models/gtcrn-stepped.onnx", "models/gtcrn.onnx")
    pulseline("run", pipeline, CORPUS / "signals/noisy.wav", "-o", "clean.npy")
    assert_close(np.load("clean.npy")[:, 0], np.load(CORPUS / "expected/denoise.npy"), 3e-4)


def check_amp_and_cabinet(pulseline, pipeline, guitar):
    pulseline("run", "models/amp.nam", guitar, "-o", "amp.npy")
    amp = np.load("amp.npy").astype(float)
    cabinet = save(
        "models/cabinet.wav", (noise(6000) * np.geomspace([0.1], 1e-4, 6000)).astype(np.float32), 48000
    )
    blocked = signal.lfilter(*signal.butter(1, 5, "highpass", fs=48000), amp - amp[0], axis=0)
    pulseline("run", pipeline, guitar, "-o", "out.wav")
    assert_close(load_wav("out.wav")[1], signal.fftconvolve(blocked, cabinet)[: len(amp)], 1e-5)
    assert json.loads(pulseline("inspect", pipeline, "--json").stdout)["outputs"][0]["delay"] == 0


def test_the_cabinet_follows_the_amp_with_no_delay(pulseline):
    pipeline = example("amp-and-cabinet.json")
    save_linear_amp("models/amp.nam")
    save("guitar.wav", noise(10_000).astype(np.float32), 48000)
    check_amp_and_cabinet(pulseline, pipeline, "guitar.wav")


def test_a_bare_amp_takes_a_recording_at_another_rate_with_resample(pulseline):
    Path("models").mkdir()
    save_linear_amp("models/amp.nam")
    save("guitar.wav", np.full(4410, 0.2, np.float32), 44100)
    words = ["run", "models/amp.nam", "guitar.wav", "-o", "out.wav"]
    assert "--resample" in pulseline(*words, status=2).stderr
    pulseline(*words, "--resample")
    rate, samples = load_wav("out.wav")
    assert rate == 48000
    assert_close(samples[100:-100], np.full((4600, 1), 0.4), 1e-5)


@needs_corpus
def test_a_real_amp_before_the_cabinet(pulseline):
    pipeline = example("amp-and-cabinet.json")
    shutil.copy(CORPUS / "models/a1-standard.nam", "models/amp.nam")
    check_amp_and_cabinet(pulseline, pipeline, CORPUS / "signals/guitar.wav")


def test_each_knob_of_the_fuzz_does_its_job(pulseline):
    x = save("x.wav", noise(20000, 1).astype(np.float32), 48000)
    knobs = ["--set", "drive=3", "--set", "echo=0.25", "--set", "level=0.8"]
    pulseline("run", EXAMPLES / "fuzz.json", "x.wav", "-o", "y.wav", *knobs)
    tone = signal.sosfilt(signal.butter(2, 4000, fs=48000, output="sos"), np.tanh(3 * x), axis=0)
    assert_close(load_wav("y.wav")[1], 0.8 * (tone + 0.25 * np.pad(tone, [(12000, 0), (0, 0)])[:20000]), 1e-5)
