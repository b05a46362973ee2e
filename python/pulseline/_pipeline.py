"""Loading a pipeline, and running it on whole signals."""

import os
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from types import MappingProxyType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pulseline import _training
from pulseline._batch import Batch
from pulseline._dtypes import DTypes
from pulseline._native import Error
from pulseline._ports import (
    EVENT,
    ParameterRange,
    Port,
    Signals,
    as_numbers,
    by_input,
    ports_of,
    time_first,
    unknown_name,
    without_unit_axes,
)
from pulseline._recipe import Recipe, make_recipe
from pulseline._stream import Stream, warnings_of


class Pipeline:
    """A graph that is ready to stream. `load` and `from_torch` make it.

    It never changes, and any number of threads may share it. A pickle of it holds its files too.
    """

    inputs: Mapping[str, Port]
    outputs: Mapping[str, Port]
    parameters: Mapping[str, float]
    """The live parameters, with the values that each stream starts from."""
    parameter_ranges: Mapping[str, ParameterRange]
    """The range and the unit of each."""
    pulse: int
    """The frames of the first input that the plan is tuned for. Chunks may have any size."""
    dtype: np.dtype[Any]
    stream_bytes: int
    """The memory of one stream's delay lines and state."""
    training: _training.Training | None
    """For the result of `fit`, how that went."""

    def __init__(self, recipe: Recipe, training: _training.Training | None = None) -> None:
        self.training = training
        self._native = native = recipe.load()
        self._recipe = recipe.with_files(native.files)
        self.inputs = MappingProxyType(ports_of(native.inputs))
        self.outputs = MappingProxyType(ports_of(native.outputs))
        self.parameters = MappingProxyType({each.name: each.value for each in native.parameters})
        self.parameter_ranges = MappingProxyType(
            {each.name: ParameterRange(each.min, each.max, each.unit) for each in native.parameters}
        )
        self.pulse = native.pulse
        self.dtype = np.dtype(native.inputs[0].dtype)
        self.stream_bytes = native.stream_bytes

    def __reduce__(self) -> tuple[type["Pipeline"], tuple[Any, ...]]:
        return Pipeline, (self._recipe, self.training)

    def __repr__(self) -> str:
        inputs, outputs = (
            ", ".join(f"{name} {list(port.shape)}" for name, port in ports.items())
            for ports in (self.inputs, self.outputs)
        )
        return f"<pulseline.Pipeline {self._recipe.path.name}: {inputs} -> {outputs}, pulse {self.pulse}>"

    def stream(self, *, dtype: DTypes = None) -> Stream:
        """A new stream, at the start of a signal.

        Args:
            dtype: The type of its results, such as `int` for tokens; a dict names the outputs. A value that
                an integer type cannot hold exactly raises Error.
        """
        return Stream(self, dtype=dtype)

    def batch(self) -> Batch:
        """A new batch, which pushes to many of this pipeline's streams at once."""
        return Batch(self)

    def run(
        self, signal: Signals, parameters: Mapping[str, float] | None = None, *, dtype: DTypes = None
    ) -> Any:
        """Streams a whole signal, time first, and returns the whole result.

        Several inputs come in a dict, and so do several outputs. A pipeline with one mono input runs once for
        each channel of a [time, channels] array. `dtype` is as for `stream`.

        If the pipeline has strides and states no pulse, this runs at a longer pulse than a stream, and may
        round differently. State a pulse to get a stream's bits.
        """
        given = self._for_each_input(signal)
        stream = (self._at_long_pulse or self).stream(dtype=dtype)
        for name, value in (parameters or {}).items():
            stream.set(name, value)

        results = []
        for channel in self._channels_of(given):
            stream.reset()
            results.append(stream._push(channel, last=True))
            for message in warnings_of([stream]):
                warnings.warn(message, RuntimeWarning, stacklevel=2)
        if len(results) == 1:
            return results[0]
        if len(self.outputs) == 1:
            return _side_by_side(results)
        return {name: _side_by_side([result[name] for result in results]) for name in self.outputs}

    def fit(
        self, x: Signals, y: Signals, *, progress: _training.Progress | None = None, **settings: Any
    ) -> "Pipeline":
        """Returns a pipeline whose weights are trained to make `y` of `x`. Ctrl-C keeps the best so far.

        Args:
            x: As for `run`.
            y: For the first output, or in a dict for the one that it names.
            progress: Is called with the step and the loss now and then, in place of the progress bar.
            settings: The flags of `pulseline fit`: train, freeze, loss, pre_emphasis, learning_rate, steps,
                batch, segment, held_out, patience, seed, threads, align and latency.
        """
        targets = y if isinstance(y, Mapping) else {next(iter(self.outputs)): y}
        if len(targets) != 1:
            raise Error(f"y has {len(targets)} signals; give the one output to fit")
        [(output, signal)] = targets.items()
        if output not in self.outputs:
            raise unknown_name("output", output, self.outputs)
        target = time_first(as_numbers("y", signal), self.outputs[output])
        channels = self._channels_of(self._for_each_input(x))
        if len(channels) > 1 and target.shape[1:2] != (len(channels),):
            raise Error(
                f"x has {len(channels)} channels, and y's shape is {list(target.shape)}; pair them up"
            )
        takes = []
        for number, channel in enumerate(channels):
            given = by_input(channel, self.inputs)
            take = [
                ("x" if len(given) == 1 else f"x[{name!r}]", time_first(as_numbers(name, given[name]), port))
                for name, port in self.inputs.items()
            ]
            take.append(("y", target[:, number] if len(channels) > 1 else target))
            takes.append([(place, np.ascontiguousarray(frames, self.dtype)) for place, frames in take])
        return Pipeline(*_training.fit(self._recipe, output, takes, progress, settings))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes a pipeline file, with a .safetensors beside it for the trained weights and other arrays."""
        _training.save(self._recipe, Path(path))

    @cached_property
    def _at_long_pulse(self) -> "Pipeline | None":
        if self._native.long_pulse == self.pulse:
            return None
        return Pipeline(
            replace(self._recipe, options=self._recipe.options | {"pulse": self._native.long_pulse})
        )

    def _for_each_input(self, signals: Signals) -> Mapping[str, Any]:
        given = by_input(signals, self.inputs)
        for name in self.inputs:
            if name not in given:
                raise Error(f"input {name!r} has no signal; give one for each of {list(self.inputs)}")
        return given

    def _channels_of(self, given: Mapping[str, Any]) -> Sequence[Signals]:
        (name, port), *others = self.inputs.items()
        if others or without_unit_axes(port.shape):
            return [given]
        array = time_first(as_numbers(name, given[name]), port)
        # An array with time last would pass for a few frames of very many channels.
        if array.ndim == 2 and 1 < array.shape[1] <= min(max(len(array), 32), 1024):
            return list(array.T)
        return [array]


def _side_by_side(channels: list[NDArray[Any]]) -> NDArray[Any]:
    if channels[0].dtype.names is None:
        shape = (len(channels[0]), *without_unit_axes(channels[0].shape[1:]))
        return np.stack([frames.reshape(shape) for frames in channels], axis=1)
    if channels[0].dtype != EVENT:
        raise Error("the pipeline's events have channels of their own; run it on one channel at a time")
    events = sorted((*event, channel) for channel, found in enumerate(channels) for event in found.tolist())
    return np.array(events, [*EVENT.descr, ("channel", np.int64)])


def load(
    source: str | os.PathLike[str] | Mapping[str, Any],
    *,
    pulse: int | None = None,
    quantize: str | None = None,
    outputs: str | Sequence[str] | None = None,
    rate: float | Mapping[str, float] | None = None,
    resample: bool = False,
    axis: int | Sequence[int] | None = None,
    constants: Mapping[str, Any] | None = None,
    lengths: str | Sequence[str] | None = None,
    from_: str | Sequence[str] | None = None,
    window: int | None = None,
    hop: int | None = None,
    context: int | Sequence[int] | None = None,
    output_axis: int | None = None,
    state: Mapping[str, str] | None = None,
    max_frames: int | None = None,
    seed: int | None = None,
    weights: Mapping[str, Any] | None = None,
    size: float | None = None,
    loudness: float | None = None,
    input_level: float | None = None,
    output_level: float | None = None,
    files: Mapping[str, bytes] | None = None,
    limits: Mapping[str, int | str] | None = None,
) -> Pipeline:
    """Loads a pipeline file, a bare .onnx or .nam, or a dict like a pipeline file with arrays for tensors.

    The keywords from `axis` to `output_level` are for a bare model. They are attributes of the `model` op.

    Args:
        pulse: Overrides the file's.
        quantize: "float16" or "int8" narrows the weights, trading accuracy for speed.
        outputs: Those to keep. The rest of the graph is pruned.
        rate: Frames a second, for inputs that state none; a dict names the inputs.
        resample: Whether `rate` also holds for an input that states another, which is then resampled.
        axis: The time axis of the inputs, or of each.
        constants: A number, an array or a file for each input that is not a signal.
        lengths: Inputs that are given the length of the clip.
        from_: Inner tensors at which to begin. They become the inputs.
        window: Calls the model on each window of this many frames.
        hop: The frames from one window to the next.
        context: The frames at the start and the end of a window that are only context. Windows advance by
            the rest, and their results are cut and joined into one signal.
        output_axis: Each call gives a run of frames along this axis of its outputs.
        state: For each input that holds state, the output that feeds it on the next call.
        max_frames: The longest stream. Attention over all of the past needs it.
        seed: For random ops.
        weights: Arrays that replace the model's own of the same names.
        size: Which size of a slimmable .nam, from 0 to 1.
        loudness: Brings a .nam to this loudness, in dB.
        input_level: The dBu that full scale stands for at a .nam's input.
        output_level: The same at its output, in place of `loudness`.
        files: Bytes that stand for the files with these paths, `source` among them if you like.
        limits: Those to change, such as {"nodes": 1_000_000, "file_size": "2G"}.
    """
    rates = {} if rate is None else dict(rate) if isinstance(rate, Mapping) else {"": rate}
    options = {
        "pulse": pulse,
        "quantize": quantize,
        "outputs": [outputs] if isinstance(outputs, str) else list(outputs or ()),
        "rates": rates,
        "resample": resample,
        "limits": dict(limits or {}),
    }
    model = {
        "axis": axis,
        "constants": constants or None,
        "lengths": lengths or None,
        "from": from_ or None,
        "window": window,
        "hop": hop,
        "context": context,
        "output_axis": output_axis,
        "state": state or None,
        "max_frames": max_frames,
        "seed": seed,
        "weights": weights or None,
        "size": size,
        "loudness": loudness,
        "input_level": input_level,
        "output_level": output_level,
    }
    held = {Path(name): bytes(memoryview(data)) for name, data in (files or {}).items()}
    pipeline = Pipeline(make_recipe(source, options, model, held))
    for name in rates.keys() - {"", *pipeline.inputs}:
        raise unknown_name("input", name, pipeline.inputs)
    return pipeline
