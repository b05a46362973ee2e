"""One signal going through a pipeline."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from numpy.typing import NDArray

from pulseline import _native
from pulseline._dtypes import DTypes, converted, dtypes_by_output
from pulseline._native import Error
from pulseline._ports import LOWEST_SOUND_RATE, Signals, as_events, as_numbers, by_input, unknown_name

if TYPE_CHECKING:
    from pulseline._pipeline import Pipeline


class Stream:
    """One signal going through a pipeline. `Pipeline.stream` makes it.

    Other threads run while it computes. One thread at a time may use it, but any may call `set`, `get` and
    `changed_at`.
    """

    def __init__(self, pipeline: "Pipeline", *, dtype: DTypes = None) -> None:
        self._native = _native.Stream(pipeline._native)
        self._inputs = pipeline.inputs
        self._names = list(pipeline.inputs)
        self._outputs = list(pipeline.outputs)
        self._events = {i: port for i, port in enumerate(pipeline.outputs.values()) if port.events}
        self._dtypes = dtypes_by_output(dtype, pipeline.outputs)
        self._parameters = list(pipeline.parameters)

    def push(self, chunk: Signals) -> Any:
        """Takes any number of frames, time first, and returns those that are now ready.

        Several inputs come in a dict, from which any may be missing: one that is ahead waits for the others.
        The result is an array, or a dict of them if there are several outputs. A frame that has no result,
        such as an index past a table's end, raises Error, and so does each later push until `reset`.
        """
        return self._push(chunk, False)

    def flush(self) -> Any:
        """Ends the signal, and returns the rest of the frames as `push` does."""
        return self._push({}, True)

    def reset(self) -> None:
        """Goes back to the start of a signal. Parameters keep their values."""
        self._native.reset()

    @property
    def position(self) -> int:
        """How many frames of the first input have been pushed, counting those before a restored state."""
        return self._native.received(0)

    @property
    def non_finite_count(self) -> int:
        """How many NaNs and infinities the inputs have held.

        Each was read as zero at 4 kHz and up, and otherwise as its channel's last finite value.
        """
        return self._native.non_finite_count()

    def active(self, output: str | None = None) -> NDArray[Any]:
        """The segments that have lasted their `min_duration` and are still going on, as an array of events.

        Each has its end and its maximum so far. By default they are those of the first output of events.
        """
        positions = {self._outputs[i]: i for i in self._events}
        if not positions:
            raise Error("the pipeline has no output of events; end it with 'segments'")
        if output is not None and output not in positions:
            raise unknown_name("output of events", output, positions)
        position = min(self._events) if output is None else positions[output]
        return as_events(self._native.active(position), self._events[position])

    @property
    def restart_count(self) -> int:
        """How often recurrent state has turned NaN or infinite, and so started again."""
        return self._native.restart_count()

    @property
    def non_finite_output_count(self) -> int:
        """How many numbers of the outputs were NaN or infinite."""
        return self._native.non_finite_output_count()

    def set(self, name: str, value: float, ramp: int = 0) -> None:
        """Changes a live parameter from the next push on, in a line over `ramp` frames of the first input."""
        if not self._native.set(self._parameter(name), value, ramp):
            raise Error(
                f"parameter {name!r}: it cannot go to {value} over {ramp} frames; "
                "give a finite value, and a ramp of 0 or more"
            )

    def get(self, name: str) -> float:
        """The value that a live parameter was last set to."""
        return self._native.get(self._parameter(name))

    def changed_at(self, name: str) -> int | None:
        """The frame of the first input at which the last change began, or None while it waits for a push."""
        return self._native.changed_at(self._parameter(name))

    def save(self, path: str | os.PathLike[str] | None = None) -> bytes:
        """Returns the state from which `restore` carries on, and writes it atomically to any `path`."""
        state = self._native.save()
        if path is not None:
            _native.replace_file(Path(path), state)
        return state

    def restore(self, state: bytes | str | os.PathLike[str]) -> None:
        """Carries on from saved state, or from a file of it.

        A missing file raises FileNotFoundError, so that a first start can be told from a fault. Any other
        that cannot be used raises Error, and leaves the stream as it was.
        """
        if not isinstance(state, str | os.PathLike):
            return self._native.restore(bytes(memoryview(state)))
        os.stat(state)
        self._native.restore_file(Path(state))

    def _parameter(self, name: str) -> int:
        if name not in self._parameters:
            raise unknown_name("parameter", name, self._parameters)
        return self._parameters.index(name)

    def _push(self, signals: Any, last: bool) -> Any:
        return self._result_of(self._native.push(self._arrays_of(signals), last))

    def _arrays_of(self, signals: Any) -> list[NDArray[Any]]:
        # Testing for a Mapping would cost more than a frame of many a model.
        if len(self._names) > 1 or hasattr(signals, "keys"):
            given = by_input(signals, self._inputs)
            return [as_numbers(name, given.get(name, ())) for name in self._names]
        return [as_numbers(self._names[0], signals)]

    def _result_of(self, results: list[Any]) -> Any:
        for output, port in self._events.items():
            results[output] = as_events(results[output], port)
        for output, dtype in self._dtypes.items():
            results[output] = converted(self._outputs[output], results[output], dtype)
        return results[0] if len(results) == 1 else dict(zip(self._outputs, results))


def warnings_of(streams: Sequence[Stream]) -> Iterator[str]:
    """What the user should know once these streams have each had a channel of one signal."""
    first = streams[0]
    if count := sum(stream.non_finite_count for stream in streams):
        samples = "1 sample is" if count == 1 else f"{count} samples are"
        is_sound = (next(iter(first._inputs.values())).rate or 0) >= LOWEST_SOUND_RATE
        outcome = "each was read as zero" if is_sound else "the last finite value stood in for each"
        yield f"{samples} NaN or infinite; {outcome}"
    for stream in streams:
        yield from stream._native.warnings()
    if first._native.was_too_short():
        yield "the input is too short to pad by reflection, so frames are missing; give a longer one"
