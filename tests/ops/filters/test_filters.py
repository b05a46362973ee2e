import math
from fractions import Fraction

import numpy as np
import pytest
from ops.running import assert_close, noise, run, save_nodes
from scipy import signal
from scipy.io import wavfile
from support.pipelines import save_pipeline

BANDS = [("lowpass", 80), ("highpass", 80), ("bandpass", [2, 120]), ("bandstop", [45, 55])]


@pytest.mark.parametrize(("dtype", "tolerance"), [("float32", 2e-6), ("float64", 1e-12)])
@pytest.mark.parametrize("shape", [(1,), (33,), (33, 2), (257,), (1000, 2), (9000, 1)])
def test_fir_is_a_convolution(pulseline, shape, dtype, tolerance):
    x, taps = noise(12_000, 2), np.random.default_rng(1).normal(size=shape)
    np.save("taps.npy", taps)
    expected = signal.fftconvolve(x, taps.reshape(len(taps), -1), axes=0)[: len(x)]
    assert_close(run(pulseline, x, {"op": "fir", "taps": "taps.npy"}, dtype=dtype), expected, tolerance)


def test_a_stereo_response_spreads_one_channel_to_two(pulseline):
    x, taps = noise(2000), noise(500, 2, seed=1).astype(np.float32)
    wavfile.write("room.wav", 1000, taps)
    expected = signal.fftconvolve(x, taps.astype(float), axes=0)[: len(x)]
    assert_close(run(pulseline, x, {"op": "fir", "taps": "room.wav"}), expected)


@pytest.mark.parametrize("window", ["hamming", "hann", "blackman"])
@pytest.mark.parametrize(("kind", "frequency"), BANDS)
def test_fir_designs_are_those_of_firwin(pulseline, kind, frequency, window):
    x = noise(500)
    taps = signal.firwin(101, frequency, window=window, pass_zero=kind, fs=1000)
    node = {"op": "fir", "type": kind, "frequency": frequency, "size": 101, "window": window}
    assert_close(run(pulseline, x, node), signal.lfilter(taps, 1, x, axis=0))


@pytest.mark.parametrize("order", [1, 2, 5, 8])
@pytest.mark.parametrize(("kind", "frequency"), BANDS)
@pytest.mark.parametrize(
    ("design", "family", "extra"),
    [
        ("butterworth", "butter", {}),
        ("chebyshev1", "cheby1", {"ripple": 0.5}),
        ("chebyshev2", "cheby2", {"attenuation": 50}),
    ],
)
def test_iir_designs_are_scipys(pulseline, design, family, extra, kind, frequency, order):
    x = noise(3000, 2)
    sos = signal.iirfilter(order, frequency, rp=0.5, rs=50, btype=kind, ftype=family, output="sos", fs=1000)
    node = {"op": "iir", "design": design, "type": kind, "order": order, "frequency": frequency} | extra
    assert_close(run(pulseline, x, node), signal.sosfilt(sos, x, axis=0), 1e-9)


def test_iir_keeps_float64_inside_a_float32_pipeline(pulseline):
    x = noise(48_000).astype(np.float32)
    sos = signal.butter(4, 2, fs=48_000, output="sos")
    found = run(pulseline, x, {"op": "iir", "sos": (3 * sos).tolist()}, dtype="float32")
    assert_close(found, signal.sosfilt(sos, x.astype(float), axis=0), 2e-7)


def test_iir_can_start_steady(pulseline):
    x = noise(500) + 100
    sos = signal.cheby1(4, 1, 30, fs=1000, output="sos")
    expected, _ = signal.sosfilt(sos, x, axis=0, zi=signal.sosfilt_zi(sos)[..., None] * x[0])
    assert_close(run(pulseline, x, {"op": "iir", "sos": sos.tolist(), "initial": "steady"}), expected)


def test_notch_is_scipys(pulseline):
    x = noise(2000)
    expected = signal.lfilter(*signal.iirnotch(50, 12, fs=1000), x, axis=0)
    assert_close(run(pulseline, x, {"op": "iir", "design": "notch", "frequency": 50, "q": 12}), expected)


