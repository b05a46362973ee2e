import json
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pyedflib
import pyloudnorm
import pytest
from examples.ecg import heartbeats
from ops.running import read_events
from scipy import signal
from support.paths import EXAMPLES
from support.signals import load_wav, noise, save


def run(pulseline, example, *arguments):
    """Each of these examples must also be short enough to read at a glance, and give a plot."""
    assert len(json.loads((EXAMPLES / example).read_text())["nodes"]) < 10
    pulseline("run", EXAMPLES / example, *arguments, "--plot", "plot.svg")
    assert ElementTree.parse("plot.svg").findall(".//{*}path")


def vibration(impacts_a_second):
    """Half a minute of hum and noise. From the tenth second, each impact rings at 3.3 kHz."""
    random = np.random.default_rng(0)
    t = np.arange(30 * 12_000) / 12_000
    impacts = np.zeros_like(t)
    if impacts_a_second:
        times = np.arange(10, 29.9, 1 / impacts_a_second)
        impacts[np.round(12_000 * (times + random.normal(0, 1e-4, len(times)))).astype(int)] = 0.5
    ringing = np.exp(-900 * t[:120]) * np.sin(2 * np.pi * 3300 * t[:120])
    return (
        signal.lfilter(ringing, 1, impacts) + np.sin(2 * np.pi * 29.95 * t) + random.normal(0, 0.15, len(t))
    )


@pytest.mark.parametrize(("hertz", "faults"), [(None, []), (107.4, ["outer_race"]), (162.2, ["inner_race"])])
def test_the_bearings_alarm_names_the_fault(pulseline, hertz, faults):
    np.save("vibration.npy", vibration(hertz))
    run(pulseline, "bearing.json", "vibration.npy", "-o", "alarm.jsonl", "-o", "spectrum=spectrum.npy")
    alarms = [json.loads(line) for line in Path("alarm.jsonl").read_text().splitlines()]
    assert [alarm["channel"] for alarm in alarms] == faults
    assert all(8 <= alarm["time"] <= 12 for alarm in alarms)
    assert not hertz or np.load("spectrum.npy")[-1].argmax() == round(hertz)


def test_alpha_power_shows_when_the_eyes_close(pulseline):
    t = np.arange(60 * 250) / 250
    background = np.random.default_rng(0).normal(0, 5, (2, len(t))) + 300 + t
    eeg = background + np.outer([0, 40], (t > 30) * np.sin(2 * np.pi * 10.2 * t))
    headers = pyedflib.highlevel.make_signal_headers(
        ["Fp1", "O1"], sample_frequency=250, physical_min=-500, physical_max=500
    )
    pyedflib.highlevel.write_edf("eeg.edf", eeg, headers)
    run(pulseline, "eeg-bands.json", "eeg.edf", "-o", "bands.csv")
    rows = read_events("bands.csv")
    assert list(rows[0])[4:8] == ["Fp1 gamma", "O1 delta", "O1 theta", "O1 alpha"]
    power = np.reshape([list(row.values()) for row in rows], (-1, 2, 5))
    assert power[8:, 1, 2] == pytest.approx(40**2 / 2, rel=0.05)
    widths = np.array([3.5, 4, 5, 17, 15])
    assert power[:, 0].mean(axis=0) == pytest.approx(5**2 * widths / 125, rel=0.25)
    assert power[:6, 1].max() < 10


@pytest.mark.parametrize("beats_a_minute", [45, 150])
def test_the_heart_rate_follows_the_beats(pulseline, beats_a_minute):
    x, beats = heartbeats("upright", beats_a_minute)
    np.save("ecg.npy", x)
    run(pulseline, "heart-rate.json", "ecg.npy", "-o", "bpm.npy", "-o", "beats=beats.csv")
    assert len(read_events("beats.csv")) == len(beats)
    bpm = np.load("bpm.npy")[8:, 0]
    assert 60 / bpm == pytest.approx(60 / beats_a_minute, rel=0.15)  # As much as the beats' intervals vary.
    assert bpm.mean() == pytest.approx(60 * 360 / np.diff(beats).mean(), rel=0.03)


def test_the_heart_rate_falls_when_the_beats_stop(pulseline):
    x, _ = heartbeats("upright", 70)
    np.save("ecg.npy", np.concatenate([x, np.repeat(x[-1:], 40 * 360, axis=0)]))
    run(pulseline, "heart-rate.json", "ecg.npy", "-o", "bpm.npy")
    assert np.load("bpm.npy")[-10:].max() < 3


def test_the_headphone_equaliser_boosts_bass_and_never_clips(pulseline):
    t = np.arange(48_000) / 48_000
    tone = np.sin(2 * np.pi * 20 * t) * np.where(t < 0.6, 0.05, 0.9)
    save("song.wav", np.stack([tone, tone / 2], axis=1).astype(np.float32), 48_000)
    run(pulseline, "headphones.json", "song.wav", "-o", "out.wav", "--set", "bass=12")
    _, y = load_wav("out.wav")
    assert 20 * np.log10(y[15_000:25_000, 0].max() / 0.05) == pytest.approx(-4 + 4 + 12, abs=0.2)
    assert np.abs(y).max(axis=0) == pytest.approx(10 ** (-1 / 20) * np.array([1, 0.5]), rel=1e-5)


def test_the_loudness_meter_agrees_with_pyloudnorm(pulseline):
    x = save(
        "song.wav",
        noise(10 * 44_100, 2) * np.repeat(np.float32([1, 0.02, 0.5, 0.25, 0.25]), 88_200)[:, None],
        44_100,
    )
    run(pulseline, "loudness.json", "song.wav", "-o", "lufs.csv")
    last = read_events("lufs.csv")[-1]
    meter = pyloudnorm.Meter(44_100, "DeMan")
    for name, seconds in {"momentary": 0.4, "short": 3, "integrated": 10}.items():
        assert last[name] == pytest.approx(meter.integrated_loudness(x[-round(seconds * 44_100) :]), abs=0.05)
