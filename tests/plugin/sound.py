"""What a plug-in is played, and what it should give."""

import numpy as np
from support.signals import save


def run_result(pulseline, pipeline, x, *flags, rate=48000):
    save("run-in.wav", x, rate)
    pulseline("run", pipeline, "run-in.wav", "-o", "run-out.npy", *flags)
    y = np.load("run-out.npy")
    return y.reshape(len(y), -1)


def tones(frames, rate):
    """They fade in and out, so that all of the signal is in the band that resamplers keep."""
    t = np.arange(frames)[:, None] / rate
    fade = np.sin(np.pi / 2 * np.minimum(np.minimum(t, t[::-1]) / 0.02, 1)) ** 4
    return fade * (0.3 * np.sin(2 * np.pi * 440 * t) + 0.2 * np.sin(2 * np.pi * 1234 * t))


def assert_later(heard, result, latency, tolerance=2e-6):
    """Silence, and then the result."""
    assert heard[latency:].any() and not heard[:latency].any()
    np.testing.assert_allclose(heard[latency:], result[: len(heard) - latency], rtol=0, atol=tolerance)
