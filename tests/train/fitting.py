"""What the tests of `pulseline fit` share."""

import numpy as np
from support.signals import noise
from train.devices import shaped

FIR = [{"name": "eq", "op": "fir", "taps": shaped(16)}]
LOWPASS = {"op": "iir", "design": "butterworth", "type": "lowpass", "order": 2, "frequency": 2000}
X = noise(2000)


def held_out_ratio(table):
    """The error-to-signal ratio that the training ended with."""
    return float(table["held-out error-to-signal"].split(",")[0])


def distance(got, wanted):
    assert got.shape == wanted.shape
    return np.abs(got - wanted).max() / np.abs(wanted).max()
