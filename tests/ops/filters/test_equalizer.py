"""Designs for audio: fixed, live, and from Equalizer APO's text."""

from pathlib import Path

import numpy as np
import pytest
from ops.running import assert_close, noise, run
from scipy import signal
from support.pipelines import save_pipeline

RATE = 48_000
X = noise(2000, 2)


def cookbook(kind, hertz, q, gain=0, x=X):
    """Through one of the Audio EQ Cookbook's analogue prototypes."""
    a = 10 ** (gain / 40)
    shelf = [1, np.sqrt(a) / q, a]
    numerator, denominator = {
        "lowpass": ([1], [1, 1 / q, 1]),
        "highpass": ([1, 0, 0], [1, 1 / q, 1]),
        "bandpass": ([1 / q, 0], [1, 1 / q, 1]),
        "bandstop": ([1, 0, 1], [1, 1 / q, 1]),
        "allpass": ([1, -1 / q, 1], [1, 1 / q, 1]),
        "peaking": ([1, a / q, 1], [1, 1 / (a * q), 1]),
        "lowshelf": (np.multiply(a, shelf), shelf[::-1]),
        "highshelf": (np.multiply(a, shelf[::-1]), shelf),
    }[kind]
    return signal.lfilter(
        *signal.bilinear(numerator, denominator, 0.5 / np.tan(np.pi * hertz / RATE)), x, axis=0
    )


def filtered(pulseline, *nodes):
    return run(pulseline, X, *nodes, rate=RATE)


@pytest.mark.parametrize("kind", ["lowpass", "highpass", "bandpass", "bandstop"])
def test_resonant_filters_are_the_cookbooks(pulseline, kind):
    node = {"op": "iir", "design": "resonant", "type": kind, "frequency": 900, "q": 4}
    assert_close(filtered(pulseline, node), cookbook(kind, 900, 4))


def test_all_pass_filters(pulseline):
    node = {"op": "iir", "design": "allpass", "frequency": 900}
    assert_close(filtered(pulseline, node | {"q": 2}), cookbook("allpass", 900, 2))
    first_order = signal.bilinear([-1, 1], [1, 1], 0.5 / np.tan(np.pi * 900 / RATE))
    assert_close(filtered(pulseline, node | {"order": 1}), signal.lfilter(*first_order, X, axis=0))


