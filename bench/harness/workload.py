"""What is timed: a pipeline, a pulse, and signals to feed it."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

Signal = NDArray[np.float32]
"""Frames, time first."""

Layout = tuple[int, ...]
"""The shape of a model's input, with `TIME` for its time axis."""

TIME = -1


@dataclass(frozen=True)
class Workload:
    title: str
    pipeline: Path
    pulse: int
    signals: list[Signal]
    """One for each input, all at one rate."""
    flags: tuple[str, ...] = ()

    @property
    def arguments(self) -> list[str]:
        return [str(self.pipeline), "--pulse", str(self.pulse), *self.flags]

    def looped(self, pulses: int) -> list[Signal]:
        """The signals, repeated or cut to so many pulses."""
        return [np.resize(signal, (pulses * self.pulse, *signal.shape[1:])) for signal in self.signals]


def cut_into_calls(signal: Signal, layout: Layout, window: int, hop: int) -> list[Signal]:
    """Each complete window of a signal, laid out as a model takes it."""
    frames = signal.reshape(len(signal), *(size for size in layout if size != TIME))
    return [
        np.ascontiguousarray(np.moveaxis(frames[start : start + window], 0, layout.index(TIME)))
        for start in range(0, len(frames) - window + 1, hop)
    ]
