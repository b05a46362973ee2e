"""A yardstick: the time that a pulse's arithmetic would take at the rate of a large matrix product."""

import numpy as np
from harness.workload import Signal

from peers import median_us

SIZE = 768


class Sgemm:
    tolerance = 0.0

    def __init__(self, macs_per_pulse: int) -> None:
        self._products_per_pulse = macs_per_pulse / SIZE**3
        self._left, self._right, self._product = np.random.default_rng(0).random((3, SIZE, SIZE), np.float32)

    def outputs(self) -> list[Signal]:
        return []

    def pulse_us(self, seconds: float) -> float:
        def multiply(left: Signal) -> None:
            np.matmul(left, self._right, out=self._product)

        return median_us(multiply, [self._left], seconds) * self._products_per_pulse
