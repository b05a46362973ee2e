"""Writes `.nam` files in the shapes of NAM's A1 standard and A2, with random weights."""

import json
from pathlib import Path
from typing import Any

import numpy as np

Json = dict[str, Any]

A2_TAPS = [6] * 14 + [15] * 2 + [6] * 7
A2_DILATIONS = [1, 3, 7, 17, 41, 101, 239] * 2 + [1, 13] + [1, 3, 7, 17, 41, 101, 239]
A2_UNUSED_PARTS = [
    "head1x1",
    *(f"{part}_pre_film" for part in ("conv", "input_mixin", "activation")),
    *(f"{part}_post_film" for part in ("conv", "input_mixin", "activation", "layer1x1", "head1x1")),
]


def layer_weights(channels: int, taps: int) -> int:
    """A dilated conv and a 1x1, each with a bias, and the mix-in of the input."""
    return channels * channels * (taps + 1) + 3 * channels


def wavenet(version: str, arrays: list[Json], weight_count: int) -> Json:
    head_scale = 0.02
    weights = np.random.default_rng(0).normal(0, 0.1, weight_count).astype(np.float32)
    return {
        "version": version,
        "architecture": "WaveNet",
        "config": {"layers": arrays, "head": None, "head_scale": head_scale},
        "weights": [*weights.tolist(), head_scale],
        "sample_rate": 48_000,
    }


def write_a1_standard(path: Path) -> None:
    arrays, count = [], 0
    for inputs, channels, head_size, head_bias in ((1, 16, 8, False), (16, 8, 1, True)):
        count += (inputs + head_size) * channels + 10 * layer_weights(channels, 3) + head_bias
        arrays.append(
            {
                "input_size": inputs,
                "condition_size": 1,
                "head_size": head_size,
                "channels": channels,
                "kernel_size": 3,
                "dilations": [2**layer for layer in range(10)],
                "activation": "Tanh",
                "gated": False,
                "head_bias": head_bias,
            }
        )
    path.write_text(json.dumps(wavenet("0.5.0", arrays, count)))


def a2_wavenet(channels: int) -> Json:
    """It spells out every default, since the players take their fast paths only for exactly this form."""
    layers, head_taps = len(A2_TAPS), 16
    array = {
        "input_size": 1,
        "condition_size": 1,
        "head": {"out_channels": 1, "kernel_size": head_taps, "bias": True},
        "channels": channels,
        "bottleneck": channels,
        "kernel_sizes": A2_TAPS,
        "dilations": A2_DILATIONS,
        "activation": [{"type": "LeakyReLU", "negative_slope": 0.01}] * layers,
        "gating_mode": ["none"] * layers,
        "secondary_activation": [None] * layers,
        "groups_input": 1,
        "groups_input_mixin": 1,
        "layer1x1": {"active": True, "groups": 1},
        **dict.fromkeys(A2_UNUSED_PARTS, {"active": False, "shift": True, "groups": 1, "out_channels": 1}),
        "slimmable": None,
    }
    count = channels + sum(layer_weights(channels, taps) for taps in A2_TAPS) + head_taps * channels + 1
    return wavenet("0.7.0", [array], count)


def write_a2(path: Path) -> None:
    """One file holds both sizes: lite has 3 channels, and full has 8."""
    sizes = [{"max_value": 0.5, "model": a2_wavenet(3)}, {"max_value": 1.0, "model": a2_wavenet(8)}]
    container = {"architecture": "SlimmableContainer", "config": {"submodels": sizes}, "weights": []}
    path.write_text(json.dumps({"version": "0.7.0", **container, "sample_rate": 48_000}))
