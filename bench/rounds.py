"""Interleaved timing. A machine's speed drifts, so only times from one round are compared."""

import math
import statistics
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TypeVar

Key = TypeVar("Key")


@dataclass(frozen=True)
class Effort:
    rounds: int
    seconds: float
    """For each contender in each round."""

    def file_pulses(self, pulse_us: float) -> int:
        """The length of a timed file: twice a turn, to dwarf the jitter of the loading that is taken off."""
        return math.ceil(2e6 * self.seconds / pulse_us)


THOROUGH = Effort(rounds=9, seconds=0.25)
QUICK = Effort(rounds=2, seconds=0.1)


def interleave(contenders: Mapping[Key, Callable[[], float]], rounds: int) -> dict[Key, list[float]]:
    """Each contender's time in each round. Every other round runs backwards, so that no place is favoured."""
    times: dict[Key, list[float]] = {key: [] for key in contenders}
    order = list(contenders)
    for _ in range(rounds):
        for key in order:
            times[key].append(contenders[key]())
        order.reverse()
    return times


def median_ratio(numerators: list[float], denominators: list[float]) -> float:
    return statistics.median(above / below for above, below in zip(numerators, denominators, strict=True))
