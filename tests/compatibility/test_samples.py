"""Files as users wrote them for an earlier pulseline. Add to samples/, but never change what is there.

docs/reliability.md says where the formats that pulseline writes have their samples.
"""

from pathlib import Path

import numpy as np
from numpy.testing import assert_allclose
from scipy.signal import lfilter
from support.signals import noise, save

SAMPLES = Path(__file__).with_name("samples")


def test_a_pipeline_file_and_a_file_of_changes(pulseline):
    x = save("x.npy", noise(16))[:, 0]
    pulseline(
        "run", SAMPLES / "version-1.json", "x.npy", "-o", "y=y.npy", "--set-file", SAMPLES / "changes.txt"
    )
    low, high = lfilter([0.25, 0.5, 0.25], 1, x), lfilter([-0.5, 1, -0.5], 1, x)
    shaped = np.tanh(lfilter([-0.25, 0.5], 1, low) + lfilter([1, 0.75], 1, high))
    gain = [0.5] * 4 + [1] * 4 + [1.25, 1.5, 1.75] + [2] * 5
    assert_allclose(np.load("y.npy")[:, 0], gain * lfilter([0.5, 0, -0.25, 0.125], 1, shaped), atol=1e-6)
