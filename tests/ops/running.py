"""Runs a list of nodes through the command, for the tests that hold ops against SciPy."""

import csv

import numpy as np
from support.pipelines import save_pipeline


def noise(frames, channels=1, seed=0):
    return np.random.default_rng(seed).uniform(-1, 1, (frames, channels))


def save_nodes(x, nodes, rate, dtype):
    np.save("x.npy", x)
    return save_pipeline(nodes, rate=rate, channels=x.shape[1], dtype=dtype)


def run(pulseline, x, *nodes, rate=1000, dtype="float64"):
    pulseline("run", save_nodes(x, nodes, rate, dtype), "x.npy", "-o", "y.npy", "--pulse", 100)
    return np.load("y.npy")


def read_events(path):
    with open(path, newline="") as file:
        return [{key: float(cell) for key, cell in row.items()} for row in csv.DictReader(file)]


def detect(pulseline, x, *nodes, rate=1000):
    signal = np.reshape(x, (-1, 1)).astype(float)
    pulseline("run", save_nodes(signal, nodes, rate, "float64"), "x.npy", "-o", "events.csv")
    return read_events("events.csv")


def assert_close(found, expected, tolerance=1e-11):
    """Within `tolerance` of the expected peak."""
    assert found.shape == expected.shape
    assert np.abs(found - expected).max() <= tolerance * np.abs(expected).max()
