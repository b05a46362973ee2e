"""Pipeline files for the tests to run."""

import json
from pathlib import Path

import numpy as np

TAPS = [0.25, -0.5, 1.0, 0.5, 0.125]


def pipeline(nodes, rate=8000, channels=1, **top):
    port = {"channels": channels} | ({"rate": rate} if rate else {})
    return {"version": 1, "inputs": {"x": port}, "nodes": nodes} | top


def write(name, description):
    Path(name).write_text(json.dumps(description))
    return name


def save_pipeline(nodes, name="pipeline.json", **options):
    return write(name, pipeline(nodes, **options))


def identity(**options):
    return save_pipeline([{"name": "y", "op": "mul", "value": 1}], **options)


def smoother(**options):
    """A centred filter, so that each end of the result needs padding. It gives `smoothed(x)`."""
    node = {"name": "y", "op": "conv", "weights": [[TAPS]], "bias": [0.01], "padding": [2, 2]}
    return save_pipeline([node], **options)


def smoothed(x):
    return np.stack([np.correlate(np.pad(channel, 2), TAPS, "valid") + 0.01 for channel in x.T], axis=1)
