"""Writes small .nam files."""

import json

import numpy as np

LEVELS = {"loudness": -12, "input_level_dbu": 18, "output_level_dbu": 10}


class Capture:
    """Draws weights as the network uses them, which is also their order in the file."""

    def __init__(self):
        self.random = np.random.default_rng(0)
        self.weights = []

    def draw(self, *shape, least=-0.6):
        values = self.random.uniform(least, 0.6, shape)
        self.weights += values.ravel().tolist()
        return values

    def conv(self, x, stored, taps=1, dilation=1, bias=True, used=None):
        """`stored` is the file's [out, in]; a slimmed model uses the first `used` outputs."""
        weights = self.draw(*stored, taps)[:used, : x.shape[1]]
        padded = np.pad(x, [((taps - 1) * dilation, 0), (0, 0)])
        y = sum(padded[k * dilation :][: len(x)] @ weights[:, :, k].T for k in range(taps))
        return y + self.draw(stored[0])[:used] if bias else y

    def save(self, architecture, config, **more):
        with open("amp.nam", "w") as file:
            json.dump(
                {
                    "version": "0.5.4",
                    "architecture": architecture,
                    "config": config,
                    "weights": self.weights,
                    **more,
                },
                file,
            )
        return "amp.nam"


def save_amp(metadata=LEVELS):
    """A capture that gives 2x + 0.25."""
    capture = Capture()
    capture.weights = [2, 0.25]
    return capture.save("Linear", {"receptive_field": 1, "bias": True}, metadata=metadata)
