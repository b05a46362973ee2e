import numpy as np
import pyloudnorm
import pytest
from ops.running import assert_close, noise, run
from scipy import signal

# IEC 61672-1, table 3: A and C in dB, at each third of an octave from 10 Hz to 20 kHz.
THIRDS = 1000 * 10 ** (np.arange(-20, 14) / 10)
TABLE = {
    "A": "-70.4 -63.4 -56.7 -50.5 -44.7 -39.4 -34.6 -30.2 -26.2 -22.5 -19.1 -16.1 -13.4 -10.9 -8.6 -6.6 -4.8 "
    "-3.2 -1.9 -0.8 0 0.6 1.0 1.2 1.3 1.2 1.0 0.5 -0.1 -1.1 -2.5 -4.3 -6.6 -9.3",
    "C": "-14.3 -11.2 -8.5 -6.2 -4.4 -3.0 -2.0 -1.3 -0.8 -0.5 -0.3 -0.2 -0.1 0 0 0 0 "
    "0 0 0 0 0 -0.1 -0.2 -0.3 -0.5 -0.8 -1.3 -2.0 -3.0 -4.4 -6.2 -8.5 -11.2",
}
K_AT_48_KHZ = [
    [1.53512485958697, -2.69169618940638, 1.19839281085285, 1, -1.69065929318241, 0.73248077421585],
    [1, -2, 1, 1, -1.99004745483398, 0.99007225036621],
]


@pytest.mark.parametrize("rate", [8000, 16_000, 44_100, 48_000, 192_000])
@pytest.mark.parametrize("curve", TABLE)
def test_weightings_follow_the_standards_table(pulseline, curve, rate):
    response = run(
        pulseline, signal.unit_impulse((rate // 4, 1)), {"op": "weighting", "curve": curve}, rate=rate
    )
    decibels = 20 * np.log10(np.abs(signal.freqz(response[:, 0], worN=THIRDS, fs=rate)[1]))
    errors = np.abs(decibels - np.array(TABLE[curve].split(), float))
    assert errors[THIRDS / rate < 0.4].max() < 0.2  # The tightest tolerance of class 1 is 0.7 dB.
    assert errors[THIRDS / rate < 0.46].max() < 0.7


def test_k_weighting_has_the_standards_coefficients(pulseline):
    x = noise(3000, 2)
    found = run(pulseline, x, {"op": "weighting", "curve": "K"}, rate=48_000)
    assert_close(found, signal.sosfilt(K_AT_48_KHZ, x, axis=0), 1e-10)


def loudness(pulseline, x, window, rate=48_000):
    return run(pulseline, x, {"op": "loudness", "window": window}, rate=rate, dtype="float32")[:, 0]


@pytest.mark.parametrize(("rate", "channels"), [(48_000, 2), (44_100, 5), (96_000, 1)])
def test_integrated_loudness_is_pyloudnorms(pulseline, rate, channels):
    levels = np.repeat([-20, -45, -90, -12, -31, -26, -33, -200], rate // 2)
    x = noise(len(levels), channels) * 10 ** (levels[:, None] / 20)
    expected = pyloudnorm.Meter(rate, "DeMan").integrated_loudness(x)
    assert loudness(pulseline, x, "integrated", rate)[-1] == pytest.approx(expected, abs=0.05)


@pytest.mark.parametrize(("window", "tenths"), [("momentary", 4), ("short", 30)])
def test_a_meter_reads_its_window_ten_times_a_second(pulseline, window, tenths):
    x = noise(168_000, 6) * np.linspace(0.01, 1, 168_000)[:, None]
    power = signal.sosfilt(K_AT_48_KHZ, x, axis=0) ** 2 @ [1, 1, 1, 0, 1.41, 1.41]
    means = signal.lfilter(np.ones(tenths) / tenths, 1, power.reshape(-1, 4800).mean(axis=1))
    np.testing.assert_allclose(loudness(pulseline, x, window), 10 * np.log10(means) - 0.691, atol=1e-3)


@pytest.mark.parametrize("rate", [16_000, 48_000])
def test_a_full_scale_tone_reads_minus_3_and_silence_the_floor(pulseline, rate):
    x = np.sin(2 * np.pi * 997 * np.arange(rate)[:, None] / rate)
    assert loudness(pulseline, x, "integrated", rate)[-1] == pytest.approx(-3.01, abs=0.05)
    assert set(loudness(pulseline, 0 * x, "integrated", rate)) == {-100}


def compressed(x, threshold, ratio, knee, attack, release):
    """Giannoulis, Massberg and Reiss's feed-forward design, at 1 kHz."""
    over = 20 * np.log10(np.abs(x).max(axis=1)) - threshold
    bend = np.clip(over + knee / 2, 0, knee) ** 2 / (2 * knee) if knee else 0
    reduction, gains = 0, []
    for target in np.where(over > knee / 2, over, bend) * (1 - 1 / ratio):
        reduction = target + (reduction - target) * np.exp(
            -1e-3 / (attack if target > reduction else release)
        )
        gains.append(10 ** (-reduction / 20))
    return x * np.array(gains)[:, None]


BURSTS = noise(2000, 2) * np.repeat([0.01, 3, 0.1, 0.5, 0.02], 400)[:, None]


@pytest.mark.parametrize(("ratio", "knee"), [(4, 0), (2.5, 12), ("inf", 6)])
def test_a_compressor_is_the_usual_design(pulseline, ratio, knee):
    settings = {"threshold": -18, "ratio": ratio, "knee": knee, "attack": 0.004, "release": 0.08}
    numbers = {key: float(value) for key, value in settings.items()}
    assert_close(run(pulseline, BURSTS, {"op": "compressor"} | settings), compressed(BURSTS, **numbers))
    apart = np.hstack([compressed(BURSTS[:, [channel]], **numbers) for channel in (0, 1)])
    assert_close(
        run(pulseline, BURSTS, {"op": "compressor", "link": False, "makeup": 20} | settings), 10 * apart
    )


def test_a_limiter_holds_its_ceiling_and_leaves_the_rest_in_place(pulseline):
    y = run(pulseline, BURSTS, {"op": "limiter", "threshold": -6})
    assert np.abs(y).max() == pytest.approx(10 ** (-6 / 20), rel=1e-12)
    assert np.array_equal(y[:395], BURSTS[:395])
    assert np.all(np.abs(y[395:400]) < np.abs(BURSTS[395:400]))
