"""The engines that pulseline is compared with, each at its best settings."""

import statistics
import time
from collections.abc import Callable, Sequence
from itertools import cycle
from typing import Protocol, TypeVar

from harness.workload import Signal

Input = TypeVar("Input")


class Peer(Protocol):
    """Another engine, loaded with one workload."""

    tolerance: float
    """How far its outputs may be from ours, as a share of their peak."""

    def outputs(self) -> list[Signal]:
        """The start of each output, or all of it, for the workload's signals."""

    def pulse_us(self, seconds: float) -> float:
        """The median time of a pulse's work, over about so many seconds."""


def median_us(step: Callable[[Input], object], inputs: Sequence[Input], seconds: float) -> float:
    """Times `step` on each input in turn. The lower median passes over a first call on cold caches."""
    times: list[float] = []
    end = time.perf_counter() + seconds
    for each in cycle(inputs):
        before = time.perf_counter()
        step(each)
        after = time.perf_counter()
        times.append(after - before)
        if after > end:
            break
    return 1e6 * statistics.median_low(times)
