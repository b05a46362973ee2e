import numpy as np
import pytest
from examples.ecg import LEADS, heartbeats
from ops.running import read_events
from scipy.spatial.transform import Rotation
from support.paths import CORPUS, EXAMPLES, needs_corpus

SIGNALS = CORPUS / "signals"


def score_beats(pulseline, x, beats):
    """The share of beats with an event within 150 ms, and the share of events that are those."""
    np.save("ecg.npy", x.astype(np.float32))
    pulseline("run", EXAMPLES / "ecg-beats.json", "ecg.npy", "-o", "beats.csv")
    frames = np.array([event["frame"] for event in read_events("beats.csv")])
    found = np.sum(np.abs(frames[:, None] - beats).min(axis=0) <= 0.15 * 360)
    return found / len(beats), found / len(frames)


@pytest.mark.parametrize(("beats_a_minute", "gain"), [(40, 1), (70, -1000), (110, 0.001), (170, -1)])
@pytest.mark.parametrize("lead", LEADS)
def test_every_synthetic_beat_is_found(pulseline, lead, beats_a_minute, gain):
    x, beats = heartbeats(lead, beats_a_minute)
    assert score_beats(pulseline, gain * x, beats) == (1, 1)


@pytest.mark.parametrize("every", [2, 7])
@pytest.mark.parametrize("lead", LEADS)
def test_ectopic_beats_hide_no_others(pulseline, lead, every):
    assert score_beats(pulseline, *heartbeats(lead, 75, every)) == (1, 1)


def test_a_flat_line_has_no_beats(pulseline):
    np.save("ecg.npy", np.full(3600, 1024.0))
    assert pulseline("run", EXAMPLES / "ecg-beats.json", "ecg.npy", "-o", "-").stdout == "frame,time,value\n"


@pytest.mark.parametrize("colour", [np.positive, np.cumsum], ids=["white", "brown"])
def test_noise_has_no_beats(pulseline, colour):
    np.save("ecg.npy", colour(np.random.default_rng(0).normal(size=60 * 360)))
    assert pulseline("run", EXAMPLES / "ecg-beats.json", "ecg.npy", "-o", "-").stdout == "frame,time,value\n"


@needs_corpus
@pytest.mark.parametrize("lead", [0, 1])
def test_recorded_beats(pulseline, lead):
    labels = np.loadtxt(SIGNALS / "ecg-beats.csv", str, delimiter=",", skiprows=1)
    beats = labels[labels[:, 1] != "+", 0].astype(int)
    x = (np.load(SIGNALS / "ecg-full.npy")[:, lead] - 1024) / 200
    assert min(score_beats(pulseline, x, beats)) >= 0.995


def count_steps(pulseline, *words):
    pulseline("run", EXAMPLES / "steps.json", *words, "-o", "steps.csv")
    return len(read_events("steps.csv"))


@pytest.mark.parametrize(("cadence", "bounce"), [(1.2, 1), (1.5, 2), (1.9, 3), (2.9, 8)])
def test_steps_are_counted_at_any_pace_and_none_at_rest(pulseline, cadence, bounce):
    random = np.random.default_rng(0)
    t = np.arange(90 * 100) / 100
    phase = 2 * np.pi * np.clip((t - 5) * cadence, 0, 80)
    # A heel strike adds a harmonic, and a phone in one pocket feels the two legs differently.
    up = 9.81 + bounce * (np.sin(phase) + 0.5 * np.sin(2 * phase) + 0.3 * np.sin(phase / 2))
    upright = np.stack([0.4 * bounce * np.sin(phase / 2), 0.3 * bounce * np.sin(phase), up], axis=1)
    turned = Rotation.from_euler("xy", np.outer(t, [0.02, 0.03])).apply(upright)
    x = turned + random.normal(0, 0.1, turned.shape)
    for unit in 1, 9.81, 0.00981:  # m/s², g and mg
        np.save("walk.npy", x / unit)
        assert count_steps(pulseline, "walk.npy") == pytest.approx(80, abs=1)


@needs_corpus
def test_recorded_steps(pulseline):
    assert count_steps(pulseline, SIGNALS / "phone-walk.csv", "--columns", "2,3,4") == pytest.approx(
        326, rel=0.05
    )
