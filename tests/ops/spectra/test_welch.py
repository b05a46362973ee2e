import numpy as np
import pytest
from ops.running import assert_close, noise, run
from scipy import signal


@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"size": 101, "window": "flattop", "scaling": "spectrum"},
        {"size": 120, "hop": 30, "detrend": "linear"},
        {"size": 64, "hop": 64, "window": "hamming", "detrend": False},
    ],
)
def test_welch_is_scipys_on_the_whole_signal_or_on_each_run(pulseline, options, channels):
    x = noise(3000, channels) + np.linspace(2, 5, 3000)[:, None]
    size = options.get("size", 256)
    hop = options.get("hop", size - size // 2)
    same = {key: options[key] for key in ("window", "scaling", "detrend") if key in options}

    def welch(part):
        return signal.welch(part.T, 1000, nperseg=size, noverlap=size - hop, **same)[1].squeeze()

    assert_close(run(pulseline, x, {"op": "welch"} | options), welch(x)[None])
    span = 2 * hop + size
    expected = np.stack([welch(x[start : start + span]) for start in range(0, 3001 - span, 3 * hop)])
    assert_close(run(pulseline, x, {"op": "welch", "averages": 3} | options), expected)


@pytest.mark.parametrize("size", [250, 125])
@pytest.mark.parametrize("bands", [[[8, 12], [0, 4.5], [100, 900]], {"z": [16, 24], "a": [8, 16]}])
def test_band_power_sums_the_bins_from_low_up_to_high(pulseline, bands, size):
    x = noise(2000, 2)
    hertz, density = signal.welch(x.T, 1000, nperseg=size)
    pairs = bands.values() if isinstance(bands, dict) else bands
    sums = [density[:, (hertz >= low) & (hertz < high)].sum(axis=1) * 1000 / size for low, high in pairs]
    found = run(pulseline, x, {"op": "welch", "size": size}, {"op": "band_power", "bands": bands})
    assert_close(found, np.stack(sums, axis=1)[None])


def test_analytic_is_scipys_hilbert_within_its_band(pulseline):
    cycles = np.array([48, 49, 300, 1000, 1952])  # Of 4,000 frames: 3 / 255 from either end, and between.
    x = np.cos(2 * np.pi * np.outer(np.arange(4000) / 4000, cycles) + 1)
    expected = signal.hilbert(x, axis=0)
    found = run(pulseline, x, {"op": "analytic"})
    assert found.shape == (4000, 5, 2)
    assert np.array_equal(found[..., 0], x)
    assert_close(found[127:-127, :, 1], expected.imag[127:-127], 2e-4)


def test_an_envelope_spectrum_reads_a_modulation(pulseline):
    t = np.arange(40_000)[:, None] / 10_000
    x = (1 + 0.4 * np.sin(2 * np.pi * 37.3 * t)) * np.sin(2 * np.pi * 2500 * t) + 9 * np.sin(
        2 * np.pi * 50 * t
    )
    node = {"op": "envelope_spectrum", "frequency": [2000, 3000], "window": "flattop", "scaling": "spectrum"}
    (spectrum,) = run(pulseline, x, node, rate=10_000)
    assert spectrum.argmax() == 37
    assert spectrum.max() == pytest.approx(0.4**2 / 2, rel=0.005)