@pytest.mark.parametrize("design", ["peaking", "lowshelf", "highshelf"])
def test_equalisers_are_the_cookbooks(pulseline, design):
    x, a, q = noise(2000), 10 ** (-9 / 40), 1.5
    cos, alpha = math.cos(0.2 * math.pi), math.sin(0.2 * math.pi) / (2 * q)

    def shelf(side, sign):
        middle, slope = a + 1 - side * sign * (a - 1) * cos, 2 * math.sqrt(a) * alpha
        return np.array([middle + slope, 2 * side * (sign * (a - 1) - side * (a + 1) * cos), middle - slope])

    filters = {
        "peaking": ([1 + alpha * a, -2 * cos, 1 - alpha * a], [1 + alpha / a, -2 * cos, 1 - alpha / a]),
        "lowshelf": (a * shelf(1, 1), shelf(1, -1)),
        "highshelf": (a * shelf(-1, 1), shelf(-1, -1)),
    }
    found = run(pulseline, x, {"op": "iir", "design": design, "frequency": 100, "q": q, "gain": -9})
    assert_close(found, signal.lfilter(*filters[design], x, axis=0))


RATES = [
    (48000, 16000),
    (16000, 48000),
    (44100, 48000),
    (44100, 16000),
    (250, 360),
    (44100, 48001),
    (99.7, 50),
]


def tones(frequencies, frames, rate):
    return np.sin(2 * np.pi * np.outer(np.arange(frames) / rate, frequencies) + 1)


@pytest.mark.parametrize(("old", "new"), RATES)
def test_resample_keeps_tones_in_place_to_1e_5(pulseline, old, new):
    frequencies = np.linspace(0, 0.8, 41) * min(old, new) / 2
    found = run(
        pulseline, tones(frequencies, 2001, old), {"op": "resample", "rate": new}, rate=old, dtype="float32"
    )
    assert len(found) == math.ceil(2001 * Fraction(str(new)) / Fraction(str(old)))
    assert_close(found[120:-120], tones(frequencies, len(found), new)[120:-120], 1e-5)


@pytest.mark.parametrize(("old", "new"), [(old, new) for old, new in RATES if new < old])
def test_resample_stops_what_would_alias(pulseline, old, new):
    x = tones(np.linspace(new / 2, old / 2, 200), 2000, old)
    found = run(pulseline, x, {"op": "resample", "rate": new}, rate=old, dtype="float32")
    assert np.abs(found[40:-40]).max() < 1e-5


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize(("old", "new"), [*RATES, (48000, 24000), (48000, 1000), (48000, 32000)])
def test_resample_gives_the_same_bits_in_long_pulses_as_in_short_ones(pulseline, old, new, dtype):
    x, node = noise(20_000, 2), {"op": "resample", "rate": new}
    expected = run(pulseline, x, node, rate=old, dtype=dtype)
    pulseline("run", save_nodes(x, [node], old, dtype), "x.npy", "-o", "long.npy", "--pulse", 9000)
    assert np.array_equal(np.load("long.npy"), expected)


@pytest.mark.parametrize("rate", [37, 250])
def test_held_edges_keep_a_constant_constant(pulseline, rate):
    node = {"op": "resample", "rate": rate, "edges": "hold"}
    found = run(pulseline, np.full((90, 1), 9.81), node, rate=100, dtype="float32")
    assert_close(found, np.full((math.ceil(90 * rate / 100), 1), 9.81), 1e-4)


def test_resample_agrees_with_resample_poly(pulseline):
    x = noise(3000, 2)
    taps = signal.firwin(2 * 441 * 36 + 1, 0.9 / 441, window=("kaiser", signal.kaiser_beta(110)))
    x = signal.sosfilt(signal.butter(12, 0.15, output="sos"), x, axis=0) * np.hanning(len(x))[:, None]
    expected = signal.resample_poly(x, 160, 441, window=taps)
    assert_close(run(pulseline, x, {"op": "resample", "rate": 16000}, rate=44100), expected, 1e-5)


def test_resample_does_not_drift_in_ten_hours(pulseline):
    x = tones([31], 10 * 3600 * 100, 100)
    found = run(pulseline, x, {"op": "resample", "rate": 99.7}, rate=100, dtype="float32")
    assert_close(found[-1000:-100], tones([31], 10 * 360 * 997, 99.7)[-1000:-100], 1e-5)


def responses(rate):
    impulse = np.eye(1, 600)[0]
    cabinet = signal.sosfilt(signal.butter(2, [300, 5000], "bandpass", fs=rate, output="sos"), impulse)
    return np.stack([impulse, cabinet, np.roll(impulse, 200)], axis=1).astype(np.float32)


