"""EDF and BDF, against pyedflib."""

import datetime
from pathlib import Path

import numpy as np
import pyedflib
import pytest
from numpy.testing import assert_array_equal
from pyedflib import highlevel
from support.pipelines import identity, save_pipeline
from support.signals import noise


def record(name, rates):
    """Four seconds of a signal for each label, and its physical values as pyedflib reads them."""
    headers = [highlevel.make_signal_header(label, sample_frequency=rate) for label, rate in rates.items()]
    signals = [
        50 * noise(4 * rate, 1, seed=seed).ravel().astype(float) for seed, rate in enumerate(rates.values())
    ]
    highlevel.write_edf(
        name, signals, headers, highlevel.make_header(startdate=datetime.datetime(2024, 3, 1, 22, 30))
    )
    with pyedflib.EdfReader(name) as reader:
        return {label: np.float32(reader.readSignal(i)) for i, label in enumerate(rates)}


@pytest.mark.parametrize("name", ["in.edf", "in.bdf"])
def test_a_file_brings_its_values_labels_rate_and_time(pulseline, name):
    signals = record(name, {"Fp1": 128, "O2": 128})
    Path(name).rename("recording")
    pulseline("run", identity(rate=None), "recording", "-o", "out.csv", "--time-column")
    header, _, second, *_ = Path("out.csv").read_text().splitlines()
    assert header == "time,Fp1,O2,timestamp"
    assert second.startswith("0.00781") and ",2024-03-01T22:30:00.00781" in second
    assert_array_equal(
        np.loadtxt("out.csv", np.float32, delimiter=",", skiprows=1, usecols=(1, 2)).T, list(signals.values())
    )


def test_signals_are_chosen_by_label_and_must_share_a_rate(pulseline):
    signals = record("in.edf", {"Fp1": 128, "Resp": 16, "O2": 128})
    message = pulseline("run", identity(rate=None), "in.edf", "-o", "out.npy", status=2).stderr
    assert "'Resp' at 16 Hz" in message and "--columns" in message
    pulseline("run", identity(rate=16), "in.edf", "-o", "out.npy", "--columns", "resp")
    assert_array_equal(np.load("out.npy").ravel(), signals["Resp"])

    named = save_pipeline([{"op": "mul", "value": 1}], inputs={"x": {"channels": ["o2", "fp1"], "rate": 128}})
    pulseline("run", named, "in.edf", "-o", "out.npy")
    assert_array_equal(np.load("out.npy").T, [signals["O2"], signals["Fp1"]])


def test_a_file_that_is_cut_short_is_refused(pulseline):
    record("in.edf", {"Fp1": 128})
    Path("in.edf").write_bytes(Path("in.edf").read_bytes()[:-100])
    assert "cut short" in pulseline("run", identity(rate=128), "in.edf", "-o", "out.npy", status=2).stderr
