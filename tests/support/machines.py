"""Readings as a real logger takes them, for the tests that hold tables, MQTT and Spark to one time base."""

import csv
from pathlib import Path

import numpy as np
from support.pipelines import pipeline, write

RATE = 100
EPOCH = 1_700_000_000
KNOCKS = pipeline(
    [
        {"op": "iir", "type": "highpass", "order": 1, "frequency": 0.2, "initial": "steady"},
        {"name": "knock", "op": "peaks", "height": 0.5, "refractory": 0.3},
    ],
    RATE,
    ["x", "y"],
)


def logged(seed):
    """Microseconds and frames, with drift, jitter, lost rows, NaNs and a pause; and the knocks in them."""
    random = np.random.default_rng(seed)
    times = (np.arange(900) + random.uniform(-1, 1, 900) * random.uniform(0, 0.4)) / (
        RATE * random.uniform(0.96, 1.04)
    )
    times -= times[0]
    times[600:] += random.choice([0.7, 30, 86400]) * random.uniform(1, 2)
    knocks = {"x": times[[100, 400, 700]], "y": times[[250, 800]]}
    x = np.stack(
        [9.81 + sum(np.exp(-(((times - at) / 0.04) ** 2)) for at in each) for each in knocks.values()], 1
    )
    x[random.choice(np.r_[130:220, 430:580], 12), random.integers(0, 2, 12)] = np.nan
    kept = np.ones(900, bool)
    kept[random.choice(np.r_[30:70, 280:370], 10)] = kept[500 : 500 + random.integers(40)] = False
    expected = sorted((at, channel) for channel, each in knocks.items() for at in each)
    return np.round(times[kept] * 1e6).astype(np.int64) + EPOCH * 10**6, x[kept].astype(np.float32), expected


def events_from_table(pulseline, microseconds, x):
    rows = "".join(f"{time},{float(b)},{float(a)}\n" for time, (a, b) in zip(microseconds, x))
    Path("log.csv").write_text("timestamp,y,x\n" + rows)
    pulseline("run", write("knocks.json", KNOCKS), "log.csv", "-o", "knocks.csv")
    return list(csv.DictReader(Path("knocks.csv").read_text().splitlines()))