@pytest.mark.parametrize(
    ("recorded", "rate"), [(44100, 48000), (48000, 44100), (96000, 48000), (44100, 96000)]
)
def test_a_response_at_another_rate_keeps_its_gain_and_timing(pulseline, recorded, rate):
    taps = responses(recorded)
    wavfile.write("room.wav", recorded, taps)
    found = run(pulseline, np.eye(2000, 1), {"op": "fir", "taps": "room.wav"}, rate=rate)
    band = np.linspace(300, 8000, 50)
    for old, new in zip(taps.T, found.T, strict=True):
        ratio = signal.freqz(new, worN=band, fs=rate)[1] / signal.freqz(old, worN=band, fs=recorded)[1]
        assert np.abs(ratio - 1).max() < 0.005  # 0.04 dB
        assert np.abs(np.fft.rfft(new)).max() < 1.5


@pytest.mark.parametrize(
    ("recorded", "rate"), [(96000, 48000), (44100, 48000), (48000, 44100), (44100, 96000), (192000, 44100)]
)
def test_a_response_that_begins_at_once_keeps_its_gain_in_the_treble(pulseline, recorded, rate):
    impulses = np.eye(600, 4)
    shelf = impulses[:, 0] + signal.lfilter(*signal.butter(1, 6000, "highpass", fs=recorded), impulses[:, 0])
    taps = np.float32(np.c_[impulses, impulses[:, 1] + np.roll(impulses[:, 0], 9) / 2, shelf])
    wavfile.write("eq.wav", recorded, taps)
    found = run(pulseline, np.eye(2000, 1), {"op": "fir", "taps": "eq.wav"}, rate=rate)
    band = np.linspace(20, 0.45 * min(recorded, rate), 200)
    for old, new in zip(taps.T, found.T, strict=True):
        wanted = signal.freqz(old, worN=band, fs=recorded)[1]
        ratio = signal.freqz(new, worN=band, fs=rate)[1] / wanted
        assert np.abs(20 * np.log10(np.abs(ratio))).max() < 0.25
        assert np.abs(np.angle(ratio[band < 8000])).max() < 0.05  # A microsecond at 8 kHz.
        assert np.abs(np.fft.rfft(new)).max() < 1.5 * np.abs(wanted).max()


@pytest.mark.parametrize(
    ("b", "a"),
    [
        signal.butter(4, 0.2),
        signal.ellip(5, 1, 60, [0.2, 0.4], "bandpass"),
        ([2], [4]),
        ([0, 0, 1, 2, 3], [2, -1]),
        ([1], [1, -3, 3, -1]),
        ([1], [1, 0, 0, 0, -1]),
    ],
)
def test_b_and_a_are_those_of_lfilter(pulseline, b, a):
    x = noise(500, 2)
    node = {"op": "iir", "b": list(b), "a": list(a)}
    assert_close(run(pulseline, x, node), signal.lfilter(b, a, x, axis=0), 1e-9)


def test_b_and_a_start_again_after_an_overflow(pulseline):
    y = run(pulseline, np.array([[1], [1e308], [1], [1]]), {"op": "iir", "b": [4], "a": [1, -0.5]})
    assert y.ravel().tolist() == [4, np.inf, 4, 6]


def test_b_and_a_can_start_steady(pulseline):
    x, (b, a) = 10 + noise(500), signal.butter(3, 0.1)
    expected = signal.lfilter(b, a, x, axis=0, zi=signal.lfilter_zi(b, a)[:, None] * x[0])[0]
    assert_close(run(pulseline, x, {"op": "iir", "b": list(b), "a": list(a), "initial": "steady"}), expected)


@pytest.mark.parametrize(
    ("attributes", "cause"),
    [
        ({"b": [1]}, "both"),
        ({"b": [1], "a": [0, 1]}, "zero"),
        ({"b": [1], "a": [1, -2.5, 1]}, "unstable"),
        ({"b": [1], "a": [1, -1.0001]}, "unstable"),
        ({"b": [1], "a": [1, -1], "initial": "steady"}, "integrates"),
        ({"b": [1], "a": [1], "order": 2}, "order"),
    ],
)
def test_a_bad_b_and_a_is_refused(pulseline, attributes, cause):
    assert cause in pulseline("inspect", save_pipeline([{"op": "iir", **attributes}]), status=2).stderr
