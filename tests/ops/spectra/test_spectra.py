"""The references follow the definitions in PyTorch's, torchaudio's and Kaldi's manuals."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from ops.running import assert_close, noise, run
from scipy import fft, signal

TRANSFORMS = [
    {"size": 512, "hop": 256, "window": "sqrt_hann", "center": True},
    {"size": 400, "hop": 160, "window": "hann", "center": True},
    {"size": 101, "hop": 30, "window": "blackman", "center": True},
    {"size": 64, "hop": 24, "window": "hamming", "center": False},
    {"size": 128, "hop": 32, "window": "hann", "window_size": 101, "center": True},
]


def window_of(transform):
    size, name = transform["size"], transform["window"]
    length = transform.get("window_size", size)
    window = signal.get_window(name.removeprefix("sqrt_"), length) ** (0.5 if "sqrt" in name else 1)
    return np.pad(window, ((size - length) // 2, (size - length + 1) // 2))


def stft(x, transform):
    """[time, channels, bins]"""
    size = transform["size"]
    padded = np.pad(x, [(size // 2,) * 2, (0, 0)], "reflect") if transform["center"] else x
    return fft.rfft(sliding_window_view(padded, size, axis=0)[:: transform["hop"]] * window_of(transform))


def istft(spectra, transform):
    size, hop, window = transform["size"], transform["hop"], window_of(transform)
    total, weight = np.zeros((2, size + hop * (len(spectra) - 1), spectra.shape[1]))
    for t, frame in enumerate(fft.irfft(spectra, size)):
        total[t * hop :][:size] += (frame * window).T
        weight[t * hop :][:size] += window[:, None] ** 2
    kept = slice(size // 2, -(size // 2)) if transform["center"] else slice(None)
    return total[kept] / weight[kept]


@pytest.mark.parametrize("channels", [1, 2])
@pytest.mark.parametrize("transform", TRANSFORMS)
def test_stft(pulseline, transform, channels):
    x = noise(3000, channels)
    spectra = stft(x, transform)
    expected = np.stack([spectra.real, spectra.imag], axis=-1).squeeze()
    assert_close(run(pulseline, x, {"op": "stft"} | transform), expected)


@pytest.mark.parametrize("channels", [1, 2])
@pytest.mark.parametrize("transform", TRANSFORMS)
def test_istft_of_spectra_that_no_signal_has(pulseline, transform, channels):
    shape = [channels, transform["size"] // 2 + 1, 2]
    x = noise(9, np.prod(shape))
    found = run(pulseline, x, {"op": "reshape", "shape": shape}, {"op": "istft"} | transform)
    assert_close(found, istft(x.reshape(9, *shape) @ [1, 1j], transform))


@pytest.mark.parametrize("transform", TRANSFORMS)
def test_istft_undoes_stft(pulseline, transform):
    x = noise(3000, 2)
    found = run(pulseline, x, {"op": "stft"} | transform, {"op": "istft"} | transform, dtype="float32")
    assert len(x) - len(found) < transform["hop"]
    assert_close(found, x[: len(found)], 1e-5)


@pytest.mark.parametrize("power", [1, 2, 0.6])
def test_magnitude_and_decibels(pulseline, power):
    x, transform = noise(2000), TRANSFORMS[0]
    nodes = [{"op": "stft"} | transform, {"op": "magnitude", "power": power}]
    magnitude = np.abs(stft(x, transform))[:, 0]
    assert_close(run(pulseline, x, *nodes), magnitude**power)
    found = run(pulseline, x, *nodes, {"op": "decibels", "power": power, "reference": 2**power, "floor": -6})
    assert_close(found, np.maximum(20 * np.log10(magnitude / 2), -6))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_silence_is_at_the_floor(pulseline, dtype):
    found = run(pulseline, np.array([[0], [-0.1], [1]]), {"op": "decibels"}, dtype=dtype)
    assert_close(found, np.array([[-100], [-20], [0]]), 1e-7)


def triangles(corners, positions):
    return np.array([np.interp(positions, three, [0, 1, 0]) for three in sliding_window_view(corners, 3)])


@pytest.mark.parametrize("transform", TRANSFORMS[1:3])
@pytest.mark.parametrize("scale", ["htk", "slaney"])
def test_mel(pulseline, scale, transform):
    x = noise(3000)
    if scale == "htk":
        corners = np.geomspace(700 + 50, 700 + 8000, 22) - 700
        heights = 1
    else:
        mels = np.linspace(50 * 3 / 200, 15 + 27 * np.log(8) / np.log(6.4), 22)
        corners = np.where(mels < 15, mels * 200 / 3, 1000 * 6.4 ** ((mels - 15) / 27))
        heights = 2 / (corners[2:] - corners[:-2])
    bank = triangles(corners, fft.rfftfreq(transform["size"], 1 / 16000))
    mel = {"op": "mel", "bins": 20, "low": 50, "scale": scale, "normalize": scale == "slaney"}
    found = run(pulseline, x, {"op": "stft"} | transform, {"op": "magnitude"}, mel, rate=16000)
    assert_close(found, np.abs(stft(x, transform))[:, 0] @ bank.T * heights)


def kaldi_fbank(x, bins):
    frames = sliding_window_view(x[:, 0], 400)[::160]
    frames = frames - frames.mean(axis=1, keepdims=True)
    frames = frames - 0.97 * np.pad(frames, [(0, 0), (1, 0)], "edge")[:, :-1]
    power = np.abs(fft.rfft(frames * np.hanning(400) ** 0.85, 512)) ** 2
    bank = triangles(
        np.linspace(np.log(720), np.log(8700), bins + 2), np.log(700 + fft.rfftfreq(512, 1 / 16000))
    )
    return np.log(np.maximum(power @ bank.T, np.finfo(np.float32).eps))


def test_fbank(pulseline):
    x = np.concatenate([noise(4000) + 0.3, np.zeros((1000, 1))])
    assert_close(run(pulseline, x, {"op": "fbank", "bins": 80}, rate=16000), kaldi_fbank(x, 80))


def test_mfcc(pulseline):
    x = noise(4000)
    expected = fft.dct(kaldi_fbank(x, 23), norm="ortho")[:, :13] * (
        1 + 11 * np.sin(np.pi * np.arange(13) / 22)
    )
    assert_close(run(pulseline, x, {"op": "mfcc"}, rate=16000), expected)


@pytest.mark.parametrize(("high", "hertz"), [(-400, 7600), (0, 8000)])
def test_kaldis_high_counts_down_from_half_the_rate(pulseline, high, hertz):
    found, expected = (
        run(pulseline, noise(2000), {"op": "fbank", "high": h}, rate=16000) for h in (high, hertz)
    )
    assert_close(found, expected, 0)