@pytest.mark.parametrize(("kind", "order"), [("lowpass", 2), ("highpass", 6), ("lowpass", 8)])
def test_linkwitz_riley_is_butterworth_twice(pulseline, kind, order):
    sos = signal.butter(order // 2, 900, kind, fs=RATE, output="sos")
    node = {"op": "iir", "design": "linkwitz_riley", "type": kind, "order": order, "frequency": 900}
    assert_close(filtered(pulseline, node), signal.sosfilt(np.vstack([sos, sos]), X, axis=0))


def test_a_crossovers_halves_add_up_to_an_all_pass(pulseline):
    split = {"name": "split", "op": "crossover", "frequency": 900}
    found = filtered(pulseline, split, {"op": "add", "inputs": ["split.low", "split.high"]})
    assert_close(found, cookbook("allpass", 900, np.sqrt(0.5)))


def run_live(pulseline, x, node, parameters, *flags):
    np.save("x.npy", x)
    pipeline = save_pipeline(
        [{"op": "iir"} | node], rate=RATE, channels=x.shape[1], dtype="float64", parameters=parameters
    )
    pulseline("run", pipeline, "x.npy", "-o", "y.npy", *flags)
    return np.load("y.npy")


@pytest.mark.parametrize(
    ("node", "live"),
    [
        ({"design": "peaking", "frequency": 900, "q": 2, "gain": -7}, {"q": "$v"}),
        ({"design": "highshelf", "frequency": 900, "gain": 2}, {"gain": "$v"}),
        ({"design": "notch", "frequency": 2000, "q": 2}, {"q": "$v"}),
        ({"order": 5, "frequency": 2000, "initial": "steady"}, {"frequency": "$v"}),
        (
            {"design": "chebyshev2", "type": "bandpass", "order": 3, "frequency": [500, 2000]},
            {"frequency": [500, "$v"]},
        ),
    ],
)
def test_a_live_filter_is_the_fixed_one_at_first_and_after_a_change(pulseline, node, live):
    value = 2000 if "frequency" in live else 2
    x = noise(24_000, 2)
    expected = run(pulseline, x, {"op": "iir"} | node, rate=RATE)
    assert_close(run_live(pulseline, x, node | live, {"v": value}), expected, 1e-10)
    moved = run_live(pulseline, x, node | live, {"v": 3 * value}, "--set", f"v={value}@1000")
    assert_close(moved[-2000:], expected[-2000:], 1e-9)


@pytest.mark.parametrize("change", ["gain=15", "hertz=5000", "q=0.3"])
def test_a_sudden_change_does_not_click(pulseline, change):
    """A click is broadband: what a 200 Hz tone gains above 5 kHz stays 60 dB down."""
    x = np.sin(2 * np.pi * 200 * np.arange(12_000)[:, None] / RATE)
    node = {"design": "lowshelf", "frequency": "$hertz", "q": "$q", "gain": "$gain"}
    y = run_live(pulseline, x, node, {"hertz": 250, "q": 2, "gain": -12}, "--set", f"{change}@4860")
    high = signal.sosfilt(signal.butter(8, 5000, "highpass", fs=RATE, output="sos"), y, axis=0)
    assert np.abs(y[-1000:] - y[-8200:-7200]).max() > 0.1
    assert np.abs(high[2000:]).max() < 1e-3 * np.abs(y).max()


def test_wild_settings_do_not_blow_a_live_filter_up(pulseline):
    hertz = np.random.default_rng(0).choice([-5, 0, 20, 300, 23_000, 1e9], 200)
    changes = [word for i, each in enumerate(hertz) for word in ("--set", f"hertz={each}@{7 * i}")]
    node = {"design": "resonant", "frequency": "$hertz", "q": 8, "glide": 0}
    assert np.abs(run_live(pulseline, X, node, {"hertz": 100}, *changes)).max() < 30


AUTO_EQ = """Preamp: -6.2 dB
Filter 1: ON LSC Fc 105 Hz Gain 5.5 dB Q 0.70
Filter 2: ON PK Fc 1000 Hz Gain -2.5 dB Q 1.41
Filter 3: OFF PK Fc 3000 Hz Gain 9.0 dB Q 1.00
Filter 4: ON HSC Fc 10000 Hz Gain -3.0 dB Q 0.70
"""
REW = """Filter Settings file

Room EQ V5,20
Dated: 3 Jan 2024 18:08:04

Notes: left ear, Fc by eye

Equaliser: Generic
No measurement
preamp:-6,2dB  # headroom
Filter  1: ON  LSC      Fc   105,0 Hz  Gain   5,50 dB  Q  0,700
Filter  2: ON  PK       Fc   1.000 Hz  Gain  -2,50 dB  Q  1,410
Filter  3: ON  None
Filter  4: ON  HSC      Fc   10\u00a0000Hz  Gain  -3,00 dB  Q  0,700
"""


@pytest.mark.parametrize(
    "saved",
    [AUTO_EQ.encode(), REW.replace("\n", "\r\n").encode("utf-8-sig"), AUTO_EQ.encode("utf-16")],
    ids=range(3),
)
def test_an_equalizer_reads_files_as_they_are_saved(pulseline, saved):
    Path("eq.txt").write_bytes(saved)
    x = cookbook("lowshelf", 105, 0.7, 5.5, X * 10 ** (-6.2 / 20))
    expected = cookbook("highshelf", 10_000, 0.7, -3, cookbook("peaking", 1000, 1.41, -2.5, x))
    assert_close(filtered(pulseline, {"op": "equalizer", "file": "eq.txt"}), expected, 1e-10)


def q_of_slope(slope, gain):
    return ((10 ** (gain / 40) + 10 ** (-gain / 40)) * (1 / slope - 1) + 2) ** -0.5


@pytest.mark.parametrize(
    ("line", "meaning"),
    [
        ("LP Fc 900 Hz", ("lowpass", 900, np.sqrt(0.5))),
        ("HPQ Fc 900 Hz Q 2", ("highpass", 900, 2)),
        ("BP Fc 0.9 kHz Q 2", ("bandpass", 900, 2)),
        ("NO Fc 900 Hz", ("bandstop", 900, 30)),
        ("AP Fc 900 Hz Q 2", ("allpass", 900, 2)),
        ("PK Fc 12000 Hz Gain 4 dB BW Oct 1", ("peaking", 12_000, 0.5 / np.sinh(np.log(2) * np.pi / 4), 4)),
        ("LS Fc 900 Hz Gain 8 dB", ("lowshelf", 900, q_of_slope(0.9, 8), 8)),
        ("HSC 6 dB Fc 900 Hz Gain 8 dB", ("highshelf", 900, q_of_slope(0.5, 8), 8)),
        ("LS 12dB Fc 900 Hz Gain -8 dB", ("lowshelf", 900 * 10**0.1, np.sqrt(0.5), -8)),
    ],
)
def test_each_type_of_filter_in_the_text(pulseline, line, meaning):
    assert_close(
        filtered(pulseline, {"op": "equalizer", "filters": f"Filter: ON {line}"}), cookbook(*meaning)
    )


def test_an_equalizer_can_treat_channels_apart(pulseline):
    lines = ["Channel: R", "Filter: ON HPQ Fc 900 Hz Q 2", "Channel: all", "Preamp: -20 dB"]
    expected = np.stack([X[:, 0], cookbook("highpass", 900, 2)[:, 1]], axis=1) / 10
    assert_close(filtered(pulseline, {"op": "equalizer", "filters": lines}), expected)
