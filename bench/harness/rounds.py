"""Interleaved timing. A machine's speed drifts, so only times from the same rounds are compared."""

import math
import statistics
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TypeVar

Key = TypeVar("Key")

Timer = Callable[[], float]
"""Takes one turn, and gives its microseconds for the work."""


@dataclass(frozen=True)
class Effort:
    rounds: int
    seconds: float
    """For each contender in each round."""

    def file_pulses(self, pulse_us: float) -> int:
        """The length of a timed file: twice a turn, to dwarf the jitter of the loading that is taken off."""
        return math.ceil(2e6 * self.seconds / pulse_us)

    def interleave(self, contenders: Mapping[Key, Timer]) -> dict[Key, float]:
        """Each contender's median time. Every other round runs backwards, so that no place is favoured."""
        times: dict[Key, list[float]] = {key: [] for key in contenders}
        order = list(contenders)
        for _ in range(self.rounds):
            for key in order:
                times[key].append(contenders[key]())
            order.reverse()
        return {key: statistics.median(turns) for key, turns in times.items()}

    def duel(self, ours: Timer, theirs: Timer) -> tuple[float, float]:
        times = self.interleave({"ours": ours, "theirs": theirs})
        return times["ours"], times["theirs"]


THOROUGH = Effort(rounds=9, seconds=0.15)
QUICK = Effort(rounds=1, seconds=0.1)
