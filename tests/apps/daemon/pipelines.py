"""Small pipelines, each with one trait that the daemon must respect."""

import numpy as np
from support.pipelines import pipeline


def taps(count, seed=0):
    return np.random.default_rng(seed).normal(0, count**-0.5, count).round(4).tolist()


def conv(count, padding, seed=0, **more):
    return {"op": "conv", "weights": [[taps(count, seed)]], "padding": padding, "bias": [0.01]} | more


def centred(seed=0):
    """Two frames of lookahead, and so a tail."""
    return pipeline([conv(5, [2, 2], seed), {"op": "tanh"}])


def echo(channels=1, rate=100, **top):
    """It gives its input back, so that a result shows how the frames were read and placed."""
    return pipeline([{"op": "mul", "value": 1}], rate, channels, **top)


def gain(value=1.0):
    return pipeline([{"op": "mul", "value": "$gain"}], parameters={"gain": value})


def recurrent(frequency=400):
    """State, lookahead and a live parameter."""
    lowpass = {"op": "iir", "type": "lowpass", "order": 2, "frequency": frequency}
    return pipeline([conv(5, [2, 2]), lowpass, {"op": "mul", "value": "$gain"}], parameters={"gain": 1})


def detector(height=0.35):
    """A signal, a slower one of two channels, and events."""
    nodes = [
        {"name": "same", "op": "mul", "value": 1},
        {"name": "slow", "op": "conv", "weights": [[taps(3)], [taps(3, 1)]], "stride": 3},
        {"name": "peak", "op": "peaks", "inputs": ["x"], "height": height, "refractory": 0.01},
    ]
    return pipeline(nodes, outputs={name: name for name in ("same", "slow", "peak")})


def two_inputs():
    """Three frames of `fast` for each of `slow`."""
    inputs = {"fast": {"channels": 2, "rate": 300}, "slow": {"channels": 1, "rate": 100}}
    nodes = [
        {"name": "pooled", "op": "average_pool", "inputs": ["fast"], "size": 3},
        {"op": "add", "inputs": ["pooled", "slow"]},
    ]
    return {"version": 1, "inputs": inputs, "nodes": nodes}
