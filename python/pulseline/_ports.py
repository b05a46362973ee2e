"""A pipeline's inputs and outputs, and the arrays that suit them."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pulseline import _native
from pulseline._native import Error

Signals = ArrayLike | Mapping[str, ArrayLike]

LOWEST_SOUND_RATE = 4000

EVENT = np.dtype([("start", np.int64), ("end", np.int64), ("value", np.float64)])


@dataclass(frozen=True)
class Port:
    """An input or an output of a pipeline."""

    shape: tuple[int, ...]
    """Of one frame."""
    rate: float | None
    """Frames a second, if known."""
    ratio: Fraction
    """Frames for each frame of the first input; 0 for a result that comes once, at flush."""
    lookahead: int | None
    """Output frame j is ready once frame floor(j / ratio) + lookahead of the first input has been pushed."""
    delay: int | None
    """The frames of silence to put first, so that each whole pulse in has its share of frames out."""
    events: bool
    """Whether the output is an array of events, with the fields `start`, `end` and `value`."""
    labels: tuple[str, ...] = ()
    """A name for each channel, or none."""

    @property
    def channels(self) -> int:
        """The values in a frame of a signal, or the channels that a detector watches."""
        return math.prod(self.shape[:-1] if self.events else self.shape)


@dataclass(frozen=True)
class ParameterRange:
    """What a live parameter may be set to, with both ends included. An undeclared end is infinite."""

    min: float
    max: float
    unit: str
    """For display, such as "dB". It is empty if none is declared."""


def ports_of(ports: list[_native.Port]) -> dict[str, Port]:
    return {
        port.name: Port(
            tuple(port.shape),
            port.rate,
            Fraction(*port.ratio),
            port.lookahead,
            port.delay,
            port.events,
            tuple(port.labels),
        )
        for port in ports
    }


def as_events(found: list[tuple[int, int, float, int]], port: Port) -> NDArray[Any]:
    """Among several channels an event also has its `channel`, from 0, and any `label` of that."""
    if port.channels == 1:
        return np.array([event[:3] for event in found], EVENT)
    fields = [*EVENT.descr, ("channel", np.int64)]
    if not port.labels:
        return np.array(found, fields)
    labelled = [(*event, port.labels[event[3]]) for event in found]
    return np.array(labelled, [*fields, ("label", np.array(port.labels).dtype)])


def without_unit_axes(shape: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(size for size in shape if size != 1)


def time_first(array: NDArray[Any], port: Port) -> NDArray[Any]:
    """Drops axes of size 1 before time, such as a batch of one. For 3 channels, [1, 3] stays as one frame."""
    frame = without_unit_axes(port.shape)
    while array.ndim > 1 and len(array) == 1 and without_unit_axes(array.shape) != frame:
        array = array[0]
    return array


def unknown_name(kind: str, name: str, known: Iterable[str]) -> Error:
    return Error(f"there is no {kind} {name!r}; {_native.suggest(str(name), list(known))}")


def by_input(signals: Signals, inputs: Mapping[str, Port]) -> Mapping[str, ArrayLike]:
    """The signals under their inputs' names. Some may be missing."""
    if isinstance(signals, (dict, Mapping)):  # The first is the quicker to test.
        for name in signals:
            if name not in inputs:
                raise unknown_name("input", name, inputs)
        return signals
    if len(inputs) > 1:
        raise Error(f"the pipeline has several inputs; give a dict with the keys {list(inputs)}")
    return dict.fromkeys(inputs, signals)


def as_numbers(name: str, signal: ArrayLike) -> NDArray[Any]:
    try:
        array = np.asarray(signal)
    except ValueError as error:
        raise Error(f"input {name!r}: its frames differ in size; give a rectangular array") from error
    if array.dtype.kind not in "fiub":
        remedy = "put the two parts on a last axis of size 2" if array.dtype.kind == "c" else "give numbers"
        raise Error(f"input {name!r}: the array holds {array.dtype}; {remedy}")
    return array
