import numpy as np
import pytest
from ops.running import assert_close, noise, run
from scipy import integrate, signal, stats


def windows(x, size, center=False):
    ahead = (size - 1) // 2 if center else 0
    return [x[max(t + ahead + 1 - size, 0) : t + ahead + 1] for t in range(len(x))]


@pytest.mark.parametrize("center", [False, True])
@pytest.mark.parametrize(("op", "function"), [("moving_std", np.std), ("moving_kurtosis", stats.kurtosis)])
def test_moments_survive_an_offset_and_forget_a_spike(pulseline, op, function, center):
    x = 9.81 + 1e-3 * noise(150, 2) ** 3
    x[20] = 1e6
    found = run(pulseline, x, {"op": op, "size": 37, "center": center})
    expected = np.array([function(window, axis=0) for window in windows(x, 37, center)[1:]])
    np.testing.assert_allclose(found[1:], expected, rtol=1e-8, atol=1e-11)


def test_the_crest_factor_is_the_peak_over_the_rms(pulseline):
    x = np.vstack([np.zeros((5, 2)), noise(100, 2)])
    expected = [
        np.abs(window).max(axis=0) / np.sqrt(np.mean(window**2, axis=0)) for window in windows(x, 20)[5:]
    ]
    assert_close(run(pulseline, x, {"op": "crest_factor", "seconds": 0.02}), np.vstack([x[:5], expected]))


def test_integrate_is_the_cumulative_trapezoid(pulseline):
    x = noise(3000, 2) + 1
    expected = integrate.cumulative_trapezoid(x, dx=1e-3, axis=0, initial=0)
    assert_close(run(pulseline, x, {"op": "integrate"}), expected)


def test_a_leak_is_a_pole_at_that_frequency(pulseline):
    x = noise(3000) + 1
    x[0] = 0
    expected = signal.lfilter(*signal.bilinear([1], [1, 2 * np.pi * 3], fs=1000), x, axis=0)
    assert_close(run(pulseline, x, {"op": "integrate", "leak": 3}), expected)
