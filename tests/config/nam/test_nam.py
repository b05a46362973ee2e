"""Generated .nam files of each architecture, against plain NumPy after a long silence."""

import json
from pathlib import Path

import numpy as np
import pytest
from config.nam.captures import Capture, save_amp
from config.onnx.models import assert_same_frames, stream
from ops.running import assert_close, run
from support.pipelines import save_pipeline

SILENCE = 300


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def fast_tanh(x):
    a, b, size = 2.45550750702956, 2.44506634652299, abs(x)
    top = x * (a + a * size + (0.893229853513558 + 0.821226666969744 * size) * x * x)
    return top / (b + (b + x * x) * (size + 0.814642734961073 * x * x))


ACTIVATIONS = {
    "Tanh": np.tanh,
    "ReLU": lambda x: np.maximum(x, 0),
    "Sigmoid": sigmoid,
    "Fasttanh": fast_tanh,
    "Hardtanh": lambda x: x.clip(-1, 1),
}


def wavenet(capture, x, activation="Tanh", gated=False, kept=4, post_head=False):
    inner, inner_kept = (8, 8) if gated else (4, kept)
    y, head = capture.conv(x, (4, 1), bias=False, used=kept), 0
    for dilation in (1, 2, 16):
        z = capture.conv(y, (inner, 4), 3, dilation, used=inner_kept) + capture.conv(
            x, (inner, 1), bias=False, used=inner_kept
        )
        z = ACTIVATIONS[activation](z[:, :kept]) * (sigmoid(z[:, 4:]) if gated else 1)
        y, head = y + capture.conv(z, (4, 4), used=kept), head + z
    y = capture.conv(head, (1, 4))
    if post_head:
        y = capture.conv(np.tanh(capture.conv(np.tanh(y * 0.5), (3, 1), 2)), (1, 3), 3) / 0.5
    capture.weights.append(0.5)
    layers = {
        "input_size": 1,
        "condition_size": 1,
        "head_size": 1,
        "channels": 4,
        "kernel_size": 3,
        "dilations": [1, 2, 16],
    }
    layers |= {"activation": activation, "gated": gated, "head_bias": True}
    if kept < 4:
        layers["slimmable"] = {
            "method": "slice_channels_uniform",
            "kwargs": {"allowed_channels": [1, kept, 4]},
        }
    last = (
        {"channels": 3, "out_channels": 1, "kernel_sizes": [2, 3], "activation": "Tanh"}
        if post_head
        else None
    )
    return capture.save("WaveNet", {"layers": [layers], "head": last, "head_scale": 0.5}), y * 0.5


def convnet(capture, x, batchnorm):
    for dilation in (1, 5):
        x = capture.conv(x, (3, x.shape[1]), 2, dilation, bias=not batchnorm)
        if batchnorm:
            mean, variance, scale, shift = (
                capture.draw(3),
                capture.draw(3, least=0.2),
                capture.draw(3),
                capture.draw(3),
            )
            x = (x - mean) / np.sqrt(variance + capture.draw(1, least=0.1)) * scale + shift
        x = np.tanh(x)
    y = capture.conv(x, (1, 3))
    return capture.save(
        "ConvNet", {"channels": 3, "dilations": [1, 5], "batchnorm": batchnorm, "activation": "Tanh"}
    ), y


def linear(capture, x):
    y = np.convolve(x[:, 0], capture.draw(200))[: len(x), None] + capture.draw(1)
    return capture.save("Linear", {"receptive_field": 200, "bias": True}), y


def linear_channels(capture, x, inputs, outputs):
    responses = [capture.draw(30)] * inputs if inputs == outputs else capture.draw(max(inputs, outputs), 30)
    y = np.stack([np.convolve(x[:, i % inputs], taps)[: len(x)] for i, taps in enumerate(responses)], 1)
    y = (y.sum(1, keepdims=True) if outputs == 1 else y) + capture.draw(1 if inputs == outputs else outputs)
    config = {"receptive_field": 30, "bias": True, "in_channels": inputs, "out_channels": outputs}
    return capture.save("Linear", config), y


def sequential(capture, x, parts):
    models = []
    for build, *settings in parts:
        path, x = build(Capture(), x, *settings)
        models.append(json.loads(Path(path).read_text()))
    return capture.save("Sequential", {"models": models}), x


def filmed(capture, x, gated):
    """One layer's 1x1 conv is modulated by the input, and a second layer takes that to the head."""
    inner, y, head = 4 if gated else 2, capture.conv(x, (2, 1), bias=False), 0
    for _ in range(2):
        z = capture.conv(y, (inner, 2), 2) + capture.conv(x, (inner, 1), bias=False)
        z = np.tanh(z[:, :2]) * (sigmoid(z[:, 2:]) if gated else 1)
        residual, film = capture.conv(z, (2, 2)), capture.conv(x, (4, 1))
        y, head = y + residual * film[:, :2] + film[:, 2:], head + z
    y = capture.conv(head, (1, 2))
    capture.weights.append(1)
    layers = {"input_size": 1, "condition_size": 1, "head_size": 1, "channels": 2, "kernel_size": 2}
    layers |= {"dilations": [1, 1], "activation": "Tanh", "gated": gated, "head_bias": True}
    layers["layer1x1_post_film"] = {"active": True, "shift": True}
    return capture.save("WaveNet", {"layers": [layers], "head": None, "head_scale": 1}), y


