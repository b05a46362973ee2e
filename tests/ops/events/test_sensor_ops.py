import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from ops.running import assert_close, detect, noise, run
from scipy import ndimage, signal

STATISTICS = {
    "mean": np.nanmean,
    "rms": lambda windows, axis: np.sqrt(np.nanmean(windows**2, axis=axis)),
    "median": np.nanmedian,
    "min": np.nanmin,
    "max": np.nanmax,
}


@pytest.mark.parametrize(
    ("node", "reference"),
    [
        ({"op": "delay", "frames": 130}, lambda x: np.pad(x, [(130, 0), (0, 0)])[:-130]),
        ({"op": "delay", "seconds": 0.002}, lambda x: np.pad(x, [(2, 0), (0, 0)])[:-2]),
        ({"op": "difference"}, lambda x: np.diff(x, axis=0, prepend=0)),
        ({"op": "difference", "lag": 3}, lambda x: signal.lfilter([1, 0, 0, -1], 1, x, axis=0)),
        ({"op": "mix"}, lambda x: x.mean(axis=1, keepdims=True)),
        ({"op": "mix", "matrix": [[1, 2, 3], [0, -1, 0]]}, lambda x: x @ [[1, 0], [2, -1], [3, 0]]),
        ({"op": "select", "channels": [-1, 0, 0]}, lambda x: x[:, [-1, 0, 0]]),
        ({"op": "norm"}, lambda x: np.linalg.norm(x, axis=1, keepdims=True)),
        (
            {"op": "envelope", "attack": 0.01, "release": 0.01},
            lambda x: signal.lfilter([1 - np.exp(-0.1)], [1, -np.exp(-0.1)], np.abs(x), axis=0),
        ),
    ],
)
def test_small_ops(pulseline, node, reference):
    x = noise(500, 3)
    assert_close(run(pulseline, x, node), reference(x))


def test_an_envelope_rises_and_falls_at_its_two_speeds(pulseline):
    x = np.repeat([[-1.0], [0]], 100, axis=0)
    t = np.arange(1, 101)[:, None]
    expected = np.concatenate([1 - np.exp(-t / 2), np.exp(-t / 30)])
    assert_close(run(pulseline, x, {"op": "envelope", "attack": 0.002, "release": 0.03}), expected)


@pytest.mark.parametrize("center", [False, True])
@pytest.mark.parametrize("size", [1, 2, 7, 100, 1001])
@pytest.mark.parametrize("name", STATISTICS)
def test_moving_statistics(pulseline, name, size, center):
    x = np.hstack([noise(700), noise(700, seed=1).round(1)])  # The second channel has many ties.
    ahead = (size - 1) // 2 if center else 0
    padded = np.pad(x, [(size - 1 - ahead, ahead), (0, 0)], constant_values=np.nan)
    expected = STATISTICS[name](sliding_window_view(padded, size, axis=0), axis=-1)
    assert_close(run(pulseline, x, {"op": f"moving_{name}", "size": size, "center": center}), expected)


def test_a_centred_median_is_scipys_away_from_the_ends(pulseline):
    x = noise(300)
    found = run(pulseline, x, {"op": "moving_median", "seconds": 0.011, "center": True})
    assert_close(found[5:-5], ndimage.median_filter(x, (11, 1))[5:-5])


def test_a_spike_leaves_no_trace_once_it_is_out_of_the_window(pulseline):
    x = np.full((100, 1), 1e-3)
    x[10] = 1e30
    assert_close(run(pulseline, x, {"op": "moving_rms", "size": 8})[18:], x[18:])


def frames_of(events):
    return [event["frame"] for event in events]


@pytest.mark.parametrize("height", [None, 0.5])
def test_peaks_are_scipys_flat_tops_included(pulseline, height):
    x = noise(3000)[:, 0].round(1)
    expected, _ = signal.find_peaks(x, height=height)
    events = detect(pulseline, x, {"op": "peaks", "height": height})
    assert frames_of(events) == list(expected)
    assert [event["value"] for event in events] == list(x[expected])


def spikes(length, heights):
    x = np.zeros(length)
    x[list(heights)] = list(heights.values())
    return x


def test_the_higher_of_two_close_peaks_wins_even_at_the_end(pulseline):
    x = spikes(100, {10: 1, 19: 2, 28: 1.5, 40: 1, 50: 3, 93: 1, 98: 2})
    found = frames_of(detect(pulseline, x, {"op": "peaks", "refractory": 0.01}))
    assert found == list(signal.find_peaks(x, distance=10)[0]) == [19, 40, 50, 98]


@pytest.mark.parametrize("gain", [1e-6, 1, 1e6])
def test_the_threshold_follows_a_fading_signal(pulseline, gain):
    beats = {frame: gain * 0.9**i for i, frame in enumerate(range(100, 6000, 100))}
    echoes = {frame + 50: height / 5 for frame, height in beats.items()}
    found = detect(pulseline, spikes(6100, beats | echoes), {"op": "peaks", "threshold": 0.5, "decay": 1})
    assert frames_of(found) == list(beats)


@pytest.mark.parametrize(("gap", "duration"), [(0, 0), (4, 0), (0, 5), (3, 8)])
def test_segments(pulseline, gap, duration):
    x = np.append(noise(2000), np.ones(10))
    runs, _ = ndimage.label(x >= -0.3)
    spans = []
    for (within,) in ndimage.find_objects(runs):
        if x[within].max() < 0.6:
            continue
        start = within.start + np.argmax(x[within] >= 0.6)
        if spans and start - spans[-1][1] < gap:
            start = spans.pop()[0]
        spans.append((start, within.stop))
    node = {"op": "segments", "on": 0.6, "off": -0.3, "min_gap": gap / 1000, "min_duration": duration / 1000}
    assert detect(pulseline, x, node) == [
        {"frame": start, "time": start / 1000, "end": end / 1000, "value": x[start:end].max()}
        for start, end in spans
        if end - start >= duration
    ]
