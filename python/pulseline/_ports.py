"""A pipeline's inputs and outputs, and the arrays that suit them."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pulseline import _native
from pulseline._native import Error

Signals = ArrayLike | Mapping[str, ArrayLike]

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


def ports_of(ports: list[_native.Port]) -> dict[str, Port]:
    return {
        port.name: Port(
            tuple(port.shape), port.rate, Fraction(*port.ratio), port.lookahead, port.delay, port.events
        )
        for port in ports
    }


def without_unit_axes(shape: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(size for size in shape if size != 1)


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
