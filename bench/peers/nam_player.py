"""A player of `.nam` models, behind the protocol that docs/performance.md gives."""

import math
from pathlib import Path

import numpy as np
from harness.engine import call
from harness.workload import Signal, Workload


class NamPlayer:
    tolerance = 5e-2  # Their fast tanh alone moves an amplifier's output by a few percent.

    def __init__(self, binary: Path, work: Workload, scratch: Path) -> None:
        self._binary = binary
        self._work = work
        self._input = scratch / "in.f32"
        self._result = scratch / "out.f32"
        self._rough_us = self._play(work.signals[0])
        self._output = np.fromfile(self._result, "<f4")

    def outputs(self) -> list[Signal]:
        return [self._output]

    def pulse_us(self, seconds: float) -> float:
        return self._play(self._work.looped(math.ceil(1e6 * seconds / self._rough_us))[0])

    def _play(self, signal: Signal) -> float:
        signal.astype("<f4").tofile(self._input)
        return float(call(self._binary, self._work.pipeline, self._work.pulse, self._input, self._result))