def lstm(capture, x):
    for _ in range(2):
        weights, bias, hidden, cell = (
            capture.draw(20, x.shape[1] + 5),
            capture.draw(20),
            capture.draw(5),
            capture.draw(5),
        )
        frames = []
        for frame in x:
            i, f, g, o = np.split(weights @ np.concatenate([frame, hidden]) + bias, 4)
            cell = sigmoid(f) * cell + sigmoid(i) * np.tanh(g)
            frames.append(hidden := sigmoid(o) * np.tanh(cell))
        x = np.array(frames)
    y = capture.conv(x, (1, 5))
    return capture.save(
        "LSTM", {"input_size": 1, "hidden_size": 5, "num_layers": 2}, sample_rate=2 * SILENCE
    ), y


@pytest.fixture
def signal():
    return np.concatenate([np.zeros((SILENCE, 1)), np.random.default_rng(1).uniform(-1, 1, (150, 1))])


@pytest.mark.parametrize(
    ("build", "settings"),
    [
        *((wavenet, {"activation": name}) for name in ACTIVATIONS),
        (wavenet, {"gated": True}),
        (wavenet, {"post_head": True}),
        (convnet, {"batchnorm": True}),
        (convnet, {"batchnorm": False}),
        (linear, {}),
        (lstm, {}),
        (filmed, {"gated": False}),
        (filmed, {"gated": True}),
        (sequential, {"parts": [(wavenet,), (linear,)]}),
        (sequential, {"parts": [(sequential, [(linear,), (convnet, True)]), (wavenet,)]}),
        (sequential, {"parts": [(linear_channels, 1, 3), (linear_channels, 3, 3), (linear_channels, 3, 1)]}),
    ],
)
def test_a_capture_starts_from_the_state_that_silence_leaves(pulseline, signal, build, settings):
    path, wanted = build(Capture(), signal, **settings)
    for pulse in (1, 32):
        assert_same_frames(stream(pulseline, path, signal[SILENCE:], "--pulse", pulse), wanted[SILENCE:])
    pulseline("verify", path)


def test_a_size_keeps_the_first_channels(pulseline, signal):
    path, wanted = wavenet(Capture(), signal, kept=2)
    pipeline = save_pipeline([{"op": "model", "file": path, "size": 0.5}], rate=48000)
    assert_same_frames(stream(pulseline, pipeline, signal[SILENCE:]), wanted[SILENCE:])


def test_models_in_series_must_agree_on_rate_and_channels(pulseline, signal):
    path, _ = sequential(Capture(), signal, [(linear_channels, 1, 2), (linear_channels, 1, 1)])
    assert "model 2: it takes 1 channels" in pulseline("inspect", path, status=2).stderr
    model = json.loads(Path(sequential(Capture(), signal, [(linear,), (lstm,)])[0]).read_text())
    assert json.loads(pulseline("inspect", path, "--json").stdout)["inputs"][0]["rate"] == 2 * SILENCE
    model["config"]["models"][0]["sample_rate"] = 48000
    Path(path).write_text(json.dumps(model))
    assert "at 48000 Hz and at 600 Hz" in pulseline("inspect", path, status=2).stderr


def test_verify_tells_rounding_in_a_quiet_passage_from_a_fault(pulseline, signal):
    path, wanted = lstm(Capture(), signal)
    model = json.loads(Path(path).read_text())
    model["weights"][-1] -= wanted[SILENCE - 1, 0]  # Silence gives silence, as in a trained capture.
    Path(path).write_text(json.dumps(model))
    np.save("quiet.npy", signal[SILENCE:] * 1e-3)
    assert "ok: rounding" in pulseline("verify", path, "quiet.npy").stdout
    # As written this rounds the signal away, and the plan does not. That shows on loud input too.
    lossy = [{"op": "conv", "weights": [[[1, 1]]], "bias": [1e5]}, {"op": "add", "value": -1e5}]
    assert "differs" in pulseline("verify", save_pipeline(lossy, rate=None), "quiet.npy", status=1).stdout


def test_another_rate_is_refused_with_the_remedy(pulseline, signal):
    path, _ = linear(Capture(), signal)
    pipeline = save_pipeline([{"op": "model", "file": path}], rate=44100)
    message = pulseline("inspect", pipeline, status=2).stderr
    assert "48000" in message and "44100" in message and "resample" in message


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda model: model["weights"].pop(), "fewer than"),
        (lambda model: model["weights"].append(0), "its configuration needs"),
        (lambda model: model.update(architecture="Transformer"), "'Transformer' is not supported"),
        (lambda model: model["config"]["layers"][0].update(activation="Tanhh"), "did you mean 'Tanh'"),
        (lambda model: model["config"]["layers"][0].update(channels="many"), "layer array 1: 'channels'"),
        (lambda model: model.update(version="0.10.0"), "its version is '0.10.0'"),
        (lambda model: model.update(version="1.0.0", config=None), "its version is '1.0.0'"),
        (lambda model: model.update(version="new"), "'version'"),
        (lambda model: model["config"].pop("layers"), "'layers' is missing"),
    ],
)
def test_a_damaged_capture_is_refused(pulseline, signal, tmp_path, change, words):
    file = tmp_path / wavenet(Capture(), signal)[0]
    model = json.loads(file.read_text())
    change(model)
    file.write_text(json.dumps(model))
    assert words in pulseline("inspect", file, status=2).stderr


def test_levels_are_applied_as_in_the_players(pulseline):
    path, x = save_amp(), np.linspace(-1, 1, 50)[:, None]
    for levels, before, after in [
        ({"loudness": -18}, 0, -6),
        ({"input_level": 12}, -6, 0),
        ({"input_level": 20, "output_level": 20}, 2, -10),
    ]:
        found = run(pulseline, x, {"op": "model", "file": path} | levels, rate=48000)
        assert_close(found, (2 * x * 10 ** (before / 20) + 0.25) * 10 ** (after / 20), 1e-6)
    save_amp({"input_level_dbu": None})
    assert "needs the capture's" in pulseline("inspect", "pipeline.json", status=2).stderr
